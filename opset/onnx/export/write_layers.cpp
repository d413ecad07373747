// Convolutions, pools, products, normalizations, resampling and recurrent networks.

#include <algorithm>

#include "opset/onnx/counterparts.h"
#include "opset/onnx/export/writers.h"
#include "opset/operators/convolution.h"
#include "opset/operators/matrix.h"
#include "opset/operators/normalization.h"
#include "opset/operators/pooling.h"
#include "opset/operators/recurrent.h"
#include "opset/operators/resample.h"

namespace nnconform::onnx {
namespace {

/// ONNX lists the padding at the start of every axis, and then that at the end.
template <class WindowOptions>
Attributes windowAttributes(const WindowOptions& options, const Ints& window) {
  Attributes attributes = {{"kernel_shape", window},
                           {"pads", pick(options.padding, {0, 2, 1, 3})},
                           {"strides", options.strides}};
  if (options.dilations != Ints{1, 1}) attributes.push_back({"dilations", options.dilations});
  return attributes;
}

void writeConv(GraphWriter& w) {
  const auto& options = w.options<Conv2dOptions>();
  Attributes attributes = windowAttributes(options, pick(w.shape(1), {2, 3}));
  attributes.push_back({"group", options.groups});
  w.finish("Conv", w.inputs(), attributes);
}

void writeConvTranspose(GraphWriter& w) {
  const auto& options = w.options<ConvTranspose2dOptions>();
  const Ints window = pick(w.shape(1), {2, 3});
  // ONNX's `output_shape` would move the padding, so `outputSizes` becomes `output_padding`.
  Ints extra;
  for (const int axis : {0, 1}) {
    const std::int64_t least = options.leastSize(axis, w.shape()[2 + axis], window[axis]);
    extra.push_back(w.result().shape[2 + axis] - least);
  }
  Attributes attributes = windowAttributes(options, window);
  attributes.insert(attributes.end(), {{"group", options.groups}, {"output_padding", extra}});
  w.finish("ConvTranspose", w.inputs(), attributes);
}

/// The defaults are WebNN's: an average does not count padding, and the norm is L2.
void writePool(GraphWriter& w, const std::string& op) {
  const auto& options = w.options<Pool2dOptions>();
  const Ints window = options.windowFor(w.shape());
  const bool isGlobal = window == pick(w.shape(), {2, 3}) && options.padding == Ints(4, 0);
  if (isGlobal && isFloat(w.dataType())) return w.finish("Global" + op, w.inputs());
  if (op == "AveragePool" && options.dilations != Ints{1, 1}) w.model().requireOpset(19);
  w.finish(op, w.inputs(), windowAttributes(options, window));
}

void writeGemm(GraphWriter& w) {
  const auto& options = w.options<GemmOptions>();
  w.finish("Gemm", w.inputs(),
           {{"alpha", w.rounded(options.alpha)},
            {"beta", w.rounded(options.beta)},
            {"transA", flag(options.aTranspose)},
            {"transB", flag(options.bTranspose)}});
}

void writeBatchNormalization(GraphWriter& w) {
  w.finish("BatchNormalization", {w.input(0), w.input(3), w.input(4), w.input(1), w.input(2)},
           {{"epsilon", w.rounded(w.options<BatchNormalizationOptions>().epsilon)}});
}

void writeInstanceNormalization(GraphWriter& w) {
  w.finish("InstanceNormalization", w.inputs(),
           {{"epsilon", w.rounded(w.options<InstanceNormalizationOptions>().epsilon)}});
}

void writeLayerNormalization(GraphWriter& w) {
  const auto& options = w.options<LayerNormalizationOptions>();
  w.finish("LayerNormalization", w.inputs(),
           {{"axis", options.axesFor(w.rank()).front()}, {"epsilon", w.rounded(options.epsilon)}});
}

/// Sizes, not scales, so that coordinates use the ratio of the sizes. The defaults are WebNN's:
/// half-pixel centres, and ties that go down.
void writeResample(GraphWriter& w) {
  const bool isLinear = w.options<Resample2dOptions>().mode == Interpolation::Linear;
  w.finish("Resize", {w.input(0), "", "", w.list(w.result().shape)},
           {{"mode", std::string(isLinear ? "linear" : "nearest")}});
}

/// ONNX has the two biases end to end.
std::string joinedBiases(GraphWriter& w) {
  if (!w.node().has(GruInput::kBias) && !w.node().has(GruInput::kRecurrentBias)) return "";
  const auto bias = [&](std::size_t input) {
    if (w.node().has(input)) return w.input(input);
    const Shape shape = pick(w.shape(GruInput::kWeight), {0, 1});
    return w.constant(Tensor({w.dataType(), shape}), shape);
  };
  return w.step("Concat", {bias(GruInput::kBias), bias(GruInput::kRecurrentBias)}, {{"axis", 1}});
}

template <class CellOptions>
void writeRecurrent(GraphWriter& w, std::string_view op, const Names& states,
                    Attributes attributes) {
  const auto& options = w.options<SequenceOptions<CellOptions>>();
  Names activations;
  for (std::int64_t direction = 0; direction < options.directionCount(); ++direction) {
    for (const Activation activation : options.cell.activations) {
      activations.emplace_back(kOnnxActivations.at(static_cast<std::size_t>(activation)));
    }
  }
  const std::string direction(kOnnxDirections.at(static_cast<std::size_t>(options.direction)));
  attributes.insert(attributes.end(), {{"activations", activations},
                                       {"direction", direction},
                                       {"hidden_size", options.cell.hiddenSize}});
  Names inputs = {w.input(0), w.input(1), w.input(2), joinedBiases(w), ""};
  inputs.insert(inputs.end(), states.begin(), states.end());

  // The sequence is WebNN's last output and ONNX's first.
  Names outputs = w.outputs();
  if (!options.returnSequence) outputs.emplace_back();
  std::rotate(outputs.begin(), outputs.end() - 1, outputs.end());
  w.model().addNode(op, inputs, outputs, attributes);
}

void writeGru(GraphWriter& w) {
  writeRecurrent<GruCellOptions>(
      w, "GRU", {w.input(GruInput::kHidden)},
      {{"linear_before_reset", flag(w.options<GruOptions>().cell.resetAfter)}});
}

void writeLstm(GraphWriter& w) {
  writeRecurrent<LstmCellOptions>(w, "LSTM",
                                  {w.input(LstmInput::kHidden), w.input(LstmInput::kCell)}, {});
}

}  // namespace

Writers layerWriters() {
  return {
      {"averagePool2d", [](GraphWriter& w) { writePool(w, "AveragePool"); }},
      {"batchNormalization", writeBatchNormalization},
      {"conv2d", writeConv},
      {"convTranspose2d", writeConvTranspose},
      {"gemm", writeGemm},
      {"gru", writeGru},
      {"instanceNormalization", writeInstanceNormalization},
      {"l2Pool2d", [](GraphWriter& w) { writePool(w, "LpPool"); }},
      {"layerNormalization", writeLayerNormalization},
      {"lstm", writeLstm},
      {"matmul", [](GraphWriter& w) { w.finish("MatMul", w.inputs()); }},
      {"maxPool2d", [](GraphWriter& w) { writePool(w, "MaxPool"); }},
      {"resample2d", writeResample},
      {"softmax",
       [](GraphWriter& w) {
         w.finish("Softmax", w.inputs(), {{"axis", w.options<SoftmaxOptions>().axis}});
       }},
  };
}

}  // namespace nnconform::onnx
