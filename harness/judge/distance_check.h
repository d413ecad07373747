#pragma once

#include "harness/judge/comparison_context.h"
#include "reports/verdict.h"

namespace nnconform::judging {

/// Judges outputs by one distance for all elements: `ulps`, or `absolute` if that is wider. Under
/// the comparison "bits", a distance of 0 asks for the very same bits.
Verdict checkDistance(const ComparisonContext& context, const Budget& budget);

}  // namespace nnconform::judging
