#pragma once

#include <bit>
#include <cstdint>

namespace nnconform {

/// An IEEE binary16 value. It only stores and converts, whatever the floating-point mode is.
struct Float16 {
  std::uint16_t bits;

  Float16() = default;

  /// Rounds once, ties to even. Every NaN becomes the positive quiet one.
  constexpr explicit Float16(double value) : bits(round(std::bit_cast<std::uint64_t>(value))) {}

  constexpr explicit operator double() const {
    const std::uint64_t sign = std::uint64_t{bits} >> 15 << 63;
    const std::uint64_t magnitude = bits & 0x7fffU;
    if (magnitude < 0x400) {
      const double subnormal = static_cast<double>(static_cast<int>(magnitude)) * 0x1p-24;
      return std::bit_cast<double>(sign | std::bit_cast<std::uint64_t>(subnormal));
    }
    const std::uint64_t rebias = magnitude >= 0x7c00 ? 2047 - 31 : 1023 - 15;
    return std::bit_cast<double>(sign | ((magnitude << kDroppedBits) + (rebias << 52)));
  }

 private:
  static constexpr int kDroppedBits = 52 - 10;

  static constexpr std::uint16_t round(std::uint64_t wide) {
    const auto sign = static_cast<std::uint16_t>(wide >> 63 << 15);
    const std::uint64_t magnitude = wide << 1 >> 1;
    if (magnitude > std::uint64_t{2047} << 52) return 0x7e00;
    const int exponent = static_cast<int>(magnitude >> 52) - 1023;
    if (exponent > 15) return sign | 0x7c00;
    if (exponent < -25) return sign;
    // Adding the significand's leading one to the exponent field lets a carry run into it.
    const int shift = kDroppedBits + (exponent < -14 ? -14 - exponent : 0);
    const std::uint64_t significand = (magnitude << 12 >> 12) | std::uint64_t{1} << 52;
    const std::uint64_t justUnderHalf = (std::uint64_t{1} << (shift - 1)) - 1;
    const std::uint64_t kept = (significand + justUnderHalf + (significand >> shift & 1)) >> shift;
    return sign | static_cast<std::uint16_t>(((exponent < -14 ? 0 : exponent + 14) << 10) + kept);
  }
};

}  // namespace nnconform
