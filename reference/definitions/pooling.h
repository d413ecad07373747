#pragma once

#include "opset/operators/pooling.h"
#include "reference/definitions/reduction.h"
#include "reference/loops/windows.h"

namespace nnconform::reference {

/// Applies `formula` to the cells of each window that lie on the input. Padding has no value, and
/// does not count towards an average. A window of padding alone gives `ifEmpty`.
template <class T>
void pool(Pass<T>& pass, const T& ifEmpty, T (*formula)(const Row<T>&)) {
  const auto& options = pass.template options<Pool2dOptions>();
  const Ints axes = layoutPermutation(name(options.layout), "hw");
  const Ints window = options.windowFor(pass.inputShape(0));
  const auto reach = [&](int axis, std::int64_t position) {
    return clipWindow(position * options.strides[axis] - options.padding[2L * axis], window[axis],
                      options.dilations[axis], pass.inputShape(0)[axes[axis]]);
  };
  mapPatches<T>(pass, axes, reach, [&](auto /*position*/, const Row<T>& cells) {
    return cells.size() == 0 ? ifEmpty : formula(cells);
  });
}

template <class T>
void definePooling(Definitions<T>& all) {
  all["maxPool2d"] = [](Pass<T>& pass) {
    pool<T>(pass, pass.option(0), [](const Row<T>& cells) { return maximum(cells); });
  };
  if constexpr (kIsFloat<T> && kIsComposable<T>) {
    all["averagePool2d"] = [](Pass<T>& pass) { pool(pass, T(0), mean<Row<T>>); };
    all["l2Pool2d"] = [](Pass<T>& pass) { pool(pass, T(0), l2Norm<T>); };
  }
}

}  // namespace nnconform::reference
