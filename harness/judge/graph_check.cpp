#include "harness/judge/graph_check.h"

#include "harness/judge/aggregate_check.h"
#include "harness/judge/fused_operators.h"
#include "harness/judge/interval_check.h"
#include "harness/judge/per_node_check.h"
#include "harness/judge/statistical_check.h"
#include "reference/reference.h"

namespace nnconform::judging {
namespace {

/// Gives every element that differs from the reference to the checks that can limit it.
Findings checkElements(const ComparisonContext& context) {
  const std::vector<OutputTraits> traits = analyzeOutputs(context.graph);
  Findings findings(traits.size());
  Masks intervalMasks = context.findDifferences(true);
  Masks statisticalMasks = context.makeMasks({});
  for (std::size_t k = 0; k < traits.size() && context.profile.noise.factor > 0; ++k) {
    if (traits[k].hasStatisticalLimits()) statisticalMasks[k] = intervalMasks[k];
    if (!traits[k].hasTightIntervals()) std::ranges::fill(intervalMasks[k], 0);
  }
  forEachElement(
      checkStatisticalLimits(context, statisticalMasks, findings),
      [&](std::size_t output, std::int64_t element) { intervalMasks[output][element] = 1; });
  if (!findings.violation) checkIntervals(context, intervalMasks, findings);
  for (std::size_t k = 0; k < traits.size() && !findings.violation; ++k) {
    findings.violation = checkBias(context, k);
  }
  return findings;
}

/// Judges the outputs as those of the graph with its decompositions fused, if it has any whose
/// exact results the graph allows too.
std::optional<Findings> checkFusedGraph(const ComparisonContext& context) {
  if (!context.accepts(reference::kFusedDecomposition)) return std::nullopt;
  const std::optional<Graph> fused = fuseDecompositions(context.graph);
  if (!fused || fused->inputs.size() != context.inputs.size()) return std::nullopt;
  const std::vector<Tensor> expected = reference::evaluate(*fused, context.inputs);
  Findings findings = checkElements(
      {context.profile, *fused, context.inputs, expected, context.computed, {}, context.verified});
  // The probes that matched an operator cannot show that it is the same on these inputs.
  if (findings.violation ||
      checkElements({context.profile, context.graph, context.inputs, context.expected, expected})
          .violation) {
    return std::nullopt;
  }
  findings.addNote(reference::kFusedDecomposition);
  return findings;
}

Verdict checkWholeGraph(const ComparisonContext& context) {
  const Findings findings = checkElements(context);
  const bool isClean = !findings.violation && countElements(findings.illConditioned) == 0;
  if (const std::optional<Findings> fused = isClean ? std::nullopt : checkFusedGraph(context)) {
    return decideVerdict(context, *fused);
  }
  return decideVerdict(context, findings);
}

}  // namespace

GraphCheck checkGraph(const ComparisonContext& context, const Rerun& rerun) {
  if (std::ranges::equal(context.expected, context.computed))
    return {{.elements = context.countElements()}};
  if (!rerun || context.graph.nodes.size() == 1) return {checkWholeGraph(context)};
  std::optional<Verdict> whole;
  if (std::ranges::none_of(analyzeOutputs(context.graph), &OutputTraits::hasSumsOfSums)) {
    whole = checkWholeGraph(context);
    if (whole->status != Status::Inconclusive) return {*whole};
  }
  const std::optional<PerNodeResult> nodes = checkEachNode(context, rerun);
  if (nodes && nodes->verdict.status == Status::Fail)
    return {nodes->verdict, nodes->failingNodeCase};
  if (!nodes || nodes->verdict.status != Status::Pass)
    return {whole ? *whole : checkWholeGraph(context)};

  // The rerun is right, and the undisturbed run may still have a fusion bug.
  ComparisonContext withRerun = context;
  withRerun.verified = nodes->outputs;
  Verdict verdict = checkWholeGraph(withRerun);
  if (verdict.status == Status::Pass) {
    verdict.allowanceUsed = std::max(verdict.allowanceUsed, nodes->verdict.allowanceUsed);
    for (const std::string& note : nodes->verdict.notes) {
      if (!std::ranges::contains(verdict.notes, note)) verdict.notes.push_back(note);
    }
  }
  return {verdict};
}

}  // namespace nnconform::judging
