#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "opset/descriptor.h"

namespace nnconform::reference {

/// Equally spaced elements of a tensor.
struct Run {
  std::int64_t offset;
  std::int64_t count;
  std::int64_t stride = 1;

  std::int64_t operator[](std::int64_t i) const { return offset + i * stride; }
};

/// The distance between neighbours along each axis of a row-major tensor.
Ints stridesOf(const Shape& shape);

/// The strides with which a tensor of shape `from` is read when it is broadcast to `to`.
Ints broadcastStrides(const Shape& from, const Shape& to);

/// The axes below `rank` that are not in `axes`.
Ints otherAxes(const Ints& axes, std::int64_t rank);

/// The offsets of a tensor's elements, as the positions of a shape are visited in row-major order.
class Walk {
 public:
  Walk(const Shape& shape, const Ints& strides);

  /// Visits the given axes of a tensor, in the order given.
  static Walk along(const Shape& shape, const Ints& axes) {
    return {pick(shape, axes), pick(stridesOf(shape), axes)};
  }

  /// The same steps the other way. It is to start from this walk's last offset.
  Walk reversed() const {
    Walk walk = *this;
    for (Axis& axis : walk.axes_) axis.stride = -axis.stride;
    return walk;
  }

  std::int64_t size() const { return size_; }

  std::int64_t operator[](std::int64_t position) const {
    std::int64_t offset = 0;
    for (std::size_t axis = axes_.size() - 1; axis > 0; --axis) {
      offset += position % axes_[axis].size * axes_[axis].stride;
      position /= axes_[axis].size;
    }
    return offset + position * axes_.front().stride;
  }

  /// Calls `visit(done, run)` for the runs that make up `count` positions from `first`. `done` is
  /// the number of positions before the run, and `base` is added to its offset.
  template <class Visit>
  void forEachRun(std::int64_t base, std::int64_t first, std::int64_t count, Visit visit) const {
    const Axis& last = axes_.back();
    std::int64_t within = first < last.size ? first : first % last.size;
    for (std::int64_t done = 0; done < count; within = 0) {
      const std::int64_t length = std::min(count - done, last.size - within);
      visit(done, Run{base + (*this)[first + done], length, last.stride});
      done += length;
    }
  }

 private:
  struct Axis {
    std::int64_t size;
    std::int64_t stride;
  };

  std::vector<Axis> axes_;  ///< Never empty. Neighbours that act as one axis are merged.
  std::int64_t size_;
};

}  // namespace nnconform::reference
