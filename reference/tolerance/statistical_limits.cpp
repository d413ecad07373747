#include "reference/tolerance/statistical_limits.h"

#include <deque>

#include "reference/loops/elements.h"
#include "reference/movement/movement.h"
#include "reference/movement/sources.h"
#include "reference/tolerance/discrete_ranges.h"
#include "reference/tolerance/ranges.h"
#include "reference/tolerance/statistical_pass.h"
#include "reference/tolerance/structure.h"

namespace nnconform::reference {
namespace {

using NodeInputs = std::vector<const StatisticalTensor*>;

bool isExactInput(const StatisticalTensor* input) {
  return input == nullptr || input->getExactTensor() != nullptr;
}

/// Whether a node copies elements whose sources are known.
bool hasKnownSources(const Site& site, const NodeInputs& inputs) {
  const std::string_view name = site.node.op->name;
  if (!onlyCopies(site.node) || name == "resample2d" || name.starts_with("scatter")) return false;
  if (name == "where") return isExactInput(inputs[0]);
  return !takesIndices(site.node) || isExactInput(inputs[1]);
}

bool needsIntervals(const Site& site) {
  constexpr std::array<std::string_view, 3> kUnmodelled = {"pow", "reduceProduct", "resample2d"};
  return (isDiscrete(site) && !isFloatCast(site)) || isDiscontinuous(site) ||
         std::ranges::contains(kUnmodelled, site.node.op->name);
}

std::vector<StatisticalTensor> allocateOutputs(const Site& site) {
  std::vector<StatisticalTensor> outputs;
  outputs.reserve(site.node.outputs.size());
  for (const OperandId id : site.node.outputs) outputs.emplace_back(site.graph.descriptor(id));
  return outputs;
}

std::vector<StatisticalTensor> copyElements(const Site& site, const NodeInputs& inputs) {
  std::vector<StatisticalTensor> outputs = allocateOutputs(site);
  if (site.node.op->name == "where") {
    const Readings readings = broadcasting(site);
    for (std::int64_t i = 0; i < readings[0].walk.size(); ++i) {
      if (!site.wants(i)) continue;
      const std::size_t input = (*inputs[0])[readings[0].walk[i]].value != 0 ? 1 : 2;
      outputs[0].getElements()[i] = (*inputs[input])[readings[input].walk[i]];
    }
    return outputs;
  }
  const Sources sources(site, takesIndices(site.node) ? inputs[1]->getExactTensor() : nullptr);
  const auto fill = static_cast<double>(castNumber(sources.fill(), site.outputType()));
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    const std::span elements = outputs[k].getElements();
    for (std::int64_t i = 0; i < std::ssize(elements); ++i) {
      if (!site.wants(i)) continue;
      const auto source = sources.of(k, i);
      elements[i] = source ? (*inputs[source->input])[source->element] : fill;
    }
  }
  return outputs;
}

std::vector<StatisticalTensor> evaluateOnIntervals(const Site& site, const NodeModel& model,
                                                   const NodeInputs& inputs) {
  std::deque<Allowed> converted;
  std::vector<const Allowed*> intervals;
  bool hasUnmodelledInput = false;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool isAligned = isPointwise(site) && site.inputShape(i) == site.outputShape();
    intervals.push_back(inputs[i]->getIntervals() != nullptr
                            ? inputs[i]->getIntervals()
                            : &converted.emplace_back(inputs[i]->convertToIntervals(
                                  model.profile.noise.sigmas, isAligned ? site.wanted : Mask())));
    hasUnmodelledInput |= std::ranges::any_of(inputs[i]->getElements(),
                                              [](Statistical x) { return std::isnan(x.value); });
  }
  std::vector<StatisticalTensor> outputs;
  for (Allowed& result : computeNodeIntervals(site, model, std::move(intervals))) {
    StatisticalTensor& output = outputs.emplace_back(std::move(result), site.wanted);
    if (hasUnmodelledInput) output.dropIntervals();
    for (Statistical& x : output.getElements()) {
      if (hasUnmodelledInput && !x.isExact()) x = kNaN;
      // One step is an ordinary error of a quantized value, however small that is.
      if (site.node.op->name == "quantizeLinear") {
        x.magnitude = std::max(x.magnitude, 1 / model.profile.inconclusive.errorFraction);
      }
    }
  }
  return outputs;
}

/// The values that a tensor may have had before it was rounded to its type.
StatisticalTensor modelUnroundedValues(const Tensor& tensor) {
  StatisticalTensor result(tensor.descriptor());
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    const Statistical x = valueAt(tensor, i);
    result.getElements()[i] = x.addBudget({.ulps = 0.5}, formatOf(tensor.dataType()));
  }
  return result;
}

/// Equal inputs that were kept wider all differ from their rounded values in the same direction.
void addCommonRounding(const Site& site, std::span<StatisticalTensor> results) {
  const double epsilon = formatOf(site.inputType()).epsilon();
  for (const StatisticalTensor& result : results) {
    for (Statistical& x : result.getElements()) x.bound += epsilon * std::abs(x.value);
  }
}

}  // namespace

StatisticalLimits computeStatisticalLimits(const Graph& graph, std::span<const Tensor> inputs,
                                           const Profile& profile,
                                           const ToleranceRequest& request) {
  const StandardFloats standard;
  const std::shared_ptr<const Graph> cells = unrolled(graph);
  const OperandTensors leaves(*cells, pointersTo(inputs));
  std::vector<std::shared_ptr<const StatisticalTensor>> operands(cells->operands.size());
  for (OperandId id = 0; id < std::ssize(operands); ++id) {
    if (leaves[id]) operands[id] = std::make_shared<StatisticalTensor>(leaves[id]);
  }
  for (std::size_t i = 0; i < request.computedInputs.size(); ++i) {
    if (!request.computedInputs[i] || !isFloat(inputs[i].dataType())) continue;
    operands[cells->inputs[i].operand] =
        std::make_shared<StatisticalTensor>(modelUnroundedValues(inputs[i]));
  }
  const EpilogueFinder epilogues(*cells, inputs);
  const Masks masks = propagateDemand(*cells, request.outputMasks);
  StatisticalLimits limits;
  const auto modelNode = [&](std::size_t index) {
    const Site site = {*cells, cells->nodes[index], masks[index]};
    const NodeModel model(site, profile, request, epilogues);
    NodeInputs nodeInputs;
    for (const OperandId id : site.node.inputs) {
      nodeInputs.push_back(id == kAbsent ? nullptr : operands[id].get());
    }
    std::vector<StatisticalTensor> results;
    // A copy of exact inputs is left to the intervals, which keep it as a plain tensor.
    if (hasKnownSources(site, nodeInputs) && !std::ranges::all_of(nodeInputs, isExactInput)) {
      results = copyElements(site, nodeInputs);
    } else if (needsIntervals(site)) {
      results = evaluateOnIntervals(site, model, nodeInputs);
    } else {
      results = allocateOutputs(site);
      limits.mayOverflow |= evaluateStatistically(site, model, nodeInputs, results);
      if (std::ranges::contains(request.computedInputs, true)) addCommonRounding(site, results);
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      operands[site.node.outputs[i]] = std::make_shared<StatisticalTensor>(std::move(results[i]));
    }
  };
  forEachNode(*cells, modelNode, [&](OperandId id) { operands[id].reset(); });
  for (const Port& port : cells->outputs) limits.outputs.push_back(operands[port.operand]);
  return limits;
}

}  // namespace nnconform::reference
