#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>

namespace nnconform::properties {

/// A unit that adds a block of float16 products to a float32 accumulator (Khattak and Mikaitis).
struct MatrixUnit {
  std::size_t blockSize;
  int fractionBitCount;  ///< Kept when the terms are aligned to the largest exponent.

  /// `accumulator` plus the dot product of `a` and `b`, which have at most `blockSize` elements.
  /// Products are exact and not normalized. Alignment and the final normalization truncate.
  float accumulateBlock(std::span<const float> a, std::span<const float> b,
                        float accumulator) const {
    const auto getExponent = [](float x) { return std::max(std::ilogb(x), -14); };
    int maxExponent = accumulator == 0 ? -126 : std::ilogb(accumulator);
    float untruncatedSum = accumulator;
    for (std::size_t i = 0; i < a.size(); ++i) {
      untruncatedSum += a[i] * b[i];
      if (!std::isfinite(untruncatedSum) || a[i] == 0 || b[i] == 0) continue;
      maxExponent = std::max(maxExponent, getExponent(a[i]) + getExponent(b[i]));
    }
    if (!std::isfinite(untruncatedSum)) return untruncatedSum;

    const double scale = std::ldexp(1.0, fractionBitCount - maxExponent);
    auto alignedSum = static_cast<long long>(accumulator * scale);
    for (std::size_t i = 0; i < a.size(); ++i) {
      alignedSum += static_cast<long long>(scale * a[i] * b[i]);
    }
    const double sum = static_cast<double>(alignedSum) / scale;
    const auto nearest = static_cast<float>(sum);
    return std::abs(nearest) > std::abs(sum) ? std::nextafter(nearest, 0.0F) : nearest;
  }
};

inline constexpr MatrixUnit kV100 = {4, 23};
inline constexpr MatrixUnit kA100 = {8, 24};
inline constexpr MatrixUnit kH100 = {16, 25};

}  // namespace nnconform::properties
