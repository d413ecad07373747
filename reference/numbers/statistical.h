#pragma once

#include <numbers>

#include "reference/numbers/arithmetic.h"
#include "reference/numbers/terms.h"

namespace nnconform::reference {

/// An exact value, and a model of the error with which an implementation computes it: a random part
/// from the roundings inside sums, and a bounded part from every step since the last sum.
/// Different values' errors are assumed to be independent. A NaN `value` has no model.
struct Statistical {
  using Stored = Statistical;
  static constexpr bool kVectorizes = true;
  /// A bounded error enters a sum with a standard deviation of its bound over this. Rounding to
  /// nearest has 0.29 ULP, and a step and its result's rounding are bounded by 1.5.
  static constexpr double kSigmasPerBound = 4;

  double value;
  double variance;
  double bound;
  /// The size of the terms that produced `value`, which exceeds it where they cancel.
  double magnitude;

  Statistical() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): for literals.
  Statistical(double exact) : Statistical(exact, 0, 0, std::abs(exact)) {}
  Statistical(double exact, double errorVariance, double errorBound, double termMagnitude)
      : value(exact), variance(errorVariance), bound(errorBound), magnitude(termMagnitude) {}

  bool isExact() const { return variance + bound == 0; }
  /// The limit on the error.
  double getRadius(double sigmas = Arithmetic::current().noise.sigmas) const {
    return bound + sigmas * std::sqrt(variance);
  }
  /// The variance with which it enters a sum.
  double getTotalVariance() const {
    return variance + bound * bound / (kSigmasPerBound * kSigmasPerBound);
  }

  /// Adds `ulps` of `format` to the bound, unless the value is exact and needs no rounding.
  Statistical addRounding(const Format& format, double ulps) const {
    const bool isRepresentable = (variance + bound == 0) & (format.nearest(value) == value);
    return addBound(choose(isRepresentable, 0, ulps * format.spacing(std::abs(value) + bound)));
  }
  Statistical addBudget(const Budget& budget, const Format& format) const {
    return addBound(std::max(budget.absolute, budget.ulps * format.spacing(value)));
  }
  Statistical addBound(double error) const { return {value, variance, bound + error, magnitude}; }
  /// NaN in place of a finite `exact` value whose computation may overflow at `largestStep`.
  static double markOverflow(double exact, double largestStep) {
    const bool mayOverflow = largestStep > Arithmetic::current().overflow;
    const bool isFinite = std::abs(exact) < kInfinity;
    return choose(mayOverflow & isFinite, kNaN, exact);
  }
  /// The result of a step, from its exact value.
  Statistical applyStep() const {
    const Arithmetic& arithmetic = Arithmetic::current();
    Statistical result = addRounding(arithmetic.format, arithmetic.exact ? 0 : 1);
    result.value = markOverflow(value, std::abs(value));
    return result;
  }
  /// The exact result of a function of this value whose slope is at most `slope`.
  Statistical applySlope(double result, double slope, double resultMagnitude) const {
    return {result, variance * slope * slope, bound * slope, resultMagnitude};
  }

  friend Statistical operator-(Statistical a) {
    return {-a.value, a.variance, a.bound, a.magnitude};
  }
  friend Statistical operator+(Statistical a, Statistical b) {
    const double sum = a.value + b.value;
    const double largest = std::max(std::max(a.magnitude, b.magnitude), std::abs(sum));
    return Statistical(sum, a.variance + b.variance, a.bound + b.bound, largest).applyStep();
  }
  friend Statistical operator-(Statistical a, Statistical b) { return a + -b; }
  friend Statistical multiplyExactly(Statistical a, Statistical b) {
    const double sigmas = Arithmetic::current().noise.sigmas;
    const double x = std::abs(a.value) + a.bound;
    const double y = std::abs(b.value) + b.bound;
    return {a.value * b.value,
            (x * x + sigmas * sigmas * a.variance) * b.variance + y * y * a.variance,
            x * b.bound + std::abs(b.value) * a.bound, a.magnitude * b.magnitude};
  }
  friend Statistical operator*(Statistical a, Statistical b) {
    return multiplyExactly(a, b).applyStep();
  }
  friend Statistical operator/(Statistical a, Statistical b) {
    const Format& format = Arithmetic::current().format;
    const double divisor = std::abs(b.value);
    const double slope = 1 / (divisor - b.getRadius());
    const double quotient = a.value / b.value;
    // An implementation may multiply by the reciprocal, which loses bits if it is subnormal.
    const double underflow = choose(divisor * format.leastNormal > 1, format.leastSubnormal(), 0);
    return applyFunction(
        kDiv, {choose(slope > 0, quotient, kNaN),
               (a.variance + quotient * quotient * b.variance) * slope * slope,
               (a.bound + std::abs(quotient) * b.bound) * slope + std::abs(a.value) * underflow,
               a.magnitude * slope});
  }

