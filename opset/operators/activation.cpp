#include "opset/operators/activation.h"

#include "opset/operators/family.h"

namespace nnconform {
namespace {

Descriptors inferClamp(const Call& call) {
  const auto& options = call.options.as<ClampOptions>();
  const Number low = castNumber(options.minValue, call[0].dataType());
  const Number high = castNumber(options.maxValue, call[0].dataType());
  require(!(low > high), "minValue is {}, which is above maxValue, {}", low, high);
  return likeInput(call);
}

Descriptors inferPrelu(const Call& call) {
  return {{call[0].dataType(), broadcast(call[0].shape(), call[1].shape())}};
}

Operands decomposeClamp(const Call& call) {
  const auto& options = call.options.as<ClampOptions>();
  const Operand& x = call[0];
  const auto bound = [&](Number value, Number none) {
    return scalar(x, std::isnan(value) && isFloat(x.dataType()) ? none : value);
  };
  return {min(max(x, bound(options.minValue, -INFINITY)), bound(options.maxValue, INFINITY))};
}

Operands decomposeElu(const Call& call) {
  const Operand& x = call[0];
  const Operand zero = scalar(x, 0);
  const Operand alpha = scalar(x, call.options.as<EluOptions>().alpha);
  return {max(zero, x) + alpha * (apply("exp", {min(zero, x)}) - scalar(x, 1))};
}

Operands decomposeGelu(const Call& call) {
  const Operand& x = call[0];
  const Operand erf = apply("erf", {x / apply("sqrt", {scalar(x, 2)})});
  return {x * scalar(x, 0.5) * (scalar(x, 1) + erf)};
}

Operands decomposeHardSigmoid(const Call& call) {
  const auto& [alpha, beta] = call.options.as<HardSigmoidOptions>();
  const Operand& x = call[0];
  return {max(min(scalar(x, alpha) * x + scalar(x, beta), scalar(x, 1)), scalar(x, 0))};
}

Operands decomposeHardSwish(const Call& call) {
  const Operand& x = call[0];
  return {x * max(scalar(x, 0), min(scalar(x, 6), x + scalar(x, 3))) / scalar(x, 6)};
}

Operand leak(const Operand& x, const Operand& slope) {
  return max(scalar(x, 0), x) + slope * min(scalar(x, 0), x);
}

Operands decomposeLeakyRelu(const Call& call) {
  return {leak(call[0], scalar(call[0], call.options.as<LeakyReluOptions>().alpha))};
}

Operands decomposePrelu(const Call& call) { return {leak(call[0], call[1])}; }

Operands decomposeLinear(const Call& call) {
  const auto& [alpha, beta] = call.options.as<LinearOptions>();
  return {call[0] * scalar(call[0], alpha) + scalar(call[0], beta)};
}

Operands decomposeRelu(const Call& call) { return {max(scalar(call[0], 0), call[0])}; }

Operands decomposeSigmoid(const Call& call) {
  const Operand one = scalar(call[0], 1);
  return {one / (apply("exp", {apply("neg", {call[0]})}) + one)};
}

Operands decomposeSoftplus(const Call& call) {
  return {apply("log", {apply("exp", {call[0]}) + scalar(call[0], 1)})};
}

Operands decomposeSoftsign(const Call& call) {
  return {call[0] / (scalar(call[0], 1) + apply("abs", {call[0]}))};
}

Operands decomposeTanh(const Call& call) {
  const Operand one = scalar(call[0], 1);
  const Operand power = apply("exp", {scalar(call[0], 2) * call[0]});
  return {(power - one) / (power + one)};
}

Operator activation(std::string_view name, Options defaults,
                    decltype(Operator::decompose) decompose) {
  return unary(name, kFloatTypes, {}, std::move(defaults), likeInput, decompose);
}

}  // namespace

std::vector<Operator> activationOperators() {
  constexpr Types kSigned = {kSignedTypes, kFloats};
  return {
      unary("clamp", kAnyRequiringFloats, {}, ClampOptions{}, inferClamp, decomposeClamp),
      activation("elu", EluOptions{}, decomposeElu),
      activation("gelu", {}, decomposeGelu),
      activation("hardSigmoid", HardSigmoidOptions{}, decomposeHardSigmoid),
      activation("hardSwish", {}, decomposeHardSwish),
      activation("leakyRelu", LeakyReluOptions{}, decomposeLeakyRelu),
      activation("linear", LinearOptions{}, decomposeLinear),
      {"prelu",
       {operand("input", kSigned), sameType(operand("slope", kSigned))},
       {operand("output", kSigned)},
       {},
       inferPrelu,
       decomposePrelu},
      unary("relu", kSigned, {}, {}, likeInput, decomposeRelu),
      activation("sigmoid", {}, decomposeSigmoid),
      activation("softplus", {}, decomposeSoftplus),
      activation("softsign", {}, decomposeSoftsign),
      activation("tanh", {}, decomposeTanh),
  };
}

}  // namespace nnconform
