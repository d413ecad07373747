#pragma once

// Checks of many elements together, which find errors that are widespread but too small to exceed
// any one element's limit.

#include "harness/judge/emulation_check.h"
#include "harness/judge/findings.h"
#include "harness/judge/output_traits.h"

namespace nnconform::judging {

/// Checks the root mean square of `scores` over an output, and over each of its slices along an
/// axis. `scores` has each element's error in standard deviations.
std::optional<Violation> checkRms(const ComparisonContext& context,
                                  const reference::StatisticalLimits& limits, std::size_t output,
                                  const OutputTraits& traits, std::span<const float> scores);

/// Checks the mean error of an output of a quantized group, in steps. Ties do not count, since a
/// conforming rule for them may have a bias.
std::optional<Violation> checkBias(const ComparisonContext& context, std::size_t output);

}  // namespace nnconform::judging
