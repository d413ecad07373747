#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "opset/descriptor.h"

namespace nnconform::compiler {

/// An index into `Program::storages`.
using StorageId = std::int32_t;

/// The most axes of a view. Tiling and block quantization split each of a tensor's axes in two.
inline constexpr int kMaxViewRank = 2 * kMaxRank;

/// A tensor laid over a storage: its element at c is the storage's at `offset + dot(c, strides)`.
/// Both count elements. A stride is 0 where the view broadcasts, and negative where it reverses.
struct View {
  StorageId storage = -1;
  DataType type = DataType::Float32;
  std::int64_t offset = 0;
  Shape shape;
  Ints strides;

  std::int64_t rank() const { return std::ssize(shape); }
  std::int64_t elementCount() const { return nnconform::elementCount(shape); }
  /// Whether the elements are consecutive in row-major order.
  bool isDense() const;
  /// The axes from the largest stride to the smallest. Broadcast and unit axes keep their places.
  Ints memoryOrder() const;

  /// Axis i of the result is axis `order[i]` of this.
  View permuted(const Ints& order) const;
  /// `count` elements along one axis, from `start`, `step` apart.
  View sliced(std::int64_t axis, std::int64_t start, std::int64_t count,
              std::int64_t step = 1) const;
  View broadcastTo(const Shape& target) const;
  /// The same elements in the same row-major order, if strides can express that. They always can
  /// when `target` only splits axes, or adds or drops axes of size 1.
  std::optional<View> reshaped(const Shape& target) const;
  /// `reshaped`, for a target that is known to be expressible.
  View split(const Shape& target) const;

  friend bool operator==(const View&, const View&) = default;
};

Ints rowMajorStrides(const Shape& shape);

/// The permutation that undoes `order`.
Ints inverse(const Ints& order);

/// Gives views of one shape the fewest axes that keep their row-major order: at least one.
void collapse(std::span<View> views);

}  // namespace nnconform::compiler
