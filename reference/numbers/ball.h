#pragma once

#include <algorithm>
#include <cmath>

#include "reference/numbers/bits.h"
#include "reference/numbers/terms.h"

namespace nnconform::reference {

/// What a `Ball` needs to know about the floating-point type that it is built on:
///
///     epsilon()         a bound on the relative error of a basic operation
///     tiny(), huge()    magnitudes between which nothing underflows or overflows
///     sumError(a, b, s) a bound on the error of s = a + b, which is 0 if there is none
///     subtract(a, b)    a - b, with IEEE's sign of zero
///     isExact(a, b)     true only if a * b is exact
///     functionError()   a bound on the relative error of exp, log, erf and the like
///     angleError(x)     a bound on what reducing an angle adds to it
///     toDouble(x)       a double that rounds to every narrower type as x does
template <class Real>
struct Precision;

/// A real number that lies within `radius` of `value`, at any precision. Unlike an `Estimate`, it
/// follows NaN, the infinities, and signs through an underflow. An infinite radius means that
/// nothing is known, unless the value is infinite too: then the number is finite but beyond every
/// data type.
template <class Real>
struct Ball {
  using Stored = double;
  using P = Precision<Real>;

  Real value;
  Real radius;
  /// The number has the sign of `value`, and is zero only if that is. It outlives an underflow.
  bool signKnown;

  Ball() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): for literals.
  Ball(double exact) : value(exact), radius(0), signKnown(true) {}
  Ball(Real middle, Real error, bool keepsSign = false)
      : value(std::move(middle)),
        radius(std::move(error)),
        signKnown(keepsSign || radius == 0 || magnitude(value) > radius) {}

  static Ball unknown() { return {Real(kNaN), Real(kInfinity)}; }

  bool isExact() const { return radius == 0; }
  bool isKnown() const { return radius < Real(kInfinity); }
  bool isNaN() const { return isExact() && !(value <= Real(kInfinity)); }
  /// Bounds that hold although computing them rounds. They keep the sign of an exact zero.
  Real low() const { return P::subtract(value, margin()); }
  Real high() const { return -P::subtract(-value, margin()); }

  static Real magnitude(const Real& x) {
    using std::abs;
    return abs(x);
  }
  /// 0, 1, infinity or NaN with the sign of the value. It is all that special cases depend on.
  double kind() const {
    using std::isfinite, std::signbit;
    if (!isfinite(value)) return P::toDouble(value);
    return std::copysign(value == 0 ? 0 : 1, signbit(value) ? -1 : 1);
  }

  friend Ball operator-(Ball a) {
    a.value = -a.value;
    return a;
  }

  friend Ball operator+(const Ball& a, const Ball& b) {
    const Real sum = a.value + b.value;
    if (!(magnitude(sum) <= P::huge()) || sum == 0) [[unlikely]]
      return edgeSum(a, b);
    const bool sameSign = a.signKnown && b.signKnown && a.value * b.value >= 0;
    return {sum, grow(a.radius + b.radius + P::sumError(a.value, b.value, sum)), sameSign};
  }

  friend Ball operator-(const Ball& a, const Ball& b) { return a + -b; }

  friend Ball operator*(const Ball& a, const Ball& b) {
    const Real product = a.value * b.value;
    const Real carried = (magnitude(a.value) + a.radius) * b.radius + magnitude(b.value) * a.radius;
    if (!isOrdinary(product)) [[unlikely]] {
      return edgeProduct(product, carried, a.kind() * b.kind(), a, b);
    }
    return rounded(product, carried, P::isExact(a.value, b.value), a.signKnown && b.signKnown);
  }

  friend Ball operator/(const Ball& a, const Ball& b) {
    const Real quotient = a.value / b.value;
    const Real least = magnitude(b.value) - b.radius;
    if (!(least > 0) && !b.isExact()) [[unlikely]]
      return a.isNaN() ? a : unknown();
    const Real carried = (a.radius + magnitude(quotient) * b.radius) / least;
    if (!isOrdinary(quotient)) [[unlikely]] {
      return edgeProduct(quotient, carried, a.kind() / b.kind(), a, b);
    }
    const bool exact = P::isExact(quotient, b.value) && quotient * b.value == a.value;
    return rounded(quotient, carried, exact, a.signKnown);
  }

