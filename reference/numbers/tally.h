#pragma once

#include <utility>

#include "reference/numbers/arithmetic.h"

namespace nnconform::reference {

/// What bounds the errors of summing some finite terms, in any order, with products fused or not.
struct Tally {
  double low = 0;       ///< The exact sum of the terms' lower ends.
  double high = 0;      ///< And of their upper ends.
  double positive = 0;  ///< The most that the positive terms may add up to.
  double negative = 0;  ///< And the magnitudes of the negative ones.
  double magnitude = 0;
  double largest = 0;  ///< A value that some term is sure to reach.
  double count = 0;    ///< Of the terms that are not zero.
  /// How often each term may be rounded before it is added.
  double roundings = 0;
  /// A power of two that divides every term. It is 0 if a term is not one known number.
  double quantum = kInfinity;
  /// The error from underflows before the sum was scaled.
  double underflow = 0;

  /// Adds a term that lies from `first` to `last`.
  void add(double first, double last) {
    low += first;
    high += last;
    positive += (last + std::abs(last)) / 2;
    negative += (std::abs(first) - first) / 2;
    const double reach = std::max(-first, last);
    magnitude += reach;
    largest = std::max(largest, first);
    count += static_cast<double>(reach != 0);
    quantum = std::min(quantum, first == last ? quantumOf(first) : 0);
  }

  void add(const Tally& more) {
    *this = {low + more.low,
             high + more.high,
             positive + more.positive,
             negative + more.negative,
             magnitude + more.magnitude,
             std::max(largest, more.largest),
             count + more.count,
             std::max(roundings, more.roundings),
             std::min(quantum, more.quantum),
             underflow + more.underflow};
  }

  /// The factor may be applied to the sum, or to each term.
  Tally scaled(double factor, const Arithmetic& arithmetic) const {
    const double size = std::abs(factor);
    const bool flips = factor < 0;
    return {(flips ? high : low) * factor,
            (flips ? low : high) * factor,
            (flips ? negative : positive) * size,
            (flips ? positive : negative) * size,
            magnitude * size,
            flips ? 0 : largest * size,
            factor == 0 ? 0 : count,
            roundings + 1,
            factor == 0 ? kInfinity : quantum * quantumOf(factor),
            lostToUnderflow(arithmetic) * size};
  }

  /// Whether every partial sum is a number of the format.
  bool isExact(const Format& format) const {
    return std::max(positive, negative) * format.epsilon() <= 2 * quantum;
  }

  /// How far rounding may inflate a partial sum.
  double growth(const Arithmetic& arithmetic) const {
    return 1 + (countAdditions() + roundings) * arithmetic.format.epsilon() / 2;
  }

  /// The profile's cap on the rounding error, which is infinite for an ill-conditioned sum.
  double computeCap(const Arithmetic& arithmetic) const {
    const bool isCapped =
        arithmetic.cap.appliesTo(std::max({low, -high, 0.0}), positive + negative);
    return isCapped ? arithmetic.cap.fraction * std::max(-low, high) : kInfinity;
  }

  /// The least and the greatest result.
  std::pair<double, double> bounds(const Arithmetic& arithmetic) const {
    const double unit =
        std::max(arithmetic.format.epsilon() / 2,
                 arithmetic.accepted[kTruncatedSums] ? kFloat32Format.epsilon() : 0);
    const double all = positive + negative;
    // No partial sum is larger than all the terms of one sign.
    const double partial = std::min(all, std::max(positive, negative) * growth(arithmetic));
    const double lost = lostToUnderflow(arithmetic);
    double error = lost;
    if (lost > 0 || !isExact(arithmetic.format)) {
      error += std::min(unit * (countAdditions() * partial + roundings * all * growth(arithmetic)),
                        computeCap(arithmetic));
    }
    // The doubles that hold the tally round too.
    if (arithmetic.exact) error = all <= 0x1p53 * quantum ? 0 : all * count * 0x1p-52;
    const double least = std::max(largest * (1 - 2 * unit * roundings) - lost, 0.0);
    return {negative == 0 ? std::max(low - error, least) : low - error,
            positive == 0 ? std::min(high + error, 0.0) : high + error};
  }

 private:
  double countAdditions() const { return std::max(count - 1, 0.0); }

  double lostToUnderflow(const Arithmetic& arithmetic) const {
    const Format& format = arithmetic.format;
    const double step =
        arithmetic.accepted[kFlushedSubnormals] ? format.leastNormal : format.leastSubnormal();
    return underflow + (quantum >= step ? 0 : step * count * (1 + roundings));
  }
};

}  // namespace nnconform::reference
