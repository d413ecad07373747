#include "harness/judge/diagnosis.h"

#include <numbers>

#include <fmt/format.h>

#include "harness/judge/output_traits.h"
#include "opset/backend.h"
#include "opset/expression.h"
#include "opset/operators/convolution.h"
#include "opset/operators/pooling.h"
#include "reference/reference.h"
#include "reference/tolerance/emulation.h"
#include "reference/tolerance/structure.h"

namespace nnconform::judging {
namespace {

using reference::EmulationConfig;

/// Fewer elements than this may fit a pattern by chance.
constexpr std::int64_t kMinPatternSize = 4;

/// The number of wrong elements of each output on which a hypothesis is tested.
constexpr std::int64_t kHypothesisSampleSize = 32;

bool isUnwritten(const Tensor& tensor, std::int64_t element) {
  const std::int64_t size = byteSize(tensor.dataType());
  return std::ranges::count(tensor.bytes().subspan(element * size, size), kUnwrittenByte) == size;
}

std::optional<std::string> diagnoseUnwritten(const ComparisonContext& context,
                                             const ElementIndices& wrong) {
  // One byte may equal the marker by chance, so it takes most of the wrong elements.
  const auto countUnwritten = [&](const ElementIndices& elements) {
    return countElements(filterIndices(elements, [&](std::size_t output, std::int64_t element) {
      return isUnwritten(context.computed[output], element);
    }));
  };
  if (countUnwritten(subsampleIndices(wrong, kHypothesisSampleSize)) == 0) return std::nullopt;
  const std::int64_t count = countUnwritten(wrong);
  if (2 * count <= countElements(wrong)) return std::nullopt;
  return fmt::format("never writes {} of the elements", count);
}

/// The errors all lie in the last few elements of the output, or of each of its rows.
std::optional<std::string> diagnoseTail(const Shape& shape, const Ints& wrong) {
  constexpr std::int64_t kWidestVector = 64;
  for (const std::int64_t length : {elementCount(shape), shape.empty() ? 1 : shape.back()}) {
    std::int64_t tail = 0;
    for (auto element = wrong.begin(); element != wrong.end() && tail < kWidestVector; ++element) {
      tail = std::max(tail, length - *element % length);
    }
    // The chance that as many errors would fall there at random.
    const double chance = std::pow(static_cast<double>(tail) / static_cast<double>(length),
                                   static_cast<double>(wrong.size()));
    const bool dense = 2 * std::ssize(wrong) >= tail * (elementCount(shape) / length);
    if (tail < kWidestVector && 2 * tail < length && dense && chance <= 1.0 / 16) {
      return fmt::format("is wrong only in the last {}{}",
                         tail == 1 ? "element" : fmt::format("{} elements", tail),
                         length == elementCount(shape) ? "" : " of each row");
    }
  }
  return std::nullopt;
}

std::optional<InputLayout> findImageLayout(const Node& node) {
  const std::type_info& type = node.options.type();
  if (type == typeid(Conv2dOptions)) return node.options.as<Conv2dOptions>().inputLayout;
  if (type == typeid(Pool2dOptions)) return node.options.as<Pool2dOptions>().layout;
  if (type == typeid(ConvTranspose2dOptions)) {
    return node.options.as<ConvTranspose2dOptions>().inputLayout;
  }
  return node.op->name == "resample2d" ? std::optional(InputLayout::Nchw) : std::nullopt;
}

std::optional<std::string> diagnoseBorders(const Graph& graph, const Shape& shape,
                                           const Ints& wrong) {
  std::optional<InputLayout> layout;
  for (const Node& node : graph.nodes)
    layout = findImageLayout(node) ? findImageLayout(node) : layout;
  if (!layout || shape.size() != 4 || std::ssize(wrong) < kMinPatternSize) return std::nullopt;
  const Ints size = toLayout(shape, name(*layout), "hw");
  const Ints stride = toLayout(reference::stridesOf(shape), name(*layout), "hw");
  constexpr std::int64_t kMaxBorderWidth = 3;  // The padding of a 7 x 7 window.
  std::int64_t depth = 0;
  for (const std::int64_t element : wrong) {
    const std::int64_t y = element / stride[0] % size[0];
    const std::int64_t x = element / stride[1] % size[1];
    depth = std::max(depth, 1 + std::min({y, x, size[0] - 1 - y, size[1] - 1 - x}));
    if (depth > kMaxBorderWidth) return std::nullopt;
  }
  const auto inside = static_cast<double>(std::max<std::int64_t>(size[0] - 2 * depth, 0) *
                                          std::max<std::int64_t>(size[1] - 2 * depth, 0));
  const double chance = std::pow(1 - inside / static_cast<double>(size[0] * size[1]),
                                 static_cast<double>(wrong.size()));
  if (chance > 0.01) return std::nullopt;
  return "is wrong only on the borders of the image";
}

/// How many times closer to a model than to the expected values the outputs must be. The fewer and
/// the more alike their errors are, the likelier it is that a model fits them by chance.
double computeMinRatio(const ComparisonContext& context, const ElementIndices& wrong) {
  const std::int64_t count = countElements(wrong);
  // A shift or a factor gives errors of one sign, absolutely or relatively.
  const auto hasBothSigns = [&](bool isRelative) {
    const std::int64_t positiveCount =
        countElements(filterIndices(wrong, [&](std::size_t output, std::int64_t element) {
          const double expected = valueAt(context.expected[output], element);
          return (valueAt(context.computed[output], element) > expected) !=
                 (isRelative && expected < 0);
        }));
    return std::min(positiveCount, count - positiveCount) >= kMinPatternSize;
  };
  if (hasBothSigns(false) && hasBothSigns(true)) return 2;
  return count >= kMinPatternSize ? 8 : 16;
}

/// Whether most of the `wrong` outputs are `minRatio` times closer to `model` than to the expected
/// values.
bool matchesModel(const ComparisonContext& context, const ElementIndices& wrong,
                  std::span<const Tensor> model, double minRatio) {
  const ElementIndices matches =
      filterIndices(wrong, [&](std::size_t output, std::int64_t element) {
        const double computed = valueAt(context.computed[output], element);
        const double modelled = valueAt(model[output], element);
        const double error = std::abs(computed - valueAt(context.expected[output], element));
        return (std::isfinite(error) && std::abs(computed - modelled) * minRatio < error) ||
               (computed == modelled && error != 0);
      });
  return 10 * countElements(matches) >= 7 * countElements(wrong);
}

/// The graph with each `gelu` as 0.5 x (1 + tanh(sqrt(2/pi) (x + 0.044715 x^3))), in float32.
Graph substituteTanhGelu(const Graph& graph) {
  return rewrite(graph, [](const Node& node, const Call& call) -> std::vector<Operand> {
    if (node.op->name != "gelu") return call[0].builder().add(call);
    const Operand x = cast(call[0], DataType::Float32);
    const Operand inner =
        scalar(x, std::sqrt(2 / std::numbers::pi)) * (x + scalar(x, 0.044715) * x * x * x);
    return {cast(scalar(x, 0.5) * x * (scalar(x, 1) + apply("tanh", {inner})), call[0].dataType())};
  });
}

/// The faulty arithmetic that could change the graph's results, with a diagnosis for each. Only
/// flushing and a stagnating sum can cause errors as large as the values.
std::vector<std::pair<EmulationConfig, std::string_view>> listFaultyArithmetic(
    const ComparisonContext& context, std::int64_t wrongCount, bool hasLargeErrors) {
  using reference::allAlternatives;
  std::vector<std::pair<EmulationConfig, std::string_view>> faults = {
      {{.flushing = EmulationConfig::kFlushesEveryStep},
       allAlternatives()[reference::kFlushedSubnormals].description}};
  for (const auto& [id, bits] : {std::pair(reference::kTf32Operands, reference::kTf32Precision),
                                 {reference::kBfloat16Operands, reference::kBfloat16Precision}}) {
    if (!context.isAffectedBy(id) || hasLargeErrors) continue;
    for (const bool truncates : {false, true}) {
      // With so many partial sums, the accumulation adds no error of its own.
      faults.emplace_back(
          EmulationConfig{
              .order = {.lanes = 64}, .operandBits = bits, .truncatesOperands = truncates},
          allAlternatives()[id].description);
    }
  }
  const bool hasSums = std::ranges::any_of(context.graph.nodes, [&](const Node& node) {
    return reference::termCount({context.graph, node}) > 1;
  });
  for (const bool fused : {false, true}) {
    if (fused && !hasSums) break;
    if (wrongCount >= kMinPatternSize && !hasLargeErrors) {
      faults.emplace_back(EmulationConfig{.fused = fused, .truncates = true},
                          "truncates where it should round to nearest");
    }
    for (const int lanes : {1, 2, 4, 8, 16}) {
      if (!context.isAffectedBy(reference::kFloat16Arithmetic) ||
          (lanes > 1 && (!hasSums || hasLargeErrors)))
        break;
      faults.emplace_back(
          EmulationConfig{.order = {.lanes = lanes}, .fused = fused, .narrow = true},
          hasSums ? "accumulates in float16" : "rounds its steps to float16");
    }
  }
  return faults;
}

/// Names the first faulty algorithm that reproduces the wrong values.
std::optional<std::string> diagnoseAlgorithm(const ComparisonContext& context,
                                             const ElementIndices& wrong) {
  const Graph& graph = context.graph;
  const double minRatio = computeMinRatio(context, wrong);
  if (std::ranges::any_of(graph.nodes, [](const Node& node) { return node.op->name == "gelu"; }) &&
      matchesModel(context, wrong, reference::evaluate(substituteTanhGelu(graph), context.inputs),
                   minRatio)) {
    return "uses the tanh form of gelu";
  }
  const auto makeEmulator = [&](const ElementIndices& elements) {
    return reference::Emulator(graph, context.inputs, context.profile, context.makeMasks(elements));
  };
  // The element with the largest error rules most algorithms out, at a fraction of the cost.
  ElementIndices worst;
  double maxError = -1;
  forEachElement(wrong, [&](std::size_t output, std::int64_t element) {
    const double error = std::abs(valueAt(context.computed[output], element) -
                                  valueAt(context.expected[output], element));
    if (!(error > maxError) && !worst.empty()) return;
    maxError = error;
    worst.assign(wrong.size(), {});
    worst[output] = {element};
  });
  const reference::Emulator worstEmulator = makeEmulator(worst);
  double maxValue = 0;
  for (const Tensor& expected : context.expected) {
    for (std::int64_t i = 0; i < expected.size(); i += 1 + expected.size() / 256) {
      maxValue = std::fmax(maxValue, std::abs(valueAt(expected, i)));
    }
  }
  const bool hasLargeErrors = countElements(wrong) >= kMinPatternSize && maxError > maxValue / 4;
  for (const auto& [config, diagnosis] :
       listFaultyArithmetic(context, countElements(wrong), hasLargeErrors)) {
    if (!matchesModel(context, worst, worstEmulator.emulate(config), 1.25)) continue;
    // Errors that plain float32 arithmetic reproduces too need no other explanation.
    const reference::Emulator emulator = makeEmulator(wrong);
    if (matchesModel(context, wrong, emulator.emulate(config), minRatio) &&
        !matchesModel(context, wrong, emulator.emulate({}), minRatio)) {
      return std::string(diagnosis);
    }
  }
  return std::nullopt;
}

/// Names a rejected alternative whose results the wrong elements have.
std::optional<std::string> diagnoseAlternative(const ComparisonContext& context,
                                               const ElementIndices& wrong) {
  // These only widen intervals, so an error within them is not evidence of them.
  const reference::Alternatives widenOnly = reference::makeAlternatives(
      {reference::kFloat16Arithmetic, reference::kTruncatedSums, reference::kTf32Operands,
       reference::kBfloat16Operands, reference::kFastConvolution, reference::kFusedDecomposition});
  if (context.findOutOfRange(wrong, ToleranceRequest{}) != wrong) return std::nullopt;
  for (const reference::AlternativeInfo& alternative : reference::allAlternatives()) {
    if (widenOnly[alternative.id] || !context.isAffectedBy(alternative.id) ||
        context.accepts(alternative.id)) {
      continue;
    }
    const ToleranceRequest request = {.with = reference::makeAlternatives({alternative.id})};
    if (countElements(context.findOutOfRange(wrong, request)) == 0) {
      return std::string(alternative.description);
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> diagnoseFailure(const ComparisonContext& context,
                                         const ElementIndices& wrong) {
  // Emulating an element of a large, deep graph takes as long as the whole graph.
  constexpr std::size_t kMaxNodeCount = 8;
  constexpr std::int64_t kMaxElementCount = 1 << 22;
  const bool canEmulate =
      (context.graph.nodes.size() <= kMaxNodeCount ||
       countOperandElements(context.graph) <= kMaxElementCount) &&
      std::ranges::none_of(analyzeOutputs(context.graph), &OutputTraits::hasVeryLongSum);
  std::vector<std::string> diagnoses;
  const auto add = [&](std::optional<std::string> diagnosis) {
    if (diagnosis) diagnoses.push_back(std::move(*diagnosis));
    return diagnosis.has_value();
  };
  if (!add(diagnoseUnwritten(context, wrong)) && canEmulate) {
    const ElementIndices few = subsampleIndices(wrong, kHypothesisSampleSize);
    const bool hasTightIntervals =
        context.profile.comparison == Profile::kRanges &&
        std::ranges::all_of(analyzeOutputs(context.graph), [&](const OutputTraits& traits) {
          return context.graph.nodes.size() == 1 ? !traits.hasSumsOfSums()
                                                 : traits.hasTightIntervals();
        });
    if (!add(diagnoseAlgorithm(context, few)) && hasTightIntervals) {
      add(diagnoseAlternative(context, few));
    }
  }
  for (std::size_t output = 0; output < wrong.size(); ++output) {
    if (std::ssize(wrong[output]) != countElements(wrong)) continue;
    const Shape& shape = context.expected[output].shape();
    if (!add(diagnoseTail(shape, wrong[output])))
      add(diagnoseBorders(context.graph, shape, wrong[output]));
  }
  return diagnoses;
}

}  // namespace nnconform::judging
