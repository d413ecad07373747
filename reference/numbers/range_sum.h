#pragma once

#include "reference/numbers/range.h"
#include "reference/numbers/tally.h"

namespace nnconform::reference {

/// Every value that summing the terms may give.
template <>
class Sum<Range> {
 public:
  Sum() = default;
  explicit Sum(const Range& term) { add(term); }
  explicit Sum(const Tally& tally) : tally_(tally) {}

  void add(const Range& term);
  void addProduct(const Range& a, const Range& b);
  void add(const Sum& other);
  void addCancellingPair(double term) {
    add(term);
    add(-term);
  }
  void scale(const Range& factor);
  void divide(std::int64_t count);
  operator Range() const;  // NOLINT(google-explicit-constructor): a sum is a number.

 private:
  /// The range of the finite terms' sum, with the infinities that a partial sum may overflow to.
  static Range sumOf(Tally tally, const Arithmetic& arithmetic);

  Tally tally_;
  /// The sum of the terms with each finite value taken as 0.
  Range specials_ = 0;
};

}  // namespace nnconform::reference
