#include "opset/expression.h"

#include "opset/operators/elementwise.h"
#include "opset/operators/family.h"
#include "opset/operators/movement.h"
#include "opset/operators/reduction.h"

namespace nnconform {

Operand scalar(const Operand& like, Number value) {
  return like.builder().constant(like.dataType(), value);
}

Operand operator+(const Operand& a, const Operand& b) { return apply("add", {a, b}); }
Operand operator-(const Operand& a, const Operand& b) { return apply("sub", {a, b}); }
Operand operator*(const Operand& a, const Operand& b) { return apply("mul", {a, b}); }
Operand operator/(const Operand& a, const Operand& b) { return apply("div", {a, b}); }
Operand min(const Operand& a, const Operand& b) { return apply("min", {a, b}); }
Operand max(const Operand& a, const Operand& b) { return apply("max", {a, b}); }

Operand cast(const Operand& input, DataType type) {
  return apply("cast", {input}, CastOptions{type});
}

Operand reshape(const Operand& input, Shape shape) {
  return apply("reshape", {input}, NewShapeOptions{std::move(shape)});
}

Operand expand(const Operand& input, Shape shape) {
  return apply("expand", {input}, NewShapeOptions{std::move(shape)});
}

Operand transpose(const Operand& input, Ints permutation) {
  return apply("transpose", {input}, TransposeOptions{std::move(permutation)});
}

Operand concat(std::vector<Operand> inputs, std::int64_t axis) {
  return apply("concat", std::move(inputs), ConcatOptions{axis});
}

Operand sliceAxis(const Operand& input, std::int64_t axis, std::int64_t start, std::int64_t size) {
  requireAxis(axis, input.rank());
  SliceOptions options{.starts = Ints(input.rank(), 0), .sizes = input.shape()};
  options.starts[axis] = start;
  options.sizes[axis] = size;
  return apply("slice", {input}, options);
}

Operand unstack(const Operand& input, std::int64_t index) {
  if (!input) return {};
  const Operand item = sliceAxis(input, 0, index, 1);
  return reshape(item, {item.shape().begin() + 1, item.shape().end()});
}

Operand activated(Activation activation, const Operand& input) {
  return apply(kActivationNames.at(static_cast<std::size_t>(activation)), {input});
}

Operand reduceKeeping(std::string_view op, const Operand& input, Ints axes) {
  return apply(op, {input}, ReduceOptions{.axes = std::move(axes), .keepDimensions = true});
}

}  // namespace nnconform
