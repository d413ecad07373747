#include "accelerated/opencl/planning/tail.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "accelerated/opencl/planning/operations.h"

namespace nnconform::opencl {

using compiler::Instruction;
using compiler::Op;
using compiler::Step;
using compiler::View;

namespace {

/// The rank of a generic kernel's tail.
constexpr std::int64_t kPlainRank = 4;

/// The statements of the tail. Constants become fields, so that their values need no new program.
std::string statementsOf(LaunchWriter& writer, const Step& step) {
  const std::vector<Instruction>& instructions = step.expression.instructions;
  const auto holdsFloat = [&](compiler::ValueId id) {
    return isFloat(instructions[id].type) && !movesBits(step);
  };
  std::string text;
  int constants = 0;
  for (compiler::ValueId id = 0; id < std::ssize(instructions); ++id) {
    const Instruction& instruction = instructions[id];
    const std::string_view kind = holdsFloat(id) ? "Float" : "Integer";
    std::string value;
    if (instruction.op == Op::Input) {
      value = fmt::format("load{}s(ACCESS({}))", kind, instruction.immediate);
    } else if (instruction.op == Op::Result) {
      // Storing wraps a result that is only moved.
      value = holdsFloat(id) || step.expression.isMove()
                  ? "RESULT"
                  : fmt::format("wrap({}, RESULT)", typeCode(instruction.type));
    } else {
      Spelling spelling = {.type = std::to_string(typeCode(instruction.type))};
      const DataType argumentType = argumentTypeOf(step.expression, instruction);
      spelling.argumentType = std::to_string(typeCode(argumentType));
      for (std::size_t i = 0; i < 3; ++i) {
        spelling.arguments[i] = fmt::format("v{}", instruction.arguments[i]);
      }
      if (instruction.op == Op::Constant) {
        const auto bits = static_cast<std::int64_t>(instruction.immediate);
        writer.argument(fmt::format("tail.constants[{}][0]", constants), bits);
        if (byteSize(instruction.type) == 8) {
          writer.argument(fmt::format("tail.constants[{}][1]", constants), bits >> 32);
        }
        spelling.immediate = fmt::format("IMMEDIATE({})", constants++);
      }
      value = spell({instruction.op, holdsFloat(id), isFloat(argumentType)}, spelling).value();
    }
    text += fmt::format(" \\\n  const {} v{} = {};", kind, id, value);
  }
  for (std::size_t i = 0; i < step.outputs.size(); ++i) {
    const compiler::ValueId id = step.expression.outputs[i];
    text += fmt::format(" \\\n  store{}s(ACCESS({}), v{});", holdsFloat(id) ? "Float" : "Integer",
                        step.inputs.size() + i, id);
  }
  writer.define("TAIL_CONSTANTS", constants);
  return text;
}

}  // namespace

bool fitsTail(const Step& step) {
  // One view is kept for the primitive's result, should the tail become a map.
  return step.inputs.size() + step.outputs.size() < kMaxTailViews &&
         step.expression.instructions.size() + step.outputs.size() <= kMaxInstructions;
}

std::vector<View> tailViews(const Step& step) {
  std::vector<View> views = step.inputs;
  views.insert(views.end(), step.outputs.begin(), step.outputs.end());
  compiler::collapse(views);
  return views;
}

bool movesBits(const Step& step) {
  if (step.is<compiler::Gather>()) return true;
  if (!step.is<compiler::Map>() || !step.expression.isMove()) return false;
  // Loads and stores of float32 keep its bits anyway.
  const DataType type = (step.sources.empty() ? step.inputs : step.sources).front().type;
  return type == DataType::Float16 && step.outputs.front().type == type;
}

bool hasPlainTail(const Step& step) {
  return step.expression.isMove() && step.inputs.empty() &&
         tailViews(step).front().rank() <= kPlainRank;
}

DataType resultTypeOf(const Step& step) {
  if (step.is<compiler::Gather>()) return step.sources.front().type;
  const auto& instructions = step.expression.instructions;
  const auto result = std::ranges::find(instructions, Op::Result, &Instruction::op);
  return result != instructions.end() ? result->type : compiler::widened(step.sources.front().type);
}

Step storing(const Step& step, const View& results) {
  return compiler::storeStep(step.primitive, step.sources, results);
}

Step tailAsMap(Step step, const View& results) {
  for (Instruction& instruction : step.expression.instructions) {
    if (instruction.op != Op::Result) continue;
    instruction.op = Op::Input;
    instruction.immediate = step.inputs.size();
  }
  step.primitive = compiler::Map{};
  step.sources = {};
  step.shape = step.outputs.front().shape;
  step.inputs.push_back(results.split(step.shape));
  return step;
}

Step withInputAsResult(Step map, std::size_t input) {
  for (Instruction& instruction : map.expression.instructions) {
    if (instruction.op != Op::Input) continue;
    if (instruction.immediate == input) instruction.op = Op::Result;
    if (instruction.immediate > input) --instruction.immediate;
  }
  map.sources = {map.inputs[input]};
  map.inputs.erase(map.inputs.begin() + static_cast<std::ptrdiff_t>(input));
  return map;
}

void permuteTail(Step& step, const Ints& order) {
  const Ints tailOrder = compiler::tailAxesOf(step, order);
  for (View& view : step.inputs) view = view.permuted(tailOrder);
  for (View& view : step.outputs) view = view.permuted(tailOrder);
  step.shape = pick(step.shape, order);
}

bool isStoredAlong(const Step& step, std::int64_t axis) {
  const Ints axes = compiler::tailAxesOf(step, {axis});
  return !axes.empty() && step.outputs.front().strides[axes.back()] == 1;
}

std::int64_t findAlignedLanes(const View& view, std::int64_t axis, std::int64_t maxLanes) {
  std::int64_t common = std::gcd(maxLanes, view.shape[axis]);
  if (view.strides[axis] == 1) {
    common = std::gcd(common, view.offset);
    for (std::int64_t other = 0; other < view.rank(); ++other) {
      if (other != axis && view.shape[other] > 1) common = std::gcd(common, view.strides[other]);
    }
  }
  return common >= 4 ? common : 1;
}

std::int64_t findTailLanes(const Step& step, std::int64_t maxLanes) {
  for (const View& view : tailViews(step))
    maxLanes = findAlignedLanes(view, view.rank() - 1, maxLanes);
  return maxLanes;
}

std::int64_t getGpuLanes(DataType type) { return byteSize(type) <= 2 ? 8 : 4; }

void writeTail(LaunchWriter& writer, const Step& step) {
  std::vector<View> views = tailViews(step);
  if (!writer.specialized()) {
    Shape padded = views.front().shape;
    padded.insert(padded.begin(), kPlainRank - std::ssize(padded), 1);
    views = {views.front().broadcastTo(padded)};
  }
  const Shape& shape = views.front().shape;
  writer.define("TAIL_RANK", std::ssize(shape));
  writer.define("TAIL_VIEWS", std::ssize(views));
  writer.define("EXPRESSION", statementsOf(writer, step));
  for (std::size_t axis = 1; axis < shape.size(); ++axis) {
    writer.divisor(fmt::format("tail.extent[{}]", axis), shape[axis]);
  }
  for (std::size_t i = 0; i < views.size(); ++i) {
    writer.view(fmt::format("tail.view[{}]", i), views[i]);
  }
}

}  // namespace nnconform::opencl
