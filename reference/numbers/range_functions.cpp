#include <numbers>

#include "reference/numbers/range.h"

namespace nnconform::reference {
namespace {

/// The argument, as far off as the function's budget allows.
Range argumentOf(Function function, const Range& x) {
  const Arithmetic& arithmetic = Arithmetic::current();
  const double error = arithmetic.budgets[function].argumentUlps * arithmetic.format.epsilon();
  if (arithmetic.exact || error == 0) return x;
  return exactProduct(x, Range::between(1 - error, 1 + error));
}

/// The result of a function, from its exact value.
Range resultOf(Function function, const Range& exact) {
  const Arithmetic& arithmetic = Arithmetic::current();
  if (arithmetic.exact) return exact;
  return exact.widened(arithmetic.budgets[function], arithmetic.format).stepped();
}

/// The exact values of an increasing function, which is NaN below `start`. A function that levels
/// off has errors on the scale of `leastMagnitude`, however small its value is.
Range increasing(double (*function)(double), const Range& x, double leastMagnitude,
                 double start = -kInfinity) {
  Range result;
  if (x.hasFinite() && x.high >= start) {
    const double first = function(x.low < start ? start : x.low);
    const double last = function(x.high);
    result = x.high == start && std::isinf(last) ? Range(last) : Range::between(first, last);
  }
  if (x.above) result |= function(kInfinity);
  if (x.below) result |= function(-kInfinity);
  result.nan |= x.nan || x.low < start;
  result.magnitude = std::max(result.nearest(), leastMagnitude);
  return result;
}

/// Sine or cosine, which is at its peak at `peak` and every whole turn from there.
Range wave(Function name, double (*function)(double), double peak, const Range& angle) {
  constexpr double kTurn = 2 * std::numbers::pi;
  const Range x = argumentOf(name, angle);
  Range result;
  if (x.high - x.low >= kTurn) {
    result = Range::between(-1, 1);
  } else if (x.hasFinite()) {
    const auto passes = [&](double at) {
      return std::floor((x.low - at) / kTurn) != std::floor((x.high - at) / kTurn);
    };
    const double first = function(x.low);
    const double last = function(x.high);
    result = resultOf(name, Range::between(passes(peak + kTurn / 2) ? -1.0 : lesserOf(first, last),
                                           passes(peak) ? 1 : greaterOf(first, last)));
  }
  result.magnitude = 1;
  result.nan = x.hasSpecial();
  return result;
}

}  // namespace

Range sqrt(const Range& x) {
  return resultOf(kSqrt, increasing(std::sqrt, x, std::sqrt(x.magnitude), -0.0));
}

Range exp(const Range& x) {
  const Range power = increasing(std::exp, argumentOf(kExp, x), 0);
  if (!Arithmetic::current().accepted[kFlushedSubnormals]) return resultOf(kExp, power);
  // A flushing processor drops a subnormal term of 2^n + 2^n t p(t), where p(t) is under 2.
  const double dropped = std::min(2 * kFloat32Format.leastNormal, power.nearest() / 2);
  return resultOf(kExp, power.widened(dropped));
}

Range log(const Range& x) { return resultOf(kLog, increasing(std::log, x, 1, 0)); }

Range erf(const Range& x) { return resultOf(kErf, increasing(std::erf, x, 1)); }

Range tanh(const Range& x) { return resultOf(kTanh, increasing(std::tanh, x, 1)); }

// Few implementations have the next three, so the decompositions do without them.

Range expm1(const Range& x) {
  return Arithmetic::current().exact ? increasing(std::expm1, x, 0) : exp(x) - 1;
}

Range log1p(const Range& x) {
  return Arithmetic::current().exact ? increasing(std::log1p, x, 0, -1) : log(1 + x);
}

Range erfc(const Range& x) {
  const auto mirrored = [](double value) { return std::erfc(-value); };
  return Arithmetic::current().exact ? increasing(mirrored, -x, 0) : 1 - erf(x);
}

Range sin(const Range& x) { return wave(kSin, std::sin, std::numbers::pi / 2, x); }

Range cos(const Range& x) { return wave(kCos, std::cos, 0, x); }

Range tan(const Range& x) { return sin(x) / cos(x); }

Range pow(const Range& x, const Range& y) {
  if (x.low < 0 && y.low < y.high) return Range::anything();
  // Between these corners it is monotonic in each operand.
  Range result;
  const auto take = [&](double base) {
    forEachCorner(y, [&](double exponent) { result |= std::pow(base, exponent); });
  };
  forEachCorner(x, take);
  if (x.contains(1)) take(1);
  if (x.contains(-1)) take(-1);
  if ((x.low < x.high || y.low < y.high) && result.hasNumber()) {
    result |= Range::between(result.least(), result.greatest());
  }
  if (result.hasFinite()) {
    result.low = std::clamp(result.low, -Range::kBoundless, Range::kBoundless);
    result.high = std::clamp(result.high, -Range::kBoundless, Range::kBoundless);
  }
  const bool isPositivePower = y.isPoint() && y.low > 0;
  result.magnitude =
      std::max(result.nearest(),
               isPositivePower ? std::min(std::pow(x.magnitude, y.low), Range::kBoundless) : 0);
  return resultOf(kPow, result);
}

}  // namespace nnconform::reference
