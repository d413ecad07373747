#include "opset/operators/reduction.h"
#include "reference/movement/movement.h"
#include "reference/rounding/narrow.h"

namespace nnconform::reference {
namespace {

/// An element as a type that compares and converts exactly.
template <class E>
auto valueOf(E element) {
  if constexpr (std::is_integral_v<E>) {
    return element;
  } else {
    return widen<double>(element);
  }
}

/// A float truncates and then saturates, and NaN gives 0. An integer keeps its low bits.
template <class To, class From>
To castToInteger(From x) {
  if constexpr (std::is_floating_point_v<From>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(x)) return 0;
    if (x <= static_cast<double>(Limits::min())) return Limits::min();
    if (x >= static_cast<double>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(x);
}

/// Rounds once. An integer that a double would round is far beyond float16 anyway.
template <class To, class From>
To castToFloat(From x, const Narrow<To>& narrow) {
  if constexpr (std::is_integral_v<From> && std::is_same_v<To, float>) return static_cast<float>(x);
  return narrow(static_cast<double>(x));
}

void cast(const Site& /*site*/, const NodeTensors& tensors) {
  const Tensor& input = *tensors.inputs[0];
  Tensor& output = *tensors.outputs[0];
  withElementType(output.dataType(), [&]<class To>(To) {
    const Narrow<To> narrow(output.dataType());
    withElementType(input.dataType(), [&]<class From>(From) {
      std::ranges::transform(input.elements<From>(), output.elements<To>().begin(), [&](From x) {
        if constexpr (std::is_integral_v<To>) {
          return castToInteger<To>(valueOf(x));
        } else {
          return castToFloat(valueOf(x), narrow);
        }
      });
    });
  });
}

/// The first NaN, or else the first element that no other one beats. The two zeros tie.
template <class Beats, class E>
std::int64_t findExtreme(const E* elements, Run row) {
  std::int64_t best = 0;
  auto extreme = valueOf(elements[row[0]]);
  for (std::int64_t i = 0; i < row.count; ++i) {
    const auto value = valueOf(elements[row[i]]);
    if (std::isnan(value)) return i;
    if (Beats{}(value, extreme)) {
      best = i;
      extreme = value;
    }
  }
  return best;
}

template <class Beats>
void argExtreme(const Site& site, const NodeTensors& tensors) {
  const Tensor& input = *tensors.inputs[0];
  const std::int64_t axis = site.options<ArgMinMaxOptions>().axis;
  const Walk rows = Walk::along(input.shape(), otherAxes({axis}, std::ssize(input.shape())));
  const std::int64_t stride = stridesOf(input.shape())[axis];
  withElementType(input.dataType(), [&]<class E>(E) {
    for (std::int64_t row = 0; row < rows.size(); ++row) {
      const Run run = {rows[row], input.shape()[axis], stride};
      tensors.outputs[0]->set(row, findExtreme<Beats>(input.elements<E>().data(), run));
    }
  });
}

}  // namespace

void defineDiscrete(Movements& all) {
  all.insert({{"argMax", argExtreme<std::greater<>>},
              {"argMin", argExtreme<std::less<>>},
              {"cast", cast}});
}

}  // namespace nnconform::reference
