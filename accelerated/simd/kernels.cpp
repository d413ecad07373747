// Highway includes this file once for each instruction set.

#include "accelerated/simd/kernels.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <type_traits>
#include <utility>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "accelerated/simd/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/cache_control.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace nnconform::simd::HWY_NAMESPACE {
namespace {

// clang-format off
namespace single {
#include "accelerated/simd/kernels/vector.inl"
}
using namespace single;

namespace two {
constexpr Index kGroup = 2;
#include "accelerated/simd/kernels/group.inl"
}
namespace four {
constexpr Index kGroup = 4;
#include "accelerated/simd/kernels/group.inl"
}
namespace eight {
constexpr Index kGroup = 8;
#include "accelerated/simd/kernels/group.inl"
}

#include "accelerated/simd/kernels/chain.inl"
#include "accelerated/simd/kernels/integer.inl"
#include "accelerated/simd/kernels/integer_fold.inl"
#include "accelerated/simd/kernels/elementwise.inl"
#include "accelerated/simd/kernels/copy.inl"
#include "accelerated/simd/kernels/fold.inl"
#include "accelerated/simd/kernels/finish.inl"
#include "accelerated/simd/kernels/product.inl"
#include "accelerated/simd/kernels/window.inl"
#include "accelerated/simd/kernels/stencil.inl"
#include "accelerated/simd/kernels/pool.inl"
#include "accelerated/simd/kernels/blend.inl"
// clang-format on

}  // namespace

void describe(Kernels& kernels) {
  kernels = {.lanes = kLanes,
             .width = kWidth,
             .productRows = kProductRows,
             .findElementKernel = findElementKernel,
             .chain = chain,
             .copy = copy,
             .foldRows = fold<true>,
             .foldColumns = fold<false>,
             .findIntegerFold = findIntegerFold,
             .findOutside = findOutside,
             .multiply = multiply,
             .multiplyThin = multiplyThin,
             .dotRows = dotRows,
             .slideDense = slide<DenseTaps>,
             .slideDepthwise = slide<DepthwiseTaps>,
             .stencil = stencil,
             .pool = pool,
             .blendRows = blendRows,
             .blendPixels = blendPixels,
             .blendCells = blendCells,
             .exerciseMultipliers = exerciseMultipliers};
}

}  // namespace nnconform::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnconform::simd {

const std::vector<Kernels>& availableKernels() {
  static const std::vector<Kernels> kAvailable = [] {
    struct Candidate {
      std::int64_t target;
      const char* name;
      void (*describe)(Kernels&);
    };
    // Highway reports NEON only together with AES, which no kernel needs.
    const std::int64_t supported = hwy::SupportedTargets() | HWY_STATIC_TARGET;
    std::vector<Kernels> available;
    for (const Candidate& candidate : {
             Candidate{HWY_AVX3, "avx512", HWY_CHOOSE_AVX3(describe)},
             Candidate{HWY_AVX2, "avx2", HWY_CHOOSE_AVX2(describe)},
             Candidate{HWY_NEON, "neon", HWY_CHOOSE_NEON(describe)},
             Candidate{HWY_EMU128 | HWY_SCALAR, "scalar", HWY_CHOOSE_FALLBACK(describe)},
         }) {
      if (candidate.describe == nullptr || (supported & candidate.target) == 0) continue;
      candidate.describe(available.emplace_back());
      available.back().name = candidate.name;
    }
    return available;
  }();
  return kAvailable;
}

}  // namespace nnconform::simd
#endif
