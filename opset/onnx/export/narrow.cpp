#include "opset/onnx/export/narrow.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "opset/onnx/rearrange.h"
#include "opset/operators/convolution.h"
#include "opset/operators/movement.h"
#include "opset/operators/normalization.h"
#include "opset/operators/pooling.h"
#include "opset/operators/recurrent.h"
#include "opset/operators/reduction.h"
#include "opset/operators/resample.h"

namespace nnconform::onnx {
namespace {

/// Gives a call's results, the first of which has the shape `result`.
using Narrower = Operands (*)(Call call, const Shape& result);

Operands keep(const Call& call) { return call[0].builder().add(call); }

Operand inLayout(const Operand& x, std::string_view from, std::string_view to) {
  return permuted(x, layoutPermutation(from, to));
}

/// Applies a call whose first input and whose output are laid out as `layout`, in nchw.
Operands keepInNchw(Call& call, InputLayout& layout) {
  const std::string_view given = name(std::exchange(layout, InputLayout::Nchw));
  call.inputs[0] = inLayout(call[0], given, "nchw");
  return {inLayout(keep(call).front(), "nchw", given)};
}

template <class ConvolutionOptions>
Operands narrowConvolution(Call call, const Shape& /*result*/) {
  auto& options = call.options.as<ConvolutionOptions>();
  const auto given = std::exchange(options.filterLayout, ConvolutionOptions{}.filterLayout);
  call.inputs[1] = inLayout(call[1], name(given), name(options.filterLayout));
  return keepInNchw(call, options.inputLayout);
}

/// For each window of a pool, the number of its cells that are not padding, or 1 if there is none.
Tensor cellCounts(const Pool2dOptions& options, const Operand& input, const Ints& sizes) {
  const Ints& window = *options.windowDimensions;
  const auto count = [&](int axis, std::int64_t position) {
    std::int64_t real = 0;
    for (std::int64_t tap = 0; tap < window[axis]; ++tap) {
      const std::int64_t cell = position * options.strides[axis] + tap * options.dilations[axis] -
                                options.padding[2L * axis];
      real += cell >= 0 && cell < input.shape()[2 + axis] ? 1 : 0;
    }
    return std::max<std::int64_t>(real, 1);
  };
  Tensor counts({DataType::Float32, sizes});
  for (std::int64_t i = 0; i < counts.size(); ++i) {
    counts.set(i, count(0, i / sizes[1]) * count(1, i % sizes[1]));
  }
  return counts;
}

/// Runtimes refuse a pool whose padding is as wide as its window, so this pads first, with a value
/// that changes nothing. For a sum that is -0, which also keeps an optimizer from moving the
/// padding back into the pool, as it would a 0.
Operand poolWithWidePadding(std::string_view op, const Operand& input, const Pool2dOptions& options,
                            const Ints& sizes) {
  const bool averages = op == "averagePool2d";
  const bool isUnsigned = input.dataType() == DataType::Uint8;
  const Ints& padding = options.padding;
  const Operand padded =
      apply("pad", {averages || isUnsigned ? converted(input, DataType::Float32) : input},
            PadOptions{.beginningPadding = {0, 0, padding[0], padding[2]},
                       .endingPadding = {0, 0, padding[1], padding[3]},
                       .value = op == "maxPool2d" && !isUnsigned ? -INFINITY : -0.0L});
  const Ints& window = *options.windowDimensions;
  if (!averages) {
    const Pool2dOptions unpadded = {window, {0, 0, 0, 0}, options.strides, options.dilations};
    return converted(apply(op, {padded}, unpadded), input.dataType());
  }
  // Scaling an average that has counted the padding would round once more than the operator may.
  const std::int64_t channels = input.shape()[1];
  const Operand sums =
      apply("conv2d", {padded, filled(padded, {channels, 1, window[0], window[1]}, 1)},
            Conv2dOptions{
                .strides = options.strides, .dilations = options.dilations, .groups = channels});
  return converted(sums / input.builder().constant(cellCounts(options, input, sizes)),
                   input.dataType());
}

/// ONNX leaves the maximum of a window of padding alone undefined, where WebNN needs 0.
Operand zeroEmptyWindows(Operand pooled, const Shape& input, const Pool2dOptions& options) {
  const DataType type = pooled.dataType();
  for (const int axis : {0, 1}) {
    const std::int64_t dilation = options.dilations[axis];
    const std::int64_t outputCount = pooled.shape()[2 + axis];
    Tensor isEmpty({DataType::Uint8, axis == 0 ? Shape{outputCount, 1} : Shape{outputCount}});
    for (std::int64_t index = 0; index < outputCount; ++index) {
      const std::int64_t start = index * options.strides[axis] - options.padding[2L * axis];
      const std::int64_t end = start + ((*options.windowDimensions)[axis] - 1) * dilation;
      const std::int64_t firstInside =
          start >= 0 ? start : (start % dilation + dilation) % dilation;
      isEmpty.set(index, firstInside > std::min(end, input[2 + axis] - 1));
    }
    if (!std::ranges::contains(isEmpty.elements<std::uint8_t>(), 1)) continue;
    // ONNX Runtime has no Where for these types. The cast there and back keeps every bit.
    if (DataTypeSet{DataType::Int8, DataType::Uint32, DataType::Uint64}.contains(type)) {
      pooled = converted(pooled, DataType::Int64);
    }
    const Operand condition = pooled.builder().constant(std::move(isEmpty));
    pooled = apply("where", {condition, scalar(pooled, 0), pooled});
  }
  return converted(pooled, type);
}

/// ONNX's `ceil_mode` drops a last window that WebNN keeps, so extra padding stands in for it.
Operands narrowPool(Call call, const Shape& result) {
  auto& options = call.options.as<Pool2dOptions>();
  const std::string_view layout = name(options.layout);
  const Ints window = options.windowFor(call[0].shape());
  const Ints sizes = toLayout(result, layout, "hw");
  const Operand input = inLayout(call[0], layout, "nchw");
  options = {window, options.padding, options.strides, options.dilations};
  Ints& padding = options.padding;
  for (const int axis : {0, 1}) {
    const std::int64_t reach = (sizes[axis] - 1) * options.strides[axis] +
                               (window[axis] - 1) * options.dilations[axis] + 1;
    padding[2L * axis + 1] =
        std::max(padding[2L * axis + 1], reach - input.shape()[2 + axis] - padding[2L * axis]);
  }
  const std::string_view op = call.op->name;
  const bool isNarrow =
      std::max(padding[0], padding[1]) < window[0] && std::max(padding[2], padding[3]) < window[1];
  Operand pooled =
      isNarrow ? apply(op, {input}, options) : poolWithWidePadding(op, input, options, sizes);
  if (op == "maxPool2d") pooled = zeroEmptyWindows(pooled, input.shape(), options);
  return {inLayout(pooled, "nchw", layout)};
}

/// Gives a normalization the scale of 1 and the bias of 0 that it leaves out.
void supplyScaleAndBias(Call& call, const Shape& shape) {
  Operand& scale = call.inputs[call.inputs.size() - 2];
  Operand& bias = call.inputs.back();
  if (!scale) scale = filled(call[0], shape, 1);
  if (!bias) bias = filled(call[0], shape, 0);
}

Operands narrowBatchNormalization(Call call, const Shape& result) {
  const std::int64_t axis = std::exchange(call.options.as<BatchNormalizationOptions>().axis, 1);
  supplyScaleAndBias(call, {result[axis]});
  if (axis != 1) call.inputs[0] = reshaped(call[0], aroundAxis(result, axis));
  return {reshaped(keep(call).front(), result)};
}

Operands narrowInstanceNormalization(Call call, const Shape& result) {
  auto& options = call.options.as<InstanceNormalizationOptions>();
  supplyScaleAndBias(call, {result[options.channelAxis()]});
  return keepInNchw(call, options.layout);
}

/// Applies a call with the axes `last` of its first input moved to the end, and moves them back.
Operand keepWithAxesLast(Call& call, const Ints& last) {
  const Ints order = withAxesLast(call[0].rank(), last);
  call.inputs[0] = permuted(call[0], order);
  return permuted(keep(call).front(), inversePermutation(order));
}

Operands narrowLayerNormalization(Call call, const Shape& result) {
  auto& options = call.options.as<LayerNormalizationOptions>();
  Ints axes = options.axesFor(call[0].rank());
  supplyScaleAndBias(call, pick(result, axes));
  if (axes.empty()) {
    call.inputs = {reshape(call[0], {elementCount(result), 1}), reshape(call[1], {1}),
                   reshape(call[2], {1})};
    axes = {1};
  }
  options.axes = axisRange(call[0].rank() - std::ssize(axes), call[0].rank());
  return {reshaped(keepWithAxesLast(call, axes), result)};
}

/// ONNX reads an empty list as every axis, or else as a copy, which leaves out an abs or a square.
Operands narrowReduction(const Call& call, const Shape& result) {
  if (!call.options.as<ReduceOptions>().axesFor(call[0].rank()).empty()) return keep(call);
  const Operand column = reshape(call[0], {elementCount(result), 1});
  return {reshape(reduceKeeping(call.op->name, column, {1}), result)};
}

Operands narrowResample(Call call, const Shape& result) {
  auto& options = call.options.as<Resample2dOptions>();
  Ints axes = options.axes;
  std::ranges::sort(axes);
  if (options.mode != Interpolation::Linear || axes == Ints{1, 2}) return keep(call);
  options = {.mode = options.mode, .sizes = pick(result, axes)};
  return {keepWithAxesLast(call, axes)};
}

Operands narrowPrelu(Call call, const Shape& result) {
  if (call[0].shape() != result) call.inputs[0] = expand(call[0], result);
  return keep(call);
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): it is a Narrower.
Operands narrowMovement(Call call, const Shape& result) {
  return result.empty() ? applyAll("identity", {call[0]}) : keep(call);
}

/// Puts the gates of the weights and biases, inputs 1 to 4, in the order `gates`.
template <class CellOptions>
Operands keepWithGates(Call& call, std::string_view gates) {
  CellOptions& cell = call.options.as<SequenceOptions<CellOptions>>().cell;
  if (cell.layout == CellOptions{}.layout) return keep(call);
  for (Operand& operand : std::span(call.inputs).subspan(1, 4)) {
    if (!operand) continue;
    Operands parts;
    for (const char gate : gates) {
      parts.push_back(sliceAxis(operand, 1, cell.firstRow(gate), cell.hiddenSize));
    }
    operand = concat(parts, 1);
  }
  cell.layout = CellOptions{}.layout;
  return keep(call);
}

Operands narrowGru(Call call, const Shape& /*result*/) {
  return keepWithGates<GruCellOptions>(call, "zrn");
}

Operands narrowLstm(Call call, const Shape& /*result*/) {
  return keepWithGates<LstmCellOptions>(call, "iofg");
}

/// A cell is a sequence of one step in one direction, which takes its states last.
template <class CellOptions>
Operands narrowCell(Call call, const Shape& result) {
  constexpr bool kIsGru = std::is_same_v<CellOptions, GruCellOptions>;
  for (Operand& operand : call.inputs) {
    if (operand) operand = unsqueezed(operand, 0);
  }
  const auto states = call.inputs.begin() + GruCellInput::kHidden;
  std::rotate(states, states + (kIsGru ? 1 : 2), call.inputs.end());
  call.op = &findOperator(kIsGru ? "gru" : "lstm");
  call.options = SequenceOptions<CellOptions>{1, call.options.as<CellOptions>()};
  Operands outputs = (kIsGru ? narrowGru : narrowLstm)(call, result);
  for (Operand& output : outputs) output = reshape(output, result);
  return outputs;
}

bool isConstantZero(const OperandInfo& operand) {
  return operand.constant && std::ranges::all_of(operand.constant->bytes(), [](std::byte byte) {
           return byte == std::byte{};
         });
}

/// Of the 32-bit types, ONNX only dequantizes `int32`, and only with a zero point of 0.
Operands narrowQuantization(Call call, const OperandInfo& zeroPoint) {
  if (!kWideIntegers.contains(call[2].dataType())) return keep(call);
  const bool dequantizes = call.op->name == "dequantizeLinear";
  if (dequantizes && call[2].dataType() == DataType::Int32 && isConstantZero(zeroPoint)) {
    return keep(call);
  }
  // These integers pass the range of float16, so compute in float32.
  const DataType scaleType = call[1].dataType();
  call.inputs[1] = converted(call[1], DataType::Float32);
  if (dequantizes) return {converted(call.op->decompose(call).front(), scaleType)};
  call.inputs[0] = converted(call[0], DataType::Float32);
  return call.op->decompose(call);
}

/// In ONNX the output gate's peephole reads the new cell state, not the old.
bool hasPeepholes(const Node& node) {
  const std::string_view op = node.op->name;
  return (op == "lstm" && node.has(LstmInput::kPeephole)) ||
         (op == "lstmCell" && node.has(LstmCellInput::kPeephole));
}

}  // namespace

Graph narrow(const Graph& graph, const Writers& writers) {
  static const std::map<std::string_view, Narrower> kNarrowers = {
      {"averagePool2d", narrowPool},
      {"batchNormalization", narrowBatchNormalization},
      {"conv2d", narrowConvolution<Conv2dOptions>},
      {"convTranspose2d", narrowConvolution<ConvTranspose2dOptions>},
      {"gru", narrowGru},
      {"gruCell", narrowCell<GruCellOptions>},
      {"instanceNormalization", narrowInstanceNormalization},
      {"l2Pool2d", narrowPool},
      {"layerNormalization", narrowLayerNormalization},
      {"lstm", narrowLstm},
      {"lstmCell", narrowCell<LstmCellOptions>},
      {"maxPool2d", narrowPool},
      {"pad", narrowMovement},
      {"prelu", narrowPrelu},
      {"resample2d", narrowResample},
      {"reverse", narrowMovement},
      {"slice", narrowMovement},
      {"tile", narrowMovement},
      {"transpose", narrowMovement},
  };
  const Graph simpler = decompose(graph, [&](const Node& node) {
    const bool hasCounterpart =
        writers.contains(node.op->name) || kNarrowers.contains(node.op->name);
    return !hasCounterpart || hasPeepholes(node);
  });
  return rewrite(simpler, [&](const Node& node, const Call& call) {
    const std::string_view op = node.op->name;
    const Shape& result = simpler.descriptor(node.outputs.front()).shape;
    if (op.starts_with("reduce")) return narrowReduction(call, result);
    if (op == "quantizeLinear" || op == "dequantizeLinear") {
      return narrowQuantization(call, simpler.operands[node.inputs[2]]);
    }
    const auto found = kNarrowers.find(op);
    return found == kNarrowers.end() ? keep(call) : found->second(call, result);
  });
}

}  // namespace nnconform::onnx
