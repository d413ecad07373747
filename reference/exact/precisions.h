#pragma once

// The two precisions of an exact evaluation. Each has a source file of its own, because each
// compiles every definition for its number type. The graph has no `gru` or `lstm`.

#include "reference/exact/exact.h"

namespace nnconform::reference {

/// For each operand, 1 for each element that is needed. Empty stands for all of them.
using Demand = std::vector<std::vector<std::uint8_t>>;

/// Sets every value of the outputs, in `long double`.
void encloseQuickly(const Graph& graph, std::span<const Tensor> inputs,
                    std::span<ExactTensor> outputs);

/// What some elements of each output depend on.
Demand traceDemand(const Graph& graph, const std::vector<Ints>& elements);

/// Sets the values that are demanded, with 512 bits.
void enclosePrecisely(const Graph& graph, std::span<const Tensor> inputs, const Demand& demand,
                      std::span<ExactTensor> outputs);

}  // namespace nnconform::reference
