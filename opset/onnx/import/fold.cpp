#include "opset/onnx/import/fold.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "opset/onnx/rearrange.h"
#include "opset/operators/indexing.h"
#include "opset/operators/movement.h"
#include "opset/operators/reduction.h"

namespace nnconform::onnx {
namespace {

using Constants = std::vector<const Tensor*>;

/// The step in elements for each axis of `shape` when it is broadcast to `rank`.
Ints broadcastSteps(const Shape& shape, std::int64_t rank) {
  Ints steps(rank, 0);
  std::int64_t step = 1;
  for (std::int64_t i = 1; i <= std::ssize(shape); ++i) {
    const std::int64_t size = shape[shape.size() - i];
    if (size > 1) steps[rank - i] = step;
    step *= size;
  }
  return steps;
}

/// Calls `visit(i, j)` for each element i of `shape`, where j moves from `start` by `steps`.
template <class Visit>
void walk(const Shape& shape, std::int64_t start, const Ints& steps, const Visit& visit) {
  Ints index(shape.size(), 0);
  for (std::int64_t i = 0, j = start, count = elementCount(shape); i < count; ++i) {
    visit(i, j);
    for (std::int64_t axis = std::ssize(shape) - 1; axis >= 0; --axis) {
      j += steps[axis];
      if (++index[axis] < shape[axis]) break;
      j -= steps[axis] * std::exchange(index[axis], 0);
    }
  }
}

Tensor strided(const Tensor& input, const Shape& shape, std::int64_t start, const Ints& steps) {
  Tensor output({input.dataType(), shape});
  withElementType(input.dataType(), [&]<class T>(T) {
    const std::span from = input.elements<T>();
    const std::span to = output.elements<T>();
    walk(shape, start, steps, [&](std::int64_t i, std::int64_t j) { to[i] = from[j]; });
  });
  return output;
}

Tensor expanded(const Tensor& input, const Shape& shape) {
  return strided(input, shape, 0, broadcastSteps(input.shape(), std::ssize(shape)));
}

/// Fills the output for each position before `axis` with the rows along it that `rows` names.
template <class Rows>
Tensor fromRows(const Descriptor& descriptor, std::int64_t axis, const Rows& rows) {
  Tensor output(descriptor);
  std::byte* next = output.bytes().data();
  for (std::int64_t i = 0; i < elementCount(std::span(descriptor.shape).first(axis)); ++i) {
    rows([&](const Tensor& input, std::int64_t first, std::int64_t count) {
      const Shape around = aroundAxis(input.shape(), axis);
      const std::int64_t row = around[2] * byteSize(input.dataType());
      next = std::copy_n(&input.bytes()[(i * around[1] + first) * row], count * row, next);
    });
  }
  return output;
}

std::optional<Tensor> foldMovement(const Node& node, const Constants& inputs,
                                   const Descriptor& result) {
  const std::string_view op = node.op->name;
  const Tensor& input = *inputs[0];
  const std::int64_t rank = std::ssize(input.shape());
  Ints steps = broadcastSteps(input.shape(), rank);
  std::int64_t start = 0;
  if (op == "reshape") {
    Tensor output(result);
    std::ranges::copy(input.bytes(), output.bytes().begin());
    return output;
  }
  if (op == "expand") return expanded(input, result.shape);
  if (op == "concat") {
    const std::int64_t axis = node.options.as<ConcatOptions>().axis;
    return fromRows(result, axis, [&](const auto& copy) {
      for (const Tensor* part : inputs) copy(*part, 0, part->shape()[axis]);
    });
  }
  if (op == "gather") {
    const std::int64_t axis = node.options.as<IndexAxisOptions>().axis;
    const std::int64_t size = input.shape()[axis];
    return fromRows(result, axis, [&](const auto& copy) {
      for (const Number index : inputs[1]->values()) {
        const auto clamped = static_cast<std::int64_t>(std::clamp<Number>(index, -size, size - 1));
        copy(input, (clamped + size) % size, 1);
      }
    });
  }
  if (op == "transpose") {
    steps = pick(steps, node.options.as<TransposeOptions>().permutationFor(rank));
  } else if (op == "slice") {
    const auto& options = node.options.as<SliceOptions>();
    for (std::int64_t axis = 0; axis < rank; ++axis) {
      start += options.starts[axis] * steps[axis];
      steps[axis] *= options.stridesFor(rank)[axis];
    }
  } else if (op == "reverse") {
    for (const std::int64_t axis : node.options.as<ReverseOptions>().axesFor(rank)) {
      start += (input.shape()[axis] - 1) * steps[axis];
      steps[axis] = -steps[axis];
    }
  } else {
    return std::nullopt;
  }
  return strided(input, result.shape, start, steps);
}

/// As `<`, but -0 comes before +0.
bool precedes(Number a, Number b) { return a < b || (a == b && std::signbit(a)); }

using Formula = Number (*)(Number, Number);

/// A `Number` has over twice the digits of a float32, so rounding these twice does no harm.
Formula formulaOf(std::string_view op) {
  static const std::map<std::string_view, Formula> kFormulas = {
      {"abs", [](Number a, Number) { return std::abs(a); }},
      {"add", [](Number a, Number b) { return a + b; }},
      {"cast", [](Number a, Number) { return a; }},
      {"ceil", [](Number a, Number) { return std::ceil(a); }},
      {"div", [](Number a, Number b) { return a / b; }},
      {"equal", [](Number a, Number b) { return a == b ? 1.0L : 0; }},
      {"floor", [](Number a, Number) { return std::floor(a); }},
      {"greater", [](Number a, Number b) { return a > b ? 1.0L : 0; }},
      {"greaterOrEqual", [](Number a, Number b) { return a >= b ? 1.0L : 0; }},
      {"lesser", [](Number a, Number b) { return a < b ? 1.0L : 0; }},
      {"lesserOrEqual", [](Number a, Number b) { return a <= b ? 1.0L : 0; }},
      {"logicalAnd", [](Number a, Number b) { return a != 0 && b != 0 ? 1.0L : 0; }},
      {"logicalNot", [](Number a, Number) { return a == 0 ? 1.0L : 0; }},
      {"logicalOr", [](Number a, Number b) { return a != 0 || b != 0 ? 1.0L : 0; }},
      {"max", [](Number a, Number b) { return precedes(b, a) || std::isnan(a) ? a : b; }},
      {"min", [](Number a, Number b) { return precedes(a, b) || std::isnan(a) ? a : b; }},
      {"mul", [](Number a, Number b) { return a * b; }},
      {"neg", [](Number a, Number) { return -a; }},
      {"notEqual", [](Number a, Number b) { return a != b ? 1.0L : 0; }},
      {"reciprocal", [](Number a, Number) { return 1 / a; }},
      {"sqrt", [](Number a, Number) { return std::sqrt(a); }},
      {"sub", [](Number a, Number b) { return a - b; }},
  };
  const auto found = kFormulas.find(op);
  return found == kFormulas.end() ? nullptr : found->second;
}

/// Nothing if an integer does not fit: what happens then is the backend's to show.
std::optional<Tensor> fromValues(const Descriptor& result, std::vector<Number> values) {
  if (!isFloat(result.dataType)) {
    for (Number& value : values) {
      value = std::trunc(value);
      if (!(value >= lowest(result.dataType) && value <= highest(result.dataType))) {
        return std::nullopt;
      }
    }
  }
  return Tensor(result, values);
}

std::optional<Tensor> foldReduction(const Node& node, const Tensor& input,
                                    const Descriptor& result) {
  static const std::map<std::string_view, std::string_view> kSteps = {
      {"reduceMax", "max"}, {"reduceMin", "min"}, {"reduceProduct", "mul"}, {"reduceSum", "add"}};
  const auto step = kSteps.find(node.op->name);
  if (step == kSteps.end() || isFloat(result.dataType)) return std::nullopt;
  const Formula combine = formulaOf(step->second);
  Shape kept = input.shape();
  for (const std::int64_t axis : node.options.as<ReduceOptions>().axesFor(std::ssize(kept))) {
    kept[axis] = 1;
  }
  std::vector<Number> values;
  walk(input.shape(), 0, broadcastSteps(kept, std::ssize(kept)),
       [&](std::int64_t i, std::int64_t j) {
         if (j == std::ssize(values)) return values.push_back(input.get(i));
         values[j] = combine(values[j], input.get(i));
       });
  return fromValues(result, std::move(values));
}

std::optional<Tensor> foldArithmetic(const Node& node, const Constants& inputs,
                                     const Descriptor& result) {
  const Formula formula = formulaOf(node.op->name);
  if (formula == nullptr && node.op->name != "where") {
    return foldReduction(node, *inputs[0], result);
  }
  std::vector<Tensor> operands;
  for (const Tensor* input : inputs) operands.push_back(expanded(*input, result.shape));
  std::vector<Number> values = operands[0].values();
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = formula != nullptr ? formula(values[i], operands.back().get(i))
                                   : operands[values[i] != 0 ? 1 : 2].get(i);
  }
  return fromValues(result, std::move(values));
}

std::optional<Tensor> foldNode(const Node& node, const Constants& inputs,
                               const Descriptor& result) {
  // Weights are rearranged at any size, but nothing large is made out of something small.
  const bool grows = result.elementCount() > inputs[0]->size();
  if (grows && result.elementCount() > kMaxFoldedElements) return std::nullopt;
  if (std::optional<Tensor> moved = foldMovement(node, inputs, result)) return moved;
  if (inputs[0]->size() > kMaxFoldedElements) return std::nullopt;
  return foldArithmetic(node, inputs, result);
}

}  // namespace

