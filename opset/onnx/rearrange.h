#pragma once

// The steps that fit one format's operands to the other's. Each adds nothing if it has nothing to
// do.

#include "opset/expression.h"

namespace nnconform::onnx {

Operand converted(const Operand& x, DataType type);
Operand reshaped(const Operand& x, const Shape& shape);
Operand permuted(const Operand& x, const Ints& permutation);
/// With a new dimension of 1 at `axis`.
Operand unsqueezed(const Operand& x, std::int64_t axis);
/// A constant of the data type of `like`.
Operand filled(const Operand& like, const Shape& shape, Number value);
/// An `int32` constant of one dimension, in the builder of `like`.
Operand indexList(const Operand& like, const Ints& indices);
/// The items of `x` at `positions` along `axis`.
Operand gathered(const Operand& x, std::int64_t axis, const Ints& positions);

/// The three dimensions before, at and after `axis`.
Shape aroundAxis(const Shape& shape, std::int64_t axis);
/// The permutation that moves the axes `last` to the end, in that order.
Ints withAxesLast(std::int64_t rank, const Ints& last);
Ints inversePermutation(const Ints& permutation);

}  // namespace nnconform::onnx
