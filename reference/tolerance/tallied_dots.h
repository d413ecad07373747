#pragma once

#include "reference/loops/dots.h"
#include "reference/numbers/bracket.h"
#include "reference/numbers/range_sum.h"

namespace nnconform::reference {

/// Bounds all the dot products of intervals from a few products of matrices of midpoints and radii.
template <class T>
class TalliedDots {
 public:
  TalliedDots(const Panel<T>& a, const Panel<T>& b, bool bulk);

  Sum<T> operator()(std::int64_t i, std::int64_t j) const {
    if (values_.empty()) return dotOf(a_, i, b_, j);
    const double value = values_[i * b_.count + j];
    const double magnitude = magnitudes_[i * b_.count + j];
    const double radius = radii_.empty() ? 0 : radii_[i * b_.count + j];
    if (!std::isfinite(magnitude + radius)) return dotOf(a_, i, b_, j);
    if (magnitude + radius == 0) return {};
    const double quantum = x_.quanta[i] * y_.quanta[j];
    // The terms of one sign may be lost in the rounding of those of the other.
    const double lost = magnitude <= 0x1p53 * quantum ? 0 : magnitude * 0x1p-52 * a_.depth;
    return Sum<T>(Tally{.low = value - radius,
                        .high = value + radius,
                        .positive = std::max((magnitude + value) / 2, 0.0) + radius + lost,
                        .negative = std::max((magnitude - value) / 2, 0.0) + radius + lost,
                        .magnitude = std::max(magnitude - radius, 0.0),
                        .count = std::min(x_.counts[i], y_.counts[j]),
                        .roundings = 1,
                        .quantum = quantum});
  }

 private:
  /// What is known of each vector of a panel.
  struct Summary {
    Summary() = default;
    explicit Summary(const Panel<T>& panel);

    std::vector<double> middles;  ///< Not finite for an element that may not be.
    std::vector<double> radii;    ///< Empty if every element is one number.
    std::vector<double> quanta;   ///< For each vector.
    std::vector<double> counts;   ///< Of each vector's elements that are not zero.
  };

  const Panel<T>& a_;
  const Panel<T>& b_;
  Summary x_;
  Summary y_;
  std::vector<double> values_;
  std::vector<double> magnitudes_;
  std::vector<double> radii_;
};

template <>
class Dots<Range> : public TalliedDots<Range> {
 public:
  using TalliedDots::TalliedDots;
};

template <>
class Dots<Bracket> : public TalliedDots<Bracket> {
 public:
  using TalliedDots::TalliedDots;
};

}  // namespace nnconform::reference
