#include "fusion.h"

#include <algorithm>
#include <cmath>

#include "opset/operators/convolution.h"
#include "opset/operators/normalization.h"

namespace nnconform::properties {
namespace {

/// The only node that reads `operand`, if that is its first input and all its others are constants.
/// Null if there is none, or if `operand` is an output of the graph.
const Node* findFusableConsumer(const Graph& graph, OperandId operand) {
  const auto readsOperand = [&](const Node& node) {
    return std::ranges::contains(node.inputs, operand);
  };
  if (std::ranges::contains(graph.outputs, operand, &Port::operand) ||
      std::ranges::count_if(graph.nodes, readsOperand) != 1) {
    return nullptr;
  }
  const Node& node = *std::ranges::find_if(graph.nodes, readsOperand);
  const auto isConstant = [&](OperandId id) {
    return id != kAbsent && graph.operands[id].constant;
  };
  return std::ranges::all_of(std::span(node.inputs).subspan(1), isConstant) ? &node : nullptr;
}

const Node* findDequantization(const Graph& graph, OperandId operand) {
  const auto node = std::ranges::find(graph.nodes, std::vector{operand}, &Node::outputs);
  return node != graph.nodes.end() && node->op->name == "dequantizeLinear" ? &*node : nullptr;
}

/// Maps a flat index to an output channel.
struct ChannelIndexer {
  std::int64_t stride;
  std::int64_t channelCount;

  ChannelIndexer(const Shape& shape, std::size_t axis)
      : stride(computeStrides(shape)[axis]), channelCount(shape[axis]) {}

