#pragma once

// The declared inputs of a model, and the sizes of their dimensions.

#include <map>
#include <string>
#include <vector>

#include "opset/onnx/model.h"
#include "opset/onnx/tensor_proto.h"

namespace nnconform::onnx {

/// The inputs that have no initializer.
std::vector<const proto::ValueInfoProto*> freeInputs(const proto::GraphProto& graph);

/// The name of a symbolic dimension, and empty for one of a fixed size.
std::string symbolOf(const proto::ValueInfoProto& port, int axis);

using Symbols = std::map<std::string, std::int64_t>;

/// The sizes that the options give, directly or by the shapes of their tensors. Throws `BadFile` if
/// a tensor does not fit its input.
Symbols bindSymbols(const proto::GraphProto& graph, const ImportOptions& options);

/// The symbols of the inputs that have no size, each once.
std::vector<std::string> unboundSymbols(const proto::GraphProto& graph, Symbols symbols);

/// Throws `NotSupportedError` if WebNN has no such input.
Descriptor inputDescriptor(const proto::ValueInfoProto& input, const Symbols& symbols,
                           const ImportOptions& options);

}  // namespace nnconform::onnx
