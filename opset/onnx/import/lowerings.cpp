#include "opset/onnx/import/lowerings.h"

#include <algorithm>

#include "opset/operators/movement.h"
#include "opset/operators/reduction.h"

namespace nnconform::onnx {

const Lowerings& allLowerings() {
  static const Lowerings kAll = [] {
    Lowerings all;
    for (const auto family :
         {attentionLowerings, elementwiseLowerings, indexingLowerings, matrixLowerings,
          normalizationLowerings, quantizationLowerings, recurrentLowerings, reductionLowerings,
          resizeLowerings, shapeLowerings, windowLowerings}) {
      all.merge(family());
    }
    return all;
  }();
  return kAll;
}

Operand widenFloat16(const Operand& x) {
  return x && x.dataType() == DataType::Float16 ? cast(x, DataType::Float32) : x;
}

Operand widenForAttributes(const Operand& x, std::initializer_list<double> attributes) {
  const auto isExact = [](double value) { return castNumber(value, DataType::Float16) == value; };
  return std::ranges::all_of(attributes, isExact) ? x : widenFloat16(x);
}

Lowering computeInFloat32(Lowering lowering) {
  return [lowering = std::move(lowering)](NodeReader& n) {
    if (n[0].dataType() != DataType::Float16) return lowering(n);
    n.transformInputs(widenFloat16);
    Operands outputs = lowering(n);
    for (Operand& output : outputs) output = cast(output, DataType::Float16);
    return outputs;
  };
}

Operand select(const Operand& condition, const Operand& ifTrue, const Operand& ifFalse) {
  return apply("where", {condition, ifTrue, ifFalse});
}

Operand sumOver(const Operand& x, const Ints& axes) {
  return axes.empty() ? x : apply("reduceSum", {x}, ReduceOptions{axes});
}

Operand padAxis(const Operand& x, std::int64_t axis, std::int64_t before, std::int64_t after,
                Number value) {
  if (before == 0 && after == 0) return x;
  PadOptions options{Ints(x.rank(), 0), Ints(x.rank(), 0), PaddingMode::Constant, value};
  options.beginningPadding.at(axis) = before;
  options.endingPadding.at(axis) = after;
  return apply("pad", {x}, options);
}

Operand alongAxis(const Operand& list, std::int64_t axis, std::int64_t rank) {
  Shape shape(rank, 1);
  shape.at(axis) = list.descriptor().elementCount();
  return reshaped(list, shape);
}

}  // namespace nnconform::onnx
