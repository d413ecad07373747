#pragma once

#include <string>
#include <vector>

#include "harness/judge/comparison_context.h"

namespace nnconform::judging {

/// The causes that reproduce the values or the positions of the `wrong` elements. There may be
/// none.
std::vector<std::string> diagnoseFailure(const ComparisonContext& context,
                                         const ElementIndices& wrong);

}  // namespace nnconform::judging
