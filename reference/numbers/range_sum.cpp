#include "reference/numbers/range_sum.h"

namespace nnconform::reference {
namespace {

/// The range with its finite values replaced by 0.
Range specialsOf(Range x) {
  if (x.hasFinite()) x.low = x.high = 0;
  x.magnitude = 0;
  return x;
}

}  // namespace

void Sum<Range>::add(const Range& term) {
  if (term.hasSpecial()) [[unlikely]] {
    specials_ = exactSum(specials_, specialsOf(term));
    if (!term.hasFinite()) return;
  }
  tally_.add(term.low, term.high);
}

void Sum<Range>::addProduct(const Range& a, const Range& b) {
  add(a.isPoint() && b.isPoint() ? Range(a.low * b.low) : exactProduct(a, b));
  tally_.roundings = 1;
}

void Sum<Range>::add(const Sum& other) {
  tally_.add(other.tally_);
  specials_ = exactSum(specials_, other.specials_);
}

void Sum<Range>::scale(const Range& factor) {
  if (!factor.isPoint()) {
    const Arithmetic& arithmetic = Arithmetic::current();
    const Range total = *this;
    const double magnitude = total.magnitude * factor.nearest();
    // Spread over the terms, the factor would add a rounding to each, and might overflow some.
    Range result = (total * factor).widened(magnitude * arithmetic.format.epsilon());
    if (factor.hasSpecial() || total.hasSpecial() ||
        (tally_.positive + tally_.negative) * factor.farthest() > arithmetic.overflow) {
      result.nan = true;
    }
    *this = Sum(result);
    tally_.magnitude = magnitude;
  } else if (factor.low != 1) {
    const Range overflows = specialsOf(sumOf(tally_, Arithmetic::current()));
    specials_ = exactProduct(exactSum(specials_, overflows), factor);
    tally_ = tally_.scaled(factor.low, Arithmetic::current());
  }
}

void Sum<Range>::divide(std::int64_t count) {
  const Arithmetic& arithmetic = Arithmetic::current();
  const auto divisor = static_cast<double>(count);
  const bool halves = quantumOf(divisor) == divisor;
  Range quotient = halves ? Range(*this) * (1 / divisor) : Range(*this) / divisor;
  if (!arithmetic.exact &&
      (arithmetic.accepted[kScaledTerms] || arithmetic.accepted[kRunningMean])) {
    // A long sum that is exact stays a test for dropped terms: it is not scaled in float16 first.
    Arithmetic first = arithmetic;
    Tally terms = tally_.scaled(1 / divisor, arithmetic);
    terms.roundings += 2;
    if (arithmetic.accepted[kRunningMean]) {
      terms.quantum = 0;
      terms.count = divisor;
    } else if (terms.count > kLongMeanLength && tally_.isExact(arithmetic.format)) {
      first.format = kFloat32Format;
    }
    if (specials_.hasFinite()) {
      // The cap also covers the underflow of terms that only this form makes so small.
      Range scaled = sumOf(terms, first).finitePart();
      scaled.low = std::max(scaled.low, terms.low - terms.computeCap(first));
      scaled.high = std::min(scaled.high, terms.high + terms.computeCap(first));
      quotient |= scaled;
    }
  }
  *this = Sum(quotient);
  tally_.magnitude = quotient.magnitude;
}

Range Sum<Range>::sumOf(Tally tally, const Arithmetic& arithmetic) {
  if (arithmetic.foldsScale) {
    tally.roundings += 2;
    tally.quantum = 0;
  }
  const auto [low, high] = tally.bounds(arithmetic);
  Range sum = Range::between(low, high, tally.magnitude).finitePart();
  sum.above = tally.positive * tally.growth(arithmetic) > arithmetic.overflow;
  sum.below = tally.negative * tally.growth(arithmetic) > arithmetic.overflow;
  sum.nan = sum.above && sum.below;
  return sum;
}

Sum<Range>::operator Range() const {
  Range sum = sumOf(tally_, Arithmetic::current());
  if (!specials_.isPoint()) sum = exactSum(sum, specials_);
  // The sign of a zero sum depends on the order, and on how the sum is started.
  return sum.stepped().blurred(kFloat32Format, Alternatives().set(kEitherZero));
}

}  // namespace nnconform::reference
