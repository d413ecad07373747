#include "opset/operators/normalization.h"

#include <algorithm>

#include "opset/operators/family.h"

namespace nnconform {
namespace {

/// Checks that every input after the first has the first one's dimensions at `axes`.
Descriptors inferWithParametersAlong(const Call& call, const Ints& axes) {
  for (std::size_t i = 1; i < call.inputs.size(); ++i) {
    requireShape(call, i, pick(call[0].shape(), axes));
  }
  return likeInput(call);
}

Descriptors inferBatch(const Call& call) {
  const std::int64_t axis = call.options.as<BatchNormalizationOptions>().axis;
  requireAxis(axis, call[0].rank());
  return inferWithParametersAlong(call, {axis});
}

Descriptors inferInstance(const Call& call) {
  return inferWithParametersAlong(call,
                                  {call.options.as<InstanceNormalizationOptions>().channelAxis()});
}

Descriptors inferLayer(const Call& call) {
  const Ints axes = call.options.as<LayerNormalizationOptions>().axesFor(call[0].rank());
  requireAxes("axes", axes, call[0].rank());
  return inferWithParametersAlong(call, axes);
}

Descriptors inferSoftmax(const Call& call) {
  requireAxis(call.options.as<SoftmaxOptions>().axis, call[0].rank());
  return likeInput(call);
}

/// Arranges `parameter`, whose dimensions are those of `x` at `axes`, to broadcast against `x`.
Operand along(const Operand& parameter, const Operand& x, const Ints& axes) {
  Ints order = axisRange(0, std::ssize(axes));
  std::ranges::sort(order, {}, [&](std::int64_t i) { return axes[i]; });
  Shape shape(x.rank(), 1);
  for (const std::int64_t axis : axes) shape[axis] = x.shape()[axis];
  return reshape(std::ranges::is_sorted(axes) ? parameter : transpose(parameter, order), shape);
}

/// The scale and the bias are the call's last two inputs, and lie along `axes`.
Operands normalize(const Call& call, const Operand& deviation, const Operand& variance,
                   double epsilon, const Ints& axes) {
  const Operand& scale = call[call.inputs.size() - 2];
  const Operand& bias = call.inputs.back();
  Operand y = deviation / apply("sqrt", {variance + scalar(variance, epsilon)});
  if (scale) y = along(scale, y, axes) * y;
  if (bias) y = y + along(bias, y, axes);
  return {y};
}

Operands normalizeOver(const Call& call, const Ints& axes, double epsilon,
                       const Ints& parameterAxes) {
  const Operand deviation = call[0] - reduceKeeping("reduceMean", call[0], axes);
  const Operand variance = reduceKeeping("reduceMean", deviation * deviation, axes);
  return normalize(call, deviation, variance, epsilon, parameterAxes);
}

Operands decomposeBatch(const Call& call) {
  const auto& [axis, epsilon] = call.options.as<BatchNormalizationOptions>();
  const Operand& x = call[0];
  return normalize(call, x - along(call[1], x, {axis}), along(call[2], x, {axis}), epsilon, {axis});
}

Operands decomposeInstance(const Call& call) {
  const auto& options = call.options.as<InstanceNormalizationOptions>();
  return normalizeOver(call, options.spatialAxes(), options.epsilon, {options.channelAxis()});
}

Operands decomposeLayer(const Call& call) {
  const auto& options = call.options.as<LayerNormalizationOptions>();
  const Ints axes = options.axesFor(call[0].rank());
  return normalizeOver(call, axes, options.epsilon, axes);
}

Operands decomposeSoftmax(const Call& call) {
  const Ints axes = {call.options.as<SoftmaxOptions>().axis};
  const Operand power = apply("exp", {call[0] - reduceKeeping("reduceMax", call[0], axes)});
  return {power / reduceKeeping("reduceSum", power, axes)};
}

OperandSpec batched(std::string_view name) {
  OperandSpec spec = operand(name, kFloatTypes, rankFrom(1));
  spec.required.ranks.min = 3;
  return spec;
}

}  // namespace

std::vector<Operator> normalizationOperators() {
  return {
      {"batchNormalization",
       {batched("input"), sameType(operand("mean", kFloatTypes, rank(1))),
        sameType(operand("variance", kFloatTypes, rank(1))), optionalFloat("scale", rank(1)),
        optionalFloat("bias", rank(1))},
       {batched("output")},
       BatchNormalizationOptions{},
       inferBatch,
       decomposeBatch},
      {"instanceNormalization",
       {operand("input", kFloatTypes, rank(4)), optionalFloat("scale", rank(1)),
        optionalFloat("bias", rank(1))},
       {operand("output", kFloatTypes, rank(4))},
       InstanceNormalizationOptions{},
       inferInstance,
       decomposeInstance},
      {"layerNormalization",
       {operand("input", kFloatTypes), optionalFloat("scale", {}), optionalFloat("bias", {})},
       {operand("output", kFloatTypes)},
       LayerNormalizationOptions{},
       inferLayer,
       decomposeLayer},
      unary("softmax", kFloatTypes, rankFrom(1), SoftmaxOptions{}, inferSoftmax, decomposeSoftmax),
  };
}

}  // namespace nnconform
