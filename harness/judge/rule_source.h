#pragma once

#include "harness/judge/comparison_context.h"
#include "reports/verdict.h"

namespace nnconform::judging {

/// The strongest rule that one of the `wrong` elements violates, each by its own inputs.
Authority findRuleSource(const ComparisonContext& context, const ElementIndices& wrong);

}  // namespace nnconform::judging
