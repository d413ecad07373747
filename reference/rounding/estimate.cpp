#include "reference/numbers/estimate.h"

#include "reference/numbers/matrix.h"
#include "reference/rounding/bounds_pass.h"
#include "reference/rounding/steps.h"

namespace nnconform::reference {

/// A product of two floats is exact in a double, so only the additions of a dot product err: by at
/// most K u times the sum of the terms' magnitudes, and not at all if that sum fits 53 bits.
template <>
class Dots<Estimate> {
 public:
  Dots(const Panel<Estimate>& a, const Panel<Estimate>& b, bool bulk) : a_(a), b_(b) {
    if (!bulk) return;
    const Matrix x = {a.elements.data(), a.count, a.depth, a.interleaved};
    const Matrix y = {b.elements.data(), b.count, b.depth, b.interleaved};
    values_ = allDots(x, y);
    aNorms_ = normsOf(x);
    bNorms_ = normsOf(y);
    // An exact result is worth proving only if it may be a tie or a zero, and so is short.
    const auto isShort = [](double value) { return areShort(value, 0); };
    if (std::ranges::count_if(values_, isShort) * kRareShare <= std::ssize(values_)) return;
    aQuanta_ = quantaOf(x);
    bQuanta_ = quantaOf(y);
    if (countUnprovenZeros() * kRareShare > std::ssize(values_)) {
      magnitudes_ = allDotsOfMagnitudes(x, y);
    }
  }

  Sum<Estimate> operator()(std::int64_t i, std::int64_t j) const {
    if (values_.empty()) return dotOf(a_, i, b_, j);
    const double value = values_[i * b_.count + j];
    if (isExact(i, j)) return Sum<Estimate>(value == 0 ? zero(i, j) : value);
    const double slack = static_cast<double>(a_.depth) * 0x1p-52;
    return Sum<Estimate>({value, bound(i, j) * slack});
  }

 private:
  /// Term by term is about this many times slower, so rarer results are left to it.
  static constexpr std::int64_t kRareShare = 64;

  /// The sum of the terms' magnitudes, or by the Cauchy-Schwarz inequality something above it.
  double bound(std::int64_t i, std::int64_t j) const {
    return magnitudes_.empty() ? aNorms_[i] * bNorms_[j] : magnitudes_[i * b_.count + j];
  }

  bool isExact(std::int64_t i, std::int64_t j) const {
    return !aQuanta_.empty() && bound(i, j) < 0x1p52 * aQuanta_[i] * bQuanta_[j];
  }

  std::int64_t countUnprovenZeros() const {
    std::int64_t count = 0;
    for (std::int64_t i = 0; i < a_.count; ++i) {
      for (std::int64_t j = 0; j < b_.count; ++j) {
        count += values_[i * b_.count + j] == 0 && !isExact(i, j) ? 1 : 0;
      }
    }
    return count;
  }

  /// A sum that is exactly zero is -0 only if every term is.
  double zero(std::int64_t i, std::int64_t j) const {
    bool hasTerms = false;
    for (std::int64_t k = 0; k < a_.depth; ++k) {
      if (a_.pads(i, k)) continue;
      if (std::signbit(a_[i][k].value) == std::signbit(b_[j][k].value)) return 0;
      hasTerms = true;
    }
    return hasTerms ? -0.0 : 0.0;
  }

  const Panel<Estimate>& a_;
  const Panel<Estimate>& b_;
  std::vector<double> values_;
  std::vector<double> aNorms_;
  std::vector<double> bNorms_;
  std::vector<double> aQuanta_;
  std::vector<double> bQuanta_;
  std::vector<double> magnitudes_;
};

Ints estimate(const Site& site, const NodeTensors& tensors) {
  return BoundsPass<Estimate>(site, tensors).run();
}

Ints estimateByTerms(const Site& site, const NodeTensors& tensors) {
  return BoundsPass<Estimate>(site, tensors, false).run();
}

}  // namespace nnconform::reference
