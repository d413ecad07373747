#pragma once

#include "accelerated/simd/operation.h"

namespace nnconform::simd {

/// A convolution in which each output channel reads one input channel of its own.
Planned planDepthwise(Planner& planner, const Step& step, const compiler::Window& window);

}  // namespace nnconform::simd
