#pragma once

#include <optional>

#include "harness/judge/comparison_context.h"
#include "harness/judge/judge.h"

namespace nnconform::judging {

struct PerNodeResult {
  /// That of the first operator to fail, or else of the first that is inconclusive.
  Verdict verdict;
  /// The operator that failed, alone, with the inputs that the backend gave it.
  std::optional<Case> failingNodeCase;
  /// The graph's outputs in the rerun, which is what the verdict is about.
  std::vector<Tensor> outputs;
};

/// Reruns a graph with its intermediates as outputs, and judges each operator on the backend's own
/// inputs to it. Gives nothing if the backend cannot do that.
std::optional<PerNodeResult> checkEachNode(const ComparisonContext& context, const Rerun& rerun);

}  // namespace nnconform::judging
