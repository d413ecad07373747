#pragma once

#include "opset/operators/reduction.h"
#include "reference/definitions/elementwise.h"
#include "reference/loops/rows.h"

namespace nnconform::reference {

template <class List>
ItemOf<List> mean(const List& x) {
  return sum(x) / std::ssize(x);
}

template <class List>
Sum<ItemOf<List>> sumOfSquares(const List& x) {
  return sum(each(x, [](const auto& item) { return square(item); }));
}

template <class T>
T l1Norm(const Row<T>& x) {
  return sum(each(x, [](const T& item) { return abs(item); }));
}

template <class T>
T l2Norm(const Row<T>& x) {
  return sqrt(T(sumOfSquares(x)));
}

/// log(sum(exp(x))), shifted so that nothing overflows. An infinite peak is the result.
template <class T>
T logSumExp(const Row<T>& x) {
  const T peak = maximum(x);
  const T total = sum(each(x, [&](const T& item) { return exp(item - peak); }));
  return select(equals(abs(peak), kInfinity), peak, peak + log(total));
}

template <class T>
void cumulativeSum(Pass<T>& pass) {
  const auto& options = pass.template options<CumulativeSumOptions>();
  const auto formula = [&](std::int64_t /*number*/, const Row<T>& x) {
    return runningSums(x, !options.exclusive);
  };
  mapRows<T>(pass, {options.axis}, formula, options.reversed);
}

/// The definition that applies a formula to the elements along the reduced axes.
template <class T, class Formula>
auto reduction(Formula /*formula*/) {
  return [](Pass<T>& pass) {
    const auto& options = pass.template options<ReduceOptions>();
    reduceRows<T>(pass, options.axesFor(std::ssize(pass.inputShape(0))), Formula{});
  };
}

template <class T>
void defineReductions(Definitions<T>& all) {
  using X = const Row<T>&;
  all["reduceMax"] = reduction<T>([](X x) { return maximum(x); });
  all["reduceMin"] = reduction<T>([](X x) { return minimum(x); });
  if constexpr (kIsComposable<T>) {
    all["reduceSum"] = reduction<T>([](X x) -> T { return sum(x); });
    all["reduceSumSquare"] = reduction<T>([](X x) -> T { return sumOfSquares(x); });
    all["reduceL1"] = reduction<T>([](X x) { return l1Norm(x); });
    all["reduceProduct"] = reduction<T>([](X x) { return product(x); });
    all["cumulativeSum"] = cumulativeSum<T>;
  }
  if constexpr (kIsFloat<T> && kIsComposable<T>) {
    all["reduceMean"] = reduction<T>([](X x) { return mean(x); });
    all["reduceL2"] = reduction<T>([](X x) { return l2Norm(x); });
    all["reduceLogSum"] = reduction<T>([](X x) { return log(T(sum(x))); });
    all["reduceLogSumExp"] = reduction<T>([](X x) { return logSumExp(x); });
  }
}

}  // namespace nnconform::reference
