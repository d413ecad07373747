#pragma once

// What the judge needs to know about the shape of a computation.

#include <optional>

#include "reference/loops/pass.h"

namespace nnconform::reference {

/// How many terms go into each sum of a node, or 0 if it takes no sums.
std::int64_t termCount(const Site& site);

/// How many sums of a node have rounding errors of their own. A softmax has one for each row.
std::int64_t sumCount(const Site& site);

/// Whether each result of a node needs only the elements that `pointwiseReadings` gives for it.
bool isPointwise(const Site& site);

/// The axes along which a node's results share a sum, if its output has the shape of its input.
std::optional<Ints> findSharedAxes(const Site& site);

/// Whether input `input` of a product or a recurrent cell holds factors of its dot products.
bool isFactorInput(const Node& node, std::size_t input);

bool isFloatCast(const Site& site);

/// Whether a small change in a float input can change a node's result by a whole step.
bool isDiscontinuous(const Site& site);

/// The node that computes an operand, or null.
const Node* producerOf(const Graph& graph, OperandId operand);

/// Whether a node is a `quantizeLinear` of one operator, perhaps with a bias and a clamp, whose
/// operands are all dequantized. An NPU runs such a group in integers.
bool endsQuantizedGroup(const Site& site);

}  // namespace nnconform::reference
