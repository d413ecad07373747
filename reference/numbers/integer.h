#pragma once

#include "reference/numbers/terms.h"

namespace nnconform::reference {

/// An element of any integer type. It wraps at 128 bits, so a result's low bits are always exact.
struct Integer {
  __extension__ using Stored = __int128;
  __extension__ using Unsigned = unsigned __int128;

  Stored value;

  Integer() = default;
  Integer(Stored exact) : value(exact) {}  // NOLINT(google-explicit-constructor): for literals.

  friend Integer operator-(Integer a) { return 0 - a; }
  friend Integer operator+(Integer a, Integer b) { return wrap(a.bits() + b.bits()); }
  friend Integer operator-(Integer a, Integer b) { return wrap(a.bits() - b.bits()); }
  friend Integer operator*(Integer a, Integer b) { return wrap(a.bits() * b.bits()); }
  /// Truncates. Division by zero gives 0.
  friend Integer operator/(Integer a, Integer b) { return b.value == 0 ? 0 : a.value / b.value; }

  friend Truth operator<(Integer a, Integer b) { return Truth::of(a.value < b.value); }
  friend Truth operator<=(Integer a, Integer b) { return Truth::of(a.value <= b.value); }
  friend Truth equals(Integer a, Integer b) { return Truth::of(a.value == b.value); }
  friend Integer select(Truth condition, Integer a, Integer b) { return condition.mayHold ? a : b; }
  friend Integer min(Integer a, Integer b) { return select(a < b, a, b); }
  friend Integer max(Integer a, Integer b) { return select(a < b, b, a); }

  friend Integer abs(Integer a) { return max(a, -a); }
  friend Integer square(Integer a) { return a * a; }
  /// A negative exponent gives the truncated reciprocal, which is 0 unless the base is 1 or -1.
  friend Integer pow(Integer base, Integer exponent) {
    if (exponent.value < 0 && abs(base).value != 1) return 0;
    Integer power = 1;
    for (Stored rest = abs(exponent).value; rest != 0; rest /= 2, base = square(base)) {
      if (rest % 2 != 0) power = power * base;
    }
    return power;
  }

 private:
  Unsigned bits() const { return static_cast<Unsigned>(value); }
  static Integer wrap(Unsigned bits) { return static_cast<Stored>(bits); }
};

}  // namespace nnconform::reference
