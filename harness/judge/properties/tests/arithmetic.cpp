#include "arithmetic.h"

#include <algorithm>
#include <array>

namespace nnconform::properties {
namespace {

/// The values from `start`, `length` of them or as many as remain.
FloatSpan getBlock(FloatSpan values, std::size_t start, std::size_t length) {
  return values.subspan(start, std::min(length, values.size() - start));
}

}  // namespace

Arithmetic::Arithmetic(const Algorithm& algorithm, DataType dataType, Monitor& monitor,
                       Random& random)
    : algorithm_(algorithm),
      monitor_(monitor),
      random_(random),
      isFloat16_(dataType == DataType::Float16 && algorithm.accumulatesInFloat16),
      usesMatrixUnit_(dataType == DataType::Float16 && algorithm.matrixUnit),
      minNormal_(getMinNormal(dataType)) {
  if (algorithm.flushesSubnormals) {
    flushThreshold_ = static_cast<float>(getMinNormal(isFloat16_ ? dataType : DataType::Float32));
  }
}

double Arithmetic::addDither(double value) {
  if (value == 0 || !std::isfinite(value)) return value;
  const int exponent = std::ilogb(value);
  const int ulpExponent = isFloat16_ ? std::max(exponent, -14) - 10 : exponent - 23;
  return value + std::ldexp(random_.unit() - 0.5, ulpExponent);
}

void Arithmetic::zeroDroppedTerms(std::span<float> terms) const {
  const std::size_t length = std::min(droppedTerms_.length, terms.size() / 2);
  std::ranges::fill(terms.subspan(droppedTerms_.start % (terms.size() - length + 1), length), 0.0F);
}

float Arithmetic::computeSum(FloatSpan terms) {
  ones_.resize(terms.size(), 1);
  return computeDot(terms, ones_, 0, 0, false);
}

float Arithmetic::computeDot(FloatSpan a, FloatSpan b, float bias, std::size_t tapLength,
                             bool inMatrixUnit) {
  Floats remainingFactors;
  if (droppedTerms_.length > 0) {
    remainingFactors.assign(a.begin(), a.end());
    zeroDroppedTerms(remainingFactors);
    a = remainingFactors;
  }
  const float initialValue = algorithm_.addsBiasFirst ? bias : 0;
  float sum = inMatrixUnit ? accumulateInMatrixUnit(a, b, initialValue)
                           : accumulateInOrder(a, b, initialValue, tapLength);
  if (!algorithm_.addsBiasFirst && bias != 0) sum = add(sum, bias);
  observeDot(sum, a, b, bias);
  return sum;
}

void Arithmetic::observeDot(float computed, FloatSpan a, FloatSpan b, float bias) {
  ExactSum exact;
  exact.addTerm(bias);
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double term = static_cast<double>(a[i]) * b[i];
    exact.addTerm(term);
    monitor_.observeValue(term);
  }
  observeSum(computed, exact);
}

float Arithmetic::accumulateInOrder(FloatSpan a, FloatSpan b, float initialValue,
                                    std::size_t tapLength) {
  const std::size_t orderSize = algorithm_.orderSize;
  switch (algorithm_.order) {
    case SumOrder::Reversed:
      for (std::size_t i = a.size(); i-- > 0;) initialValue = multiplyAdd(a[i], b[i], initialValue);
      return initialValue;
    case SumOrder::Lanes:
      return accumulateInLanes(a, b, initialValue);
    case SumOrder::Blocked:
      return accumulateInBlocks(a, b, initialValue, orderSize);
    case SumOrder::SplitK:
      return accumulateInBlocks(a, b, initialValue, (a.size() + orderSize - 1) / orderSize);
    case SumOrder::Pairwise:
      return accumulatePairwise(a, b, initialValue);
    case SumOrder::PerTap:
      if (tapLength > 0) return accumulateInBlocks(a, b, initialValue, tapLength);
      break;
    case SumOrder::Serial:
      break;
  }
  return accumulateSerially(a, b, initialValue);
}

float Arithmetic::accumulateSerially(FloatSpan a, FloatSpan b, float accumulator) {
  for (std::size_t i = 0; i < a.size(); ++i) accumulator = multiplyAdd(a[i], b[i], accumulator);
  return accumulator;
}

float Arithmetic::accumulateInLanes(FloatSpan a, FloatSpan b, float initialValue) {
  constexpr std::size_t kMaxLaneCount = 64;
  const std::size_t laneCount = algorithm_.orderSize;  // A power of two.
  std::array<float, kMaxLaneCount> lanes = {initialValue};
  for (std::size_t i = 0; i < a.size(); ++i) {
    float& lane = lanes[i & (laneCount - 1)];
    lane = multiplyAdd(a[i], b[i], lane);
  }
  for (std::size_t width = laneCount / 2; width > 0; width /= 2) {
    for (std::size_t i = 0; i < width; ++i) lanes[i] = add(lanes[i], lanes[i + width]);
  }
  return lanes[0];
}

float Arithmetic::accumulateInBlocks(FloatSpan a, FloatSpan b, float total, std::size_t blockSize) {
  for (std::size_t start = 0; start < a.size(); start += blockSize) {
    total = add(total, accumulateSerially(getBlock(a, start, blockSize), b.subspan(start), 0));
  }
  return total;
}

float Arithmetic::accumulatePairwise(FloatSpan a, FloatSpan b, float initialValue) {
  if (a.size() <= algorithm_.orderSize) return accumulateSerially(a, b, initialValue);
  const std::size_t half = a.size() / 2;
  const float left = accumulatePairwise(a.first(half), b, initialValue);
  return add(left, accumulatePairwise(a.subspan(half), b.subspan(half), 0));
}

float Arithmetic::accumulateInMatrixUnit(FloatSpan a, FloatSpan b, float accumulator) const {
  const MatrixUnit unit = algorithm_.matrixUnit.value_or(kV100);
  for (std::size_t start = 0; start < a.size(); start += unit.blockSize) {
    accumulator =
        unit.accumulateBlock(getBlock(a, start, unit.blockSize), b.subspan(start), accumulator);
  }
  return accumulator;
}

void Arithmetic::computePrefixSums(std::span<float> values) {
  zeroDroppedTerms(values);
  const Floats terms(values.begin(), values.end());
  const std::size_t size = values.size();
  if (algorithm_.order == SumOrder::Pairwise) {  // Kogge-Stone.
    for (std::size_t distance = 1; distance < size; distance *= 2) {
      for (std::size_t i = size - 1; i >= distance; --i) {
        values[i] = add(values[i], values[i - distance]);
      }
    }
  } else {  // Scans each block and adds the carry. With blocks of 1, this is the serial scan.
    const std::size_t orderSize = algorithm_.orderSize;
    const std::size_t blockSize =
        algorithm_.order == SumOrder::SplitK ? (size + orderSize - 1) / orderSize : orderSize;
    for (std::size_t start = 0; start < size; start += blockSize) {
      const float carry = start == 0 ? 0 : values[start - 1];
      float blockSum = 0;
      for (std::size_t i = start; i < std::min(size, start + blockSize); ++i) {
        blockSum = add(blockSum, terms[i]);
        values[i] = add(carry, blockSum);
      }
    }
  }
  ExactSum exact;
  for (std::size_t i = 0; i < size; ++i) {
    exact.addTerm(terms[i]);
    observeSum(values[i], exact);
  }
}

}  // namespace nnconform::properties
