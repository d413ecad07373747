#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "opset/data_type.h"

namespace nnconform {

/// A list of axes, sizes or strides. They are 64-bit so that products of two never overflow.
using Ints = std::vector<std::int64_t>;
using Shape = Ints;

inline constexpr int kMaxRank = 8;
/// The specification's bound on a dimension, and on the number of elements.
inline constexpr std::int64_t kMaxDimension = INT32_MAX;

/// The product of some dimensions of a valid shape.
std::int64_t elementCount(std::span<const std::int64_t> shape);

/// The list first, first + 1, ..., end - 1.
Ints axisRange(std::int64_t first, std::int64_t end);

/// The items of `values` at `positions`.
Ints pick(const Ints& values, const Ints& positions);

struct Descriptor {
  DataType dataType = DataType::Float32;
  Shape shape;

  std::int64_t rank() const { return std::ssize(shape); }
  std::int64_t elementCount() const { return nnconform::elementCount(shape); }
  std::int64_t byteLength() const { return elementCount() * byteSize(dataType); }

  friend bool operator==(const Descriptor&, const Descriptor&) = default;
};

/// For example "float32[2, 3]".
std::string toString(const Descriptor& descriptor);

/// Throws a `TypeError` if the rank, a dimension or the element count is out of range.
void validate(const Descriptor& descriptor);

}  // namespace nnconform
