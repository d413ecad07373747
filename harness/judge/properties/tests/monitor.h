#pragma once

#include <algorithm>
#include <cmath>

#include "array.h"

namespace nnconform::properties {

/// A sum and the sum of its terms' magnitudes, in double precision.
struct ExactSum {
  double value = 0;
  double magnitude = 0;

  void addTerm(double term) {
    value += term;
    magnitude += std::abs(term);
  }
};

/// Records whether an evaluation stayed within the cap, and the range of its values.
///
/// The cap: no error over 1/32 of a sum S whose terms t satisfy sum|t| <= 2|S|, and no float16
/// overflow inside an operator. The margins exclude borderline cases from both kinds of assertion.
struct Monitor {
  bool mayExceedCap = false;
  bool clearlyExceedsCap = false;
  bool hasInnerOverflow = false;
  double minMagnitude = INFINITY;  ///< Of the nonzero operands, terms and results.
  double maxMagnitude = 0;

  bool isConforming() const { return !mayExceedCap && !hasInnerOverflow; }

  void observeValue(double value) {
    if (value != 0) minMagnitude = std::min(minMagnitude, std::abs(value));
    maxMagnitude = std::max(maxMagnitude, std::abs(value));
  }

  /// Compares `computed` with the cap. `minNormal` is that of the operator's data type.
  void observeSum(double computed, const ExactSum& exact, double minNormal) {
    observeValue(exact.magnitude);
    const double size = std::abs(exact.value);
    const double error = std::abs(computed - exact.value);
    if (std::max(size, std::abs(computed)) < minNormal) return;
    mayExceedCap |= exact.magnitude <= 2.2 * size && error > 0.75 * size / 32;
    clearlyExceedsCap |= exact.magnitude <= 1.8 * size && error > 1.5 * size / 32 && size >= 0.125;
  }
};

}  // namespace nnconform::properties
