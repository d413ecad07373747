#include <algorithm>

#include "accelerated/compiler/passes.h"
#include "accelerated/compiler/steps.h"

namespace nnconform::compiler {
namespace {

/// Copies the instructions that a value needs into a fresh tail.
class TailCopier {
 public:
  /// Until fusion is over, a float16 input may yet be replaced by its producer's wider value.
  TailCopier(const Step& step, bool inputsAreLoaded)
      : step_(step),
        inputsAreLoaded_(inputsAreLoaded),
        copies_(step.expression.instructions.size(), kNoValue) {}

  ValueId copy(ValueId id) {
    if (copies_[id] == kNoValue) copies_[id] = copyAfresh(step_.expression.instructions[id]);
    return copies_[id];
  }

  Expression expression;
  std::vector<View> inputs;

 private:
  ValueId copyAfresh(Instruction instruction) {
    for (ValueId& argument : instruction.arguments) {
      if (argument != kNoValue) argument = copy(argument);
    }
    if (instruction.op == Op::RoundToHalf && isHalf(instruction.arguments[0])) {
      return instruction.arguments[0];
    }
    if (instruction.op == Op::Input) {
      const View& view = step_.inputs[instruction.immediate];
      instruction.immediate = std::ranges::find(inputs, view) - inputs.begin();
      if (instruction.immediate == inputs.size()) inputs.push_back(view);
    }
    return expression.add(instruction);
  }

  bool isHalf(ValueId id) const {
    const Instruction& instruction = expression.instructions[id];
    return instruction.op == Op::RoundToHalf ||
           (inputsAreLoaded_ && instruction.op == Op::Input &&
            inputs[instruction.immediate].type == DataType::Float16);
  }

  const Step& step_;
  bool inputsAreLoaded_;
  std::vector<ValueId> copies_;
};

void simplifyTail(Step& step, bool inputsAreLoaded) {
  TailCopier copier(step, inputsAreLoaded);
  for (const ValueId value : step.expression.outputs) {
    copier.expression.outputs.push_back(copier.copy(value));
  }
  step.expression = std::move(copier.expression);
  step.inputs = std::move(copier.inputs);
  if (step.is<Map>()) collapseMap(step);
}

}  // namespace

void simplify(Step& step) { simplifyTail(step, false); }

void leaveRoundingToStores(Step& step) {
  for (std::size_t i = 0; i < step.outputs.size(); ++i) {
    ValueId& value = step.expression.outputs[i];
    const Instruction& last = step.expression.instructions[value];
    if (step.outputs[i].type == DataType::Float16 && last.op == Op::RoundToHalf) {
      value = last.arguments[0];
    }
  }
  simplifyTail(step, true);
}

}  // namespace nnconform::compiler
