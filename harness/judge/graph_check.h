#pragma once

#include "harness/judge/comparison_context.h"
#include "harness/judge/judge.h"

namespace nnconform::judging {

struct GraphCheck {
  Verdict verdict;
  /// The operator within the graph that failed, if the failure was traced to one.
  std::optional<Case> failingNodeCase;
};

/// Judges a graph's outputs against the limits of the whole graph. With `rerun`, a graph that has
/// sums of sums, or is inconclusive, is also judged operator by operator.
GraphCheck checkGraph(const ComparisonContext& context, const Rerun& rerun);

}  // namespace nnconform::judging
