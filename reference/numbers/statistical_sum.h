#pragma once

#include <optional>

#include "reference/numbers/statistical.h"

namespace nnconform::reference {

/// What determines the distribution of a sum's rounding error.
struct SumMoments {
  double sum = 0;
  double squareSum = 0;
  double absoluteSum = 0;
  double count = 0;  ///< Of the terms that are not zero.
  /// A power of two that divides every term. It is 0 if a term has an error.
  double quantum = kInfinity;
  double variance = 0;  ///< Inherited from the terms.
  double bound = 0;     ///< Of an error that all the terms share.
  /// The number of terms that a matrix unit may truncate.
  double truncatedCount = 0;

  static SumMoments fromTerm(Statistical term) {
    const double x = term.value;
    return {x,
            x * x,
            std::abs(x),
            choose(x != 0, 1, 0),
            choose(term.isExact(), quantumOf(x), 0),
            term.getTotalVariance()};
  }

  void add(const SumMoments& other) {
    sum += other.sum;
    squareSum += other.squareSum;
    absoluteSum += other.absoluteSum;
    count += other.count;
    quantum = std::min(quantum, other.quantum);
    variance += other.variance;
    bound += other.bound;
    truncatedCount += other.truncatedCount;
  }

  /// Whether every partial sum, in any order, is a number of `format`.
  bool isExact(const Format& format) const {
    return quantum >= format.leastSubnormal() &&
           (absoluteSum + std::abs(sum)) * format.epsilon() <= 4 * quantum;
  }

  /// The error of truncation, which has the same sign in most terms and so does not average out.
  /// The narrowest matrix unit, V100's, drops up to 2u of the partial sum from each term. The
  /// partial sums average S/2, plus an excursion that is truncated once for each block of terms.
  double computeTruncationBias() const {
    if (truncatedCount == 0 || isExact(kFloat32Format)) return 0;
    return truncatedCount * kFloat32Format.epsilon() *
           (std::abs(sum) / 2 + std::sqrt(squareSum) / 4);
  }

  /// The variance of a serial sum's rounding error, which no blocked order exceeds on average.
  ///
  /// Each addition errs by up to u times its partial sum, so with a variance of at most u²/3 times
  /// its square. Over a random order of the terms, the K partial sums have a mean square of
  /// S²/3 + Q/6, where Q is `squareSum`. The second part varies with the order, and has an
  /// exponential tail; with Q/2 in its place, 8σ is exceeded about once in 10^10 sums.
  double computeRoundingVariance(const Format& format, const Arithmetic& arithmetic) const {
    const double unit = format.epsilon() / 2;
    const double partialSquares = std::max(count - 1, 0.0) * (sum * sum / 3 + squareSum / 2);
    const double termSquares = arithmetic.foldsScale ? 3 * squareSum : squareSum;
    const double rounding = unit * unit * (partialSquares + termSquares + sum * sum) / 3;
    const double underflow = count * format.leastSubnormal() * format.leastSubnormal() / 6;
    const double cap = arithmetic.cap.fraction * sum / arithmetic.noise.sigmas;
    const bool isCapped = arithmetic.cap.appliesTo(sum, absoluteSum);
    return (isCapped ? std::min(rounding, cap * cap) : rounding) + underflow;
  }
};

template <>
class Sum<Statistical> {
 public:
  Sum() = default;
  explicit Sum(const SumMoments& moments) : moments_(moments) {}
  explicit Sum(Statistical term) {
    add(term);
    moments_.variance = term.variance;
    moments_.bound = term.bound;
  }

  void add(Statistical term) { moments_.add(SumMoments::fromTerm(term)); }
  void addProduct(Statistical a, Statistical b) { add(multiplyExactly(a, b)); }
  void addCancellingPair(double term) {
    add(Statistical(term));
    add(Statistical(-term));
  }
  void add(const Sum& other) { moments_.add(other.moments_); }

  void scale(Statistical factor) {
    if (!factor.isExact()) {
      *this = Sum(Statistical(*this) * factor);
    } else if (factor.value != 1) {
      scaleTerms(factor.value);
    }
  }

  void divide(std::int64_t count) {
    const Arithmetic& arithmetic = Arithmetic::current();
    const auto divisor = static_cast<double>(count);
    const bool isPowerOfTwo = quantumOf(divisor) == divisor;
    const Statistical total = *this;
    Statistical quotient = isPowerOfTwo ? total * (1 / divisor) : total / divisor;
    const bool isRunning = arithmetic.accepted[kRunningMean];
    if (isRunning || arithmetic.accepted[kScaledTerms]) {
      // As for intervals, a long exact sum is not scaled in float16 first.
      const bool staysWide =
          !isRunning && moments_.count > kLongMeanLength && moments_.isExact(arithmetic.format);
      const Format& format = staysWide ? kFloat32Format : arithmetic.format;
      scaleTerms(1 / divisor);
      if (isRunning) moments_.count = divisor;
      if (isRunning || !moments_.isExact(format)) {
        quotient.variance =
            std::max(quotient.variance,
                     moments_.variance + moments_.computeRoundingVariance(format, arithmetic));
      }
    }
    quotient_ = quotient;
  }

  operator Statistical() const {  // NOLINT(google-explicit-constructor): a sum is a number.
    if (quotient_) return *quotient_;
    const Arithmetic& arithmetic = Arithmetic::current();
    const SumMoments& m = moments_;
    const bool isExact = (m.isExact(arithmetic.format) && !arithmetic.foldsScale) || m.count == 0;
    return {Statistical::markOverflow(m.sum, m.absoluteSum),
            m.variance + (isExact ? 0 : m.computeRoundingVariance(arithmetic.format, arithmetic)),
            m.bound + m.computeTruncationBias(), std::max(std::abs(m.sum), std::sqrt(m.squareSum))};
  }

 private:
  void scaleTerms(double factor) {
    const SumMoments& m = moments_;
    const double size = std::abs(factor);
    moments_ = {m.sum * factor,
                m.squareSum * factor * factor,
                m.absoluteSum * size,
                m.count,
                factor == 0 ? kInfinity : m.quantum * quantumOf(factor),
                m.variance * factor * factor,
                m.bound * size,
                m.truncatedCount};
  }

  SumMoments moments_;
  /// Set by `divide`, which is the last operation on a sum in every definition.
  std::optional<Statistical> quotient_;
};

}  // namespace nnconform::reference
