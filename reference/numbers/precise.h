#pragma once

// Boost.Multiprecision is slow to compile: include this from as few files as possible.

#include <boost/math/constants/constants.hpp>
#include <boost/math/special_functions/expm1.hpp>
#include <boost/math/special_functions/log1p.hpp>
#include <boost/math/tools/fraction.hpp>
#include <boost/multiprecision/cpp_bin_float.hpp>

#include "reference/numbers/ball_functions.h"

namespace nnconform::reference {

template <unsigned Bits>
using BigFloat = boost::multiprecision::number<
    boost::multiprecision::cpp_bin_float<Bits, boost::multiprecision::digit_base_2>,
    boost::multiprecision::et_off>;

template <unsigned Bits>
struct Precision<BigFloat<Bits>> {
  using Real = BigFloat<Bits>;

  static Real epsilon() { return power(2 - kBits); }
  static Real tiny() { return power(-(1 << 29)); }
  static Real huge() { return power(1 << 29); }
  static Real sumError(const Real& a, const Real& b, const Real& sum) {
    if (a == 0 || b == 0) return 0;
    const int top = std::max(a.backend().exponent(), b.backend().exponent()) + 1;
    return top - std::min(lastPlace(a), lastPlace(b)) < kBits ? Real(0) : abs(sum) * epsilon();
  }
  static Real subtract(const Real& a, const Real& b) { return b == 0 ? a : a - b; }
  static bool isExact(const Real& a, const Real& b) { return length(a) + length(b) <= kBits; }
  /// Boost's series lose a few bits, and its `exp` as many more as its argument has before the
  /// point.
  static Real functionError() { return power(40 - kBits); }
  static Real angleError(const Real& angle) { return abs(angle) * power(8 - kBits); }

  static double toDouble(const Real& x) {
    if (x == 0) return signbit(x) ? -0.0 : 0.0;
    const auto nearest = x.template convert_to<double>();
    return isfinite(x) ? roundedToOdd(nearest, x - nearest) : nearest;
  }

  static Real exp(const Real& x) {
    if (isOutside(x, kLargestExponent)) return std::exp(toDouble(x));
    return boost::multiprecision::exp(x);
  }
  static Real expm1(const Real& x) {
    return isOutside(x, kLargestExponent) ? Real(std::expm1(toDouble(x))) : boost::math::expm1(x);
  }
  static Real log(const Real& x) {
    return x > 0 && isfinite(x) ? boost::multiprecision::log(x) : Real(std::log(toDouble(x)));
  }
  static Real log1p(const Real& x) {
    return x > -1 && x != 0 && isfinite(x) ? boost::math::log1p(x) : Real(std::log1p(toDouble(x)));
  }
  static Real tanh(const Real& x) {
    if (isOutside(x, kBits)) return std::tanh(toDouble(x));
    const Real grown = expm1(2 * x);
    return grown / (grown + 2);
  }
  static Real erf(const Real& x) {
    if (isOutside(x, kLargestErfArgument)) return Real(std::erf(toDouble(x)));
    if (abs(x) <= kErfSeriesEnd) return erfSeries(x);
    return x > 0 ? 1 - erfcFraction(x) : erfcFraction(-x) - 1;
  }
  static Real erfc(const Real& x) {
    if (isOutside(x, kLargestErfArgument)) return Real(std::erfc(toDouble(x)));
    return x > kErfSeriesEnd ? erfcFraction(x) : 1 - erf(x);
  }
  static Real sin(const Real& x) { return boost::multiprecision::sin(x); }
  static Real cos(const Real& x) { return boost::multiprecision::cos(x); }
  static Real floor(const Real& x) { return x == 0 ? x : boost::multiprecision::floor(x); }
  static Real roundEven(const Real& x) {
    if (isOutside(x, 0x1p100)) return x;
    const Real below = floor(abs(x));
    const Real fraction = abs(x) - below;
    const bool up = fraction > 0.5 || (fraction == 0.5 && floor(below / 2) * 2 != below);
    return copysign(up ? below + 1 : below, x);
  }

 private:
  static constexpr int kBits = Bits;
  /// Beyond these, `exp` and `erfc` are below `tiny()` or above `huge()`.
  static constexpr double kLargestExponent = 1 << 29;
  static constexpr double kLargestErfArgument = 23170;
  /// Up to here, 1 - erf(x) loses at most 16 bits.
  static constexpr int kErfSeriesEnd = 3;

  // Boost's erf brings in static tables that take a second to fill at every start of the program.

  static Real erfFactor(const Real& x) {
    return x * exp(-x * x) / sqrt(boost::math::constants::pi<Real>());
  }
  /// The terms (2x^2)^n / (2n + 1)!! are all positive.
  static Real erfSeries(const Real& x) {
    const Real ratio = 2 * x * x;
    Real sum = 0;
    Real term = 1;
    for (int n = 1; term > sum * epsilon(); ++n) {
      sum += term;
      term = term * ratio / (2 * n + 1);
    }
    return 2 * erfFactor(x) * sum;
  }
  /// Legendre's continued fraction for the incomplete gamma function of 1/2 and x^2.
  static Real erfcFraction(const Real& x) {
    struct Terms {
      using result_type = std::pair<Real, Real>;
      Real square;
      double n = -1;
      result_type operator()() {
        ++n;
        return {Real(n * (0.5 - n)), square + Real(2 * n + 0.5)};
      }
    } terms{x * x};
    return erfFactor(x) / boost::math::tools::continued_fraction_b(terms, 4 * epsilon());
  }

  static Real power(int exponent) { return ldexp(Real(1), exponent); }
  static int length(const Real& x) {
    return kBits - static_cast<int>(boost::multiprecision::backends::eval_lsb(x.backend().bits()));
  }
  static int lastPlace(const Real& x) { return x.backend().exponent() - length(x) + 1; }
  /// Whether `x` is 0, NaN or beyond `limit`, where double's functions give the answer.
  static bool isOutside(const Real& x, double limit) { return x == 0 || !(abs(x) <= limit); }
};

}  // namespace nnconform::reference
