#pragma once

#include "reference/definitions/levels.h"
#include "reference/loops/elements.h"
#include "reference/numbers/bits.h"

namespace nnconform::reference {

/// 1 or 0, as WebNN gives a truth value.
template <class T>
T indicator(Truth truth) {
  return select(truth, T(1), T(0));
}

template <class T>
Truth isTrue(const T& x) {
  return !equals(x, T(0));
}

template <class T>
Truth isNaN(const T& x) {
  return !(x <= T(kInfinity));
}

/// It is 0 for NaN and for both zeros.
template <class T>
T sign(T x) {
  return select(0 < x, T(1), select(x < 0, T(-1), T(0)));
}

/// The definition that applies a formula of one or two operands to the broadcast inputs.
template <class T, class Formula>
auto pointwise(Formula /*formula*/) {
  return [](Pass<T>& pass) {
    mapElements<std::is_invocable_v<Formula, T> ? 1 : 2>(pass, broadcasting(pass), Formula{});
  };
}

template <class T>
void defineElementwise(Definitions<T>& all) {
  all["add"] = pointwise<T>([](T a, T b) { return a + b; });
  all["sub"] = pointwise<T>([](T a, T b) { return a - b; });
  all["mul"] = pointwise<T>([](T a, T b) { return a * b; });
  all["div"] = pointwise<T>([](T a, T b) { return a / b; });
  all["max"] = pointwise<T>([](T a, T b) { return max(a, b); });
  all["min"] = pointwise<T>([](T a, T b) { return min(a, b); });
  all["abs"] = pointwise<T>([](T x) { return abs(x); });
  all["neg"] = pointwise<T>([](T x) { return -x; });
  all["sign"] = elementwise<sign<T>>;

  all["equal"] = pointwise<T>([](T a, T b) { return indicator<T>(equals(a, b)); });
  all["notEqual"] = pointwise<T>([](T a, T b) { return indicator<T>(!equals(a, b)); });
  all["greater"] = pointwise<T>([](T a, T b) { return indicator<T>(b < a); });
  all["greaterOrEqual"] = pointwise<T>([](T a, T b) { return indicator<T>(b <= a); });
  all["lesser"] = pointwise<T>([](T a, T b) { return indicator<T>(a < b); });
  all["lesserOrEqual"] = pointwise<T>([](T a, T b) { return indicator<T>(a <= b); });
  all["logicalNot"] = pointwise<T>([](T a) { return indicator<T>(!isTrue(a)); });
  all["logicalAnd"] = pointwise<T>([](T a, T b) { return indicator<T>(isTrue(a) && isTrue(b)); });
  all["logicalOr"] = pointwise<T>([](T a, T b) { return indicator<T>(isTrue(a) || isTrue(b)); });
  all["logicalXor"] = pointwise<T>([](T a, T b) {
    return select(isTrue(a), indicator<T>(!isTrue(b)), indicator<T>(isTrue(b)));
  });

  if constexpr (kIsComposable<T>) all["pow"] = pointwise<T>([](T a, T b) { return pow(a, b); });

  if constexpr (kIsFloat<T>) {
    all["isNaN"] = pointwise<T>([](T x) { return indicator<T>(isNaN(x)); });
    all["isInfinite"] = pointwise<T>([](T x) { return indicator<T>(equals(abs(x), kInfinity)); });
    all["floor"] = pointwise<T>([](T x) { return floor(x); });
    all["ceil"] = pointwise<T>([](T x) { return -floor(-x); });
    all["roundEven"] = pointwise<T>([](T x) { return roundEven(x); });
    all["reciprocal"] = pointwise<T>([](T x) { return 1 / x; });
    all["sqrt"] = pointwise<T>([](T x) { return sqrt(x); });
  }

  if constexpr (kIsFloat<T> && kIsComposable<T>) {
    all["exp"] = pointwise<T>([](T x) { return exp(x); });
    all["log"] = pointwise<T>([](T x) { return log(x); });
    all["sin"] = pointwise<T>([](T x) { return sin(x); });
    all["cos"] = pointwise<T>([](T x) { return cos(x); });
    all["tan"] = pointwise<T>([](T x) { return tan(x); });
    all["erf"] = pointwise<T>([](T x) { return erf(x); });
  }
}

}  // namespace nnconform::reference
