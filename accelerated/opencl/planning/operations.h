#pragma once

// The OpenCL C for each operation of an expression. Specialized kernels and the interpreter are
// both written from it, so the two give the same bits.

#include <array>
#include <optional>
#include <string>

#include "accelerated/compiler/expression.h"

namespace nnconform::opencl {

/// Kernels hold a value as a `Float` or as an `Integer`.
struct Operation {
  compiler::Op op;
  bool givesFloat;
  bool takesFloat;  ///< Of the argument that `argumentTypeOf` speaks of.
};

/// The text that stands for each part of an instruction.
struct Spelling {
  std::string type;
  std::string argumentType;
  std::array<std::string, 3> arguments;
  std::string immediate;
};

/// The type of the first argument, or the instruction's own if it has none.
DataType argumentTypeOf(const compiler::Expression& expression,
                        const compiler::Instruction& instruction);

/// Nothing if there is no such operation, or if it is `Input` or `Result`.
std::optional<std::string> spell(const Operation& operation, const Spelling& spelling);

}  // namespace nnconform::opencl
