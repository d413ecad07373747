#pragma once

// Exact facts about floats and doubles, which the number types build on.

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace nnconform::reference {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

template <std::floating_point F>
auto bitsOf(F x) {
  return std::bit_cast<std::conditional_t<sizeof x == 4, std::uint32_t, std::uint64_t>>(x);
}

/// What rounding took from `sum`, which is a + b: Knuth's TwoSum.
template <std::floating_point F>
F sumResidual(F a, F b, F sum) {
  const F fromB = sum - a;
  return (a - (sum - fromB)) + (b - fromB);
}

/// Whether both have at most 26 significant bits, so that their product is exact.
inline bool areShort(double a, double b) {
  constexpr std::uint64_t kLast27 = (1 << 27) - 1;
  return std::bit_cast<double>(((bitsOf(a) | bitsOf(b)) & kLast27) | bitsOf(1.0)) == 1;
}

/// A number that is `excess` above its `nearest` double, rounded to the double whose last bit is
/// set, unless it is exact. Rounding that to a narrower type gives what rounding the number does.
template <class Real>
double roundedToOdd(double nearest, const Real& excess) {
  if (!(excess < 0 || excess > 0) || bitsOf(nearest) % 2 != 0) return nearest;
  return std::nextafter(nearest, excess < 0 ? -kInfinity : kInfinity);
}

/// The greatest power of two that divides `x`. It is infinite for 0, which any power divides.
inline double quantumOf(double x) {
  const std::uint64_t magnitude = bitsOf(std::abs(x));
  const std::uint64_t rest = magnitude << 12 == 0 ? 0 : magnitude & (magnitude - 1);
  return x == 0 ? kInfinity : std::abs(x) - std::bit_cast<double>(rest);
}

/// The lesser and the greater of two numbers, with -0 below +0. A NaN gives a NaN.
template <std::floating_point F>
F lesserOf(F a, F b) {
  return std::bit_cast<F>(bitsOf(a < b ? a : b) | bitsOf(b < a ? b : a));
}
template <std::floating_point F>
F greaterOf(F a, F b) {
  return -lesserOf(-a, -b);
}

/// `a` or `b`, in a way that random data cannot make the processor mispredict.
inline double choose(bool first, double a, double b) {
  const std::uint64_t mask = -static_cast<std::uint64_t>(first);
  return std::bit_cast<double>((bitsOf(a) & mask) | (bitsOf(b) & ~mask));
}

/// The nearest whole number, ties to even. Adding a large number pushes the fraction out.
template <std::floating_point F>
F nearestWhole(F x) {
  constexpr F kLarge = 1 / std::numeric_limits<F>::epsilon();
  const F shift = std::abs(x) < kLarge ? kLarge : 0;
  return std::copysign(std::abs(x) + shift - shift, x);
}

}  // namespace nnconform::reference