  std::int64_t getChannel(std::int64_t index) const { return index / stride % channelCount; }
};

ChannelIndexer makeWeightIndexer(const KernelCall& call) {
  const Shape& shape = call.inputs[1].shape;
  if (call.getName() == "matmul") return {shape, shape.size() - 1};
  return {shape, name(call.node.options.as<Conv2dOptions>().filterLayout).find('o')};
}

/// Indexes `DotProduct::outputIndex`.
ChannelIndexer makeOutputIndexer(const KernelCall& call) {
  if (call.getName() == "matmul") return {call.outputShape, call.outputShape.size() - 1};
  const InputLayout layout = call.node.options.as<Conv2dOptions>().inputLayout;
  return {toLayout(call.outputShape, name(layout), "nchw"), 1};
}

/// Input `index` of `node` at `channel`. The input has one value, or one for each channel.
float getChannelValue(const GraphState& state, const Node& node, std::size_t index,
                      std::int64_t channel) {
  const Floats& values = state.values[node.inputs[index]].values;
  return values[channel % std::ssize(values)];
}

/// The integers of a dequantizeLinear, less its zero point, which is the same for all channels.
Array subtractZeroPoint(const GraphState& state, const Node& dequantization) {
  Array array = state.values[dequantization.inputs[0]];
  for (float& value : array.values) value -= getChannelValue(state, dequantization, 2, 0);
  return array;
}

double requantize(std::int32_t accumulator, double multiplier, Requantization requantization) {
  if (requantization == Requantization::FloatMultiplier) {
    return std::nearbyint(static_cast<float>(accumulator) * static_cast<float>(multiplier));
  }
  int exponent = 0;
  const double fraction = std::frexp(multiplier, &exponent);
  if (requantization == Requantization::FixedPoint15) {  // TOSA's RESCALE: ties round up.
    const std::int64_t product = accumulator * std::llround(fraction * 0x1p15);
    return std::floor(std::ldexp(static_cast<double>(product), exponent - 15) + 0.5);
  }
  // gemmlowp: a rounding high multiplication, and then a shift whose ties round away from zero.
  const std::int64_t shifted = std::int64_t{accumulator} << std::max(exponent, 0);
  const std::int64_t high = (shifted * std::llround(fraction * 0x1p31) + (1 << 30)) >> 31;
  return std::round(std::ldexp(static_cast<double>(high), std::min(exponent, 0)));
}

}  // namespace

OperandId foldIntoWeights(const GraphState& state, KernelCall& call, bool roundsToFloat16) {
  const ChannelIndexer indexer = makeWeightIndexer(call);
  Floats scales(indexer.channelCount, 1);
  Floats biases = call.hasInput(2) ? call.inputs[2].values : Floats(indexer.channelCount);
  OperandId result = call.node.outputs[0];
  while (const Node* node = findFusableConsumer(state.graph, result)) {
    const std::string_view operatorName = node->op->name;
    const bool isNormalization = operatorName == "batchNormalization";
    if (operatorName != "add" && operatorName != "mul" && !isNormalization) break;
    for (std::int64_t c = 0; c < indexer.channelCount; ++c) {
      const auto getInput = [&](std::size_t i) { return getChannelValue(state, *node, i, c); };
      if (isNormalization) {
        const float epsilon =
            call.castOption(node->options.as<BatchNormalizationOptions>().epsilon);
        const float factor = getInput(3) / std::sqrt(getInput(2) + epsilon);
        scales[c] *= factor;
        biases[c] = (biases[c] - getInput(1)) * factor + getInput(4);
      } else if (operatorName == "mul") {
        scales[c] *= getInput(1);
        biases[c] *= getInput(1);
      } else {
        biases[c] += getInput(1);
      }
    }
    result = node->outputs[0];
  }

  Floats& weights = call.inputs[1].values;
  for (std::int64_t i = 0; i < std::ssize(weights); ++i)
    weights[i] *= scales[indexer.getChannel(i)];
  if (roundsToFloat16) {
    std::ranges::transform(weights, weights.begin(), roundToFloat16);
    std::ranges::transform(biases, biases.begin(), roundToFloat16);
  }
  call.inputs.resize(3);
  call.inputs[2] = {{indexer.channelCount}, biases};
  return result;
}

std::optional<FusedResult> computeQuantizedGroup(const GraphState& state, KernelCall call,
                                                 const Algorithm& algorithm) {
  const Graph& graph = state.graph;
  const Node* quantization = findFusableConsumer(graph, call.node.outputs[0]);
  const bool hasRelu = quantization != nullptr && quantization->op->name == "relu";
  if (hasRelu) quantization = findFusableConsumer(graph, quantization->outputs[0]);
  if (quantization == nullptr || quantization->op->name != "quantizeLinear") return std::nullopt;

  // A bias has the scale of the products, so its integers add to the accumulator.
  std::vector<const Node*> dequantizations;
  for (std::size_t i = 0; call.hasInput(i); ++i) {
    dequantizations.push_back(findDequantization(graph, call.node.inputs[i]));
    if (dequantizations[i] == nullptr) return std::nullopt;
    call.inputs[i] = subtractZeroPoint(state, *dequantizations[i]);
  }

  const OperandId result = quantization->outputs[0];
  const DataType outputType = graph.descriptor(result).dataType;
  const double zeroPoint = getChannelValue(state, *quantization, 2, 0);
  const double minValue = hasRelu ? zeroPoint : static_cast<double>(lowest(outputType));
  const auto maxValue = static_cast<double>(highest(outputType));
  const ChannelIndexer indexer = makeOutputIndexer(call);
  const auto computeDot = [&](const DotProduct& dot) {
    auto accumulator = static_cast<std::int32_t>(dot.bias);
    for (std::size_t i = 0; i < dot.inputs.size(); ++i) {
      accumulator += static_cast<std::int32_t>(dot.inputs[i] * dot.weights[i]);
    }
    const auto getScale = [&](const Node* node) -> double {
      return getChannelValue(state, *node, 1, indexer.getChannel(dot.outputIndex));
    };
    const double multiplier =
        getScale(dequantizations[0]) * getScale(dequantizations[1]) / getScale(quantization);
    const double stepCount = requantize(accumulator, multiplier, algorithm.requantization);
    return static_cast<float>(std::clamp(stepCount + zeroPoint, minValue, maxValue));
  };
  return FusedResult{result, mapDotProducts(call, algorithm, computeDot)};
}

}  // namespace nnconform::properties
