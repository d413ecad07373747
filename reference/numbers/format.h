#pragma once

// The floating-point formats, and the one definition of ULP.

#include <algorithm>

#include "opset/data_type.h"
#include "reference/numbers/bits.h"

namespace nnconform::reference {

/// A binary floating-point format. Its exponent has no upper limit here, so nothing overflows.
struct Format {
  int precision;  ///< Significant bits.
  double leastNormal;
  double greatest;

  /// The distance from 1 to the next number. Half of it is the unit roundoff, u.
  double epsilon() const { return std::bit_cast<double>(std::uint64_t{1024U - precision} << 52); }
  double leastSubnormal() const { return leastNormal * epsilon(); }
  bool isSubnormal(double x) const { return x != 0 && std::abs(x) < leastNormal; }
  /// The distance between the numbers around `x`.
  double spacing(double x) const { return binade(x) * epsilon(); }

  double nearest(double x) const {
    // Adding a number whose last place is this format's pushes the lower bits out.
    const double shift = std::min(spacing(x), 0x1p900) * 0x1.8p52;
    return std::copysign(x + shift - shift, x);
  }
  double down(double x) const {
    const double rounded = nearest(x);
    return rounded - choose(rounded > x, spacing(x), 0);
  }
  double up(double x) const { return -down(-x); }
  /// `nearest`, and infinity beyond the greatest number.
  double round(double x) const {
    const double rounded = nearest(x);
    return std::abs(rounded) > greatest ? std::copysign(kInfinity, x) : rounded;
  }

  /// A scale on which consecutive numbers are 1 apart, and both zeros are at 0.
  double rank(double x) const {
    const auto binades = static_cast<double>((bitsOf(binade(x)) - bitsOf(leastNormal)) >> 52);
    return std::copysign((binades + std::abs(x) / binade(x)) * perBinade(), x);
  }
  /// In ULP. An infinity is next to the greatest number, and a NaN is near only to a NaN.
  double distance(double a, double b) const {
    if (std::isunordered(a, b)) return std::isnan(a) && std::isnan(b) ? 0 : kInfinity;
    const auto place = [&](double x) {
      return std::isinf(x) ? std::copysign(rank(greatest) + 1, x) : rank(x);
    };
    return std::abs(place(a) - place(b));
  }
  /// The value that is `ulps` further from zero than `x`, or nearer if that is negative. It stops
  /// at zero.
  double outward(double x, double ulps) const {
    const double near = std::abs(x) + ulps * spacing(x);
    if (near >= 0 && binade(near) == binade(x)) return std::copysign(near, x);
    const double target = std::max(std::abs(rank(x)) + ulps, 0.0);
    const double binades = std::clamp(std::floor(target * epsilon()) - 1, 0.0, 1000.0);
    return std::copysign(
        std::ldexp((target - binades * perBinade()) * leastSubnormal(), static_cast<int>(binades)),
        x);
  }

 private:
  double perBinade() const { return static_cast<double>(1 << (precision - 1)); }
  /// The power of two at or below the magnitude of `x`, and at least the least normal number.
  double binade(double x) const {
    return std::max(std::bit_cast<double>(bitsOf(x) & bitsOf(kInfinity)), leastNormal);
  }
};

inline constexpr Format kFloat32Format = {24, 0x1p-126, 0x1.fffffep127};
inline constexpr Format kFloat16Format = {11, 0x1p-14, 65504};

inline constexpr int kTf32Precision = 11;
inline constexpr int kBfloat16Precision = 8;

/// A format with float32's exponent range and `precision` significant bits.
constexpr Format makeShortFormat(int precision) {
  return {precision, kFloat32Format.leastNormal, kFloat32Format.greatest};
}

constexpr const Format& formatOf(DataType type) {
  return type == DataType::Float16 ? kFloat16Format : kFloat32Format;
}

}  // namespace nnconform::reference
