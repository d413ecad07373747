#pragma once

// Graphs that the specification allows, but for which WPT's validation tests expect a `TypeError`.

#include <optional>
#include <string_view>

#include "opset/graph.h"

namespace nnconform {

/// The first feature of `graph` that WPT rejects, such as "a stride larger than the padded input".
std::optional<std::string_view> findWptRejection(const Graph& graph);

/// Whether `node` is a `gru` or an `lstm` whose sequence of hidden states, returned or not, has
/// more elements than an operand may have. WPT rejects such a node.
bool hasOversizedSequence(const Graph& graph, const Node& node);

}  // namespace nnconform
