#pragma once

#include <algorithm>
#include <type_traits>

#include "opset/tensor.h"
#include "reference/loops/tensor_pass.h"
#include "reference/numbers/bits.h"

namespace nnconform::reference {

/// Rounds doubles to a data type whose elements are E: ties to even, with one NaN for floats, and
/// saturation for integers of up to 32 bits.
template <class E>
class Narrow {
 public:
  explicit Narrow(DataType type)
      : least_(std::is_integral_v<E> ? static_cast<double>(lowest(type)) : 0),
        greatest_(std::is_integral_v<E> ? static_cast<double>(highest(type)) : 0) {}

  template <class F>
  E operator()(F x) const {
    if constexpr (std::is_integral_v<E>) {
      return std::isnan(x) ? 0
                           : static_cast<E>(nearestWhole(std::clamp<double>(x, least_, greatest_)));
    } else if constexpr (std::is_same_v<E, float>) {
      const auto rounded = static_cast<float>(x);
      return std::isnan(rounded) ? std::numeric_limits<float>::quiet_NaN() : rounded;
    } else {
      return Float16(x);
    }
  }

 private:
  double least_;
  double greatest_;
};

template <class E>
bool sameBits(E a, E b) {
  if constexpr (std::is_same_v<E, Float16>) {
    return a.bits == b.bits;
  } else if constexpr (std::is_floating_point_v<E>) {
    return bitsOf(a) == bitsOf(b);
  } else {
    return a == b;
  }
}

/// Stores the `value` of each wanted result, rounded to the tensor's type.
template <class T>
void storeRounded(const Site& site, Tensor& tensor, Run run, const T* results) {
  withElementType(tensor.dataType(), [&]<class E>(E) {
    const Narrow<E> narrow(tensor.dataType());
    E* const first = tensor.elements<E>().data() + run.offset;
    if (run.stride == 1 && site.wanted.empty()) {
      for (std::int64_t i = 0; i < run.count; ++i) first[i] = narrow(results[i].value);
      return;
    }
    for (std::int64_t i = 0; i < run.count; ++i) {
      if (site.wants(run[i])) first[i * run.stride] = narrow(results[i].value);
    }
  });
}

}  // namespace nnconform::reference
