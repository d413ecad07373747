#pragma once

#include "reference/definitions/elementwise.h"

namespace nnconform::reference {

/// The result saturates when it is stored. NaN gives the zero point.
template <class T>
T quantizeLinear(T x, T scale, T zeroPoint) {
  const T steps = roundEven(x / scale);
  return select(isNaN(steps), 0, steps) + zeroPoint;
}

template <class T>
T dequantizeLinear(T x, T scale, T zeroPoint) {
  return (x - zeroPoint) * scale;
}

template <auto Formula>
inline constexpr auto perBlock = []<class T>(Pass<T>& pass) {
  mapElements<3>(pass, blockwise(pass), [](const auto&... x) { return Formula(x...); });
};

template <class T>
void defineQuantization(Definitions<T>& all) {
  if constexpr (kIsFloat<T> && kIsComposable<T>) {
    all["quantizeLinear"] = perBlock<quantizeLinear<T>>;
    all["dequantizeLinear"] = perBlock<dequantizeLinear<T>>;
  }
}

}  // namespace nnconform::reference
