#pragma once

#include <cmath>
#include <cstddef>
#include <span>

#include "algorithm.h"
#include "array.h"
#include "monitor.h"

namespace nnconform::properties {

/// The terms `[start, start + length)` of a sum.
struct TermRange {
  std::size_t start = 0;
  std::size_t length = 0;
};

/// The scalar operations and sums of one operator under an `Algorithm`.
class Arithmetic {
 public:
  Arithmetic(const Algorithm& algorithm, DataType dataType, Monitor& monitor, Random& random);

  const Algorithm& getAlgorithm() const { return algorithm_; }
  bool hasFloat16Accumulator() const { return isFloat16_; }
  bool usesMatrixUnit() const { return usesMatrixUnit_; }

  /// Makes every later sum omit `droppedTerms`, which are moved or cut to fit a shorter sum.
  void dropTerms(TermRange droppedTerms) { droppedTerms_ = droppedTerms; }

  /// Rounds to the accumulator's type. One +, -, *, / or sqrt in double, rounded so, has the bits
  /// of the native operation, since double has more than 2p + 2 bits for either precision p.
  float round(double value) {
    if (algorithm_.stochasticRoundingSeed) value = addDither(value);
    const float result = isFloat16_ ? roundToFloat16(value) : static_cast<float>(value);
    if (std::isinf(result) && std::isfinite(value)) monitor_.hasInnerOverflow = true;
    return std::abs(result) < flushThreshold_ ? std::copysign(0.0F, result) : result;
  }
  float add(double a, double b) { return round(a + b); }
  float multiply(double a, double b) { return round(a * b); }
  float multiplyAdd(float a, float b, float c) {
    if (!algorithm_.usesFma) return add(multiply(a, b), c);
    return round(isFloat16_ ? static_cast<double>(a) * b + c : std::fma(a, b, c));
  }
  /// The divisor and its reciprocal stay in float32, because a count may overflow float16.
  float divide(double a, float b) {
    return algorithm_.multipliesByReciprocal ? multiply(a, 1 / b) : round(a / b);
  }

  float computeSum(FloatSpan terms);
  float computeSumOfSquares(FloatSpan values) { return computeDot(values, values, 0, 0, false); }
  /// `bias` plus the dot product. `tapLength` is the number of terms in a filter tap, or 0.
  float computeContraction(FloatSpan a, FloatSpan b, float bias, std::size_t tapLength) {
    return computeDot(a, b, bias, tapLength, usesMatrixUnit_);
  }
  /// Replaces `values` by their inclusive prefix sums.
  void computePrefixSums(std::span<float> values);

  /// Reports a sum that was computed by another method to the monitor.
  void observeSum(float computed, const ExactSum& exact) {
    monitor_.observeSum(computed, exact, minNormal_);
  }
  void observeDot(float computed, FloatSpan a, FloatSpan b, float bias);

 private:
  double addDither(double value);
  void zeroDroppedTerms(std::span<float> terms) const;
  float computeDot(FloatSpan a, FloatSpan b, float bias, std::size_t tapLength, bool inMatrixUnit);
  float accumulateInOrder(FloatSpan a, FloatSpan b, float initialValue, std::size_t tapLength);
  float accumulateSerially(FloatSpan a, FloatSpan b, float accumulator);
  float accumulateInLanes(FloatSpan a, FloatSpan b, float initialValue);
  float accumulateInBlocks(FloatSpan a, FloatSpan b, float total, std::size_t blockSize);
  float accumulatePairwise(FloatSpan a, FloatSpan b, float initialValue);
  float accumulateInMatrixUnit(FloatSpan a, FloatSpan b, float accumulator) const;

  const Algorithm& algorithm_;
  Monitor& monitor_;
  Random& random_;
  bool isFloat16_;
  bool usesMatrixUnit_;
  double minNormal_;
  float flushThreshold_ = 0;
  TermRange droppedTerms_;
  Floats ones_;
};

/// The smallest normal value of a float type.
constexpr double getMinNormal(DataType dataType) {
  return dataType == DataType::Float16 ? kFloat16MinNormal : 0x1p-126;
}

}  // namespace nnconform::properties
