#pragma once

// Shorthand for building graphs, in which a decomposition reads like its formula.

#include "opset/builder.h"

namespace nnconform {

/// A scalar constant of the same data type as `like`.
Operand scalar(const Operand& like, Number value);

Operand operator+(const Operand& a, const Operand& b);
Operand operator-(const Operand& a, const Operand& b);
Operand operator*(const Operand& a, const Operand& b);
Operand operator/(const Operand& a, const Operand& b);
Operand min(const Operand& a, const Operand& b);
Operand max(const Operand& a, const Operand& b);

Operand cast(const Operand& input, DataType type);
Operand reshape(const Operand& input, Shape shape);
Operand expand(const Operand& input, Shape shape);
Operand transpose(const Operand& input, Ints permutation);
Operand concat(std::vector<Operand> inputs, std::int64_t axis);
/// The part of `input` from `start` to `start + size` along one axis.
Operand sliceAxis(const Operand& input, std::int64_t axis, std::int64_t start, std::int64_t size);
/// Item `index` along the first axis. An absent operand stays absent.
Operand unstack(const Operand& input, std::int64_t index);
Operand activated(Activation activation, const Operand& input);
/// Applies the reduction `op`, keeping the reduced dimensions.
Operand reduceKeeping(std::string_view op, const Operand& input, Ints axes);

}  // namespace nnconform
