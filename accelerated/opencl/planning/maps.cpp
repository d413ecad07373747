// Maps, on a kernel of their own or on the interpreter.

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include <fmt/format.h>

#include "accelerated/opencl/planning/operations.h"
#include "accelerated/opencl/planning/primitives.h"
#include "accelerated/opencl/planning/tail.h"

namespace nnconform::opencl {

using compiler::Op;
using compiler::Step;
using compiler::View;

namespace {

/// A store is a `Result` to the interpreter, since a map has none of its own.
constexpr Op kStore = Op::Result;

std::uint32_t opcodeOf(const Operation& operation) {
  return static_cast<std::uint32_t>(operation.op) * 4 + operation.givesFloat * 2 +
         operation.takesFloat;
}

/// The cases of the interpreter's switch.
std::string interpreterCases() {
  std::string text;
  const auto addCase = [&](const Operation& operation, std::string_view statement) {
    text += fmt::format(" \\\n  case {}: {}; break;", opcodeOf(operation), statement);
  };
  addCase({Op::Input, true, true}, "value = bitsOf(loadFloats(ACCESS))");
  addCase({Op::Input, false, false}, "value = loadIntegers(ACCESS)");
  addCase({kStore, true, true}, "storeFloats(ACCESS, FLOAT(0))");
  addCase({kStore, false, false}, "storeIntegers(ACCESS, INTEGER(0))");
  for (int op = 0; op < static_cast<int>(Op::Count); ++op) {
    for (const bool givesFloat : {false, true}) {
      for (const bool takesFloat : {false, true}) {
        const Operation operation = {static_cast<Op>(op), givesFloat, takesFloat};
        const bool restAreFloats = operation.op == Op::Select ? givesFloat : takesFloat;
        Spelling spelling = {"type", "argumentType", {}, "IMMEDIATE"};
        for (int i = 0; i < 3; ++i) {
          const bool holdsFloat = i == 0 ? takesFloat : restAreFloats;
          spelling.arguments[i] = fmt::format("{}({})", holdsFloat ? "FLOAT" : "INTEGER", i);
        }
        if (const auto value = spell(operation, spelling)) {
          addCase(operation, fmt::format("value = {}({})", givesFloat ? "bitsOf" : "", *value));
        }
      }
    }
  }
  return text;
}

/// The code that `kernels/interpreter.cl` reads.
Tensor assemble(const Step& step, const std::vector<View>& views) {
  constexpr std::size_t kInstructionWords = 8;
  const auto& instructions = step.expression.instructions;
  const std::size_t rank = views.front().shape.size();
  const std::size_t firstView =
      (instructions.size() + step.outputs.size()) * kInstructionWords + rank;
  const auto placeOfView = [&](std::size_t index) { return firstView + index * (2 + rank); };

  Ints code;
  const auto addInstruction = [&](const compiler::Instruction& instruction, DataType type,
                                  std::uint64_t operand) {
    const DataType argumentType = argumentTypeOf(step.expression, instruction);
    const bool floats = !movesBits(step);
    code.insert(
        code.end(),
        {opcodeOf({instruction.op, floats && isFloat(type), floats && isFloat(argumentType)}),
         typeCode(type), typeCode(argumentType), instruction.arguments[0], instruction.arguments[1],
         instruction.arguments[2], static_cast<std::uint32_t>(operand),
         static_cast<std::uint32_t>(operand >> 32)});
  };
  for (const compiler::Instruction& instruction : instructions) {
    if (instruction.op == Op::Input) {
      addInstruction(instruction, views[instruction.immediate].type,
                     placeOfView(instruction.immediate));
    } else {
      addInstruction(instruction, instruction.type, instruction.immediate);
    }
  }
  for (std::size_t i = 0; i < step.outputs.size(); ++i) {
    addInstruction({.op = kStore, .arguments = {step.expression.outputs[i]}}, step.outputs[i].type,
                   placeOfView(step.inputs.size() + i));
  }
  code.insert(code.end(), views.front().shape.begin(), views.front().shape.end());
  for (std::int64_t i = 0; i < std::ssize(views); ++i) {
    code.insert(code.end(), {i, views[i].offset});
    code.insert(code.end(), views[i].strides.begin(), views[i].strides.end());
  }
  Tensor tensor({DataType::Uint32, {std::ssize(code)}});
  std::ranges::copy(code, tensor.elements<std::uint32_t>().begin());
  return tensor;
}

void interpret(Planner& planner, const Step& step) {
  static const std::string kCases = interpreterCases();
  const std::vector<View> views = tailViews(step);
  const std::int64_t instructions =
      std::ssize(step.expression.instructions) + std::ssize(step.outputs);
  if (views.size() > kMaxTailViews || instructions > kMaxInstructions) {
    throw std::logic_error("a map is too long for the interpreter");
  }
  const compiler::StorageId code = planner.addConstant(assemble(step, views));

  LaunchWriter writer = planner.begin(Kernel::Interpreter, {});
  writer.define("MAX_TAIL_VIEWS", kMaxTailViews);
  writer.define("MAX_INSTRUCTIONS", kMaxInstructions);
  writer.define("OPERATIONS", kCases);
  writer.buffer("code", code);
  for (std::size_t i = 0; i < kMaxTailViews; ++i) {
    writer.buffer(fmt::format("buffer[{}]", i), i < views.size() ? views[i].storage : code);
  }
  writer.argument("instructions", instructions);
  writer.argument("rank", views.front().rank());
  writer.argument("count", views.front().elementCount());
  planner.addItems(std::move(writer), views.front().elementCount());
}

/// Moves an axis to the place before the last.
void moveBeforeLast(Step& step, std::int64_t axis) {
  Ints order = axisRange(0, std::ssize(step.shape));
  order.erase(order.begin() + axis);
  order.insert(order.end() - 1, axis);
  permuteTail(step, order);
}

/// Plans a map of which one input runs along the axis before the last.
void transpose(Planner& planner, Step step, std::size_t input) {
  const View source = step.inputs[input];
  const bool floats = isFloat(source.type) && !movesBits(step);
  step = withInputAsResult(std::move(step), input);
  const std::int64_t rank = source.rank();
  const std::int64_t height = source.shape[rank - 2];
  const std::int64_t width = source.shape[rank - 1];
  const std::int64_t side = planner.tuning().isGpu() ? 32 : 64;

  LaunchWriter writer =
      planner.begin(Kernel::Transpose, {.lanes = planner.tuning().lanes, .floatSource = floats});
  writeTail(writer, step);
  writer.define("SIDE", side);
  writer.define("BATCH_RANK", std::max<std::int64_t>(rank - 2, 1));
  Ints order = {rank - 2, rank - 1};
  for (std::int64_t axis = rank - 3; axis >= 0; --axis) {
    writer.divisor(fmt::format("batch[{}]", order.size() - 2), source.shape[axis]);
    order.push_back(axis);
  }
  writer.view("source", source.permuted(order));
  writer.argument("height", height);
  writer.argument("width", width);
  writer.divisor("tilesAcross", divideUp(width, side));
  writer.divisor("tilesDown", divideUp(height, side));
  planner.add(std::move(writer), source.elementCount() / (height * width) * divideUp(height, side) *
                                     divideUp(width, side));
}

/// Plans a map in the order of its axes, with `rows` of the axis before the last to a work-item.
void stream(Planner& planner, const Step& step, std::int64_t rows) {
  const Tuning& tuning = planner.tuning();
  const std::int64_t count = elementCount(step.shape);
  const std::int64_t width = rows > 1 ? step.shape.back() : count;
  // A GPU needs several loads in flight for each work-item.
  const bool inFours = step.shape.size() == 1 || step.shape.back() % 4 == 0;
  const std::int64_t alignedLanes =
      planner.usesGpuVectors() ? findTailLanes(step, getGpuLanes(step.outputs.front().type)) : 1;
  const std::int64_t lanes = tuning.isGpu() && inFours ? std::max<std::int64_t>(alignedLanes, 4)
                                                       : planner.lanesFor(step.shape.back());
  const std::int64_t itemLength =
      tuning.isGpu()
          ? lanes
          : std::clamp<std::int64_t>(count / rows / tuning.busyItems() / 256, 1, 16) * 256;
  const std::int64_t itemsAcross = divideUp(width, itemLength);
  const std::int64_t items = count / (rows * width) * itemsAcross;

  LaunchWriter writer = planner.begin(Kernel::Map, {.lanes = lanes, .aligned = alignedLanes > 1});
  writeTail(writer, step);
  writer.size("rows", rows);
  writer.argument("width", width);
  writer.size("itemLength", itemLength, 8);
  writer.divisor("itemsAcross", itemsAcross);
  writer.argument("items", items);
  planner.addItems(std::move(writer), items);
}

}  // namespace

void planPrimitive(Planner& planner, compiler::Map /*map*/, Step step) {
  if (!planner.specialized()) return interpret(planner, step);

  compiler::collapseMap(step);
  const std::int64_t last = std::ssize(step.shape) - 1;
  const std::int64_t width = step.shape[last];
  if (last > 0 && width < planner.tuning().lanes && step.shape[last - 1] > width) {
    moveBeforeLast(step, last);  // Strided lanes do better than idle ones.
    return stream(planner, step, width);
  }
  // With fewer rows or columns than this, the cache does as well as a stage.
  constexpr std::int64_t kFew = 8;
  for (std::size_t i = 0; i < step.inputs.size() && width >= kFew; ++i) {
    const Ints& strides = step.inputs[i].strides;
    const std::int64_t axis = std::ranges::find(strides, 1) - strides.begin();
    if (axis >= last || step.shape[axis] < kFew || std::abs(strides[last]) < kFew) continue;
    moveBeforeLast(step, axis);
    return transpose(planner, std::move(step), i);
  }
  stream(planner, step, 1);
}

}  // namespace nnconform::opencl
