// Element-wise operators, reductions and quantization.

#include <algorithm>
#include <cmath>

#include "opset/onnx/counterparts.h"
#include "opset/onnx/element_type.h"
#include "opset/onnx/export/writers.h"
#include "opset/operators/activation.h"
#include "opset/operators/reduction.h"

namespace nnconform::onnx {
namespace {

/// Both bounds are always given, since ONNX's defaults are finite and would clip an infinity.
void writeClamp(GraphWriter& w) {
  const auto& options = w.options<ClampOptions>();
  const auto bound = [&](Number value, Number none) {
    return w.scalar(std::isnan(value) && isFloat(w.dataType()) ? none : value);
  };
  w.finish("Clip",
           {w.input(0), bound(options.minValue, -INFINITY), bound(options.maxValue, INFINITY)});
}

void writeHardSigmoid(GraphWriter& w) {
  const auto& [alpha, beta] = w.options<HardSigmoidOptions>();
  w.finish("HardSigmoid", w.inputs(), {{"alpha", w.rounded(alpha)}, {"beta", w.rounded(beta)}});
}

void writeGelu(GraphWriter& w) {
  w.model().requireOpset(20);
  w.finish("Gelu", w.inputs());
}

void writeIsInfinite(GraphWriter& w) {
  if (w.dataType() == DataType::Float16) w.model().requireOpset(20);
  w.finishWithCondition(w.step("IsInf", w.inputs()));
}

void writeArgExtreme(GraphWriter& w, std::string_view op) {
  const auto& [axis, keepDimensions, type] = w.options<ArgMinMaxOptions>();
  const Attributes attributes = {{"axis", axis}, {"keepdims", flag(keepDimensions)}};
  if (type == DataType::Int64) return w.finish(op, w.inputs(), attributes);
  w.finish("Cast", {w.step(op, w.inputs(), attributes)}, {{"to", elementType(type)}});
}

void writeCumulativeSum(GraphWriter& w) {
  const auto& [axis, exclusive, reversed] = w.options<CumulativeSumOptions>();
  const Tensor position({DataType::Int64, {}}, {static_cast<Number>(axis)});
  w.finish("CumSum", {w.input(0), w.constant(position, {})},
           {{"exclusive", flag(exclusive)}, {"reverse", flag(reversed)}});
}

/// Changes a scale or a zero point by `move`, in a type that ONNX's movement operators take.
std::string moveParameter(GraphWriter& w, std::size_t input,
                          const std::function<std::string(std::string)>& move) {
  if (!kFourBitIntegers.contains(w.dataType(input))) return move(w.input(input));
  return w.cast(move(w.cast(w.input(input), DataType::Int8)), w.dataType(input));
}

std::string parameterWithShape(GraphWriter& w, std::size_t input, const Shape& shape) {
  if (w.shape(input) == shape) return w.input(input);
  if (w.operand(input).constant) return w.constant(*w.operand(input).constant, shape);
  return moveParameter(
      w, input, [&](const std::string& name) { return w.step("Reshape", {name, w.list(shape)}); });
}

/// Repeats a scale or a zero point to the input's size along every axis but one.
std::string parameterInBlocksAlong(GraphWriter& w, std::size_t input, std::int64_t blockAxis) {
  Ints axes = axisRange(0, w.rank());
  std::erase_if(axes, [&](std::int64_t axis) {
    return axis == blockAxis || w.shape(input)[axis] == w.shape()[axis];
  });
  if (axes.empty()) return w.input(input);
  return moveParameter(w, input, [&](std::string name) {
    for (const std::int64_t axis : axes) {
      Ints blocks = axisRange(0, w.shape()[axis]);
      for (std::int64_t& block : blocks) block /= w.shape()[axis] / w.shape(input)[axis];
      name = w.step("Gather", {name, w.list(blocks)}, {{"axis", axis}});
    }
    return name;
  });
}

/// WebNN's blocks may span several axes. ONNX has one scale for all, one for each position along an
/// axis, or blocks along one axis.
void writeQuantization(GraphWriter& w, std::string_view op) {
  constexpr std::size_t kScale = 1;
  constexpr std::size_t kZeroPoint = 2;
  if (w.dataType(kScale) == DataType::Float16) w.model().requireOpset(19);
  if (kFourBitIntegers.contains(w.dataType(kZeroPoint))) w.model().requireOpset(21);
  const auto withShape = [&](const Shape& shape) -> Names {
    return {w.input(0), parameterWithShape(w, kScale, shape),
            parameterWithShape(w, kZeroPoint, shape)};
  };
  const Shape& blocks = w.shape(kScale);
  const std::int64_t count = elementCount(blocks);
  if (count == 1) return w.finish(op, withShape({}));
  if (const std::int64_t axis = std::ranges::max_element(blocks) - blocks.begin();
      count == blocks[axis] && count == w.shape()[axis]) {
    return w.finish(op, withShape({count}), {{"axis", axis}});
  }

  w.model().requireOpset(21);
  const auto blockSize = [&](std::int64_t axis) { return w.shape()[axis] / blocks[axis]; };
  const std::int64_t axis = std::ranges::max(axisRange(0, w.rank()), {}, blockSize);
  w.finish(op,
           {w.input(0), parameterInBlocksAlong(w, kScale, axis),
            parameterInBlocksAlong(w, kZeroPoint, axis)},
           {{"axis", axis}, {"block_size", blockSize(axis)}});
}

template <class SlopeOptions>
void writeWithAlpha(GraphWriter& w, std::string_view op) {
  w.finish(op, w.inputs(), {{"alpha", w.rounded(w.options<SlopeOptions>().alpha)}});
}

}  // namespace

Writers arithmeticWriters() {
  Writers writers = {
      {"argMax", [](GraphWriter& w) { writeArgExtreme(w, "ArgMax"); }},
      {"argMin", [](GraphWriter& w) { writeArgExtreme(w, "ArgMin"); }},
      {"cast",
       [](GraphWriter& w) {
         w.finish("Cast", w.inputs(), {{"to", elementType(w.result().dataType)}});
       }},
      {"clamp", writeClamp},
      {"cumulativeSum", writeCumulativeSum},
      {"dequantizeLinear", [](GraphWriter& w) { writeQuantization(w, "DequantizeLinear"); }},
      {"elu", [](GraphWriter& w) { writeWithAlpha<EluOptions>(w, "Elu"); }},
      {"gelu", writeGelu},
      {"hardSigmoid", writeHardSigmoid},
      {"isInfinite", writeIsInfinite},
      {"leakyRelu", [](GraphWriter& w) { writeWithAlpha<LeakyReluOptions>(w, "LeakyRelu"); }},
      {"notEqual",
       [](GraphWriter& w) { w.finishWithCondition(w.step("Not", {w.step("Equal", w.inputs())})); }},
      {"quantizeLinear", [](GraphWriter& w) { writeQuantization(w, "QuantizeLinear"); }},
      {"where",
       [](GraphWriter& w) { w.finish("Where", {w.condition(0), w.input(1), w.input(2)}); }},
  };
  for (const Counterpart& op : kPlainCounterparts) {
    writers[op.webnn] = [&](GraphWriter& w) { w.finish(op.onnx, w.inputs()); };
  }
  for (const Counterpart& op : kPredicateCounterparts) {
    writers[op.webnn] = [&](GraphWriter& w) { w.finishWithCondition(w.step(op.onnx, w.inputs())); };
  }
  for (const Counterpart& op : kLogicalCounterparts) {
    writers[op.webnn] = [&](GraphWriter& w) {
      Names conditions;
      for (std::size_t i = 0; i < w.node().inputs.size(); ++i) conditions.push_back(w.condition(i));
      w.finishWithCondition(w.step(op.onnx, conditions));
    };
  }
  for (const Counterpart& op : kReductionCounterparts) {
    writers[op.webnn] = [&](GraphWriter& w) {
      const auto& options = w.options<ReduceOptions>();
      w.finish(op.onnx, {w.input(0), w.list(options.axesFor(w.rank()))},
               {{"keepdims", flag(options.keepDimensions)}});
    };
  }
  return writers;
}

}  // namespace nnconform::onnx
