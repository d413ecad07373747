#include "reference/numbers/range.h"

#include <functional>

namespace nnconform::reference {
namespace {

bool isDiscrete(const Range& x) { return x.low >= x.high || x.endsOnly; }

template <class Operation>
[[gnu::noinline]] void addSpecials(Range& result, const Range& a, const Range& b,
                                   Operation operation) {
  forEachCorner(a, [&](double x) {
    forEachCorner(b, [&](double y) {
      if (!std::isfinite(x) || !std::isfinite(y)) result |= operation(x, y);
    });
  });
  result.endsOnly = false;
}

/// Adds the results of `operation` where either operand is NaN or infinite.
template <class Operation>
Range withSpecials(Range result, const Range& a, const Range& b, Operation operation) {
  if (a.hasSpecial() || b.hasSpecial()) addSpecials(result, a, b, operation);
  return result;
}

/// For an operation that is monotonic in each operand, on these finite intervals.
template <class Operation>
Range overCorners(const Range& a, const Range& b, Operation operation, double magnitude) {
  if (!a.hasFinite() || !b.hasFinite()) return {};
  const std::array corners = {operation(a.low, b.low), operation(a.low, b.high),
                              operation(a.high, b.low), operation(a.high, b.high)};
  return Range::between(
      lesserOf(lesserOf(corners[0], corners[1]), lesserOf(corners[2], corners[3])),
      greaterOf(greaterOf(corners[0], corners[1]), greaterOf(corners[2], corners[3])), magnitude);
}

/// a + b, moved on by a place or two in `direction`, 1 or -1, if rounding moved it the other way.
double sumTowards(double a, double b, double direction) {
  const double sum = a + b;
  const bool fellShort = sumResidual(a, b, sum) * direction > 0;
  return fellShort ? sum + std::abs(sum) * 0x1p-52 * direction : sum;
}

/// The quotients by divisors from `least` to `most`, which are not negative.
Range quotientByPositive(const Range& a, double least, double most) {
  const auto divide = [](double x, double y) { return x == 0 ? x : x / y; };
  Range result;
  if (most > 0) {
    result = overCorners(a, Range::between(least, most), divide, a.magnitude / most);
  }
  if (least == 0) forEachCorner(a.finitePart(), [&](double x) { result |= x / 0.0; });
  return result;
}

Range greaterNumber(const Range& a, const Range& b) {
  if (!a.hasNumber() || !b.hasNumber()) return {};
  if (a.least() > b.greatest()) return a.withoutNaN();
  if (b.least() > a.greatest()) return b.withoutNaN();
  const Range finite = overCorners(a, b, greaterOf<double>, std::max(a.magnitude, b.magnitude));
  return withSpecials(finite, a.withoutNaN(), b.withoutNaN(), greaterOf<double>);
}

template <class List>
Range greatestOf(const List& list) {
  Range peak = -kInfinity;
  for (std::int64_t i = 0; i < list.size(); ++i) {
    const Range item = list[i];
    Range next = greaterNumber(peak, item);
    next.nan = peak.nan || item.nan;
    if (item.nan && Arithmetic::current().accepted[kNumberBeatsNaN]) next |= peak;
    peak = next;
  }
  return peak;
}

/// Applies a function that never decreases and keeps the special values.
template <class Step>
Range mapEnds(Range x, Step step) {
  if (!x.hasFinite()) return x;
  x.low = step(x.low);
  x.high = step(x.high);
  x.magnitude = std::max(x.magnitude, 1.0);
  return x.blurred(kFloat32Format, Arithmetic::current().accepted);
}

template <class Compare>
Truth ordered(const Range& a, const Range& b, Compare compare) {
  if (!a.hasNumber() || !b.hasNumber()) return Truth::of(false);
  return {compare(a.least(), b.greatest()), a.nan || b.nan || !compare(a.greatest(), b.least())};
}

}  // namespace

Range Range::bounded() const {
  if (std::isunordered(low, high)) return anything();
  Range range = *this;
  range.low = std::clamp(low, -kBoundless, kBoundless);
  range.high = std::clamp(high, -kBoundless, kBoundless);
  range.above = high == kInfinity;
  range.below = low == -kInfinity;
  return range;
}

Range Range::anything() { return between(-kInfinity, kInfinity) | kNaN; }

bool Range::contains(double value) const {
  if (!std::isfinite(value)) return std::isnan(value) ? nan : (value > 0 ? above : below);
  if (endsOnly && value != low && value != high) return false;
  return hasFinite() && bitsOf(lesserOf(low, value)) == bitsOf(low) &&
         bitsOf(greaterOf(high, value)) == bitsOf(high);
}

Range Range::finitePart() const {
  Range range = *this;
  range.nan = range.above = range.below = false;
  return range;
}

Range Range::withoutNaN() const {
  Range range = *this;
  range.nan = false;
  return range;
}

Range& Range::operator|=(const Range& other) {
  const double first = lesserOf(low, other.low);
  const double last = greaterOf(high, other.high);
  const auto isAtEnds = [&](const Range& x) {
    const auto isEnd = [&](double value) { return value == first || value == last; };
    return !x.hasFinite() || (isDiscrete(x) && isEnd(x.low) && isEnd(x.high));
  };
  endsOnly = first < last && isAtEnds(*this) && isAtEnds(other);
  low = first;
  high = last;
  magnitude = std::max(magnitude, other.magnitude);
  nan |= other.nan;
  above |= other.above;
  below |= other.below;
  return *this;
}

Range Range::widened(double distance) const {
  if (!hasFinite() || distance == 0) return *this;
  Range range = *this;
  range.low = std::max(low - distance, -kBoundless);
  range.high = std::min(high + distance, kBoundless);
  range.endsOnly = false;
  return range;
}

Range Range::widened(const Budget& budget, const Format& format) const {
  Range range = widened(budget.absolute);
  if (!hasFinite() || budget.ulps == 0) return range;
  range.low = lesserOf(range.low, format.outward(low, std::copysign(budget.ulps, -low)));
  range.high = greaterOf(range.high, format.outward(high, std::copysign(budget.ulps, high)));
  range.endsOnly = false;
  return range;
}

Range Range::blurred(const Format& format, Alternatives accepted) const {
  if (low >= format.leastNormal || high <= -format.leastNormal) return *this;
  Range range = *this;
  if (accepted[kFlushedSubnormals] && (format.isSubnormal(low) || format.isSubnormal(high))) {
    range.endsOnly = false;
  }
  if (accepted[kFlushedSubnormals] && low > 0) range |= 0.0;
  if (accepted[kFlushedSubnormals] && high < 0) range |= -0.0;
  if (accepted[kEitherZero] && range.low == 0) range.low = -0.0;
  if (accepted[kEitherZero] && range.high == 0) range.high = 0.0;
  return range;
}

Range Range::roundedOut(const Format& format) const {
  Range range = *this;
  range.low = format.down(low);
  range.high = format.up(high);
  range.endsOnly &= range.low == low && range.high == high;
  return range;
}

Range Range::stepped() const {
  const Arithmetic& arithmetic = Arithmetic::current();
  if (arithmetic.exact) return *this;
  Range range = roundedOut(arithmetic.format).blurred(arithmetic.format, arithmetic.accepted);
  range.above |= range.high > arithmetic.overflow;
  range.below |= range.low < -arithmetic.overflow;
  return range;
}

Range operator-(const Range& a) {
  Range negated = a;
  negated.low = -a.high;
  negated.high = -a.low;
  std::swap(negated.above, negated.below);
  return negated;
}

Range exactSum(const Range& a, const Range& b) {
  Range finite;
  if (a.hasFinite() && b.hasFinite()) {
    finite = Range::between(sumTowards(a.low, b.low, -1), sumTowards(a.high, b.high, 1),
                            a.magnitude + b.magnitude);
  }
  return withSpecials(finite, a, b, std::plus{});
}

Range exactProduct(const Range& a, const Range& b) {
  return withSpecials(overCorners(a, b, std::multiplies{}, a.magnitude * b.magnitude), a, b,
                      std::multiplies{});
}

Range exactQuotient(const Range& a, const Range& b) {
  if (b.nearest() > 0) {
    return withSpecials(overCorners(a, b, std::divides{}, a.magnitude / b.farthest()), a, b,
                        std::divides{});
  }
  Range result;
  if (b.hasFinite() && !std::signbit(b.high)) {
    result |= quotientByPositive(a, greaterOf(b.low, 0.0), b.high);
  }
  if (b.hasFinite() && std::signbit(b.low)) {
    result |= -quotientByPositive(a, greaterOf(-b.high, 0.0), -b.low);
  }
  return withSpecials(result, a, b, std::divides{});
}

[[gnu::flatten]] Range operator+(const Range& a, const Range& b) {
  return exactSum(a, b).stepped();
}

[[gnu::flatten]] Range operator*(const Range& a, const Range& b) {
  return exactProduct(a, b).stepped();
}

[[gnu::flatten]] Range operator/(const Range& a, const Range& b) {
  const Arithmetic& arithmetic = Arithmetic::current();
  if (arithmetic.exact) return exactQuotient(a, b);
  const auto divide = [&](const Range& x) {
    return exactQuotient(x, b).widened(arithmetic.budgets[kDiv], arithmetic.format).stepped();
  };
  // The budget covers a multiply by the reciprocal, unless that is subnormal.
  const bool losesBits = b.farthest() * arithmetic.format.leastNormal > 1;
  if (!losesBits || !arithmetic.accepted[kReciprocal]) return divide(a);
  return divide(a) | (a * divide(1)).finitePart();
}

Truth operator<(const Range& a, const Range& b) { return ordered(a, b, std::less{}); }

Truth operator<=(const Range& a, const Range& b) { return ordered(a, b, std::less_equal{}); }

Truth equals(const Range& a, const Range& b) { return a <= b && b <= a; }

Range max(const Range& a, const Range& b) {
  Range result = greaterNumber(a, b);
  result.nan = a.nan || b.nan;
  if (Arithmetic::current().accepted[kNumberBeatsNaN]) {
    if (a.nan) result |= b;
    if (b.nan) result |= a;
  }
  return result;
}

Range abs(const Range& x) {
  Range result = x;
  result.above |= std::exchange(result.below, false);
  if (!x.hasFinite()) return result;
  result.low = std::abs(x.nearest());
  result.high = std::abs(x.farthest());
  result.endsOnly &= x.low >= 0 || x.high <= 0;
  return result;
}

Range square(const Range& x) { return abs(x) * abs(x); }

Range floor(const Range& x) {
  return mapEnds(x, [](double end) { return std::floor(end); });
}

Range roundEven(const Range& x) { return mapEnds(x, nearestWhole<double>); }

Range maximum(const Row<Range>& list) { return greatestOf(list); }

Range minimum(const Row<Range>& list) { return -greatestOf(each(list, std::negate{})); }

}  // namespace nnconform::reference
