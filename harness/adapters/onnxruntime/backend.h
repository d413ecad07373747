#pragma once

#include <memory>
#include <string>

#include "opset/backend.h"
#include "opset/onnx/export.h"

namespace nnconform {

/// ONNX Runtime's CPU provider, with its default optimizations, running each graph as `exportOnnx`
/// writes it.
class OnnxRuntimeBackend : public Backend {
 public:
  /// Compiles any ONNX model. Its buffers come in the order of the names given.
  virtual std::unique_ptr<Executable> compileModel(ExportedModel model) = 0;
};

/// `library` is the path of libonnxruntime.so. If it is empty, the environment variable
/// NNCONFORM_ONNXRUNTIME gives it, or else the system's loader looks for it. With 0 threads there
/// is one for each core. Throws `NotSupportedError`, saying how to install it, if it cannot be
/// loaded.
std::unique_ptr<OnnxRuntimeBackend> makeOnnxRuntimeBackend(int threads = 0,
                                                           std::string library = {});

}  // namespace nnconform
