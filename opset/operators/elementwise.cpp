#include "opset/operators/elementwise.h"

#include "opset/operators/family.h"

namespace nnconform {
namespace {

Descriptors inferArithmetic(const Call& call) {
  return {{call[0].dataType(), broadcast(call[0].shape(), call[1].shape())}};
}

Descriptors inferPredicate(const Call& call) {
  return {{DataType::Uint8, broadcast(call[0].shape(), call.inputs.back().shape())}};
}

Descriptors inferCast(const Call& call) {
  const DataType type = call.options.as<CastOptions>().dataType;
  require(kAnyType.contains(type), "{} is only for quantizeLinear and dequantizeLinear",
          name(type));
  return {{type, call[0].shape()}};
}

Descriptors inferWhere(const Call& call) {
  return {{call[1].dataType(),
           broadcast(call[0].shape(), broadcast(call[1].shape(), call[2].shape()))}};
}

Operands decomposeSign(const Call& call) {
  const Operand& x = call[0];
  const Operand zero = scalar(x, 0);
  return {cast(apply("greater", {x, zero}), x.dataType()) -
          cast(apply("lesser", {x, zero}), x.dataType())};
}

/// The specification blends by multiplying, so an unselected infinity gives NaN. This gathers from
/// the two values, laid end to end.
Operands decomposeWhere(const Call& call) {
  const Shape shape = inferWhere(call).front().shape;
  const auto row = [&](const Operand& x) {
    return reshape(expand(x, shape), {1, elementCount(shape)});
  };
  const Operand isFalse = cast(apply("logicalNot", {call[0]}), DataType::Int32);
  const Operand both = concat({row(call[1]), row(call[2])}, 0);
  return {reshape(apply("gatherElements", {both, row(isFalse)}), shape)};
}

Operator binary(std::string_view name, Types types, Types result, decltype(Operator::infer) infer) {
  return {name,
          {operand("a", types), sameType(operand("b", types))},
          {operand("output", result)},
          {},
          infer};
}

Operator test(std::string_view name, Types types) {
  return {name, {operand("a", types)}, {operand("output", kBooleanTypes)}, {}, inferPredicate};
}

}  // namespace

std::vector<Operator> elementwiseOperators() {
  constexpr Types kSigned = {kSignedTypes, kFloatsAndInt32};
  std::vector<Operator> all = {
      unary("abs", kSigned, {}, {}, likeInput),
      unary("neg", kSigned, {}, {}, likeInput),
      unary("sign", kSigned, {}, {}, likeInput, decomposeSign),
      unary("identity", kAnyRequiringInt32, {}, {}, likeInput),
      unary("cast", kAnyRequiringBytes, {}, CastOptions{}, inferCast),
      test("logicalNot", kBooleanTypes),
      test("isNaN", kFloatTypes),
      test("isInfinite", kFloatTypes),
      {"where",
       {operand("condition", kBooleanTypes), operand("trueValue", kAnyRequiringInt32),
        sameType(operand("falseValue", kAnyRequiringInt32), 1)},
       {operand("output", kAnyRequiringInt32)},
       {},
       inferWhere,
       decomposeWhere},
  };
  for (const auto* name : {"ceil", "cos", "erf", "exp", "floor", "log", "reciprocal", "roundEven",
                           "sin", "sqrt", "tan"}) {
    all.push_back(unary(name, kFloatTypes, {}, {}, likeInput));
  }
  for (const auto* name : {"add", "sub", "mul", "div", "max", "min", "pow"}) {
    all.push_back(binary(name, kAnyRequiringInt32, kAnyRequiringInt32, inferArithmetic));
  }
  for (const auto* name :
       {"equal", "notEqual", "greater", "greaterOrEqual", "lesser", "lesserOrEqual"}) {
    all.push_back(binary(name, kAnyRequiringInt32, kBooleanTypes, inferPredicate));
  }
  for (const auto* name : {"logicalAnd", "logicalOr", "logicalXor"}) {
    all.push_back(binary(name, kBooleanTypes, kBooleanTypes, inferPredicate));
  }
  return all;
}

}  // namespace nnconform
