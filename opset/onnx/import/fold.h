#pragma once

#include "opset/graph.h"

namespace nnconform::onnx {

/// Arithmetic is folded up to this size, which is ample for shapes, masks and positions.
inline constexpr std::int64_t kMaxFoldedElements = 1 << 16;

/// Replaces by constants the rearrangements of constants, and the small sums, products, comparisons
/// and casts of them that shapes are made of. Each result is exact or rounded once, as WebNN's
/// would be. It also removes every `identity` but those that make an output of an input or a
/// constant. It stops folding once the new constants take `maxBytes`.
Graph foldConstants(const Graph& graph, std::int64_t maxBytes);

/// The value of each output that is an `identity` of what folds to a constant, and otherwise null.
std::vector<std::shared_ptr<const Tensor>> constantOutputs(const Graph& graph,
                                                           std::int64_t maxBytes);

}  // namespace nnconform::onnx
