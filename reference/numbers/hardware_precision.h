#pragma once

#include "reference/numbers/ball_functions.h"
#include "reference/numbers/estimate.h"

namespace nnconform::reference {

/// `double`, and `long double`, which has 11 more bits on x86 and 60 more on Arm.
template <std::floating_point F>
struct Precision<F> {
  static constexpr F epsilon() { return std::numeric_limits<F>::epsilon(); }
  /// Far enough inside the type's range that a product of two values is never 0 by underflow, and
  /// far above what 2,048 bits take for a tie.
  static constexpr F tiny() {
    return std::numeric_limits<F>::min_exponent < -2000 ? 0x1p-1000 : 0x1p-500;
  }
  static constexpr F huge() { return 0x1p+500; }
  static F sumError(F a, F b, F sum) { return std::abs(sumResidual(a, b, sum)); }
  static F subtract(F a, F b) { return a - b; }
  static bool isExact(F a, F b) {
    const auto x = static_cast<double>(a);
    const auto y = static_cast<double>(b);
    return x == a && y == b && areShort(x, y);
  }
  static constexpr F functionError() { return kLibraryEpsilons * epsilon(); }
  static constexpr F angleError(F /*angle*/) { return 0; }
  static double toDouble(F x) {
    const auto nearest = static_cast<double>(x);
    return std::is_same_v<F, double> ? nearest : roundedToOdd(nearest, x - nearest);
  }

  static F exp(const F& x) { return std::exp(x); }
  static F expm1(const F& x) { return std::expm1(x); }
  static F log(const F& x) { return std::log(x); }
  static F log1p(const F& x) { return std::log1p(x); }
  static F tanh(const F& x) { return std::tanh(x); }
  static F erf(const F& x) { return std::erf(x); }
  static F erfc(const F& x) { return std::erfc(x); }
  static F sin(const F& x) { return std::sin(x); }
  static F cos(const F& x) { return std::cos(x); }
  static F floor(const F& x) { return std::floor(x); }
  static F roundEven(const F& x) { return nearestWhole(x); }
};

}  // namespace nnconform::reference
