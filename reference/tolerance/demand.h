#pragma once

#include <vector>

#include "reference/loops/pass.h"

namespace nnconform::reference {

/// For each of some operands, 1 for every requested element. An empty mask requests all of them.
using Masks = std::vector<std::vector<std::uint8_t>>;

/// For each node, the elements of its outputs on which the requested elements of the graph's
/// outputs depend. Empty `outputMasks` request everything.
Masks propagateDemand(const Graph& graph, const Masks& outputMasks);

}  // namespace nnconform::reference
