// Operators that take positions as an input. ONNX calls one out of range an error, and WebNN
// clamps.

#include <algorithm>
#include <cmath>

#include "opset/onnx/import/lowerings.h"
#include "opset/operators/indexing.h"

namespace nnconform::onnx {
namespace {

Operands lowerGather(NodeReader& n) {
  return {apply("gather", {n[0], n[1]}, IndexAxisOptions{n.axis(0)})};
}

/// In ONNX the indices may cover only the start of the other axes.
Operands lowerGatherElements(NodeReader& n) {
  const std::int64_t axis = n.axis(0);
  Operand x = n[0];
  for (std::int64_t other = 0; other < std::min(x.rank(), n[1].rank()); ++other) {
    const std::int64_t size = n[1].shape()[other];
    if (other != axis && size != x.shape()[other]) x = sliceAxis(x, other, 0, size);
  }
  return {apply("gatherElements", {x, n[1]}, IndexAxisOptions{axis})};
}

/// With batches, each index gains its batch's number as a first coordinate.
Operands lowerGatherND(NodeReader& n) {
  const std::int64_t batchRank = n.integer("batch_dims", 0);
  if (batchRank == 0) return {apply("gatherND", {n[0], n[1]})};
  expect(batchRank > 0 && batchRank < std::min(n[0].rank(), n[1].rank()), "batch_dims is {}",
         batchRank);
  Shape shape(n[0].shape().begin() + batchRank, n[0].shape().end());
  const std::int64_t batches = n[0].descriptor().elementCount() / elementCount(shape);
  shape.insert(shape.begin(), batches);
  Shape numbered = n[1].shape();
  std::fill(numbered.begin() + batchRank, numbered.end(), 1);
  Shape column = n[1].shape();
  column.back() = 1;
  const Operand numbers = converted(indexList(n[1], n.tablePositions(batches)), n[1].dataType());
  const Operand indices =
      concat({expand(reshape(numbers, numbered), column), n[1]}, n[1].rank() - 1);
  return {apply("gatherND", {reshaped(n[0], shape), indices})};
}

void refuseScatterReduction(NodeReader& n) {
  constexpr std::array<std::string_view, 1> kReductions = {"none"};
  n.choice("reduction", kReductions);
}

Operands lowerScatterElements(NodeReader& n) {
  refuseScatterReduction(n);
  return {apply("scatterElements", n.inputs(), IndexAxisOptions{n.axis(0)})};
}

Operands lowerScatterND(NodeReader& n) {
  refuseScatterReduction(n);
  return applyAll("scatterND", n.inputs());
}

Operands lowerCompress(NodeReader& n) {
  const Ints condition = n.integers(1);
  Ints kept = axisRange(0, std::ssize(condition));
  std::erase_if(kept, [&](std::int64_t position) { return condition[position] == 0; });
  if (n.hasAttribute("axis")) return {gathered(n[0], n.axis(), kept)};
  return {gathered(reshaped(n[0], {n[0].descriptor().elementCount()}), 0, kept)};
}

Operands lowerOneHot(NodeReader& n) {
  const std::int64_t axis = fromFront(n.integer("axis", -1), n[0].rank() + 1);
  const auto depth =
      static_cast<std::int64_t>(castNumber(std::trunc(n.number(1)), DataType::Int32));
  const Operand given = unsqueezed(converted(n[0], DataType::Int64), axis);
  const Operand classes = alongAxis(
      cast(indexList(given, n.tablePositions(checkedSize("depth", depth))), DataType::Int64), axis,
      given.rank());
  Operand isHot = apply("equal", {given, classes});
  // A negative index counts from the end since opset 11.
  if (n.opset() >= 11) {
    isHot = apply("logicalOr", {isHot, apply("equal", {given, classes - scalar(given, depth)})});
  }
  return {select(isHot, sliceAxis(n[2], 0, 1, 1), sliceAxis(n[2], 0, 0, 1))};
}

Operands lowerReverseSequence(NodeReader& n) {
  const Operand x = n[0];
  const std::int64_t timeAxis = fromFront(n.integer("time_axis", 0), x.rank());
  const std::int64_t batchAxis = fromFront(n.integer("batch_axis", 1), x.rank());
  const Operand times =
      alongAxis(indexList(x, n.tablePositions(x.shape()[timeAxis])), timeAxis, x.rank());
  const Operand lengths = alongAxis(cast(n[1], DataType::Int32), batchAxis, x.rank());
  const Operand sources =
      select(apply("lesser", {times, lengths}), lengths - scalar(times, 1) - times, times);
  return {apply("gatherElements", {x, expand(sources, x.shape())}, IndexAxisOptions{timeAxis})};
}

}  // namespace

Lowerings indexingLowerings() {
  return {
      {"Compress", lowerCompress},
      {"Gather", lowerGather},
      {"GatherElements", lowerGatherElements},
      {"GatherND", lowerGatherND},
      {"OneHot", lowerOneHot},
      {"ReverseSequence", lowerReverseSequence},
      {"Scatter", lowerScatterElements},
      {"ScatterElements", lowerScatterElements},
      {"ScatterND", lowerScatterND},
  };
}

}  // namespace nnconform::onnx
