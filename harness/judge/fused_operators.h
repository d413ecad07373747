#pragma once

#include <optional>

#include "opset/graph.h"

namespace nnconform::judging {

/// Replaces each subgraph that computes the function of one composite operator by that operator, as
/// an optimizer may. A subgraph is recognized by its values on probe inputs, so every algebraic
/// form of a decomposition matches. Returns nothing if there is none.
std::optional<Graph> fuseDecompositions(const Graph& graph);

}  // namespace nnconform::judging
