#include "harness/judge/output_traits.h"

#include "reference/loops/nodes.h"
#include "reference/loops/products.h"
#include "reference/movement/movement.h"
#include "reference/tolerance/discrete_ranges.h"
#include "reference/tolerance/structure.h"
#include "reference/tolerance/wpt.h"

namespace nnconform::judging {
namespace {

OutputTraits mergeTraits(const OutputTraits& a, const OutputTraits& b) {
  return {std::max(a.sumDepth, b.sumDepth),
          std::max(a.maxTermCount, b.maxTermCount),
          std::min(a.minSumCount, b.minSumCount),
          a.hasProduct || b.hasProduct,
          a.hasDiscontinuity || b.hasDiscontinuity,
          a.isExactlySpecified && b.isExactlySpecified,
          a.specifiesSpecialValues && b.specifiesSpecialValues};
}

OutputTraits analyzeNode(const reference::Site& site) {
  constexpr std::array<std::string_view, 3> kClassifiers = {"isInfinite", "isNaN", "sign"};
  const Node& node = site.node;
  const std::string_view name = node.op->name;
  OutputTraits traits = {
      .hasProduct = reference::isProduct(node),
      .hasDiscontinuity = reference::isDiscontinuous(site),
      // The specification says how quantizeLinear rounds, although WPT allows it one step.
      .isExactlySpecified = reference::isDiscrete(site) || name == "quantizeLinear" ||
                            reference::isExactInWpt(*node.op, site.inputType()),
      .specifiesSpecialValues = reference::onlyCopies(node) || !isFloat(site.inputType()) ||
                                std::ranges::contains(kClassifiers, name)};
  if (reference::termCount(site) > 0 && isFloat(site.inputType()) && name != "reduceProduct") {
    traits.sumDepth = reference::isSequence(node) ? site.inputShape(0).front() : 1;
    traits.maxTermCount = reference::termCount(site);
    traits.minSumCount = reference::sumCount(site);
  }
  return traits;
}

}  // namespace

std::vector<OutputTraits> analyzeOutputs(const Graph& graph) {
  std::vector<OutputTraits> operands(graph.operands.size());
  for (const Node& node : graph.nodes) {
    OutputTraits inherited;
    for (const OperandId id : node.inputs) {
      if (id != kAbsent) inherited = mergeTraits(inherited, operands[id]);
    }
    OutputTraits own = analyzeNode({graph, node});
    own.sumDepth += inherited.sumDepth;
    // Only a rounded input, or the quotient of quantizeLinear, can fall on the other side of a
    // step.
    own.hasDiscontinuity &= !inherited.isExactlySpecified || node.op->name == "quantizeLinear";
    for (const OperandId id : node.outputs) operands[id] = mergeTraits(inherited, own);
  }
  std::vector<OutputTraits> outputs;
  outputs.reserve(graph.outputs.size());
  for (const Port& port : graph.outputs) outputs.push_back(operands[port.operand]);
  return outputs;
}

std::int64_t countOperandElements(const Graph& graph) {
  std::int64_t count = 0;
  for (const OperandInfo& operand : graph.operands) count += operand.descriptor.elementCount();
  return count;
}

}  // namespace nnconform::judging
