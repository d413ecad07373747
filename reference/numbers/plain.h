#pragma once

#include "reference/numbers/bits.h"
#include "reference/numbers/terms.h"

namespace nnconform::reference {

/// A bare `float`, for definitions that round at most once, in an IEEE operation.
struct Plain {
  using Stored = float;
  static constexpr bool kVectorizes = true;

  float value;

  Plain() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): for literals.
  Plain(float exact) : value(exact) {}

  friend Plain operator-(Plain a) { return -a.value; }
  friend Plain operator+(Plain a, Plain b) { return a.value + b.value; }
  friend Plain operator-(Plain a, Plain b) { return a.value - b.value; }
  friend Plain operator/(Plain a, Plain b) { return a.value / b.value; }

  friend Truth operator<(Plain a, Plain b) { return Truth::of(a.value < b.value); }
  friend Truth operator<=(Plain a, Plain b) { return Truth::of(a.value <= b.value); }
  friend Truth equals(Plain a, Plain b) { return Truth::of(a.value == b.value); }
  friend Plain select(Truth condition, Plain a, Plain b) {
    return condition.mayHold ? a.value : b.value;
  }
  friend Plain min(Plain a, Plain b) { return lesserOf(a.value, b.value); }
  friend Plain max(Plain a, Plain b) { return greaterOf(a.value, b.value); }

  friend Plain abs(Plain a) { return std::abs(a.value); }
  friend Plain floor(Plain a) {
    const float nearest = nearestWhole(a.value);
    return nearest - (nearest > a.value ? 1.0F : 0.0F);
  }
  friend Plain roundEven(Plain a) { return nearestWhole(a.value); }
  friend Plain sqrt(Plain a) { return std::sqrt(a.value); }
};

/// A product, which is exact in a double. Adding to it rounds once, as a fused multiply-add does.
struct PlainProduct {
  double exact;

  // NOLINTNEXTLINE(google-explicit-constructor): a product is a number.
  operator Plain() const { return static_cast<float>(exact); }

  friend Plain operator+(PlainProduct product, Plain addend) {
    const double sum = product.exact + addend.value;
    const double residual = sumResidual(product.exact, double{addend.value}, sum);
    // Rounded to odd, the sum rounds to float as the exact one does.
    const std::uint64_t towardsZero = bitsOf(sum) - (residual * sum < 0 ? 1 : 0);
    return static_cast<float>(
        std::bit_cast<double>(towardsZero | (std::abs(residual) > 0 ? 1 : 0)));
  }
};

inline PlainProduct operator*(Plain a, Plain b) {
  return {static_cast<double>(a.value) * static_cast<double>(b.value)};
}

}  // namespace nnconform::reference
