// WebNN rounds epsilon to the input's type, where a small one vanishes. ONNX does not, so a float16
// input is normalized in float32.

#include "opset/onnx/element_type.h"
#include "opset/onnx/import/lowerings.h"
#include "opset/operators/activation.h"
#include "opset/operators/normalization.h"
#include "opset/operators/pooling.h"

namespace nnconform::onnx {
namespace {

constexpr float kDefaultEpsilon = 1e-5F;

Operand meanSquare(const Operand& x, const Ints& axes) {
  return reduceKeeping("reduceMean", x * x, axes);
}

/// The batch, the channels, and everything else.
Shape aroundChannels(const Operand& x) { return aroundAxis(x.shape(), fromFront(1, x.rank())); }

Operands lowerBatchNormalization(NodeReader& n) {
  n.ignore({"is_test", "momentum"});
  refuseUnless(!n.flag("training_mode") && n.outputCount() == 1, "it is in training mode");
  refuseUnless(n.flag("spatial", true), "it is not spatial");
  const Operand y =
      apply("batchNormalization",
            {widenFloat16(n[0]), widenFloat16(n[3]), widenFloat16(n[4]), widenFloat16(n[1]),
             widenFloat16(n[2])},
            BatchNormalizationOptions{n[0].rank() > 1 ? 1 : 0, n.real("epsilon", kDefaultEpsilon)});
  return {converted(y, n[0].dataType())};
}

Operand normalizeInstances(NodeReader& n, const Operand& x, const Operand& scale,
                           const Operand& bias) {
  const Shape around = aroundChannels(x);
  const Operand image = x.rank() == 4 ? x : reshape(x, {around[0], around[1], 1, around[2]});
  return apply("instanceNormalization",
               {widenFloat16(image), widenFloat16(scale), widenFloat16(bias)},
               InstanceNormalizationOptions{n.real("epsilon", kDefaultEpsilon)});
}

Operands lowerInstanceNormalization(NodeReader& n) {
  const Operand y = normalizeInstances(n, n[0], n[1], n[2]);
  return {reshaped(converted(y, n[0].dataType()), n[0].shape())};
}

/// The scale and the bias were by group in opset 18, and are by channel from 21 on.
Operands lowerGroupNormalization(NodeReader& n) {
  n.ignore({"stash_type"});
  const Operand x = n[0];
  const Shape around = aroundChannels(x);
  const std::int64_t groups = checkedSize("num_groups", n.integer("num_groups"));
  const Operand grouped = reshape(x, {around[0], groups, around[1] / groups, around[2]});
  if (n.opset() < 21) {
    return {
        reshape(converted(normalizeInstances(n, grouped, n[1], n[2]), x.dataType()), x.shape())};
  }
  const Operand y =
      reshape(converted(normalizeInstances(n, grouped, {}, {}), x.dataType()), x.shape());
  return {y * alongAxis(n[1], 1, x.rank()) + alongAxis(n[2], 1, x.rank())};
}

Operands lowerLayerNormalization(NodeReader& n) {
  refuseUnless(dataType(n.integer("stash_type", 1)) == DataType::Float32,
               "stash_type is not float");
  const Operand x = widenFloat16(n[0]);
  const Ints axes = axisRange(n.axis(-1), x.rank());
  const double epsilon = n.real("epsilon", kDefaultEpsilon);
  const Operand scale = widenFloat16(n[1]);
  const Operand bias = widenFloat16(n.optional(2));
  // ONNX broadcasts the parameters, and WebNN wants them in the shape of the normalized axes.
  const Shape wanted = pick(x.shape(), axes);
  const bool fit = scale.shape() == wanted && (!bias || bias.shape() == wanted);
  Operand y = apply("layerNormalization", fit ? Operands{x, scale, bias} : Operands{x},
                    LayerNormalizationOptions{axes, epsilon});
  if (!fit) y = bias ? y * scale + bias : y * scale;
  const Operand mean = reduceKeeping("reduceMean", x, axes);
  const Operand deviation = apply("sqrt", {meanSquare(x - mean, axes) + scalar(x, epsilon)});
  return {converted(y, n[0].dataType()), mean, apply("reciprocal", {deviation})};
}

Operands lowerRmsNormalization(NodeReader& n) {
  refuseUnless(dataType(n.integer("stash_type", 1)) == DataType::Float32,
               "stash_type is not float");
  const Operand x = widenFloat16(n[0]);
  const Operand square = meanSquare(x, axisRange(n.axis(-1), x.rank()));
  const Operand y = x / apply("sqrt", {square + scalar(x, n.real("epsilon", kDefaultEpsilon))});
  return {converted(y, n[1].dataType()) * n[1]};
}

Operands lowerMeanVarianceNormalization(NodeReader& n) {
  const Operand x = widenFloat16(n[0]);
  const Ints axes = fromFront(n.hasAttribute("axes") ? n.list("axes") : Ints{0, 2, 3}, x.rank());
  const Operand centred = x - reduceKeeping("reduceMean", x, axes);
  // The small term is that of ONNX's function body.
  const Operand deviation = apply("sqrt", {meanSquare(centred, axes)}) + scalar(x, 1e-9F);
  return {converted(centred / deviation, n[0].dataType())};
}

/// A vector of zeros stays as it is.
Operands lowerLpNormalization(NodeReader& n) {
  const std::int64_t order = n.integer("p", 2);
  expect(order == 1 || order == 2, "p is {}, and must be 1 or 2", order);
  const Operand norm = reduceKeeping(order == 1 ? "reduceL1" : "reduceL2", n[0], {n.axis(-1)});
  return {n[0] / select(apply("equal", {norm, scalar(norm, 0)}), scalar(norm, 1), norm)};
}

/// The channels become the height of an image, so that a pool averages neighbouring ones.
Operands lowerLrn(NodeReader& n) {
  const Operand x = widenFloat16(n[0]);
  const Shape around = aroundChannels(x);
  const std::int64_t size = checkedSize("size", n.integer("size"));
  const Operand image = reshape(x * x, {around[0], 1, around[1], around[2]});
  const Operand mean = apply("averagePool2d", {padAxis(image, 2, (size - 1) / 2, size / 2)},
                             Pool2dOptions{Ints{size, 1}});
  const Operand base = apply("linear", {reshape(mean, x.shape())},
                             LinearOptions{n.real("alpha", 1e-4F), n.real("bias", 1)});
  // Nearly every model has this exponent, and two roots cost far less than a power.
  const double beta = n.real("beta", 0.75);
  const Operand root = apply("sqrt", {base});
  const Operand power =
      beta == 0.75 ? root * apply("sqrt", {root}) : apply("pow", {base, scalar(x, beta)});
  return {converted(x / power, n[0].dataType())};
}

}  // namespace

Lowerings normalizationLowerings() {
  return {
      {"BatchNormalization", lowerBatchNormalization},
      {"GroupNormalization", lowerGroupNormalization},
      {"InstanceNormalization", lowerInstanceNormalization},
      {"LRN", lowerLrn},
      {"LayerNormalization", lowerLayerNormalization},
      {"LpNormalization", computeInFloat32(lowerLpNormalization)},
      {"MeanVarianceNormalization", lowerMeanVarianceNormalization},
      {"RMSNormalization", lowerRmsNormalization},
  };
}

}  // namespace nnconform::onnx
