#pragma once

#include "harness/judge/findings.h"

namespace nnconform::judging {

/// Compares the elements of `masks` with their worst-case intervals.
void checkIntervals(const ComparisonContext& context, const Masks& masks, Findings& findings);

/// Those of `elements` that are outside their intervals, if any.
std::optional<Violation> findIntervalViolation(const ComparisonContext& context,
                                               const ElementIndices& elements);

/// Notes each reported alternative without which one of `elements` would be outside its interval.
void noteIntervalAlternatives(const ComparisonContext& context, const ElementIndices& elements,
                              Findings& findings);

/// The subset of `elements` whose errors are evidence of float16 steps. An error of one ULP is not,
/// since a function with float32 steps may have it.
ElementIndices findFloat16Evidence(const ComparisonContext& context,
                                   const ElementIndices& elements);

}  // namespace nnconform::judging
