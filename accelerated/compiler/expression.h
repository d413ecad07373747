#pragma once

// The element-wise part of a step: straight-line code that computes one element.

#include <array>
#include <cstdint>
#include <vector>

#include "opset/data_type.h"

namespace nnconform::compiler {

/// The type in which elements of `type` are computed: never float16 or a four-bit type.
constexpr DataType widened(DataType type) {
  switch (type) {
    case DataType::Float16:
      return DataType::Float32;
    case DataType::Int4:
      return DataType::Int8;
    case DataType::Uint4:
      return DataType::Uint8;
    default:
      return type;
  }
}

/// The arguments are a, b and c. They have the instruction's type unless a comment says otherwise.
/// Integer arithmetic wraps. Float arithmetic is IEEE 754's, and keeps subnormals.
enum class Op : std::uint8_t {
  // No arguments.
  Input,     ///< The element of the step's input number `immediate`, widened.
  Result,    ///< The element that the step's primitive computed.
  Constant,  ///< The low bytes of `immediate` are its bits.

  /// From any other type. To float: ties to even. Float to integer: truncates and saturates, and
  /// NaN gives 0. Integer to integer: extends as the argument's type does, and keeps the low bits.
  Convert,

  // Any type. For float32, `functions.inl` defines those that are not a single IEEE operation.
  Add,
  Sub,
  Mul,
  Div,     ///< For integers it truncates, x / 0 is 0, and MIN / -1 is MIN.
  Pow,     ///< For integers 0^0 is 1, and a negative exponent gives 0 unless the base is 1 or -1.
  Min,     ///< NaN if either is, and -0 is below +0.
  Max,     ///< Likewise.
  Abs,     ///< Signed types only, as are the next three.
  Neg,     ///< -a
  Sign,    ///< 1, -1, or else +0.
  Prelu,   ///< a < 0 ? a * b : a
  Select,  ///< a != 0 ? b : c, where a is uint8.

  // From two arguments of any one type to a uint8 that is 0 or 1.
  Equal,
  NotEqual,
  Less,
  LessOrEqual,

  // uint8 only. Any value but 0 is true, and the result is 0 or 1.
  And,
  Or,
  Xor,

  // float32 only.
  MulAdd,       ///< a * b + c, fused or not.
  RoundToHalf,  ///< The nearest float16, ties to even.
  Sqrt,
  Floor,
  Ceil,
  RoundEven,

  // float32 only, and defined in `functions.inl`.
  Clamp,     ///< a between b and c, neither of which is NaN or -0.
  Quantize,  ///< roundEven(a / b) + c, or c if the quotient is NaN.
  Exp,
  Log,
  Sin,
  Cos,
  Tan,
  Erf,
  Tanh,
  Sigmoid,
  Gelu,
  Elu,  ///< With b as alpha.
  Softplus,
  Softsign,
  HardSwish,

  Count,  ///< Of those above.
};

/// An index into `Expression::instructions`.
using ValueId = std::int32_t;
inline constexpr ValueId kNoValue = -1;

struct Instruction {
  Op op = Op::Constant;
  DataType type = DataType::Float32;  ///< Of the value that it gives. Always a widened type.
  std::array<ValueId, 3> arguments = {kNoValue, kNoValue, kNoValue};  ///< Earlier instructions.
  std::uint64_t immediate = 0;

  /// The same with each argument a replaced by `values[a]`.
  Instruction renumbered(const std::vector<ValueId>& values) const;

  friend bool operator==(const Instruction&, const Instruction&) = default;
};

struct Expression {
  std::vector<Instruction> instructions;
  /// The value for each of the step's outputs. Storing a float32 as float16 rounds it to even.
  std::vector<ValueId> outputs;

  /// Appends an instruction, unless an equal one is there already.
  ValueId add(const Instruction& instruction);
  /// Whether it only passes on an input or the primitive's result, to a single output.
  bool isMove() const { return instructions.size() == 1 && outputs.size() == 1 && !isFill(); }
  bool isFill() const { return instructions.size() == 1 && instructions[0].op == Op::Constant; }

  friend bool operator==(const Expression&, const Expression&) = default;
};

}  // namespace nnconform::compiler
