#include "opset/onnx/rearrange.h"

#include <algorithm>

#include "opset/operators/family.h"
#include "opset/operators/indexing.h"

namespace nnconform::onnx {

Operand converted(const Operand& x, DataType type) {
  return x.dataType() == type ? x : cast(x, type);
}

Operand reshaped(const Operand& x, const Shape& shape) {
  return x.shape() == shape ? x : reshape(x, shape);
}

Operand permuted(const Operand& x, const Ints& permutation) {
  return permutation == axisRange(0, x.rank()) ? x : transpose(x, permutation);
}

Operand unsqueezed(const Operand& x, std::int64_t axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis, 1);
  return reshape(x, shape);
}

Operand filled(const Operand& like, const Shape& shape, Number value) {
  return like.builder().constant(Tensor({like.dataType(), shape}, {value}));
}

Operand indexList(const Operand& like, const Ints& indices) {
  Tensor list({DataType::Int32, {std::ssize(indices)}});
  for (std::int64_t i = 0; i < list.size(); ++i) list.set(i, indices[i]);
  return like.builder().constant(std::move(list));
}

Operand gathered(const Operand& x, std::int64_t axis, const Ints& positions) {
  requireAxis(axis, x.rank());
  if (std::ssize(positions) == x.shape()[axis] && positions == axisRange(0, x.shape()[axis])) {
    return x;
  }
  return apply("gather", {x, indexList(x, positions)}, IndexAxisOptions{axis});
}

Shape aroundAxis(const Shape& shape, std::int64_t axis) {
  const std::span all(shape);
  return {elementCount(all.first(axis)), shape[axis], elementCount(all.subspan(axis + 1))};
}

Ints withAxesLast(std::int64_t rank, const Ints& last) {
  Ints order = axisRange(0, rank);
  std::erase_if(order, [&](std::int64_t axis) { return std::ranges::count(last, axis) != 0; });
  order.insert(order.end(), last.begin(), last.end());
  return order;
}

Ints inversePermutation(const Ints& permutation) {
  Ints inverse(permutation.size());
  for (std::int64_t i = 0; i < std::ssize(permutation); ++i) inverse[permutation[i]] = i;
  return inverse;
}

}  // namespace nnconform::onnx