Graph foldConstants(const Graph& graph, std::int64_t maxBytes) {
  std::vector<std::shared_ptr<const Tensor>> constants;
  constants.reserve(graph.operands.size());
  for (const OperandInfo& operand : graph.operands) constants.push_back(operand.constant);
  std::vector<bool> isComputed(constants.size());
  std::vector<bool> isOutput(constants.size());
  for (const Port& port : graph.outputs) isOutput[port.operand] = true;

  std::int64_t foldedBytes = 0;
  return rewrite(graph, [&](const Node& node, const Call& call) -> Operands {
    GraphBuilder& builder = call[0].builder();
    const OperandId first = node.inputs[0];
    const OperandId result = node.outputs[0];
    if (node.op->name == "identity" && (isComputed[first] || !isOutput[result])) {
      constants[result] = constants[first];
      isComputed[result] = isComputed[first];
      return {call[0]};
    }
    Constants inputs;
    for (const OperandId id : node.inputs) {
      if (id != kAbsent) inputs.push_back(constants[id].get());
    }
    if (std::ranges::count(inputs, nullptr) == 0 && !isOutput[result] && foldedBytes < maxBytes) {
      if (std::optional<Tensor> folded = foldNode(node, inputs, graph.descriptor(result))) {
        foldedBytes += folded->descriptor().byteLength();
        constants[result] = std::make_shared<const Tensor>(std::move(*folded));
        return {builder.constant(constants[result])};
      }
    }
    for (const OperandId id : node.outputs) isComputed[id] = true;
    return builder.add(call);
  });
}

std::vector<std::shared_ptr<const Tensor>> constantOutputs(const Graph& graph,
                                                           std::int64_t maxBytes) {
  const Graph folded = foldConstants(graph, maxBytes);
  std::vector<std::shared_ptr<const Tensor>> copied(folded.operands.size());
  for (const Node& node : folded.nodes) {
    if (node.op->name == "identity")
      copied[node.outputs[0]] = folded.operands[node.inputs[0]].constant;
  }
  std::vector<std::shared_ptr<const Tensor>> values;
  values.reserve(folded.outputs.size());
  for (const Port& port : folded.outputs) values.push_back(copied[port.operand]);
  return values;
}

}  // namespace nnconform::onnx
