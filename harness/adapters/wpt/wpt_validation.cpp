#include "harness/adapters/wpt/wpt_validation.h"

#include <algorithm>
#include <functional>
#include <map>

#include "opset/operators/convolution.h"
#include "opset/operators/movement.h"
#include "opset/operators/pooling.h"
#include "opset/operators/window.h"

namespace nnconform {
namespace {

using Rejection = std::optional<std::string_view>;

/// Whether any of `values` is larger than the item of `limits` at the same index.
bool exceedsLimits(const Ints& values, const Ints& limits) {
  return !std::ranges::equal(values, limits, std::less_equal{});
}

/// The height and width of an operand.
Ints getSpatialSizes(const Graph& graph, OperandId operand, InputLayout layout) {
  return toLayout(graph.descriptor(operand).shape, name(layout), "hw");
}

Ints addPadding(const Ints& sizes, const Ints& padding) {
  return {padding[0] + sizes[0] + padding[1], padding[2] + sizes[1] + padding[3]};
}

template <class WindowOptions>
Rejection checkAgainstPaddedInput(const WindowOptions& options, const Ints& paddedSizes) {
  if (exceedsLimits(options.strides, paddedSizes)) return "a stride larger than the padded input";
  if (exceedsLimits(options.dilations, paddedSizes)) {
    return "a dilation larger than the padded input";
  }
  return std::nullopt;
}

Rejection checkConv2d(const Graph& graph, const Node& node) {
  const auto& options = node.options.as<Conv2dOptions>();
  const Ints inputSizes = getSpatialSizes(graph, node.inputs[0], options.inputLayout);
  return checkAgainstPaddedInput(options, addPadding(inputSizes, options.padding));
}

Rejection checkPool2d(const Graph& graph, const Node& node) {
  const auto& options = node.options.as<Pool2dOptions>();
  const Ints paddedSizes =
      addPadding(getSpatialSizes(graph, node.inputs[0], options.layout), options.padding);
  // The specification allows this where the output size is rounded up.
  const Ints window = options.windowFor(graph.descriptor(node.inputs[0]).shape);
  const Ints dilatedWindow = {windowSpan(window[0], options.dilations[0]),
                              windowSpan(window[1], options.dilations[1])};
  if (exceedsLimits(dilatedWindow, paddedSizes)) {
    return "a dilated window larger than the padded input";
  }
  return checkAgainstPaddedInput(options, paddedSizes);
}

Rejection checkConvTranspose2d(const Graph& graph, const Node& node) {
  const auto& options = node.options.as<ConvTranspose2dOptions>();
  const Ints outputSizes = getSpatialSizes(graph, node.outputs[0], options.inputLayout);
  if (exceedsLimits(options.strides, outputSizes)) return "a stride larger than the output";
  if (exceedsLimits(options.dilations, outputSizes)) return "a dilation larger than the output";
  return std::nullopt;
}

Rejection checkSlice(const Graph& /*graph*/, const Node& node) {
  const auto& options = node.options.as<SliceOptions>();
  if (exceedsLimits(options.stridesFor(std::ssize(options.sizes)), options.sizes)) {
    return "a stride larger than the size of the slice";
  }
  return std::nullopt;
}

}  // namespace

bool hasOversizedSequence(const Graph& graph, const Node& node) {
  if (node.op->name != "gru" && node.op->name != "lstm") return false;
  const std::int64_t stepCount = graph.descriptor(node.inputs[0]).shape[0];
  return stepCount * graph.descriptor(node.outputs[0]).elementCount() > kMaxDimension;
}

std::optional<std::string_view> findWptRejection(const Graph& graph) {
  static const std::map<std::string_view, Rejection (*)(const Graph&, const Node&)> kChecks = {
      {"averagePool2d", checkPool2d},
      {"conv2d", checkConv2d},
      {"convTranspose2d", checkConvTranspose2d},
      {"l2Pool2d", checkPool2d},
      {"maxPool2d", checkPool2d},
      {"slice", checkSlice},
  };
  for (const Node& node : graph.nodes) {
    if (hasOversizedSequence(graph, node)) return "a sequence of hidden states that is too large";
    const auto check = kChecks.find(node.op->name);
    if (check == kChecks.end()) continue;
    if (const Rejection rejection = check->second(graph, node)) return rejection;
  }
  return std::nullopt;
}

}  // namespace nnconform
