#pragma once

#include "opset/graph.h"

namespace nnconform::onnx {

/// Rewrites each node of a narrowed graph (see narrow.h) whose integer type is outside the type
/// constraints of its ONNX operator.
Graph satisfyTypeConstraints(const Graph& graph);

}  // namespace nnconform::onnx