  /// A comparison of the exact values. `overlap` is the fraction of the operands' radii that
  /// reaches past the point where the outcome changes.
  struct Comparison : Truth {
    double overlap;
  };
  friend Comparison operator<(Statistical a, Statistical b) {
    const double gap = std::abs(a.value - b.value);
    const double radius = a.getRadius() + b.getRadius();
    return {Truth::of(a.value < b.value), choose(gap < radius, 1 - gap / radius, 0)};
  }
  friend Truth operator<=(Statistical a, Statistical b) { return Truth::of(a.value <= b.value); }
  friend Truth equals(Statistical a, Statistical b) { return Truth::of(a.value == b.value); }
  friend Statistical select(Truth condition, Statistical a, Statistical b) {
    const bool holds = condition.mayHold;
    return {choose(holds, a.value, b.value), choose(holds, a.variance, b.variance),
            choose(holds, a.bound, b.bound), choose(holds, a.magnitude, b.magnitude)};
  }
  /// For branches that meet where the comparison changes. Discontinuous operators use intervals.
  friend Statistical select(Comparison condition, Statistical a, Statistical b) {
    const Truth truth = condition;
    return select(truth, a, b).includeBranch(select(truth, b, a), condition.overlap);
  }
  friend Statistical max(Statistical a, Statistical b) {
    Statistical result = select(a < b, b, a);
    result.value = greaterOf(a.value, b.value);
    return result;
  }
  friend Statistical min(Statistical a, Statistical b) { return -max(-a, -b); }

  friend Statistical abs(Statistical x) { return x.applySlope(std::abs(x.value), 1, x.magnitude); }
  friend Statistical square(Statistical x) {
    const double slope = 2 * std::abs(x.value) + x.getRadius();
    return x.applySlope(x.value * x.value, slope, x.magnitude * x.magnitude).applyStep();
  }
  friend Statistical sqrt(Statistical x) {
    const double root = std::sqrt(x.value);
    const double radius = x.getRadius();
    // The secant down to the lower end of the radius, or up from zero.
    const double run = x.value > radius ? root + std::sqrt(x.value - radius) : std::sqrt(radius);
    return applyFunction(kSqrt, x.applySlope(root, run > 0 ? 1 / run : 0, std::sqrt(x.magnitude)));
  }
  friend Statistical exp(Statistical x) {
    if (x.value == -kInfinity) return 0;
    const Statistical argument = x.addArgumentError(kExp);
    const double radius = argument.getRadius();
    const double power = std::exp(x.value);
    const double slope = radius < 1 ? power * (1 + radius) : std::exp(x.value + radius) / radius;
    return applyFunction(kExp, argument.applySlope(power, slope, power));
  }
  friend Statistical log(Statistical x) {
    const double slope = 1 / (x.value - x.getRadius());
    const double result = slope > 0 ? std::log(x.value) : kNaN;
    return applyFunction(kLog, x.applySlope(result, slope, std::max(std::abs(result), 1.0)));
  }
  friend Statistical tanh(Statistical x) {
    const double result = std::tanh(x.value);
    return applyFunction(kTanh,
                         x.applySlope(result, computeTanhSlope(x.value, result, x.getRadius()), 1));
  }
  friend Statistical erf(Statistical x) {
    const double nearest = std::max(std::abs(x.value) - x.getRadius(), 0.0);
    const double slope = 2 * std::numbers::inv_sqrtpi * std::exp(-nearest * nearest);
    return applyFunction(kErf, x.applySlope(std::erf(x.value), slope, 1));
  }
  friend Statistical sin(Statistical x) { return x.applyWave(kSin, std::sin(x.value)); }
  friend Statistical cos(Statistical x) { return x.applyWave(kCos, std::cos(x.value)); }
  friend Statistical tan(Statistical x) { return sin(x) / cos(x); }
  // The errors are those of the forms that most implementations use, and the values do not cancel.
  friend Statistical expm1(Statistical x) { return (exp(x) - 1).withValue(std::expm1(x.value)); }
  friend Statistical log1p(Statistical x) { return log(1 + x).withValue(std::log1p(x.value)); }
  friend Statistical erfc(Statistical x) { return (1 - erf(x)).withValue(std::erfc(x.value)); }

  // These have no model, so the operators that use them are evaluated on intervals.
  friend Statistical floor(Statistical /*x*/) { return kNaN; }
  friend Statistical roundEven(Statistical /*x*/) { return kNaN; }
  friend Statistical pow(Statistical /*x*/, Statistical /*y*/) { return kNaN; }

  /// The steepest secant of tanh from `x`, where it is `result`, over a distance of `radius`.
  static double computeTanhSlope(double x, double result, double radius) {
    constexpr double kSmallRadius =
        1.0 / 64;  // Below it, the slope grows by under twice the radius.
    if (radius < kSmallRadius) return (1 - result * result) * (1 + 2 * radius);
    return std::isinf(x) ? 0 : (std::abs(result) - std::tanh(std::abs(x) - radius)) / radius;
  }

  /// Raises the errors to `overlap` of those of a branch that an implementation may take instead.
  Statistical includeBranch(Statistical other, double overlap) const {
    const Statistical reach = select(Truth::of(overlap > 0), other, 0);
    return {value, std::max(variance, reach.variance * overlap * overlap),
            std::max(bound, reach.bound * overlap), std::max(magnitude, reach.magnitude)};
  }

 private:
  /// The result of a function that has a budget, from its exact value.
  static Statistical applyFunction(Function function, Statistical exact) {
    const Arithmetic& arithmetic = Arithmetic::current();
    return exact.addBudget(arithmetic.budgets[function], arithmetic.format).applyStep();
  }

  Statistical withValue(double accurate) const {
    return {std::isnan(value) ? kNaN : accurate, variance, bound, magnitude};
  }

  Statistical addArgumentError(Function function) const {
    const Arithmetic& arithmetic = Arithmetic::current();
    return addBound(arithmetic.budgets[function].argumentUlps * arithmetic.format.epsilon() *
                    std::abs(value));
  }

  Statistical applyWave(Function function, double result) const {
    const Statistical angle = addArgumentError(function);
    const double slope = std::min(std::sqrt(1 - result * result) + angle.getRadius(), 1.0);
    return applyFunction(function, angle.applySlope(result, slope, 1));
  }
};

}  // namespace nnconform::reference
