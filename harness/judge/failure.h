#pragma once

#include <functional>
#include <string>

#include "harness/judge/comparison_context.h"
#include "reports/verdict.h"

namespace nnconform::judging {

/// Says what an element of an output was allowed to be.
using DescribeAllowed = std::function<std::string(std::size_t output, std::int64_t element)>;

/// The output and the index of the few `elements` that a failure shows, the most ULP off first.
std::vector<std::pair<std::size_t, std::int64_t>> findWorstElements(
    const ComparisonContext& context, const ElementIndices& elements);

/// A failure, with the worst of the wrong elements, where they lie and how large the errors are.
Verdict makeFailure(const ComparisonContext& context, const ElementIndices& wrong,
                    const DescribeAllowed& allowed);

}  // namespace nnconform::judging
