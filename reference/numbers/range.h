#pragma once

#include "reference/numbers/arithmetic.h"
#include "reference/numbers/terms.h"

namespace nnconform::reference {

/// The values that a sound implementation may hold at some step: an interval of finite numbers, in
/// which -0 is below +0, and perhaps NaN and the infinities. Each operation widens its result as
/// `Arithmetic::current()` allows.
struct Range {
  using Stored = Range;

  /// Stands for the end of an interval that has no bound.
  static constexpr double kBoundless = 0x1p500;

  double low = kInfinity;
  double high = -kInfinity;
  /// The sum of the magnitudes of the terms that made it, which is the scale of its rounding
  /// errors.
  double magnitude = 0;
  bool nan = false;
  bool above = false;  ///< +Infinity.
  bool below = false;  ///< -Infinity.
  /// The numbers between the two ends are not in the range.
  bool endsOnly = false;

  /// No value at all.
  Range() = default;
  Range(double value) {  // NOLINT(google-explicit-constructor): for literals.
    if (std::isfinite(value)) {
      low = high = value;
      magnitude = std::abs(value);
    } else {
      nan = std::isnan(value);
      above = value > 0;
      below = value < 0;
    }
  }
  /// Every value from one end to the other. An infinite end is included, with all before it.
  static Range between(double first, double last, double magnitude = 0) {
    Range range;
    range.low = first;
    range.high = last;
    range.magnitude = std::min(magnitude, kBoundless);
    return std::abs(first) + std::abs(last) <= kBoundless ? range : range.bounded();
  }
  static Range anything();

  bool hasFinite() const { return low <= high; }
  bool hasSpecial() const { return nan || above || below; }
  bool hasNumber() const { return hasFinite() || above || below; }
  bool isEmpty() const { return !hasFinite() && !hasSpecial(); }
  /// Whether it is one finite number, counting both zeros as one.
  bool isPoint() const { return low == high && !hasSpecial(); }
  bool contains(double value) const;
  /// The least and the greatest value, with the infinities.
  double least() const { return below ? -kInfinity : low; }
  double greatest() const { return above ? kInfinity : high; }
  /// The greatest and the least magnitude of a finite value.
  double farthest() const { return hasFinite() ? std::max(-low, high) : 0; }
  double nearest() const { return hasFinite() ? std::max({low, -high, 0.0}) : 0; }

  Range finitePart() const;
  Range withoutNaN() const;
  /// Takes in another range's values.
  Range& operator|=(const Range& other);
  friend Range operator|(Range a, const Range& b) { return a |= b; }
  /// Moves both ends out by `distance`.
  Range widened(double distance) const;
  /// Moves both ends out by a budget's ULP, which do not cross zero, or its absolute error.
  Range widened(const Budget& budget, const Format& format) const;
  /// Takes in what storing a value in `format` may make of it, short of rounding: zero for a
  /// subnormal, and the other zero, if these are accepted.
  Range blurred(const Format& format, Alternatives accepted) const;
  /// Moves both ends out to numbers of the format.
  Range roundedOut(const Format& format) const;
  /// The result of a step, from its exact value.
  Range stepped() const;

  friend Range operator-(const Range& a);
  friend Range operator+(const Range& a, const Range& b);
  friend Range operator-(const Range& a, const Range& b) { return a + -b; }
  friend Range operator*(const Range& a, const Range& b);
  friend Range operator/(const Range& a, const Range& b);

  friend Truth operator<(const Range& a, const Range& b);
  friend Truth operator<=(const Range& a, const Range& b);
  friend Truth equals(const Range& a, const Range& b);
  friend Range select(Truth condition, const Range& a, const Range& b) {
    return condition.mayHold && condition.mayFail ? a | b : (condition.mayHold ? a : b);
  }
  friend Range max(const Range& a, const Range& b);
  friend Range min(const Range& a, const Range& b) { return -max(-a, -b); }

 private:
  /// The same, with ends that are huge, infinite or NaN put right.
  Range bounded() const;
};

/// These do not round.
Range exactSum(const Range& a, const Range& b);
Range exactProduct(const Range& a, const Range& b);
Range exactQuotient(const Range& a, const Range& b);

Range abs(const Range& x);
Range square(const Range& x);
Range floor(const Range& x);
Range roundEven(const Range& x);

/// A NaN either spreads or is skipped. It never makes the search forget an earlier number.
Range maximum(const Row<Range>& list);
Range minimum(const Row<Range>& list);

/// The factors may be multiplied in any order.
Range product(const Row<Range>& factors);

Range sqrt(const Range& x);
Range exp(const Range& x);
Range expm1(const Range& x);
Range log(const Range& x);
Range log1p(const Range& x);
Range sin(const Range& x);
Range cos(const Range& x);
Range tan(const Range& x);
Range erf(const Range& x);
Range erfc(const Range& x);
Range tanh(const Range& x);
Range pow(const Range& x, const Range& y);

/// Calls `visit` with the ends of a range, a zero between them, and each special value that it has.
template <class Visit>
void forEachCorner(const Range& x, Visit visit) {
  if (x.hasFinite()) {
    visit(x.low);
    visit(x.high);
    if (x.low < 0 && x.high >= 0) visit(-0.0);
    if (x.low <= 0 && x.high > 0) visit(0.0);
  }
  if (x.nan) visit(kNaN);
  if (x.above) visit(kInfinity);
  if (x.below) visit(-kInfinity);
}

}  // namespace nnconform::reference
