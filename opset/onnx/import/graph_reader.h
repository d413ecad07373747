#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "opset/onnx/model.h"
#include "opset/onnx/tensor_proto.h"

namespace nnconform::onnx {

/// See `OnnxModel::toGraph`. External data must lie within `folder`, and takes `storedBytes`
/// together with the model.
Graph readModel(const proto::ModelProto& model, const std::filesystem::path& folder,
                std::int64_t storedBytes, const ImportOptions& options);

/// The node's operator, after its domain unless that is ONNX's own.
std::string operatorName(const proto::NodeProto& node);

}  // namespace nnconform::onnx
