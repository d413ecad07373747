#pragma once

// Recognizes the tails that a kernel can apply to its sums before they leave their registers.

#include <optional>
#include <vector>

#include "accelerated/simd/block_plan.h"

namespace nnconform::simd {

/// One stage of a `Finish`. Its operand is a corner, or else a constant, or else the kept value.
struct StagePlan {
  Link link;
  std::optional<Index> corner;
  std::optional<float> constant;
};

/// No stages, unless each instruction is a link that takes the value of the one before. They give
/// the same bits as `planBlock`'s actions, because the tiling decides which of the two runs.
std::vector<StagePlan> planFinish(const compiler::Expression& expression,
                                  std::span<const Corner> corners);

}  // namespace nnconform::simd
