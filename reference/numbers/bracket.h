#pragma once

#include "reference/numbers/tally.h"
#include "reference/numbers/terms.h"

namespace nnconform::reference {

/// A part of a `Range` that is quick to find: values that an implementation may reach by rounding
/// alone. A result within it needs no range, and one outside it may still be right.
///
/// It has no branches, so that loops over it vectorize. Where it would need one, its ends are NaN.
struct Bracket {
  using Stored = Bracket;
  static constexpr bool kVectorizes = true;

  double low;
  double high;

  Bracket() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): for literals.
  Bracket(double exact) : low(exact), high(exact) {}
  Bracket(double first, double last) : low(first), high(last) {}

  bool isPoint() const { return low == high; }

  /// Moves both ends out by no more than the budget allows.
  Bracket widened(const Budget& budget, const Format& format) const {
    // An ULP is at least u times its value, down to half of that value.
    const double share = std::min(budget.ulps * format.epsilon() / 2, 0.5);
    return {low - std::max(budget.absolute, std::abs(low) * share),
            high + std::max(budget.absolute, std::abs(high) * share)};
  }
  /// The result of a step, from its exact value.
  Bracket stepped() const { return {-roundedUp(-low), roundedUp(high)}; }

  friend Bracket operator-(Bracket a) { return {-a.high, -a.low}; }
  friend Bracket operator+(Bracket a, Bracket b) {
    return Bracket(a.low + b.low, a.high + b.high).stepped();
  }
  friend Bracket operator-(Bracket a, Bracket b) { return a + -b; }
  friend Bracket operator*(Bracket a, Bracket b) { return exactProduct(a, b).stepped(); }
  friend Bracket exactProduct(Bracket a, Bracket b) {
    const Bracket first = spanning(a.low * b.low, a.low * b.high);
    const Bracket second = spanning(a.high * b.low, a.high * b.high);
    return {std::min(first.low, second.low), std::max(first.high, second.high)};
  }
  friend Bracket operator/(Bracket a, Bracket b) {
    const Bracket x = pick(b.low > 0, a, pick(b.high < 0, -a, kNaN));
    const Bracket y = abs(b);
    const Bracket quotient = {x.low / (x.low > 0 ? y.high : y.low),
                              x.high / (x.high > 0 ? y.low : y.high)};
    return resultOf(kDiv, quotient);
  }

  friend Truth operator<(Bracket a, Bracket b) { return {!(a.low >= b.high), !(a.high < b.low)}; }
  friend Truth operator<=(Bracket a, Bracket b) { return !(b < a); }
  friend Truth equals(Bracket a, Bracket b) { return a <= b && b <= a; }
  friend Bracket select(Truth condition, Bracket a, Bracket b) {
    return pick(condition.mayHold, pick(condition.mayFail, kNaN, a), b);
  }
  friend Bracket max(Bracket a, Bracket b) {
    return {greaterOf(a.low, b.low), greaterOf(a.high, b.high)};
  }
  friend Bracket min(Bracket a, Bracket b) { return -max(-a, -b); }

  friend Bracket abs(Bracket x) {
    return {greaterOf(greaterOf(x.low, -x.high), 0.0), greaterOf(-x.low, x.high)};
  }
  friend Bracket square(Bracket x) {
    const Bracket size = abs(x);
    return Bracket(size.low * size.low, size.high * size.high).stepped();
  }
  friend Bracket sqrt(Bracket x) { return resultOf(kSqrt, {std::sqrt(x.low), std::sqrt(x.high)}); }

  // Any one value of the argument gives values that are allowed.
  friend Bracket floor(Bracket x) { return std::floor(x.low); }
  friend Bracket roundEven(Bracket x) { return nearestWhole(x.low); }
  friend Bracket pow(Bracket x, Bracket y) {
    return resultOf(kPow, std::isunordered(x.low, y.low) ? kNaN : std::pow(x.low, y.low));
  }
  friend Bracket sin(Bracket x) { return wave(kSin, std::sin(x.low)); }
  friend Bracket cos(Bracket x) { return wave(kCos, std::cos(x.low)); }
  friend Bracket tan(Bracket x) { return isExact() ? std::tan(x.low) : sin(x) / cos(x); }

