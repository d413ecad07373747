#pragma once

#include <span>
#include <string>
#include <vector>

#include "opset/graph.h"

namespace nnconform {

struct ExportedModel {
  std::string bytes;  ///< The contents of an `.onnx` file.
  /// In the graph's order. They are the graph's own names, unless ONNX would see two as one.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

/// An ONNX model with the same results, in the oldest opset from 18 to 21 that expresses it. Throws
/// `NotSupportedError` if it would pass protobuf's limit of 2 GiB.
ExportedModel exportOnnx(const Graph& graph);

struct OnnxTestFile {
  std::string path;  ///< Relative to the test's folder.
  std::string bytes;
};

/// The files of an ONNX test folder: `model.onnx`, and `test_data_set_0/` with the tensors given.
std::vector<OnnxTestFile> exportOnnxTest(const Graph& graph, std::span<const Tensor> inputs,
                                         std::span<const Tensor> outputs);

}  // namespace nnconform
