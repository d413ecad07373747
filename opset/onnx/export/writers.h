#pragma once

// Each family writes the nodes of a narrowed graph (see narrow.h) as ONNX nodes.

#include <functional>
#include <map>
#include <string_view>

#include "opset/onnx/export/graph_writer.h"

namespace nnconform::onnx {

/// By the name of the WebNN operator.
using Writers = std::map<std::string_view, std::function<void(GraphWriter&)>>;

Writers arithmeticWriters();
Writers layerWriters();
Writers movementWriters();

/// ONNX's attributes have no boolean type.
constexpr std::int64_t flag(bool value) { return value ? 1 : 0; }

}  // namespace nnconform::onnx
