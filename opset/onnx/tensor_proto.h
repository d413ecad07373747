#pragma once

// Tensors as ONNX's protobuf messages.

#include <filesystem>
#include <optional>
#include <string>

#include "opset/tensor.h"

namespace onnx {
class AttributeProto;
class GraphProto;
class ModelProto;
class NodeProto;
class TensorProto;
class ValueInfoProto;
}  // namespace onnx

namespace nnconform::onnx {

namespace proto = ::onnx;

/// Stores `tensor` under `shape`, which has as many elements as its own.
void writeTensor(const Tensor& tensor, const Shape& shape, const std::string& name,
                 proto::TensorProto& message);

/// Nothing if the tensor has no elements. External data must lie within `folder`. Throws `BadFile`
/// if the message is malformed, and `NotSupportedError` if WebNN has no such type or shape.
std::optional<Tensor> readTensor(const proto::TensorProto& message,
                                 const std::filesystem::path& folder);

}  // namespace nnconform::onnx
