#pragma once

// Which elements meet in each dot product is set out in loops/products.cpp.

#include "opset/operators/matrix.h"
#include "reference/definitions/levels.h"
#include "reference/loops/products.h"

namespace nnconform::reference {

template <class T>
T biased(const Sum<T>& product, const T& bias) {
  return product + bias;
}

/// Every term is computed, so a NaN or an infinity in c spreads even when beta is 0.
template <class T>
void gemm(Pass<T>& pass) {
  const auto& options = pass.template options<GemmOptions>();
  const T alpha = pass.option(options.alpha);
  const T beta = pass.node.has(2) ? pass.option(options.beta) : T(1);
  mapDots<T>(pass,
             [&](const Sum<T>& product, const T& c) -> T { return alpha * product + beta * c; });
}

template <class T>
void defineProducts(Definitions<T>& all) {
  if constexpr (kIsFloat<T> && kIsComposable<T>) {
    all["gemm"] = gemm<T>;
    for (const std::string_view name : {"matmul", "conv2d", "convTranspose2d"}) {
      all[name] = [](Pass<T>& pass) { mapDots<T>(pass, biased<T>); };
    }
  }
}

}  // namespace nnconform::reference
