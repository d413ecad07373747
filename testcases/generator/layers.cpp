// The rules for products, windows, normalizations, quantization and recurrent networks.

#include <algorithm>

#include "opset/operators/convolution.h"
#include "opset/operators/matrix.h"
#include "opset/operators/normalization.h"
#include "opset/operators/pooling.h"
#include "opset/operators/recurrent.h"
#include "opset/operators/resample.h"
#include "testcases/generator/draft.h"

namespace nnconform::generator {
namespace {

void draftMatmul(Draft& draft) {
  const Shape& a = draft.x.shape();
  const Shape batch(a.begin(), a.end() - 2);
  Shape b = draft.drafter.shrunk(draft.random.chance(0.3) ? draft.drafter.grown(batch) : batch);
  const std::int64_t rows = std::max(a.back(), a[a.size() - 2]) * elementCount(b);
  b.insert(b.end(), {a.back(), draft.drafter.dimension(rows)});
  draft.add(b);
}

void draftGemm(Draft& draft) {
  const auto& options = draft.options<GemmOptions>();
  const Shape a = options.aTranspose ? pick(draft.x.shape(), {1, 0}) : draft.x.shape();
  const std::int64_t columns = draft.drafter.dimension(std::max(a[0], a[1]));
  draft.add(options.bTranspose ? Shape{columns, a[1]} : Shape{a[1], columns});
  draft.maybeAdd(draft.drafter.shrunk({a[0], columns}));
}

/// Sets padding, strides and dilations, and gives a window that fits in the padded input.
template <class WindowOptions>
Ints draftWindow(Draft& draft, WindowOptions& options, const Shape& nchw) {
  options.padding = draft.list(4, 0, 3);
  options.strides = draft.list(2, 1, 3);
  options.dilations = draft.list(2, 1, 3);
  Ints window;
  for (const std::size_t axis : {0, 1}) {
    const std::int64_t padded =
        nchw[2 + axis] + options.padding[2 * axis] + options.padding[2 * axis + 1];
    const std::int64_t most = (padded - 1) / options.dilations[axis] + 1;
    window.push_back(std::min(most, draft.random.pick<std::int64_t>({1, 1, 2, 3, 3, 3, 4, 5, 7})));
  }
  return window;
}

template <class ConvolutionOptions>
void draftConvolution(Draft& draft) {
  auto& options = draft.options<ConvolutionOptions>();
  const Shape input = toLayout(draft.x.shape(), name(options.inputLayout), "nchw");
  const Ints window = draftWindow(draft, options, input);
  options.groups = draft.random.chance(0.5) ? 1 : draft.drafter.divisorOf(input[1]);
  const std::int64_t each = draft.drafter.dimension(
      options.groups * std::max(input[0] * input[2] * input[3], input[1] / options.groups));
  Shape filter = {each * options.groups, input[1] / options.groups, window[0], window[1]};
  if constexpr (std::is_same_v<ConvolutionOptions, ConvTranspose2dOptions>) {
    filter = {each, input[1], window[0], window[1]};
    Ints sizes;
    for (const int axis : {0, 1}) {
      options.outputPadding[axis] = draft.random.between(0, options.strides[axis] - 1);
      sizes.push_back(options.leastSize(axis, input[2 + axis], window[axis]) +
                      options.outputPadding[axis]);
    }
    if (draft.random.chance(0.25)) {
      options.outputSizes = sizes;
      options.outputPadding = {0, 0};
    }
  }
  draft.add(toLayout(filter, "oihw", name(options.filterLayout)));
  draft.maybeAdd({each * options.groups});
}

void draftPool(Draft& draft) {
  auto& options = draft.options<Pool2dOptions>();
  if (draft.random.chance(0.15)) return;
  options.windowDimensions =
      draftWindow(draft, options, toLayout(draft.x.shape(), name(options.layout), "nchw"));
  if (draft.random.chance(0.2)) {
    const Shape output = draft.call.op->infer(draft.call).front().shape;
    options.outputSizes = toLayout(output, name(options.layout), "hw");
    options.outputShapeRounding = draft.random.pick({Rounding::Floor, Rounding::Ceil});
  }
}

void draftResample(Draft& draft) {
  auto& options = draft.options<Resample2dOptions>();
  if (draft.random.chance(0.6)) options.axes = {draft.anyAxis(), draft.anyAxis()};
  Ints sizes;
  for (const int i : {0, 1}) {
    // These scales have few bits, so the size is the same in any precision.
    options.scales[i] = draft.random.pick({0.25F, 0.5F, 0.75F, 1.0F, 1.5F, 2.0F, 2.0F, 3.0F});
    sizes.push_back(draft.random.between(1, 2 * draft.x.shape()[options.axes[i]] + 1));
  }
  if (draft.random.chance(0.5)) options.sizes = sizes;
}

void draftScaleAndBias(Draft& draft, const Ints& axes) {
  draft.maybeAdd(pick(draft.x.shape(), axes));
  draft.maybeAdd(pick(draft.x.shape(), axes));
}

void draftBatchNormalization(Draft& draft) {
  const std::int64_t axis = draft.options<BatchNormalizationOptions>().axis = draft.anyAxis();
  draft.add({draft.x.shape()[axis]});
  draft.add({draft.x.shape()[axis]}, Role::Positive);
  draftScaleAndBias(draft, {axis});
}

void draftLayerNormalization(Draft& draft) {
  auto& options = draft.options<LayerNormalizationOptions>();
  options.axes = draft.optionalAxes();
  draftScaleAndBias(draft, options.axesFor(draft.x.rank()));
}

void draftQuantization(Draft& draft) {
  Shape blocks = draft.x.shape();
  const std::int64_t form = draft.random.between(0, 2);
  const std::int64_t channelAxis = draft.random.between(0, draft.x.rank());
  for (std::int64_t axis = 0; axis < draft.x.rank(); ++axis) {
    if (form == 0) blocks[axis] = 1;
    if (form == 1 && axis != channelAxis) blocks[axis] = 1;
    if (form == 2) blocks[axis] = draft.drafter.divisorOf(blocks[axis]);
  }
  for (const std::size_t input : {1, 2}) {
    const OperandSpec& spec = draft.call.op->inputs[input];
    const DataType type =
        spec.sameTypeAs ? draft.x.dataType() : draft.random.pick(spec.allowed.dataTypes.members());
    draft.call.inputs.push_back(
        draft.drafter.operand({type, blocks}, input == 1 ? Role::Scale : Role::Data));
  }
}

template <class CellOptions>
void draftRecurrent(Draft& draft, CellOptions& options, const Shape& leading) {
  const Shape& input = draft.x.shape();
  const std::int64_t gates = std::ssize(options.activations) + 1;
  // Two draws within one call would come in an order that depends on the compiler.
  const Shape square = draft.drafter.shape(2, draft.drafter.settings().maxElements / gates);
  const std::int64_t hidden = options.hiddenSize =
      std::min(draft.drafter.dimension(input.back()), square.front());
  for (const OperandSpec& spec : std::span(draft.call.op->inputs).subspan(1)) {
    const Shape shape = recurrentOperandShape(spec.name, input, leading, gates, hidden);
    spec.presence == OperandSpec::kOptional ? draft.maybeAdd(shape, Role::Weight)
                                            : draft.add(shape, Role::Weight);
  }
}

template <class CellOptions>
void draftCell(Draft& draft) {
  draftRecurrent(draft, draft.options<CellOptions>(), {});
}

template <class CellOptions>
void draftSequence(Draft& draft) {
  auto& options = draft.options<SequenceOptions<CellOptions>>();
  options.steps = draft.x.shape()[0];
  draftRecurrent(draft, options.cell, {options.directionCount()});
}

}  // namespace

DraftRule layerRuleFor(const Operator& op) {
  static const std::map<std::string_view, DraftRule> kRules = {
      {"batchNormalization", draftBatchNormalization},
      {"conv2d", draftConvolution<Conv2dOptions>},
      {"convTranspose2d", draftConvolution<ConvTranspose2dOptions>},
      {"dequantizeLinear", draftQuantization},
      {"gemm", draftGemm},
      {"gru", draftSequence<GruCellOptions>},
      {"gruCell", draftCell<GruCellOptions>},
      {"instanceNormalization",
       [](Draft& draft) {
         draftScaleAndBias(draft, {draft.options<InstanceNormalizationOptions>().channelAxis()});
       }},
      {"layerNormalization", draftLayerNormalization},
      {"lstm", draftSequence<LstmCellOptions>},
      {"lstmCell", draftCell<LstmCellOptions>},
      {"matmul", draftMatmul},
      {"quantizeLinear", draftQuantization},
      {"resample2d", draftResample},
  };
  if (const auto found = kRules.find(op.name); found != kRules.end()) return found->second;
  return op.defaults.type() == typeid(Pool2dOptions) ? draftPool : nullptr;
}

}  // namespace nnconform::generator
