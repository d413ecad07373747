#pragma once

#include "harness/judge/deviation.h"
#include "harness/judge/findings.h"
#include "harness/judge/output_traits.h"

namespace nnconform::judging {

/// The elements of all outputs, by what their statistical limits say of them.
struct Classification {
  ElementIndices suspects;       ///< Past their limits.
  ElementIndices worstSuspects;  ///< The one of each output that is the farthest past.
  ElementIndices unmodelled;     ///< With no limit.
  /// The elements with a considerable error, and no limit or an uninformative one.
  ElementIndices unlimited;
  /// The elements that may be outside their worst-case intervals, even if their errors are
  /// explained.
  ElementIndices nearLimit;
  /// The allowed elements that are the likeliest to need an alternative.
  std::vector<Deviation> noteCandidates;
  /// For each output, the allowed elements' errors in standard deviations, and 0 for the others.
  std::vector<std::vector<float>> scores;
};

/// Classifies the elements of `masks`, and adds those with uninformative limits to `findings`.
Classification classifyElements(const ComparisonContext& context,
                                const reference::StatisticalLimits& limits,
                                std::span<const OutputTraits> traits, const Masks& masks,
                                Findings& findings);

bool hasUninformativeLimit(const ComparisonContext& context, const Deviation& deviation);

}  // namespace nnconform::judging
