#include "harness/judge/aggregate_check.h"

#include <format>
#include <numeric>
#include <set>

#include "reference/tolerance/structure.h"

namespace nnconform::judging {
namespace {

/// The elements of an output whose index along one axis is the same, or all of them.
struct Slice {
  std::int64_t stride;
  std::int64_t axisSize;
  std::int64_t index;
  double rms;
};

std::string describeAggregateLimit(std::size_t /*output*/, std::int64_t /*element*/) {
  return "as much, but not in so many elements";
}

/// The slice along an axis with the greatest root mean square of `scores`.
Slice findNoisiestSlice(std::span<const float> scores, std::int64_t stride, std::int64_t axisSize) {
  std::vector<double> squareSums(axisSize);
  for (const float* score = scores.data(); score != scores.data() + scores.size();) {
    for (double& squareSum : squareSums) {
      squareSum += std::transform_reduce(score, score + stride, score, 0.0);
      score += stride;
    }
  }
  const auto noisiest = std::ranges::max_element(squareSums);
  const double count = static_cast<double>(scores.size()) / static_cast<double>(axisSize);
  return {stride, axisSize, noisiest - squareSums.begin(), std::sqrt(*noisiest / count)};
}

/// It falls from the limit of one element towards `factor`, as a chi distribution's tail does.
double computeRmsLimit(const NoiseLimits& noise, double factor, double independentCount) {
  return factor + std::max(noise.sigmas - factor, 0.0) / std::sqrt(std::max(independentCount, 1.0));
}

}  // namespace

std::optional<Violation> checkRms(const ComparisonContext& context,
                                  const reference::StatisticalLimits& limits, std::size_t output,
                                  const OutputTraits& traits, std::span<const float> scores) {
  const NoiseLimits& noise = context.profile.noise;
  // Errors that have passed through several sums are correlated, so their mean square varies more.
  const double factor = noise.factor * (traits.hasSumsOfSums() ? 2 : 1);
  if (std::ranges::none_of(scores, [&](float score) { return score > factor; }))
    return std::nullopt;
  const std::int64_t elementCount = std::ssize(scores);
  std::vector<Slice> slices = {findNoisiestSlice(scores, elementCount, 1)};
  const Shape& shape = context.expected[output].shape();
  const Ints strides = reference::stridesOf(shape);
  for (std::size_t axis = 0; axis < shape.size() && !traits.hasSumsOfSums(); ++axis) {
    if (shape[axis] > 1) slices.push_back(findNoisiestSlice(scores, strides[axis], shape[axis]));
  }
  for (const Slice& slice : slices) {
    const double sumCount = static_cast<double>(std::min(traits.minSumCount, elementCount)) /
                            static_cast<double>(slice.axisSize);
    if (slice.rms <= computeRmsLimit(noise, factor, sumCount)) continue;
    ElementIndices members(context.expected.size());
    std::set<double> distinctValues;  // Equal sums have equal errors.
    for (std::int64_t i = 0; i < elementCount; ++i) {
      if (i / slice.stride % slice.axisSize != slice.index || scores[i] == 0) continue;
      members[output].push_back(i);
      distinctValues.insert(std::abs(valueAt(context.expected[output], i)));
    }
    const double limit = computeRmsLimit(
        noise, factor, std::min(sumCount, static_cast<double>(distinctValues.size())));
    if (slice.rms <= limit) continue;
    constexpr std::int64_t kSampleSize = 64;
    const std::vector<Deviation> sample =
        measureDeviations(context, limits, subsampleIndices(members, kSampleSize));
    if (EmulationCheck(context).explainsRms(sample, limit)) continue;
    return Violation{
        filterIndices(members, [&](std::size_t, std::int64_t i) { return scores[i] >= limit; }),
        describeAggregateLimit,
        std::format("each element is in range, but the root mean square error of {}'{}' is {:.3g} "
                    "times the limit",
                    slice.axisSize > 1 ? "a slice of " : "", context.graph.outputs[output].name,
                    slice.rms / limit)};
  }
  return std::nullopt;
}

std::optional<Violation> checkBias(const ComparisonContext& context, std::size_t output) {
  const Graph& graph = context.graph;
  const Node& last = *reference::producerOf(graph, graph.outputs[output].operand);
  if (!reference::endsQuantizedGroup({graph, last})) return std::nullopt;
  const auto elementCount = static_cast<double>(context.expected[output].size());
  const auto findBias = [&](const ElementIndices& elements) -> std::optional<double> {
    double steps = 0;
    for (const std::int64_t i : elements[output]) {
      steps += valueAt(context.computed[output], i) - valueAt(context.expected[output], i);
    }
    constexpr double kSigmas = 4;  // Of a sum of errors of one step with random signs.
    const double chance = kSigmas * std::sqrt(static_cast<double>(elements[output].size()));
    if (std::abs(steps) <= context.profile.maxBias * elementCount + chance) return std::nullopt;
    return steps / elementCount;
  };
  const ElementIndices differing =
      filterIndices(findIndices(context.findDifferences(true)),
                    [&](std::size_t k, std::int64_t) { return k == output; });
  if (!findBias(differing)) return std::nullopt;

  Profile evenTies = context.profile;
  evenTies.anyTies = false;
  const ComparisonContext evenContext = {evenTies, graph, context.inputs, context.expected,
                                         context.computed};
  const reference::StatisticalLimits limits = evenContext.computeStatisticalLimits();
  const ElementIndices moved = filterIndices(differing, [&](std::size_t, std::int64_t element) {
    return !Deviation(evenContext, limits, output, element).isAllowed;
  });
  return findBias(moved).transform([&](double bias) {
    return Violation{
        moved, describeAggregateLimit,
        std::format(
            "each element is in range, but '{}' has a bias of {:+.2f} steps, and {} is allowed",
            graph.outputs[output].name, bias, context.profile.maxBias)};
  });
}

}  // namespace nnconform::judging
