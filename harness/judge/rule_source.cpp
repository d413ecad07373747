#include "harness/judge/rule_source.h"

#include "harness/judge/deviation.h"
#include "harness/judge/output_traits.h"
#include "reference/reference.h"
#include "reference/tolerance/wpt.h"

namespace nnconform::judging {
namespace {

Tensor replaceSpecialValues(Tensor tensor, double replacement) {
  for (std::int64_t i = 0; isFloat(tensor.dataType()) && i < tensor.size(); ++i) {
    if (!std::isfinite(valueAt(tensor, i))) tensor.set(i, replacement);
  }
  return tensor;
}

/// The elements whose expected values change if the inputs' NaNs and infinities are replaced.
Masks findSpecialDependents(const ComparisonContext& context) {
  Masks dependents = context.makeMasks({});
  if (!context.hasSpecialValues()) return dependents;
  for (const double replacement : {-1000, 1000}) {
    Graph graph = context.graph;
    for (OperandInfo& operand : graph.operands) {
      if (!operand.constant) continue;
      operand.constant =
          std::make_shared<Tensor>(replaceSpecialValues(*operand.constant, replacement));
    }
    std::vector<Tensor> inputs;
    for (const Tensor& input : context.inputs)
      inputs.push_back(replaceSpecialValues(input, replacement));
    const std::vector<Tensor> outputs = reference::evaluate(graph, inputs);
    const Masks changed =
        ComparisonContext{context.profile, graph, inputs, context.expected, outputs}
            .findDifferences(true);
    for (std::size_t k = 0; k < changed.size(); ++k) {
      std::ranges::transform(dependents[k], changed[k], dependents[k].begin(), std::bit_or{});
    }
  }
  return dependents;
}

/// The subset of `elements` that the default profile rejects too, and for which it accepts no other
/// result on the ground that the specification is silent.
ElementIndices findSpecifiedViolations(const ComparisonContext& context,
                                       const std::vector<OutputTraits>& traits,
                                       const ElementIndices& elements) {
  static const Profile kDefault = loadProfile("default");
  const ComparisonContext lenient = {kDefault,         context.graph,    context.inputs,
                                     context.expected, context.computed, context.computedInputs};
  const ElementIndices bounded = filterIndices(elements, [&](std::size_t output, std::int64_t) {
    return traits[output].hasTightIntervals();
  });
  ElementIndices violations = subtractIndices(elements, bounded);
  if (countElements(violations) > 0 && context.profile.version != kDefault.version) {
    const auto limits = lenient.computeStatisticalLimits({lenient.makeMasks(violations)});
    violations = filterIndices(violations, [&](std::size_t output, std::int64_t element) {
      return !Deviation(lenient, limits, output, element).isAllowed;
    });
  }
  if (countElements(bounded) == 0) return violations;
  const auto intervals = lenient.computeIntervals(bounded);
  const auto specified = lenient.computeIntervals(
      bounded,
      {.without = reference::makeAlternatives({reference::kSaturation, reference::kUndefinedInteger,
                                               reference::kEmptyWindow, reference::kAnyUpdate})});
  return mergeIndices(violations, filterIndices(lenient.findOutOfRange(bounded, intervals),
                                                [&](std::size_t output, std::int64_t element) {
                                                  return intervals[output].describe(element) ==
                                                         specified[output].describe(element);
                                                }));
}

}  // namespace

Authority findRuleSource(const ComparisonContext& context, const ElementIndices& wrong) {
  const std::vector<OutputTraits> traits = analyzeOutputs(context.graph);
  const Masks specialDependents = findSpecialDependents(context);
  const Budget wpt = reference::wptBudget(context.graph);
  const auto violatesRule = [&](Authority rule, std::size_t output, std::int64_t element) {
    const OutputTraits& outputTraits = traits[output];
    const double expected = valueAt(context.expected[output], element);
    // The specification says almost nothing of NaN and the infinities, and WPT hardly tests them.
    const bool isSpecial = specialDependents[output][element] != 0 || !std::isfinite(expected);
    if (isSpecial && !outputTraits.specifiesSpecialValues) return false;
    const double ulps = context.measureUlps(output, element);
    if (rule == Authority::Specification) return outputTraits.isExactlySpecified && ulps > 0;
    const double error = std::abs(valueAt(context.computed[output], element) - expected);
    return !outputTraits.isExactlySpecified && ulps > wpt.ulps &&
           !(wpt.absolute > 0 && error <= wpt.absolute);
  };
  for (const Authority rule : {Authority::Specification, Authority::Wpt}) {
    if (!std::ranges::contains(traits, rule == Authority::Specification,
                               &OutputTraits::isExactlySpecified))
      continue;
    // One violation decides, so the samples start small, and the last is all the elements.
    const std::int64_t wrongCount = countElements(wrong);
    for (std::int64_t sampleSize = 16; sampleSize / 16 <= wrongCount; sampleSize *= 16) {
      const ElementIndices sample =
          filterIndices(subsampleIndices(wrong, sampleSize), std::bind_front(violatesRule, rule));
      if (countElements(findSpecifiedViolations(context, traits, sample)) > 0) return rule;
    }
  }
  return Authority::Ruling;
}

}  // namespace nnconform::judging