  // These take one call of the function, and a slope that it keeps up across a narrow bracket.
  friend Bracket exp(Bracket x) {
    const double error =
        isExact() ? 0 : budgetOf(kExp).argumentUlps * Arithmetic::current().format.epsilon();
    const Bracket argument = {x.low - std::abs(x.low) * error, x.high + std::abs(x.high) * error};
    const double power = std::exp(argument.low);
    // Nothing is left of a masked element's power, whatever the budget.
    if (x.high == -kInfinity) return 0;
    return resultOf(kExp, rising(argument, power, power));
  }
  friend Bracket log(Bracket x) { return resultOf(kLog, rising(x, std::log(x.low), 1 / x.high)); }
  friend Bracket tanh(Bracket x) {
    const double value = std::tanh(x.low);
    return resultOf(kTanh, rising(x, value, (1 - value * value) / 2));
  }
  friend Bracket erf(Bracket x) { return resultOf(kErf, std::erf(x.low)); }

  friend Bracket expm1(Bracket x) { return isExact() ? std::expm1(x.low) : exp(x) - 1; }
  friend Bracket log1p(Bracket x) { return isExact() ? std::log1p(x.low) : log(1 + x); }
  friend Bracket erfc(Bracket x) { return isExact() ? std::erfc(x.low) : 1 - erf(x); }

 private:
  static bool isExact() { return Arithmetic::current().exact; }
  static const Budget& budgetOf(Function function) {
    return Arithmetic::current().budgets[function];
  }

  /// To the next double with no more bits than a step may keep.
  static double roundedUp(double x) {
    const int dropped = (53 - Arithmetic::current().format.precision) * (isExact() ? 0 : 1);
    const std::uint64_t cut = (std::uint64_t{1} << dropped) - 1;
    const std::uint64_t isPositive = (bitsOf(x) >> 63) - 1;
    return std::bit_cast<double>((bitsOf(x) + (cut & isPositive)) & ~cut);
  }

  static Bracket pick(bool first, Bracket a, Bracket b) {
    return {choose(first, a.low, b.low), choose(first, a.high, b.high)};
  }
  static Bracket spanning(double a, double b) { return {std::min(a, b), std::max(a, b)}; }

  /// The result of a function, from its exact value.
  static Bracket resultOf(Function function, Bracket exact) {
    return exact.widened(budgetOf(function), Arithmetic::current().format).stepped();
  }

  /// The values of a function that is `first` at the lower end of `x`.
  static Bracket rising(Bracket x, double first, double slope) {
    constexpr double kNarrow = 0.25;
    return {first, first + slope * std::min(x.high - x.low, kNarrow)};
  }

  static Bracket wave(Function function, double exact) {
    return max(-1, min(resultOf(function, exact), 1));
  }
};

template <>
class Sum<Bracket> {
 public:
  Sum() = default;
  explicit Sum(Bracket term) { add(term); }
  explicit Sum(const Tally& tally) : tally_(tally) {}

  void add(Bracket term) { tally_.add(term.low, term.high); }
  void addProduct(Bracket a, Bracket b) {
    add(exactProduct(a, b));
    tally_.roundings = 1;
  }
  void add(const Sum& other) { tally_.add(other.tally_); }
  void scale(Bracket factor) {
    if (!factor.isPoint() || factor.low == 0) {
      *this = Sum(Bracket(*this) * factor);
    } else if (factor.low != 1) {
      tally_ = tally_.scaled(factor.low, Arithmetic::current());
    }
  }
  void divide(std::int64_t count) {
    const Bracket total = *this;
    const auto divisor = static_cast<double>(count);
    *this = Sum(quantumOf(divisor) == divisor ? total * (1 / divisor) : total / divisor);
  }

  operator Bracket() const {  // NOLINT(google-explicit-constructor): a sum is a number.
    const auto [low, high] = tally_.bounds(Arithmetic::current());
    return Bracket(low, high).stepped();
  }

 private:
  Tally tally_;
};

}  // namespace nnconform::reference
