#pragma once

#include "opset/operators/activation.h"
#include "reference/definitions/elementwise.h"

namespace nnconform::reference {

template <class T>
T relu(T x) {
  return max(x, 0);
}

template <class T>
T clamp(T x, T minValue, T maxValue) {
  if constexpr (kIsFloat<T>) {  // A bound that is NaN is no bound.
    minValue = select(isNaN(minValue), -kInfinity, minValue);
    maxValue = select(isNaN(maxValue), kInfinity, maxValue);
  }
  return min(max(x, minValue), maxValue);
}

/// `leakyRelu` and `prelu`.
template <class T>
T leak(T x, T slope) {
  return select(x < 0, slope * x, x);
}

template <class T>
T linear(T x, T alpha, T beta) {
  return alpha * x + beta;
}

template <class T>
T hardSigmoid(T x, T alpha, T beta) {
  return max(0, min(1, alpha * x + beta));
}

/// Below -3 it is -0, down to and including -infinity.
template <class T>
T hardSwish(T x) {
  return max(x, -3) * (max(0, min(6, x + 3)) / 6);
}

template <class T>
T elu(T x, T alpha) {
  return select(x < 0, alpha * expm1(x), x);
}

/// x/2 (1 + erf(x / sqrt 2)), written with erfc so that nothing cancels.
template <class T>
T gelu(T x) {
  return select(equals(x, -kInfinity), -0.0, x * (0.5 * erfc(-x * sqrt(T(0.5)))));
}

/// 1 / (1 + exp(-x)), written so that nothing overflows.
template <class T>
T sigmoid(T x) {
  const T decay = exp(-abs(x));
  return select(x < 0, decay, 1) / (1 + decay);
}

/// log(1 + exp(x)), written so that nothing overflows.
template <class T>
T softplus(T x) {
  return max(x, 0) + log1p(exp(-abs(x)));
}

template <class T>
T softsign(T x) {
  return select(equals(abs(x), kInfinity), sign(x), x / (1 + abs(x)));
}

template <class T>
void defineActivations(Definitions<T>& all) {
  all["relu"] = elementwise<relu<T>>;
  all["clamp"] = elementwise<clamp<T>, &ClampOptions::minValue, &ClampOptions::maxValue>;
  all["prelu"] = elementwise<leak<T>>;
  if constexpr (kIsFloat<T>) {
    all["leakyRelu"] = elementwise<leak<T>, &LeakyReluOptions::alpha>;
    all["linear"] = elementwise<linear<T>, &LinearOptions::alpha, &LinearOptions::beta>;
    all["hardSigmoid"] =
        elementwise<hardSigmoid<T>, &HardSigmoidOptions::alpha, &HardSigmoidOptions::beta>;
  }
  if constexpr (kIsFloat<T> && kIsComposable<T>) {
    all["hardSwish"] = elementwise<hardSwish<T>>;
    all["elu"] = elementwise<elu<T>, &EluOptions::alpha>;
    all["gelu"] = elementwise<gelu<T>>;
    all["sigmoid"] = pointwise<T>([](T x) { return sigmoid(x); });
    all["softplus"] = elementwise<softplus<T>>;
    all["softsign"] = elementwise<softsign<T>>;
    all["tanh"] = pointwise<T>([](T x) { return tanh(x); });
  }
}

}  // namespace nnconform::reference
