#pragma once

#include "accelerated/simd/tail.h"

namespace nnconform::simd {

/// The floats in a block of weights. Two fit in a second cache of 512 KiB, with a tile of pixels.
inline constexpr Index kBlockWeights = 40 << 10;

/// A convolution, as `compiler::Convolution` defines it.
struct DirectPlan {
  View image;
  View filter;
  compiler::Convolution how;
  Shape shape;  ///< Of the result.
  Tail tail;    ///< Its rows are the pixels of all images, and its columns are the channels.
};

/// With vectors along the channels.
Planned planDirect(Planner& planner, DirectPlan plan);

}  // namespace nnconform::simd
