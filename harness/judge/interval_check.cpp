#include "harness/judge/interval_check.h"

#include "harness/judge/output_traits.h"
#include "harness/judge/prefilter.h"
#include "reference/tolerance/emulation.h"

namespace nnconform::judging {
namespace {

using reference::Allowed;
using reference::makeAlternatives;
using reference::Range;

/// The number of elements of each output that stand for many.
constexpr std::int64_t kIntervalSampleSize = 256;

/// The fraction of its allowance that an element uses, on the side of its error.
double computeUsedFraction(const ComparisonContext& context, const Range& interval,
                           std::size_t output, std::int64_t element) {
  const double expected = valueAt(context.expected[output], element);
  const double error = valueAt(context.computed[output], element) - expected;
  const double fraction = error / ((error > 0 ? interval.high : interval.low) - expected);
  return fraction > 0 && std::isfinite(error) ? std::min(fraction, 1.0) : 0;
}

bool isUninformativeInterval(const ComparisonContext& context, const OutputTraits& traits,
                             const Range& interval, std::size_t output, std::int64_t element) {
  if (!interval.hasFinite()) return false;
  const double expected = valueAt(context.expected[output], element);
  const double error = std::abs(valueAt(context.computed[output], element) - expected);
  // An interval's magnitude adds those of the terms, and K terms of both signs sum to 1/√K of that.
  const double termCount =
      traits.hasTightIntervals() ? 1 : static_cast<double>(traits.maxTermCount);
  const double magnitude = std::max(interval.magnitude / std::sqrt(termCount),
                                    std::isfinite(expected) ? std::abs(expected) : 0);
  return isUninformative(context.profile, context.expected[output].dataType(), error,
                         (interval.high - interval.low) / 2, magnitude);
}

bool allowsEveryValue(const Range& interval, DataType type) {
  return !interval.endsOnly && interval.low <= lowest(type) && interval.high >= highest(type);
}

/// Whether intervals through the whole graph would take long, and be unbounded anyway.
bool isTooDeepForIntervals(const Graph& graph) {
  constexpr std::int64_t kMaxDepth = 8;
  constexpr std::int64_t kSmallElementCount = 1 << 16;
  return countOperandElements(graph) > kSmallElementCount &&
         std::ranges::max(analyzeOutputs(graph), {}, &OutputTraits::sumDepth).sumDepth > kMaxDepth;
}

/// Returns the subset of `elements` that is outside the intervals with no alternatives, or within
/// uninformative ones. These intervals are the fastest to compute. `closestToLimit` receives the
/// other element of each output that uses the most of its allowance.
ElementIndices findSuspects(const ComparisonContext& context, const ElementIndices& elements,
                            ElementIndices& closestToLimit) {
  if (countElements(elements) == 0) return elements;
  const std::vector<Allowed> intervals =
      context.computeIntervals(elements, {.without = ~makeAlternatives({reference::kEitherZero})});
  const std::vector<OutputTraits> traits = analyzeOutputs(context.graph);
  std::vector<double> maxFractions(elements.size());
  return filterIndices(elements, [&](std::size_t output, std::int64_t element) {
    const Range interval = intervals[output].rounded(element);
    if (!intervals[output].admits(element, context.computed[output], interval) ||
        isUninformativeInterval(context, traits[output], interval, output, element)) {
      return true;
    }
    const double fraction = computeUsedFraction(context, interval, output, element);
    if (fraction > maxFractions[output]) {
      maxFractions[output] = fraction;
      closestToLimit[output] = {element};
    }
    return false;
  });
}

/// The subset of `elements` that is close to the result of flushing subnormals: an end of the
/// interval, or an emulated value. The rest of the interval is no evidence of anything.
ElementIndices findFlushedResults(const ComparisonContext& context, const ElementIndices& elements,
                                  const std::vector<Allowed>& intervals) {
  using reference::EmulationConfig;
  if (countElements(elements) == 0) return elements;
  const reference::Emulator emulator(context.graph, context.inputs, context.profile,
                                     context.makeMasks(elements));
  const std::array emulations = {
      emulator.emulate({.flushing = EmulationConfig::kFlushesOperands}),
      emulator.emulate({.flushing = EmulationConfig::kFlushesEveryStep}),
      emulator.emulate(
          {.fused = true, .narrow = true, .flushing = EmulationConfig::kFlushesEveryStep})};
  return filterIndices(elements, [&](std::size_t output, std::int64_t element) {
    const double computed = valueAt(context.computed[output], element);
    const auto isClose = [&](double value) {
      return std::abs(computed - value) <= context.profile.cap.fraction * std::abs(computed);
    };
    const Range interval = intervals[output].rounded(element);
    return !std::isfinite(computed) || isClose(interval.low) || isClose(interval.high) ||
           std::ranges::any_of(emulations, [&](const auto& outputs) {
             return isClose(valueAt(outputs[output], element));
           });
  });
}

/// Separates the large errors that rounding explains, which make a case ill-conditioned, from those
/// that an accepted alternative explains.
void classifyLargeErrors(const ComparisonContext& context, const ElementIndices& allowed,
                         const std::vector<Allowed>& intervals, Findings& findings) {
  const std::vector<OutputTraits> traits = analyzeOutputs(context.graph);
  const ElementIndices large =
      filterIndices(allowed, [&](std::size_t output, std::int64_t element) {
        // Where no operator has a step, an integer is one off only by its rounding.
        const bool isRounding = !isFloat(context.expected[output].dataType()) &&
                                !traits[output].hasDiscontinuity &&
                                context.measureUlps(output, element) <= 1;
        return !isRounding &&
               isUninformativeInterval(context, traits[output], intervals[output].rounded(element),
                                       output, element);
      });
  if (countElements(large) == 0) return;
  const ElementIndices needFlushing =
      context.findOutOfRange(large, {.without = makeAlternatives({reference::kFlushedSubnormals})});
  const ElementIndices needAlternatives = context.findOutOfRange(
      subtractIndices(large, needFlushing),
      {.without = ~makeAlternatives({reference::kEitherZero, reference::kFloat16Arithmetic})});
  const ElementIndices explained =
      filterIndices(needAlternatives, [&](std::size_t output, std::int64_t element) {
        const bool isUnspecified = allowsEveryValue(intervals[output].rounded(element),
                                                    context.expected[output].dataType());
        findings.unspecifiedCount += isUnspecified ? 1 : 0;
        return isUnspecified || traits[output].hasTightIntervals() ||
               !std::isfinite(valueAt(context.computed[output], element));
      });
  findings.illConditioned = mergeIndices(
      findings.illConditioned,
      subtractIndices(
          large, mergeIndices(explained, findFlushedResults(context, needFlushing, intervals))));
}

std::optional<Violation> findViolation(
    const ComparisonContext& context, const ElementIndices& elements,
    const std::shared_ptr<const std::vector<Allowed>>& intervals) {
  ElementIndices wrong = context.findOutOfRange(elements, *intervals);
  if (countElements(wrong) == 0) return std::nullopt;
  return Violation{std::move(wrong), [intervals](std::size_t output, std::int64_t element) {
                     return (*intervals)[output].describe(element);
                   }};
}

/// If there are very many unresolved `elements` and a sample of them is wrong without exception,
/// takes them all to be. That saves their intervals, and affects only the count that is reported.
std::optional<Violation> findWidespreadViolation(const ComparisonContext& context,
                                                 const ElementIndices& elements) {
  constexpr std::int64_t kMinCount = 1 << 14;
  if (countElements(elements) < kMinCount) return std::nullopt;
  // A zero of the other sign is unresolved too, and is often allowed.
  const ElementIndices unresolved =
      filterIndices(elements, [&](std::size_t output, std::int64_t element) {
        return context.measureUlps(output, element) > 0;
      });
  ElementIndices sample = subsampleIndices(unresolved, kIntervalSampleSize);
  for (const auto& [output, element] : findWorstElements(context, unresolved)) {
    if (!std::ranges::contains(sample[output], element)) {
      sample[output].insert(std::ranges::upper_bound(sample[output], element), element);
    }
  }
  std::optional<Violation> violation = findIntervalViolation(context, sample);
  if (!violation || violation->elements != sample) return std::nullopt;
  return Violation{
      .elements = unresolved, .describeAllowed = violation->describeAllowed, .isEstimate = true};
}

}  // namespace

std::optional<Violation> findIntervalViolation(const ComparisonContext& context,
                                               const ElementIndices& elements) {
  if (countElements(elements) == 0) return std::nullopt;
  return findViolation(
      context, elements,
      std::make_shared<const std::vector<Allowed>>(context.computeIntervals(elements)));
}

ElementIndices findFloat16Evidence(const ComparisonContext& context,
                                   const ElementIndices& elements) {
  const std::vector<Node>& nodes = context.graph.nodes;
  const bool hasSteps =
      nodes.size() > 1 || !std::ranges::contains(reference::kFunctionNames, nodes.front().op->name);
  return filterIndices(elements, [&](std::size_t output, std::int64_t element) {
    return hasSteps && context.measureUlps(output, element) > 1;
  });
}

void noteIntervalAlternatives(const ComparisonContext& context, const ElementIndices& elements,
                              Findings& findings) {
  if (countElements(elements) == 0) return;
  for (const reference::AlternativeInfo& alternative : reference::allAlternatives()) {
    if (!alternative.noted || !context.accepts(alternative.id)) continue;
    const bool isFloat16 = alternative.id == reference::kFloat16Arithmetic;
    const ElementIndices sample = subsampleIndices(
        isFloat16 ? findFloat16Evidence(context, elements) : elements, kIntervalSampleSize);
    const ToleranceRequest request = {.without = makeAlternatives({alternative.id})};
    if (countElements(context.findOutOfRange(sample, request)) > 0)
      findings.addNote(alternative.id);
  }
}

void checkIntervals(const ComparisonContext& context, const Masks& masks, Findings& findings) {
  if (countElements(masks) == 0) return;
  if (isTooDeepForIntervals(context.graph)) {
    findings.illConditioned = mergeIndices(findings.illConditioned, findIndices(masks));
    return;
  }
  const PrefilterResult prefilter = prefilterElements(context, masks);
  findings.violation = findWidespreadViolation(context, prefilter.unresolved);
  if (findings.violation) return;
  ElementIndices closestToLimit(masks.size());
  const ElementIndices suspects = findSuspects(context, prefilter.unresolved, closestToLimit);
  const ElementIndices examined =
      mergeIndices(suspects, mergeIndices(closestToLimit, prefilter.worstCandidates));
  if (countElements(examined) == 0) return;
  const auto intervals =
      std::make_shared<const std::vector<Allowed>>(context.computeIntervals(examined));
  findings.violation = findViolation(context, suspects, intervals);
  if (findings.violation) return;
  forEachElement(examined, [&](std::size_t output, std::int64_t element) {
    const Range interval = (*intervals)[output].rounded(element);
    findings.allowanceUsed =
        std::max(findings.allowanceUsed, computeUsedFraction(context, interval, output, element));
  });
  classifyLargeErrors(context, suspects, *intervals, findings);
  // The brackets with float16 steps resolve elements without saying that they needed them.
  const ElementIndices needFloat16 =
      subtractIndices(prefilter.outsideTightBounds, prefilter.unresolved);
  noteIntervalAlternatives(context, mergeIndices(suspects, needFloat16), findings);
}

}  // namespace nnconform::judging
