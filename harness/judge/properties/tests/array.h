#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "opset/tensor.h"

namespace nnconform::properties {

using Floats = std::vector<float>;
using FloatSpan = std::span<const float>;

/// A row-major tensor of any data type, held in float32. Integers must not exceed 2^24.
struct Array {
  Shape shape;
  Floats values;
};

inline constexpr double kFloat16MinNormal = 0x1p-14;
inline constexpr double kFloat16Max = 65504;

/// Rounds as a conversion to `_Float16` does, without its library call.
float roundToFloat16(double value);

Array makeZeroArray(Shape shape);
Array toArray(const Tensor& tensor);
/// Rounds each value to `dataType`.
Tensor toTensor(const Array& array, DataType dataType);

Ints computeStrides(const Shape& shape);
/// The array whose element at index i is `array.values[offset + dot(i, strides)]`.
Array copyStrided(const Array& array, const Shape& shape, const Ints& strides,
                  std::int64_t offset = 0);
/// Axis i of the result is axis `permutation[i]` of `array`.
Array permuteAxes(const Array& array, const Ints& permutation);
Array broadcastArray(const Array& array, const Shape& shape);

/// The largest magnitude in `values`. NaN counts as infinity.
double findMaxMagnitude(FloatSpan values);
/// The largest absolute difference of corresponding values. NaN counts as infinity.
double findMaxDifference(FloatSpan a, FloatSpan b);

}  // namespace nnconform::properties
