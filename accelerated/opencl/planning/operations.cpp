#include "accelerated/opencl/planning/operations.h"

#include <string_view>

#include <fmt/format.h>

#include "accelerated/compiler/compile.h"

namespace nnconform::opencl {
namespace {

using compiler::Op;

// In these patterns {0} to {2} are the arguments, {3} is the instruction's type, {4} is its first
// argument's, and {5} is the immediate.

std::string_view floatPattern(Op op) {
  switch (op) {
    case Op::Constant:
      return "fromBits((uint){5})";
    case Op::Add:
      return "{0} + {1}";
    case Op::Sub:
      return "{0} - {1}";
    case Op::Mul:
      return "{0} * {1}";
    case Op::Div:
      return "quotient({0}, {1})";
    case Op::Abs:
      return "magnitude({0})";
    case Op::Neg:
      return "flipSign({0})";
    case Op::MulAdd:
      return "mulAdd({0}, {1}, {2})";
    case Op::RoundToHalf:
      return "fromHalf(toHalf({0}))";
    case Op::Sqrt:
      return "squareRoot({0})";
    case Op::Floor:
      return "floor({0})";
    case Op::Ceil:
      return "ceil({0})";
    case Op::RoundEven:
      return "nearest({0})";
    default:
      return "";
  }
}

std::string_view integerPattern(Op op) {
  switch (op) {
    case Op::Constant:
      return "(Integer){5}";
    case Op::Convert:
      return "{0}";
    case Op::Add:
      return "{0} + {1}";
    case Op::Sub:
      return "{0} - {1}";
    case Op::Mul:
      return "{0} * {1}";
    case Op::Div:
      return "integerQuotient({3}, {0}, {1})";
    case Op::Pow:
      return "integerPower({3}, {0}, {1})";
    case Op::Min:
      return "integerMin({3}, {0}, {1})";
    case Op::Max:
      return "integerMax({3}, {0}, {1})";
    case Op::Abs:
      return "chooseInteger(isNegative({3}, {0}), -{0}, {0})";
    case Op::Neg:
      return "-{0}";
    case Op::Sign:
      return "chooseInteger(isNegative({3}, {0}), -1L, truth(isTrue({0})))";
    case Op::Prelu:
      return "chooseInteger(isNegative({3}, {0}), {0} * {1}, {0})";
    case Op::Select:
      return "chooseInteger(isTrue({0}), {1}, {2})";
    case Op::Equal:
      return "truth({0} == {1})";
    case Op::NotEqual:
      return "truth({0} != {1})";
    case Op::Less:
      return "truth(isLess({4}, {0}, {1}))";
    case Op::LessOrEqual:
      return "truth(!isLess({4}, {1}, {0}))";
    case Op::And:
      return "truth(isTrue({0}) & isTrue({1}))";
    case Op::Or:
      return "truth(isTrue({0}) | isTrue({1}))";
    case Op::Xor:
      return "truth(isTrue({0}) ^ isTrue({1}))";
    default:
      return "";
  }
}

std::string_view floatFromIntegerPattern(Op op) {
  if (op == Op::Convert) return "integerToFloat({4}, {0})";
  return op == Op::Select ? "choose(isTrue({0}), {1}, {2})" : "";
}

std::string_view integerFromFloatPattern(Op op) {
  switch (op) {
    case Op::Convert:
      return "floatToInteger({3}, {0})";
    case Op::Less:
      return "truth({0} < {1})";
    case Op::LessOrEqual:
      return "truth({0} <= {1})";
    default:
      return op == Op::Equal || op == Op::NotEqual ? integerPattern(op) : "";
  }
}

std::string patternOf(const Operation& operation) {
  const Op op = operation.op;
  if (!operation.givesFloat) {
    const std::string_view pattern =
        operation.takesFloat ? integerFromFloatPattern(op) : integerPattern(op);
    return pattern.empty() ? "" : fmt::format("wrap({{3}}, {})", pattern);
  }
  if (!operation.takesFloat) return std::string(floatFromIntegerPattern(op));
  const std::optional<compiler::Function> function = compiler::functionFor(op);
  if (!function) return std::string(floatPattern(op));
  constexpr std::array kArguments = {"{0}", "{0}, {1}", "{0}, {1}, {2}"};
  return fmt::format("{}({})", function->name, kArguments.at(function->arity - 1));
}

}  // namespace

DataType argumentTypeOf(const compiler::Expression& expression,
                        const compiler::Instruction& instruction) {
  const compiler::ValueId first = instruction.arguments[0];
  return first == compiler::kNoValue ? instruction.type : expression.instructions[first].type;
}

std::optional<std::string> spell(const Operation& operation, const Spelling& spelling) {
  const std::string pattern = patternOf(operation);
  if (pattern.empty()) return std::nullopt;
  const auto& [a, b, c] = spelling.arguments;
  return fmt::format(fmt::runtime(pattern), a, b, c, spelling.type, spelling.argumentType,
                     spelling.immediate);
}

}  // namespace nnconform::opencl
