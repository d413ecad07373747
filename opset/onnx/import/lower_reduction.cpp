// Reductions, the softmax family and the losses that are built on it.

#include "opset/onnx/counterparts.h"
#include "opset/onnx/import/lowerings.h"
#include "opset/operators/indexing.h"
#include "opset/operators/movement.h"
#include "opset/operators/normalization.h"
#include "opset/operators/reduction.h"

namespace nnconform::onnx {
namespace {

Operands lowerReduction(NodeReader& n, std::string_view op) {
  Ints axes = fromFront(n.listOrInput("axes", 1), n[0].rank());
  if (!n.flag("noop_with_empty_axes") && axes.empty()) axes = axisRange(0, n[0].rank());
  return {apply(op, {n[0]}, ReduceOptions{axes, n.flag("keepdims", true)})};
}

/// WebNN may give any index of a tie, and ONNX demands the first or the last. So this takes the
/// least or greatest of the positions that hold the extreme, or a NaN.
Operand extremeIndex(const NodeReader& n, const Operand& x, std::string_view reduction,
                     std::int64_t axis, bool isLast) {
  const std::int64_t size = x.shape()[axis];
  const Operand positions = alongAxis(indexList(x, n.tablePositions(size)), axis, x.rank());
  Operand holds = apply("equal", {x, reduceKeeping(reduction, x, {axis})});
  if (isFloat(x.dataType())) holds = apply("logicalOr", {holds, apply("isNaN", {x})});
  const Operand candidates = select(holds, positions, scalar(positions, isLast ? 0 : size - 1));
  return reduceKeeping(isLast ? "reduceMax" : "reduceMin", candidates, {axis});
}

Operands lowerArgExtreme(NodeReader& n, std::string_view reduction) {
  const std::int64_t axis = n.axis(0);
  const Operand index = extremeIndex(n, n[0], reduction, axis, n.flag("select_last_index"));
  Shape shape = index.shape();
  if (!n.flag("keepdims", true)) shape.erase(shape.begin() + axis);
  return {cast(reshaped(index, shape), DataType::Int64)};
}

Operands lowerCumSum(NodeReader& n) {
  const Ints axis = n.integers(1);
  expect(axis.size() == 1, "there are {} axes, and there must be one", axis.size());
  return {apply("cumulativeSum", {n[0]},
                CumulativeSumOptions{fromFront(axis[0], n[0].rank()), n.flag("exclusive"),
                                     n.flag("reverse")})};
}

Operand softmaxAlong(const Operand& x, std::int64_t axis) {
  return apply("softmax", {x}, SoftmaxOptions{axis});
}

Operand logSoftmaxAlong(const Operand& x, std::int64_t axis) {
  const Operand shifted = x - reduceKeeping("reduceMax", x, {axis});
  return shifted - reduceKeeping("reduceLogSumExp", shifted, {axis});
}

/// Before opset 13, these operators ran over all the axes from theirs on.
Operands alongOneAxis(NodeReader& n,
                      const std::function<Operand(const Operand&, std::int64_t)>& op) {
  if (n.opset() >= 13) return {op(n[0], n.axis(-1))};
  const std::int64_t axis = n.axis(1);
  const Shape around = aroundAxis(n[0].shape(), axis);
  if (around[2] == 1) return {op(n[0], axis)};
  return {reshape(op(reshape(n[0], {around[0], around[1] * around[2]}), 1), n[0].shape())};
}

Operands lowerHardmax(NodeReader& n) {
  return alongOneAxis(n, [&](const Operand& x, std::int64_t axis) {
    const Operand positions =
        alongAxis(indexList(x, n.tablePositions(x.shape()[axis])), axis, x.rank());
    const Operand first = extremeIndex(n, x, "reduceMax", axis, false);
    return cast(apply("equal", {positions, first}), x.dataType());
  });
}

/// The inputs from 1 on are the labels and the classes' weights.
Operand likelihoodLoss(NodeReader& n, const Operand& logLikelihoods) {
  enum Reduction { kMean, kSum, kNone };
  constexpr std::array<std::string_view, 3> kReductions = {"mean", "sum", "none"};
  const std::size_t reduction = n.choice("reduction", kReductions);
  const Operand labels = n[1];
  expect(labels.rank() > 0, "the labels are a scalar");
  const Operand picked =
      apply("gatherElements", {logLikelihoods, unsqueezed(labels, 1)}, IndexAxisOptions{1});
  Operand losses = apply("neg", {reshape(picked, labels.shape())});
  Operand weights = expand(scalar(losses, 1), labels.shape());
  if (n.optional(2)) {
    weights = apply("gather", {n[2], labels});
    losses = losses * weights;
  }
  if (n.hasAttribute("ignore_index")) {
    const Operand ignored = apply("equal", {labels, scalar(labels, n.integer("ignore_index"))});
    losses = select(ignored, scalar(losses, 0), losses);
    weights = select(ignored, scalar(losses, 0), weights);
  }
  if (reduction == kNone) return losses;
  const Operand total = apply("reduceSum", {losses});
  return reduction == kSum ? total : total / apply("reduceSum", {weights});
}

Operands lowerCrossEntropy(NodeReader& n) {
  const Operand logLikelihoods = logSoftmaxAlong(n[0], 1);
  return {likelihoodLoss(n, logLikelihoods), logLikelihoods};
}

}  // namespace

Lowerings reductionLowerings() {
  Lowerings lowerings = {
      {"ArgMax", [](NodeReader& n) { return lowerArgExtreme(n, "reduceMax"); }},
      {"ArgMin", [](NodeReader& n) { return lowerArgExtreme(n, "reduceMin"); }},
      {"CumSum", lowerCumSum},
      {"Hardmax", lowerHardmax},
      {"LogSoftmax", [](NodeReader& n) { return alongOneAxis(n, logSoftmaxAlong); }},
      {"NegativeLogLikelihoodLoss",
       computeInFloat32([](NodeReader& n) { return Operands{likelihoodLoss(n, n[0])}; })},
      {"Softmax", [](NodeReader& n) { return alongOneAxis(n, softmaxAlong); }},
      {"SoftmaxCrossEntropyLoss", computeInFloat32(lowerCrossEntropy)},
  };
  for (const Counterpart& op : kReductionCounterparts) {
    lowerings[op.onnx] = [&op](NodeReader& n) { return lowerReduction(n, op.webnn); };
  }
  return lowerings;
}

}  // namespace nnconform::onnx
