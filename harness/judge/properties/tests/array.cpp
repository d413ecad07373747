#include "array.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>
#include <utility>

namespace nnconform::properties {
namespace {

double computeMagnitude(double value) { return std::isnan(value) ? INFINITY : std::abs(value); }

}  // namespace

float roundToFloat16(double value) {
  const double magnitude = std::abs(value);
  if (magnitude >= 65520) return value > 0 ? INFINITY : -INFINITY;
  // One double ULP of `shifter` is one float16 ULP of `value`, so the addition rounds.
  constexpr std::uint64_t kExponentMask = 0x7ffULL << 52;
  const auto bits = std::bit_cast<std::uint64_t>(std::max(magnitude, kFloat16MinNormal));
  const double shifter = std::bit_cast<double>(bits & kExponentMask) * 0x1p42;
  return static_cast<float>(std::copysign(magnitude + shifter - shifter, value));
}

Array makeZeroArray(Shape shape) {
  Floats values(elementCount(shape));
  return {std::move(shape), std::move(values)};
}

Array toArray(const Tensor& tensor) {
  Array array = makeZeroArray(tensor.shape());
  withElementType(tensor.dataType(), [&]<class Element>(Element) {
    std::ranges::transform(tensor.elements<Element>(), array.values.begin(), [](Element element) {
      return static_cast<float>(static_cast<double>(element));
    });
  });
  return array;
}

Tensor toTensor(const Array& array, DataType dataType) {
  Tensor tensor({dataType, array.shape});
  withElementType(dataType, [&]<class Element>(Element) {
    std::ranges::transform(array.values, tensor.elements<Element>().begin(),
                           [](float value) { return static_cast<Element>(value); });
  });
  return tensor;
}

Ints computeStrides(const Shape& shape) {
  Ints strides(shape.size(), 1);
  for (auto axis = std::ssize(shape) - 1; axis > 0; --axis) {
    strides[axis - 1] = strides[axis] * shape[axis];
  }
  return strides;
}

Array copyStrided(const Array& array, const Shape& shape, const Ints& strides,
                  std::int64_t offset) {
  Array result = makeZeroArray(shape);
  Ints index(shape.size());
  for (float& value : result.values) {
    value = array.values[offset];
    for (auto axis = std::ssize(shape) - 1; axis >= 0; --axis) {
      offset += strides[axis];
      if (++index[axis] < shape[axis]) break;
      offset -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  return result;
}

Array permuteAxes(const Array& array, const Ints& permutation) {
  if (std::ranges::is_sorted(permutation)) return array;
  return copyStrided(array, pick(array.shape, permutation),
                     pick(computeStrides(array.shape), permutation));
}

Array broadcastArray(const Array& array, const Shape& shape) {
  if (array.shape == shape) return array;
  Shape paddedShape = array.shape;
  paddedShape.insert(paddedShape.begin(), shape.size() - paddedShape.size(), 1);
  Ints strides = computeStrides(paddedShape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (paddedShape[axis] == 1) strides[axis] = 0;
  }
  return copyStrided(array, shape, strides);
}

double findMaxMagnitude(FloatSpan values) {
  double maxMagnitude = 0;
  for (const float value : values) maxMagnitude = std::max(maxMagnitude, computeMagnitude(value));
  return maxMagnitude;
}

double findMaxDifference(FloatSpan a, FloatSpan b) {
  double maxDifference = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i]) continue;
    maxDifference = std::max(maxDifference, computeMagnitude(static_cast<double>(a[i]) - b[i]));
  }
  return maxDifference;
}

}  // namespace nnconform::properties
