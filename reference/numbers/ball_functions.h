#pragma once

// The named functions of a `Ball`, built on those of its `Precision`.

#include "reference/numbers/ball.h"

namespace nnconform::reference {

/// What is known of a function's sign, whatever underflows.
enum class SignOf : std::uint8_t { Unknown, Argument, Positive };

/// Encloses a monotonic function, from its values at the ends of the ball.
template <class Real>
Ball<Real> monotonic(Real (*function)(const Real&), const Ball<Real>& x, SignOf sign) {
  using B = Ball<Real>;
  using P = Precision<Real>;
  if (!x.isKnown()) return B::unknown();
  const Real first = function(x.low());
  const Real second = x.isExact() ? first : function(x.high());
  const Real largest = std::max(B::magnitude(first), B::magnitude(second));
  const Real error = B::magnitude(second - first) / 2 + largest * P::functionError();
  const Real middle = (first + second) / 2;
  if (!(B::magnitude(middle) <= P::huge())) [[unlikely]] {
    const bool overflows = first > P::huge() && second > P::huge() && x.value <= P::huge();
    if (overflows) return {Real(kInfinity), Real(kInfinity), true};
    return x.isExact() ? B(middle, 0) : B::unknown();
  }
  const bool keepsSign = sign == SignOf::Positive || (sign == SignOf::Argument && x.signKnown);
  if (!(B::magnitude(middle) >= P::tiny())) [[unlikely]] {
    if (x.isExact() && (sign != SignOf::Positive || std::abs(x.kind()) != 1)) return {first, 0};
    const bool negative = sign == SignOf::Argument && x.value < 0;
    return {negative ? -P::tiny() : P::tiny(), error + P::tiny() * 4, keepsSign};
  }
  // At 0 and at the infinities, each of these functions is a whole number.
  const bool exact = x.isExact() && (x.value == 0 || B::magnitude(x.value) > P::huge());
  return {middle, exact ? Real(0) : error, keepsSign};
}

template <class Real>
Ball<Real> exp(const Ball<Real>& x) {
  return monotonic(Precision<Real>::exp, x, SignOf::Positive);
}

template <class Real>
Ball<Real> expm1(const Ball<Real>& x) {
  return monotonic(Precision<Real>::expm1, x, SignOf::Argument);
}

template <class Real>
Ball<Real> log(const Ball<Real>& x) {
  if (x.signKnown && x.value < 0) return kNaN;
  return monotonic(Precision<Real>::log, x, SignOf::Unknown);
}

template <class Real>
Ball<Real> log1p(const Ball<Real>& x) {
  return monotonic(Precision<Real>::log1p, x, SignOf::Argument);
}

template <class Real>
Ball<Real> tanh(const Ball<Real>& x) {
  return monotonic(Precision<Real>::tanh, x, SignOf::Argument);
}

template <class Real>
Ball<Real> erf(const Ball<Real>& x) {
  return monotonic(Precision<Real>::erf, x, SignOf::Argument);
}

template <class Real>
Ball<Real> erfc(const Ball<Real>& x) {
  return monotonic(Precision<Real>::erfc, x, SignOf::Positive);
}

/// Encloses sine or cosine, whose slope is at most 1. `atKind` is its value at `x.kind()`.
template <class Real>
Ball<Real> periodic(Real (*function)(const Real&), const Ball<Real>& x, double atKind) {
  using P = Precision<Real>;
  if (!x.isKnown()) return Ball<Real>::unknown();
  if (x.isExact() && std::abs(x.kind()) != 1) return atKind;
  const Real result = function(x.value);
  return {result,
          Ball<Real>::magnitude(result) * P::functionError() + P::angleError(x.value) + x.radius};
}

template <class Real>
Ball<Real> sin(const Ball<Real>& x) {
  return periodic(Precision<Real>::sin, x, x.value == 0 ? x.kind() : kNaN);
}

template <class Real>
Ball<Real> cos(const Ball<Real>& x) {
  return periodic(Precision<Real>::cos, x, x.value == 0 ? 1 : kNaN);
}

template <class Real>
Ball<Real> tan(const Ball<Real>& x) {
  return sin(x) / cos(x);
}

/// Encloses a function that steps from one whole number to the next.
template <class Real>
Ball<Real> stepped(Real (*function)(const Real&), const Ball<Real>& x) {
  if (!x.isKnown()) return Ball<Real>::unknown();
  const Real first = function(x.low());
  if (x.isExact()) return {first, 0};
  return {first, function(x.high()) - first};
}

template <class Real>
Ball<Real> floor(const Ball<Real>& x) {
  return stepped(Precision<Real>::floor, x);
}

template <class Real>
Ball<Real> roundEven(const Ball<Real>& x) {
  return stepped(Precision<Real>::roundEven, x);
}

/// A power by square roots and products alone, which shows when it is exact. A power can be a tie
/// only if the exponent is a small multiple of a power of two.
template <class Real>
Ball<Real> algebraicPower(Ball<Real> base, double exponent) {
  constexpr double kLargestExponent = 160;  // The least tie is 2^-150.
  constexpr double kFinestStep = 0x1p-4;
  if (std::abs(exponent) > kLargestExponent || quantumOf(exponent) < kFinestStep) {
    return Ball<Real>::unknown();
  }
  while (quantumOf(exponent) < 1) {
    base = sqrt(base);
    exponent *= 2;
  }
  Ball<Real> power = 1;
  for (auto rest = static_cast<int>(std::abs(exponent)); rest != 0; rest /= 2) {
    if (!base.isExact()) return Ball<Real>::unknown();
    if (rest % 2 != 0) power = power * base;
    base = square(base);
  }
  return exponent < 0 ? 1 / power : power;
}

/// The special cases are C99's.
template <class Real>
Ball<Real> pow(const Ball<Real>& x, const Ball<Real>& y) {
  using P = Precision<Real>;
  if (!x.isKnown() || !y.isKnown() || !x.signKnown) return Ball<Real>::unknown();
  if (!y.isExact()) return x.value > 0 ? exp(y * log(x)) : Ball<Real>::unknown();
  const double exponent = P::toDouble(y.value);
  if (std::abs(x.kind()) != 1 || std::abs(y.kind()) != 1) {
    return std::pow(P::toDouble(x.value), exponent);
  }
  if (x.value < 0 && quantumOf(exponent) < 1) return kNaN;
  Ball<Real> power = algebraicPower(abs(x), exponent);
  if (!power.isExact()) power = exp(y * log(abs(x)));
  return x.value < 0 && quantumOf(exponent) == 1 ? -power : power;
}

}  // namespace nnconform::reference
