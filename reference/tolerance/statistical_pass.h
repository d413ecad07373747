#pragma once

#include "reference/tolerance/node_model.h"
#include "reference/tolerance/statistical_tensor.h"

namespace nnconform::reference {

/// Evaluates a node's definition, or a cast between float types, on `Statistical` numbers. An
/// absent input is null. Returns whether some result may overflow its data type.
bool evaluateStatistically(const Site& site, const NodeModel& model,
                           std::span<const StatisticalTensor* const> inputs,
                           std::span<StatisticalTensor> outputs);

}  // namespace nnconform::reference
