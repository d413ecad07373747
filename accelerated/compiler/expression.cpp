#include "accelerated/compiler/expression.h"

#include <algorithm>

namespace nnconform::compiler {

Instruction Instruction::renumbered(const std::vector<ValueId>& values) const {
  Instruction copy = *this;
  for (ValueId& argument : copy.arguments) {
    if (argument != kNoValue) argument = values[argument];
  }
  return copy;
}

ValueId Expression::add(const Instruction& instruction) {
  const auto id =
      static_cast<ValueId>(std::ranges::find(instructions, instruction) - instructions.begin());
  if (id == std::ssize(instructions)) instructions.push_back(instruction);
  return id;
}

}  // namespace nnconform::compiler
