#pragma once

#include <span>
#include <vector>

#include "reference/tolerance/allowed.h"
#include "reference/tolerance/node_model.h"

namespace nnconform::reference {

/// The worst-case intervals of a node's outputs, from those of its inputs. An absent input is null.
std::vector<Allowed> computeNodeIntervals(const Site& site, const NodeModel& model,
                                          std::vector<const Allowed*> inputs);

/// The worst-case intervals of a graph's outputs.
std::vector<Allowed> computeIntervals(const Graph& graph, std::span<const Tensor> inputs,
                                      const Profile& profile, const ToleranceRequest& request = {});

}  // namespace nnconform::reference
