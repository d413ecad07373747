#pragma once

#include "reference/loops/dots.h"
#include "reference/loops/tensor_pass.h"
#include "reference/numbers/panel_product.h"
#include "reference/numbers/statistical_sum.h"

namespace nnconform::reference {

/// Some vectors, with their values and variances as matrices. The factors of a product are often
/// large and exact, and are then loaded as plain doubles and never as `Statistical` numbers.
template <>
struct Panel<Statistical> : BasicPanel<Statistical> {
  void load(const Pass<Statistical>& pass, const Vectors& vectors, std::int64_t first,
            std::int64_t number) {
    const Tensor* const tensor = vectors.input < 2 ? pass.findPlainTensor(vectors.input) : nullptr;
    variances.clear();
    if (tensor != nullptr) {
      plain_.load(PlainSource{*tensor}, vectors, first, number);
      std::tie(count, depth, interleaved) =
          std::tie(plain_.count, plain_.depth, plain_.interleaved);
      std::swap(values, plain_.elements);
      std::swap(isPadding, plain_.isPadding);
      elements.clear();
    } else {
      BasicPanel::load(pass, vectors, first, number);
      values.resize(elements.size());
      variances.resize(elements.size());
      if (!splitElements(elements, values.data(), variances.data())) variances.clear();
    }
    squares.resize(values.size());
    isShort = squareValues(values, squares.data());
    nonzeroCounts = nonzeroCountsOf(viewAsMatrix(*this, values));
    quanta = variances.empty() ? quantaOf(viewAsMatrix(*this, values)) : std::vector<double>(count);
  }

  /// Element `k` of vector `i`.
  Statistical getElement(std::int64_t i, std::int64_t k) const {
    const std::int64_t index = interleaved ? k * count + i : i * depth + k;
    return elements.empty() ? values[index] : elements[index];
  }

  std::vector<double> computeMagnitudes() const {
    std::vector<double> magnitudes(values.size());
    std::ranges::transform(values, magnitudes.begin(), [](double x) { return std::abs(x); });
    return magnitudes;
  }

  std::vector<double> values;
  std::vector<double> squares;
  std::vector<double> variances;      ///< Empty if no element has an error.
  std::vector<double> nonzeroCounts;  ///< For each vector.
  std::vector<double> quanta;         ///< For each vector.
  bool isShort = false;               ///< Whether every value has at most 11 significant bits.

 private:
  struct PlainSource {
    using Stored = double;

    void load(std::size_t /*input*/, Run run, double* results) const {
      loadRun(tensor, run, results);
    }
    void gather(std::size_t /*input*/, std::span<const std::int64_t> offsets,
                double* results) const {
      loadOffsets(tensor, offsets, results);
    }

    const Tensor& tensor;
  };

  /// Returns whether some element has an error.
  NNCONFORM_WIDE_LOOP static bool splitElements(std::span<const Statistical> source,
                                                double* __restrict exactValues,
                                                double* __restrict totalVariances) {
    std::uint64_t errorBits = 0;
    for (std::size_t i = 0; i < source.size(); ++i) {
      exactValues[i] = source[i].value;
      totalVariances[i] = source[i].getTotalVariance();
      errorBits |= bitsOf(totalVariances[i]);
    }
    return errorBits << 1 != 0;
  }

  /// Returns `isShort`.
  NNCONFORM_WIDE_LOOP static bool squareValues(std::span<const double> source,
                                               double* __restrict results) {
    std::uint64_t valueBits = 0;
    for (std::size_t i = 0; i < source.size(); ++i) {
      results[i] = source[i] * source[i];
      valueBits |= bitsOf(source[i]);
    }
    return std::countr_zero(valueBits) >= 53 - kTf32Precision;
  }

