#pragma once

#include <optional>
#include <span>

#include "problem.h"

namespace nnconform::properties {

/// The error ratio above which outputs must not pass.
inline constexpr double kDetectableErrorRatio = 20;

/// The largest error in any of `outputs`, as a multiple of the largest error that serial sums in
/// the tensors' own types make in that output, or nothing if that is at most
/// `kDetectableErrorRatio` or the sums overflow. The divisor is raised to cover what a profile
/// allows for other reasons: a step, a flushed subnormal and a GPU-grade function.
std::optional<double> findDetectableErrorRatio(const Problem& problem,
                                               std::span<const Tensor> outputs);

/// Whether the reference's first output is far from float16 overflow, and `output` differs from it
/// by over a quarter of its largest magnitude.
bool isGrosslyWrong(const Problem& problem, const Tensor& output);

}  // namespace nnconform::properties
