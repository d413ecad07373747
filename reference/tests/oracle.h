#pragma once

// An oracle that shares nothing with the reference: the specification's formulas, as it writes
// them, in MPFR at a precision that no cancellation exhausts.

#include <cmath>
#include <vector>

#include <mpfr.h>

#include "opset/tensor.h"

namespace nnconform::oracle {

class Real {
 public:
  /// Products of floats span 2^-298 to 2^256, so their sums are exact in this many bits.
  static inline mpfr_prec_t precision = 1200;

  Real(double value = 0) {  // NOLINT(google-explicit-constructor): for literals.
    mpfr_init2(value_, precision);
    mpfr_set_d(value_, value, MPFR_RNDN);
  }
  Real(const Real& other) : Real() { mpfr_set(value_, other.value_, MPFR_RNDN); }
  Real& operator=(Real other) {
    mpfr_swap(value_, other.value_);
    return *this;
  }
  ~Real() { mpfr_clear(value_); }

  template <class Function, class... Operands>
  static Real of(Function function, const Operands&... operands) {
    Real result;
    function(result.value_, operands.value_..., MPFR_RNDN);
    return result;
  }

  friend Real operator+(const Real& a, const Real& b) { return of(mpfr_add, a, b); }
  friend Real operator-(const Real& a, const Real& b) { return of(mpfr_sub, a, b); }
  friend Real operator*(const Real& a, const Real& b) { return of(mpfr_mul, a, b); }
  friend Real operator/(const Real& a, const Real& b) { return of(mpfr_div, a, b); }
  friend Real operator-(const Real& a) { return of(mpfr_neg, a); }
  friend bool operator<(const Real& a, const Real& b) {
    return mpfr_less_p(a.value_, b.value_) != 0;
  }

  /// Rounded once, with subnormals and overflow.
  double roundedTo(DataType type) const {
    if (type == DataType::Float32) return mpfr_get_flt(value_, MPFR_RNDN);
    if (mpfr_regular_p(value_) == 0) return mpfr_get_d(value_, MPFR_RNDN);
    const long lastPlace = std::max<long>(mpfr_get_exp(value_) - 11, -24);
    Real whole;
    mpfr_mul_2si(whole.value_, value_, -lastPlace, MPFR_RNDN);
    mpfr_rint(whole.value_, whole.value_, MPFR_RNDN);
    mpfr_mul_2si(whole.value_, whole.value_, lastPlace, MPFR_RNDN);
    const double rounded = mpfr_get_d(whole.value_, MPFR_RNDN);
    return std::abs(rounded) > 65504 ? rounded * INFINITY : rounded;
  }

 private:
  mpfr_t value_;
};

using Reals = std::vector<Real>;

inline Real exp(const Real& x) { return Real::of(mpfr_exp, x); }
inline Real log(const Real& x) { return Real::of(mpfr_log, x); }
inline Real sqrt(const Real& x) { return Real::of(mpfr_sqrt, x); }
inline Real tanh(const Real& x) { return Real::of(mpfr_tanh, x); }
inline Real abs(const Real& x) { return Real::of(mpfr_abs, x); }
inline Real sigmoid(const Real& x) { return 1 / (1 + exp(-x)); }

inline Real sum(const Reals& terms) {
  Real total = -0.0;
  for (const Real& term : terms) total = total + term;
  return total;
}

template <class Function>
Reals each(const Reals& list, Function function) {
  Reals results;
  for (const Real& item : list) results.push_back(function(item));
  return results;
}

inline Real dot(const Reals& a, const Reals& b) {
  Real total = -0.0;
  for (std::size_t i = 0; i < a.size(); ++i) total = total + a[i] * b[i];
  return total;
}

/// `count` elements of a tensor.
inline Reals elementsOf(const Tensor& tensor, std::int64_t first, std::int64_t count,
                        std::int64_t stride = 1) {
  Reals list;
  for (std::int64_t i = 0; i < count; ++i)
    list.emplace_back(static_cast<double>(tensor.get(first + i * stride)));
  return list;
}

}  // namespace nnconform::oracle