  BasicPanel<PlainSource> plain_;
};

/// The moments of all the dot products of two panels, from a few matrix products.
template <>
class Dots<Statistical> {
 public:
  Dots(const Panel<Statistical>& a, const Panel<Statistical>& b, bool /*bulk*/) : a_(a), b_(b) {
    const auto multiply = [&](const std::vector<double>& left, const std::vector<double>& right) {
      return multiplyPanels(viewAsMatrix(a, left), viewAsMatrix(b, right));
    };
    const Arithmetic& arithmetic = Arithmetic::current();
    operandEpsilon_ = getShortOperandEpsilon(arithmetic.accepted);
    fitsMatrixUnit_ =
        arithmetic.accepted[kTruncatedSums] &&
        (arithmetic.hasFloat16Operands || operandEpsilon_ > 0 || (a.isShort && b.isShort));
    sums_ = multiply(a.values, b.values);
    squareSums_ = multiply(a.squares, b.squares);
    variances_ =
        a.variances.empty() ? std::vector<double>(sums_.size()) : multiply(a.variances, b.squares);
    if (!b.variances.empty()) {
      std::vector<double> left = a.squares;
      for (std::size_t i = 0; i < a.variances.size(); ++i) left[i] += a.variances[i];
      std::ranges::transform(variances_, multiply(left, b.variances), variances_.begin(),
                             std::plus{});
    }
    if (needsAbsoluteSums()) absoluteSums_ = multiply(a.computeMagnitudes(), b.computeMagnitudes());
  }

  Sum<Statistical> operator()(std::int64_t i, std::int64_t j) const {
    const std::int64_t index = i * b_.count + j;
    if (!std::isfinite(squareSums_[index] + variances_[index])) return sumTermByTerm(i, j);
    SumMoments moments = {
        .sum = sums_[index],
        .squareSum = squareSums_[index],
        .count = squareSums_[index] == 0 ? 0 : std::min(a_.nonzeroCounts[i], b_.nonzeroCounts[j]),
        .quantum = a_.quanta[i] * b_.quanta[j],
        .variance = variances_[index]};
    // By the Cauchy-Schwarz inequality, the second is at least the first.
    moments.absoluteSum =
        absoluteSums_.empty() ? std::sqrt(moments.count * moments.squareSum) : absoluteSums_[index];
    if (moments.count == 0) moments.quantum = moments.variance == 0 ? kInfinity : 0;
    // Truncating both operands makes every term smaller.
    moments.bound = 2 * operandEpsilon_ * std::abs(moments.sum);
    moments.truncatedCount = fitsMatrixUnit_ ? moments.count : 0;
    return Sum<Statistical>(moments);
  }

 private:
  /// Skips padding, which matters beside a factor that is not finite.
  Sum<Statistical> sumTermByTerm(std::int64_t i, std::int64_t j) const {
    Sum<Statistical> total;
    for (std::int64_t k = 0; k < a_.depth; ++k) {
      if (!a_.pads(i, k)) total.addProduct(a_.getElement(i, k), b_.getElement(j, k));
    }
    return total;
  }

  /// Whether some sum may be exact, or long enough for the cap to be its limit.
  bool needsAbsoluteSums() const {
    const Arithmetic& arithmetic = Arithmetic::current();
    const double epsilon = arithmetic.format.epsilon();
    // A well-conditioned sum has Q of at most 4 S², so a standard deviation under u S √K.
    const double relativeSigma = epsilon / 2 * std::sqrt(static_cast<double>(a_.depth));
    if (arithmetic.noise.sigmas * relativeSigma > arithmetic.cap.fraction) return true;
    for (std::int64_t i = 0; i < a_.count; ++i) {
      for (std::int64_t j = 0; j < b_.count && a_.quanta[i] > 0; ++j) {
        const double squareSum = squareSums_[i * b_.count + j];
        const double limit = 4 * a_.quanta[i] * b_.quanta[j] / epsilon;
        if (squareSum > 0 && squareSum <= limit * limit) return true;
      }
    }
    return false;
  }

  const Panel<Statistical>& a_;
  const Panel<Statistical>& b_;
  double operandEpsilon_;
  bool fitsMatrixUnit_;
  std::vector<double> sums_;
  std::vector<double> squareSums_;
  std::vector<double> variances_;
  std::vector<double> absoluteSums_;
};

}  // namespace nnconform::reference
