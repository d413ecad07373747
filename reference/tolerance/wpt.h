#pragma once

#include "opset/graph.h"
#include "reference/profile.h"

namespace nnconform::reference {

/// The one distance that a profile without ranges allows every element of a graph's outputs: the
/// sum of its operators' budgets. Only `ulps` and `absolute` are set. Under `wpt`, one operator
/// gets the tolerance of its own test file, and a larger graph the sum that WPT's harness computes.
Budget summedBudget(const Graph& graph, const Profile& profile);

/// That distance under WPT's rules.
Budget wptBudget(const Graph& graph);

/// Whether WPT allows an operator no error, as it does where no step has a choice of rounding.
bool isExactInWpt(const Operator& op, DataType type);

}  // namespace nnconform::reference
