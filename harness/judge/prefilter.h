#pragma once

#include "harness/judge/comparison_context.h"

namespace nnconform::judging {

/// The result of comparing elements with their brackets, which are fast inner approximations of
/// their intervals.
struct PrefilterResult {
  /// The elements that need an interval. The others lie within their brackets.
  ElementIndices unresolved;
  /// Of the others, those that are the most ULP off, and those closest to an end of their bracket.
  ElementIndices worstCandidates;
  /// The elements outside the brackets that have no float16 steps.
  ElementIndices outsideTightBounds;
};

PrefilterResult prefilterElements(const ComparisonContext& context, const Masks& masks);

}  // namespace nnconform::judging
