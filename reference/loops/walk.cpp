#include "reference/loops/walk.h"

namespace nnconform::reference {

Ints stridesOf(const Shape& shape) {
  Ints strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  }
  return strides;
}

Ints broadcastStrides(const Shape& from, const Shape& to) {
  Ints strides = stridesOf(from);
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), to.size() - from.size(), 0);
  return strides;
}

Ints otherAxes(const Ints& axes, std::int64_t rank) {
  Ints others = axisRange(0, rank);
  std::erase_if(others, [&](std::int64_t axis) { return std::ranges::count(axes, axis) != 0; });
  return others;
}

Walk::Walk(const Shape& shape, const Ints& strides) : size_(elementCount(shape)) {
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == 1) continue;
    if (!axes_.empty() && axes_.back().stride == shape[i] * strides[i]) {
      axes_.back() = {axes_.back().size * shape[i], strides[i]};
    } else {
      axes_.push_back({shape[i], strides[i]});
    }
  }
  if (axes_.empty()) axes_.push_back({1, 0});
}

}  // namespace nnconform::reference
