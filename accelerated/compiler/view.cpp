#include "accelerated/compiler/view.h"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

namespace nnconform::compiler {

bool View::isDense() const {
  std::int64_t expected = 1;
  for (std::int64_t axis = rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

Ints View::memoryOrder() const {
  Ints places;
  for (std::int64_t axis = 0; axis < rank(); ++axis) {
    if (shape[axis] != 1 && strides[axis] != 0) places.push_back(axis);
  }
  Ints sorted = places;
  std::ranges::stable_sort(sorted, {}, [&](std::int64_t axis) { return -std::abs(strides[axis]); });
  Ints order = axisRange(0, rank());
  for (std::size_t i = 0; i < places.size(); ++i) order[places[i]] = sorted[i];
  return order;
}

View View::permuted(const Ints& order) const {
  return {storage, type, offset, pick(shape, order), pick(strides, order)};
}

View View::sliced(std::int64_t axis, std::int64_t start, std::int64_t count,
                  std::int64_t step) const {
  View part = *this;
  part.offset += start * strides[axis];
  part.shape[axis] = count;
  part.strides[axis] = count == 1 ? 0 : strides[axis] * step;
  return part;
}

View View::broadcastTo(const Shape& target) const {
  View wide = {storage, type, offset, target, Ints(target.size(), 0)};
  for (std::int64_t axis = 0; axis < rank(); ++axis) {
    if (shape[axis] != 1) wide.strides[axis + wide.rank() - rank()] = strides[axis];
  }
  return wide;
}

std::optional<View> View::reshaped(const Shape& target) const {
  View runs = *this;
  collapse({&runs, 1});
  // Each new axis, from the innermost, must take its elements from a single evenly strided run.
  View result = {storage, type, offset, target, Ints(target.size(), 0)};
  for (std::int64_t axis = result.rank() - 1; axis >= 0; --axis) {
    if (target[axis] == 1) continue;
    if (runs.shape.back() % target[axis] != 0) return std::nullopt;
    result.strides[axis] = runs.strides.back();
    runs.strides.back() *= target[axis];
    runs.shape.back() /= target[axis];
    if (runs.shape.back() == 1) {
      runs.shape.pop_back();
      runs.strides.pop_back();
    }
  }
  return result;
}

View View::split(const Shape& target) const {
  std::optional<View> result = reshaped(target);
  if (!result) throw std::logic_error("a view's strides cannot express its new shape");
  return *std::move(result);
}

Ints rowMajorStrides(const Shape& shape) {
  Ints strides(shape.size(), 1);
  for (std::int64_t axis = std::ssize(shape) - 1; axis > 0; --axis) {
    strides[axis - 1] = strides[axis] * shape[axis];
  }
  return strides;
}

Ints inverse(const Ints& order) {
  Ints undo(order.size());
  for (std::int64_t i = 0; i < std::ssize(order); ++i) undo[order[i]] = i;
  return undo;
}

void collapse(std::span<View> views) {
  const Shape shape = views.front().shape;
  std::size_t kept = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    const bool joins = kept > 0 && std::ranges::all_of(views, [&](const View& view) {
                         return view.strides[kept - 1] == view.strides[axis] * shape[axis];
                       });
    if (!joins) ++kept;
    for (View& view : views) {
      view.shape[kept - 1] = joins ? view.shape[kept - 1] * shape[axis] : shape[axis];
      view.strides[kept - 1] = view.strides[axis];
    }
  }
  for (View& view : views) {
    view.shape.resize(kept);
    view.strides.resize(kept);
    if (kept == 0) view.shape = view.strides = {1};
  }
}

}  // namespace nnconform::compiler
