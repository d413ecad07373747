#pragma once

#include "reference/tolerance/node_model.h"
#include "reference/tolerance/statistical_tensor.h"

namespace nnconform::reference {

struct StatisticalLimits {
  std::vector<std::shared_ptr<const StatisticalTensor>> outputs;
  /// Whether some operator's result may overflow its data type, which the limits do not model.
  bool mayOverflow = false;
};

/// Propagates exact values and their error models through a graph. Discontinuous operators, and the
/// few others that have no model, are evaluated on intervals as wide as their inputs' limits.
StatisticalLimits computeStatisticalLimits(const Graph& graph, std::span<const Tensor> inputs,
                                           const Profile& profile,
                                           const ToleranceRequest& request = {});

}  // namespace nnconform::reference
