#pragma once

#include "harness/judge/findings.h"

namespace nnconform::judging {

/// Compares the elements of `masks` with their statistical limits. Returns those that have none,
/// such as the results of NaN, which need their intervals.
ElementIndices checkStatisticalLimits(const ComparisonContext& context, const Masks& masks,
                                      Findings& findings);

}  // namespace nnconform::judging
