#include <algorithm>
#include <cmath>
#include <numbers>

#include "opset/onnx/counterparts.h"
#include "opset/onnx/element_type.h"
#include "opset/onnx/import/lowerings.h"
#include "opset/operators/activation.h"

namespace nnconform::onnx {
namespace {

Operand isBelow(const Operand& x, Number bound) { return apply("lesser", {x, scalar(x, bound)}); }
Operand isAbove(const Operand& x, Number bound) { return apply("greater", {x, scalar(x, bound)}); }

Operand combineAll(NodeReader& n, std::string_view op) {
  Operand result = n[0];
  for (std::size_t i = 1; i < n.inputCount(); ++i) result = apply(op, {result, n[i]});
  return result;
}

/// Only `dequantizeLinear` takes four-bit integers, and float32 holds each of them.
Operand widenedFromFourBits(const Operand& x) {
  if (!kFourBitIntegers.contains(x.dataType())) return x;
  const Shape ones(x.rank(), 1);
  const Operand scale = x.builder().constant(Tensor({DataType::Float32, ones}, {1}));
  return apply("dequantizeLinear", {x, scale, filled(x, ones, 0)});
}

Operands lowerCast(NodeReader& n) {
  n.ignore({"saturate", "round_mode"});  // Both are for eight-bit floats.
  const std::int64_t type = n.integer("to");
  if (!n.optional(0)) return {Operand{}};
  const Operand x = widenedFromFourBits(n[0]);
  return {type == kBool ? apply("notEqual", {x, scalar(x, 0)}) : converted(x, dataType(type))};
}

Operands lowerCastLike(NodeReader& n) {
  n.ignore({"saturate", "round_mode"});
  const DataType type = n.descriptor(1).dataType;
  refuseUnless(type != DataType::Uint8, "WebNN cannot tell a uint8 target from a bool");
  return {converted(widenedFromFourBits(n[0]), type)};
}

/// A shift by the type's width or more gives 0.
Operands lowerBitShift(NodeReader& n) {
  constexpr std::array<std::string_view, 2> kDirections = {"LEFT", "RIGHT"};
  const Operand x = n[0];
  expect(lowest(x.dataType()) == 0, "the input is {}, and must be unsigned", name(x.dataType()));
  const Number maxShift = 8 * byteSize(x.dataType()) - 1;
  const Operand factor = apply("pow", {scalar(x, 2), min(n[1], scalar(x, maxShift))});
  const Operand shifted = n.choice("direction", kDirections) == 0 ? x * factor : x / factor;
  return {select(isAbove(n[1], maxShift), scalar(x, 0), shifted)};
}

Operands lowerBitwiseNot(NodeReader& n) {
  const DataType type = n[0].dataType();
  expect(!isFloat(type), "the input is {}", name(type));
  return {scalar(n[0], lowest(type) + highest(type)) - n[0]};
}

Operands lowerClip(NodeReader& n) {
  const Operand x = n[0];
  const auto bound = [&](std::string_view name, std::size_t input, Number none) -> Number {
    if (n.known(input) != nullptr) return n.number(input);
    return n.hasAttribute(name) ? n.real(name, 0) : none;
  };
  // The defaults are finite, so they clip an infinity.
  const Number high = bound("max", 2, highest(x.dataType()));
  const Number low = bound("min", 1, lowest(x.dataType()));
  const auto varies = [&](std::size_t input) { return n.optional(input) && !n.known(input); };
  if (!varies(1) && !varies(2)) {
    return {apply("clamp", {x}, ClampOptions{std::min(low, high), high})};
  }
  return {min(max(x, varies(1) ? n[1] : scalar(x, low)), varies(2) ? n[2] : scalar(x, high))};
}

/// Halving the exponent keeps the exponential finite wherever the result is.
Operand hyperbolicCosine(const Operand& x) {
  const Operand half = scalar(x, 0.5);
  const Operand root = apply("exp", {apply("abs", {x}) * half});
  return root * half * root + half / root / root;
}

Operands lowerDropout(NodeReader& n) {
  n.ignore({"is_test", "ratio", "seed"});
  const bool trains = n.optional(2) && n.number(2) != 0;
  refuseUnless(!trains || (n.optional(1) && n.number(1) == 0), "training is random");
  // The mask became a bool in opset 10.
  const Operand one = n.builder().constant(n.opset() < 10 ? n[0].dataType() : DataType::Uint8, 1);
  return {n[0], expand(one, n[0].shape())};
}

Operands lowerGelu(NodeReader& n) {
  constexpr std::array<std::string_view, 2> kForms = {"none", "tanh"};
  if (n.choice("approximate", kForms) == 0) return {apply("gelu", {n[0]})};
  const Operand x = widenFloat16(n[0]);
  // (1 + tanh u) / 2 is sigmoid 2u, which does not cancel.
  const Number factor = 2 * std::sqrt(2 / std::numbers::pi_v<Number>);
  const Operand y =
      x * apply("sigmoid", {scalar(x, factor) * (x + scalar(x, 0.044715) * x * x * x)});
  return {converted(y, n[0].dataType())};
}

Operands lowerIsInf(NodeReader& n) {
  const bool negative = n.flag("detect_negative", true);
  const bool positive = n.flag("detect_positive", true);
  if (negative && positive) return {apply("isInfinite", {n[0]})};
  return {apply("equal", {n[0], scalar(n[0], negative ? -INFINITY : positive ? INFINITY : NAN)})};
}

/// With `fmod` the result has the dividend's sign, and otherwise the divisor's.
Operands lowerMod(NodeReader& n) {
  const Operand divisor = n[1];
  refuseUnless(!isFloat(divisor.dataType()), "WebNN has no exact remainder of floats");
  const Operand rest = n[0] - n[0] / divisor * divisor;
  if (n.flag("fmod")) return {rest};
  const Operand signsDiffer = select(isBelow(divisor, 0), isAbove(rest, 0), isBelow(rest, 0));
  return {select(signsDiffer, rest + divisor, rest)};
}

/// Whether `type` holds every value that the integer input `input` may have.
bool holdsIntegerInput(const NodeReader& n, std::size_t input, DataType type) {
  if (const Tensor* const known = n.known(input)) {
    return std::ranges::all_of(known->values(),
                               [&](Number value) { return castNumber(value, type) == value; });
  }
  // If a float holds the odd maximum of a type, it holds every integer of that type.
  const DataType inputType = n[input].dataType();
  return std::ranges::all_of(std::array{lowest(inputType), highest(inputType)},
                             [&](Number bound) { return castNumber(bound, type) == bound; });
}

/// A float32 `base` to an integer power that float32 would round, losing the parity that gives the
/// sign. The exponent is split into a multiple of 256 and a remainder of the same sign. Both are
/// exact below 2^32, beyond which every power is 0, 1 or infinite in magnitude.
Operand raiseToWideInteger(const Operand& base, const Operand& exponent) {
  const Operand radix = scalar(exponent, 256);
  const Operand high = exponent / radix * radix;
  return apply("pow", {base, cast(high, DataType::Float32)}) *
         apply("pow", {base, cast(exponent - high, DataType::Float32)});
}

Operand raiseToPower(const NodeReader& n) {
  const Operand base = n[0];
  const Operand exponent = n[1];
  const auto raiseIn = [&](DataType type) {
    return apply("pow", {converted(base, type), converted(exponent, type)});
  };
  const DataType type = base.dataType();
  if (exponent.dataType() == type) return raiseIn(type);
  if (isFloat(exponent.dataType())) return raiseIn(DataType::Float32);
  if (holdsIntegerInput(n, 1, type)) return raiseIn(type);
  if (!isFloat(type)) return raiseIn(DataType::Int64);
  if (holdsIntegerInput(n, 1, DataType::Float32)) return raiseIn(DataType::Float32);
  return raiseToWideInteger(widenFloat16(base), exponent);
}

Operands lowerPow(NodeReader& n) {
  const DataType type = n[0].dataType();
  refuseUnless(isFloat(type) || !isFloat(n[1].dataType()), "an integer has a float exponent");
  if (n.known(1) != nullptr && n[1].shape().empty() && n.number(1) == 2) return {n[0] * n[0]};
  return {converted(raiseToPower(n), type)};
}

Operands lowerPRelu(NodeReader& n) {
  // Before opset 7, a list of slopes was one for each channel.
  const bool isByChannel = n.opset() < 7 && n[1].rank() == 1 && n[0].rank() > 2;
  return {apply("prelu", {n[0], isByChannel ? alongAxis(n[1], 1, n[0].rank()) : n[1]})};
}

Operands lowerShrink(NodeReader& n) {
  refuseUnless(isFloat(n[0].dataType()), "the input is {}", name(n[0].dataType()));
  const double threshold = n.real("lambd", 0.5);
  const double bias = n.real("bias", 0);
  const Operand x = widenForAttributes(n[0], {threshold, bias});
  const Operand y = select(isBelow(x, -threshold), x + scalar(x, bias),
                           select(isAbove(x, threshold), x - scalar(x, bias), scalar(x, 0)));
  return {converted(y, n[0].dataType())};
}

/// Below 0 this is alpha * (exp(u) - 1), with u = x / alpha. `elu` gives exp(u) - 1 without
/// cancellation, but only for u <= 0. A negative alpha takes it as -elu(-u) * exp(u).
Operands lowerCelu(NodeReader& n) {
  const Operand x = n[0];
  const double alpha = n.real("alpha", 1);
  const Operand scale = scalar(x, std::abs(alpha));
  Operand negativeBranch = scale * apply("elu", {x / scale});
  if (alpha < 0) negativeBranch = negativeBranch * apply("exp", {x / scalar(x, alpha)});
  return {select(isAbove(x, 0), x, negativeBranch)};
}

Operands lowerSelu(NodeReader& n) {
  const Operand elu = apply("elu", {n[0]}, EluOptions{n.real("alpha", 1.67326319217681884765625)});
  return {scalar(elu, n.real("gamma", 1.05070102214813232421875)) * elu};
}

Operands lowerHardSigmoid(NodeReader& n) {
  const HardSigmoidOptions options = {n.real("alpha", 0.2F), n.real("beta", 0.5)};
  const Operand x = widenForAttributes(n[0], {options.alpha, options.beta});
  return {converted(apply("hardSigmoid", {x}, options), n[0].dataType())};
}

template <class AlphaOptions>
Operands lowerWithAlpha(NodeReader& n, std::string_view op, double defaultAlpha) {
  const double alpha = n.real("alpha", defaultAlpha);
  const Operand x = widenForAttributes(n[0], {alpha});
  return {converted(apply(op, {x}, AlphaOptions{alpha}), n[0].dataType())};
}

Operands lowerElu(NodeReader& n) { return lowerWithAlpha<EluOptions>(n, "elu", 1); }

Operands lowerLeakyRelu(NodeReader& n) {
  return lowerWithAlpha<LeakyReluOptions>(n, "leakyRelu", 0.01F);
}

Operands lowerCosh(NodeReader& n) { return {hyperbolicCosine(n[0])}; }

/// The difference of two exponentials would cancel near 0.
Operands lowerSinh(NodeReader& n) { return {apply("tanh", {n[0]}) * hyperbolicCosine(n[0])}; }

Operands lowerMean(NodeReader& n) { return {combineAll(n, "add") / scalar(n[0], n.inputCount())}; }

Operands lowerMish(NodeReader& n) { return {n[0] * apply("tanh", {apply("softplus", {n[0]})})}; }

Operands lowerSwish(NodeReader& n) {
  return {n[0] * apply("sigmoid", {scalar(n[0], n.real("alpha", 1)) * n[0]})};
}

Operands lowerThresholdedRelu(NodeReader& n) {
  const double alpha = n.real("alpha", 1);
  return {select(isAbove(widenForAttributes(n[0], {alpha}), alpha), n[0], scalar(n[0], 0))};
}

}  // namespace

Lowerings elementwiseLowerings() {
  Lowerings lowerings = {
      {"BitShift", lowerBitShift},
      {"BitwiseNot", lowerBitwiseNot},
      {"Cast", lowerCast},
      {"CastLike", lowerCastLike},
      {"Celu", computeInFloat32(lowerCelu)},
      {"Clip", lowerClip},
      {"Cosh", computeInFloat32(lowerCosh)},
      {"Dropout", lowerDropout},
      {"Elu", lowerElu},
      {"Gelu", lowerGelu},
      {"HardSigmoid", lowerHardSigmoid},
      {"Identity", [](NodeReader& n) { return Operands{n.optional(0)}; }},
      {"IsInf", lowerIsInf},
      {"LeakyRelu", lowerLeakyRelu},
      {"Max", [](NodeReader& n) { return Operands{combineAll(n, "max")}; }},
      {"Mean", computeInFloat32(lowerMean)},
      {"Min", [](NodeReader& n) { return Operands{combineAll(n, "min")}; }},
      {"Mish", computeInFloat32(lowerMish)},
      {"Mod", lowerMod},
      {"PRelu", lowerPRelu},
      {"Pow", lowerPow},
      {"Selu", computeInFloat32(lowerSelu)},
      {"Shrink", lowerShrink},
      {"Sinh", computeInFloat32(lowerSinh)},
      {"Sum", [](NodeReader& n) { return Operands{combineAll(n, "add")}; }},
      {"Swish", computeInFloat32(lowerSwish)},
      {"ThresholdedRelu", lowerThresholdedRelu},
      {"Where", [](NodeReader& n) { return applyAll("where", n.inputs()); }},
  };
  // Where ONNX's operator takes more than WebNN's, the entry above stays.
  for (const std::span<const Counterpart> group :
       std::initializer_list<std::span<const Counterpart>>{
           kPlainCounterparts, kPredicateCounterparts, kLogicalCounterparts}) {
    for (const Counterpart& op : group) {
      lowerings.emplace(op.onnx, [&op](NodeReader& n) { return applyAll(op.webnn, n.inputs()); });
    }
  }
  return lowerings;
}

}  // namespace nnconform::onnx