  friend Ball sqrt(const Ball& a) {
    using std::sqrt;
    if (!(a.value > a.radius && a.value <= P::huge())) [[unlikely]] {
      return a.isExact() || a.high() < 0 ? Ball(std::sqrt(a.kind())) : unknown();
    }
    const Real root = sqrt(a.value);
    return rounded(root, a.radius / root, P::isExact(root, root) && root * root == a.value, true);
  }

  friend Ball square(const Ball& a) { return a * a; }

  friend Ball abs(Ball a) {
    a.value = magnitude(a.value);
    return a;
  }

  friend Truth operator<(const Ball& a, const Ball& b) {
    return areApart(a, b) ? Truth::of(a.value < b.value) : Truth{true, true};
  }
  friend Truth operator<=(const Ball& a, const Ball& b) {
    return areApart(a, b) ? Truth::of(a.value <= b.value) : Truth{true, true};
  }
  friend Truth equals(const Ball& a, const Ball& b) {
    return areApart(a, b) ? Truth::of(a.value == b.value) : Truth{true, true};
  }

  friend Ball select(Truth condition, const Ball& a, const Ball& b) {
    if (condition.mayHold && condition.mayFail) [[unlikely]]
      return unknown();
    return condition.mayHold ? a : b;
  }

  friend Ball max(const Ball& a, const Ball& b) {
    if (!areApart(a, b)) [[unlikely]] {
      if (a.isNaN() || b.isNaN()) return kNaN;
      if (!a.isKnown() || !b.isKnown()) return unknown();
      return {std::max(a.value, b.value), std::max(a.radius, b.radius)};
    }
    if (a.value > b.value) return a;
    if (a.value < b.value) return b;
    if (a.isNaN() || b.isNaN()) return kNaN;
    return a.value == 0 ? Ball(greaterOf(a.kind(), b.kind())) : a;
  }
  friend Ball min(const Ball& a, const Ball& b) { return -max(-a, -b); }

 private:
  /// Covers the few roundings that go into a radius.
  static Real grow(const Real& error) { return error * Real(1 + 0x1p-48); }

  Real margin() const { return isExact() ? Real(0) : radius + magnitude(value) * P::epsilon(); }

  static bool isOrdinary(const Real& x) {
    return magnitude(x) >= P::tiny() && magnitude(x) <= P::huge();
  }

  /// Whether comparing the values compares the numbers.
  static bool areApart(const Ball& a, const Ball& b) {
    const Real reach = a.radius + b.radius;
    return reach == 0 || magnitude(a.value - b.value) > grow(reach);
  }

  static Ball rounded(const Real& result, const Real& carried, bool exact, bool keepsSign) {
    return {result, grow(carried + magnitude(result) * P::epsilon() * Real(exact ? 0 : 1)),
            keepsSign};
  }

  /// A sum that is zero, or is not finite.
  static Ball edgeSum(Ball a, Ball b) {
    if (a.isNaN() || b.isNaN()) return kNaN;
    if (!a.isKnown() || !b.isKnown()) return unknown();
    const double kinds = a.kind() + b.kind();
    if (!std::isfinite(kinds)) return kinds;
    return kinds == 0 ? Ball(Real(kinds), grow(a.radius + b.radius)) : unknown();
  }

  /// A product or quotient that is zero, underflows, or is not finite. `kinds` is the same
  /// operation on the operands' kinds.
  static Ball edgeProduct(const Real& result, const Real& carried, double kinds, Ball a, Ball b) {
    if (a.isNaN() || b.isNaN()) return kNaN;
    if (!a.isKnown() || !b.isKnown()) return unknown();
    const bool signsKnown = a.signKnown && b.signKnown;
    if (std::abs(kinds) != 1 && signsKnown) return kinds;
    if (!(magnitude(result) < P::tiny() && carried < Real(kInfinity))) return unknown();
    return {P::tiny() * Real(kinds < 0 ? -1 : 1), grow(carried + P::tiny() * 2), signsKnown};
  }
};

/// Adds the halves of a list that is not empty, so that the radius grows only with the logarithm of
/// its length.
template <class List>
  requires requires { typename ItemOf<List>::P; }
Sum<ItemOf<List>> sum(const List& terms) {
  const auto part = [&](auto& self, std::int64_t first, std::int64_t end) -> ItemOf<List> {
    if (end - first == 1) return terms[first];
    const std::int64_t middle = first + (end - first) / 2;
    return self(self, first, middle) + self(self, middle, end);
  };
  return Sum(part(part, 0, std::ssize(terms)));
}

}  // namespace nnconform::reference
