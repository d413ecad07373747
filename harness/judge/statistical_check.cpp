#include "harness/judge/statistical_check.h"

#include "harness/judge/aggregate_check.h"
#include "harness/judge/classification.h"
#include "harness/judge/interval_check.h"

namespace nnconform::judging {
namespace {

using reference::Alternatives;
using reference::makeAlternatives;
using reference::StatisticalLimits;

/// Batches start small, since one wrong element decides. Their limit bounds the memory.
std::int64_t growBatchSize(std::int64_t size) {
  constexpr std::int64_t kMaxBatchSize = 1 << 20;
  return std::min(64 * size, kMaxBatchSize);
}

/// Returns the subset of `suspects` that no accepted unspecified behaviour or overflow explains.
/// The statistical limits and the emulation model neither, and the intervals do.
ElementIndices removeUnspecified(const ComparisonContext& context, const StatisticalLimits& limits,
                                 const ElementIndices& suspects, Findings& findings) {
  const bool isShallow =
      std::ranges::none_of(analyzeOutputs(context.graph), &OutputTraits::hasSumsOfSums);
  const bool mayBeUnspecified =
      isShallow || context.accepts(reference::kEmptyWindow) || context.hasSpecialValues();
  if (countElements(suspects) == 0 || !mayBeUnspecified) return suspects;
  const ElementIndices inRange =
      subtractIndices(suspects, context.findOutOfRange(suspects, ToleranceRequest{}));
  // In float16, the worst case of flushing every term would cover real errors.
  const Alternatives unspecified = reference::getUnspecifiedBehaviours().set(
      reference::kFlushedSubnormals, !context.isAffectedBy(reference::kFloat16Arithmetic));
  const ElementIndices explained = context.findOutOfRange(inRange, {.without = unspecified});
  noteIntervalAlternatives(context, explained, findings);
  const ElementIndices overflowed =
      filterIndices(inRange, [&](std::size_t output, std::int64_t element) {
        return isShallow && limits.mayOverflow &&
               !std::isfinite(valueAt(context.computed[output], element));
      });
  return subtractIndices(suspects, mergeIndices(explained, overflowed));
}

/// Returns the wrong elements among the suspects. It stops at the first batch with one, and takes
/// the suspects that it has not examined to be wrong too.
ElementIndices findWrongElements(const ComparisonContext& context, const StatisticalLimits& limits,
                                 const Classification& elements, Findings& findings) {
  const std::size_t outputCount = context.expected.size();
  ElementIndices rest = elements.suspects;
  if (countElements(rest) == 0) return rest;
  // One very long sum is cheaper to bound than to emulate in every order.
  const bool hasVeryLongSum =
      std::ranges::any_of(analyzeOutputs(context.graph), [](const OutputTraits& traits) {
        return traits.hasVeryLongSum() && !traits.hasSumsOfSums();
      });
  if (hasVeryLongSum && findIntervalViolation(context, elements.worstSuspects)) return rest;
  EmulationCheck emulation(context);
  for (std::int64_t batchSize = 1; countElements(rest) > 0; batchSize = growBatchSize(batchSize)) {
    const ElementIndices indices =
        batchSize == 1 ? elements.worstSuspects : subsampleIndices(rest, batchSize);
    rest = subtractIndices(rest, indices);
    const std::vector<Deviation> batch = measureDeviations(context, limits, indices);
    const EmulationCheck::Result result = emulation.explainErrors(batch);
    const ElementIndices wrong = removeUnspecified(
        context, limits, collectIndices(result.unexplained, outputCount), findings);
    if (countElements(wrong) > 0) return mergeIndices(wrong, rest);
    if (!result.reproducedByFlushing.empty() || !result.boundedByFlushing.empty())
      findings.addNote(reference::kFlushedSubnormals);
    std::vector<Deviation> large = result.explainedByRounding;
    large.append_range(result.boundedByFlushing);
    std::erase_if(large, [&](const Deviation& x) { return !hasUninformativeLimit(context, x); });
    findings.illConditioned =
        mergeIndices(findings.illConditioned, collectIndices(large, outputCount));
    findings.allowanceUsed = 1;
  }
  return rest;
}

/// Compares elements whose limits are missing or uninformative with emulated errors alone. Returns
/// the first few that exceed those, from small samples to all the elements.
ElementIndices findUnexplainedErrors(const ComparisonContext& context,
                                     const StatisticalLimits& limits,
                                     const ElementIndices& elements) {
  ElementIndices rest = elements;
  if (countElements(rest) == 0) return rest;
  EmulationCheck emulation(context);
  emulation.perturbResults();
  for (std::int64_t batchSize = 2; countElements(rest) > 0; batchSize = growBatchSize(batchSize)) {
    const ElementIndices indices = subsampleIndices(rest, batchSize);
    rest = subtractIndices(rest, indices);
    std::vector<Deviation> batch = measureDeviations(context, limits, indices);
    for (Deviation& x : batch) x.discardModel(context);
    const EmulationCheck::Result result = emulation.explainErrors(batch);
    if (!result.unexplained.empty()) return collectIndices(result.unexplained, rest.size());
  }
  return rest;
}

/// Looks for other evidence on the elements that their limits say nothing of.
void checkUnlimitedElements(const ComparisonContext& context, const StatisticalLimits& limits,
                            std::span<const OutputTraits> traits, const Classification& elements,
                            Findings& findings) {
  const ElementIndices unexplained = findUnexplainedErrors(context, limits, elements.unlimited);
  // Emulation has no model of these, so an error that it does not explain may still be conforming.
  const bool isEmulationComplete = !context.hasSpecialValues() &&
                                   !context.accepts(reference::kTf32Operands) &&
                                   !context.accepts(reference::kBfloat16Operands) &&
                                   (!context.accepts(reference::kFastConvolution) ||
                                    context.accepts(reference::kFloat16Arithmetic));
  const ElementIndices wrong =
      filterIndices(unexplained, [&](std::size_t output, std::int64_t element) {
        return isEmulationComplete && !traits[output].hasDiscontinuity &&
               std::isfinite((*limits.outputs[output])[element].value);
      });
  findings.unexplainedCount += countElements(unexplained);
  if (countElements(wrong) == 0) return;
  findings.violation = {wrong,
                        [](std::size_t, std::int64_t) { return "the errors of emulated kernels"; },
                        "an error is far larger than those of emulated kernels"};
}

/// Notes the alternatives that `candidates` need, where no simpler explanation fits.
void noteAlternatives(const ComparisonContext& context, std::vector<Deviation> candidates,
                      Findings& findings) {
  // In the order of the errors that they allow.
  std::vector<reference::Alternative> widening = {
      reference::kUpperNeighbour, reference::kUnroundedOptions, reference::kIntegerInference,
      reference::kTruncatedSums,  reference::kFastConvolution,  reference::kFloat16Arithmetic,
      reference::kTf32Operands,   reference::kBfloat16Operands};
  std::erase_if(widening, [&](reference::Alternative id) { return !context.accepts(id); });
  Alternatives without;
  for (const reference::Alternative id : widening) without.set(id);
  const std::size_t outputCount = context.expected.size();
  // Keeps the candidates that exceed the limits `without` some alternatives, and returns the
  // others.
  const auto extractAllowed = [&] {
    const StatisticalLimits limits = context.computeStatisticalLimits(
        {context.makeMasks(collectIndices(candidates, outputCount)), without});
    std::vector<Deviation> allowed;
    for (Deviation& x : candidates) x = Deviation(context, limits, x.output, x.element);
    std::ranges::copy_if(candidates, std::back_inserter(allowed), &Deviation::isAllowed);
    std::erase_if(candidates, std::mem_fn(&Deviation::isAllowed));
    return allowed;
  };
  if (widening.empty() || candidates.empty()) return;
  extractAllowed();
  if (candidates.empty()) return;
  const Deviation worst = std::ranges::max(candidates, {}, &Deviation::getSeverity);
  const EmulationCheck::Result simpler =
      EmulationCheck(context, without).explainErrors({&worst, 1});
  if (!simpler.reproducedByFlushing.empty()) findings.addNote(reference::kFlushedSubnormals);
  if (simpler.unexplained.empty() && simpler.boundedByFlushing.empty()) return;
  // Of the alternatives that only add noise, the widest that is needed covers the others.
  const Alternatives noiseOnly =
      makeAlternatives({reference::kTruncatedSums, reference::kFastConvolution,
                        reference::kFloat16Arithmetic, reference::kTf32Operands});
  Alternatives needed;
  for (const reference::Alternative id : widening) {
    if (candidates.empty()) break;
    without.reset(id);
    ElementIndices needing =
        collectIndices(without.none() ? candidates : extractAllowed(), outputCount);
    if (countElements(needing) == 0) continue;
    if (id == reference::kFloat16Arithmetic ||
        (id == reference::kTruncatedSums && context.accepts(reference::kFloat16Arithmetic)))
      needing = findFloat16Evidence(context, needing);
    needed = (needed & ~noiseOnly).set(id, countElements(needing) > 0);
  }
  findings.usedAlternatives |= needed;
}

std::string describeLimit(const reference::StatisticalTensor& limits, DataType type, double sigmas,
                          std::int64_t element) {
  if (limits.getIntervals() != nullptr) return limits.getIntervals()->describe(element);
  const reference::Statistical x = limits[element];
  reference::Allowed interval({type, {1}}, {});
  const reference::Format& format = reference::formatOf(type);
  const double low = x.value - x.getRadius(sigmas);
  const double high = x.value + x.getRadius(sigmas);
  interval.allow(0, isFloat(type) ? reference::Range::between(format.up(low), format.down(high))
                                  : reference::Range::between(low, high));
  return interval.describe(0);
}

}  // namespace

ElementIndices checkStatisticalLimits(const ComparisonContext& context, const Masks& masks,
                                      Findings& findings) {
  if (countElements(masks) == 0) return ElementIndices(masks.size());
  const StatisticalLimits limits = context.computeStatisticalLimits();
  const std::vector<OutputTraits> traits = analyzeOutputs(context.graph);
  Classification elements = classifyElements(context, limits, traits, masks, findings);
  if (ElementIndices wrong = findWrongElements(context, limits, elements, findings);
      countElements(wrong) > 0) {
    findings.violation = {
        std::move(wrong), [&context, limits](std::size_t output, std::int64_t element) {
          return describeLimit(*limits.outputs[output], context.expected[output].dataType(),
                               context.profile.noise.sigmas, element);
        }};
  }
  if (!findings.violation) findings.violation = findIntervalViolation(context, elements.nearLimit);
  if (!findings.violation) checkUnlimitedElements(context, limits, traits, elements, findings);
  for (std::size_t k = 0; k < masks.size() && !findings.violation; ++k) {
    findings.violation = checkRms(context, limits, k, traits[k], elements.scores[k]);
  }
  if (!findings.violation) noteAlternatives(context, std::move(elements.noteCandidates), findings);
  return elements.unmodelled;
}

}  // namespace nnconform::judging
