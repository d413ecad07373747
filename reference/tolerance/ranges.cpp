#include "reference/tolerance/ranges.h"

#include "reference/interpreter.h"
#include "reference/tolerance/discrete_ranges.h"

namespace nnconform::reference {
namespace {

/// The values that a tensor may have had before it was rounded to its type.
Allowed beforeRounding(const Tensor& tensor) {
  Allowed allowed(tensor.descriptor(), {});
  const Format& format = formatOf(tensor.dataType());
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    const auto value = static_cast<double>(tensor.get(i));
    allowed.allow(i, Range(value).widened(Budget{.ulps = 0.5}, format));
    if (std::isinf(value)) {
      allowed.allow(i,
                    exactProduct(Range::between(format.greatest, kInfinity), value > 0 ? 1 : -1));
    }
  }
  return allowed;
}

/// The reference's results of a node whose inputs have one value each.
std::vector<Allowed> evaluateExactly(const RangePass& pass) {
  NodeTensors tensors;
  for (const Allowed* input : pass.inputs) tensors.inputs.push_back(input->canonical());
  std::vector<Allowed> outputs;
  for (const OperandId id : pass.node.outputs) {
    const auto tensor = std::make_shared<Tensor>(pass.graph.descriptor(id));
    tensors.outputs.push_back(tensor.get());
    outputs.emplace_back(tensor);
  }
  evaluateNode({pass.graph, pass.node}, tensors);
  return outputs;
}

}  // namespace

std::vector<Allowed> computeNodeIntervals(const Site& site, const NodeModel& model,
                                          std::vector<const Allowed*> inputs) {
  RangePass pass(site, model.profile, model.rule, model.arithmetic);
  pass.foldedAddends = model.foldedAddends;
  pass.inputs = std::move(inputs);
  const Arithmetic::Scope scope(pass.arithmetic);
  const bool discrete = isDiscrete(site);
  std::vector<Allowed> outputs;
  if (discrete && std::ranges::all_of(pass.inputs, &Allowed::isCertain)) {
    outputs = evaluateExactly(pass);
  } else {
    for (const OperandId id : site.node.outputs) {
      outputs.emplace_back(site.graph.descriptor(id), site.wanted);
    }
  }
  pass.outputs = pointersTo(outputs);
  discrete ? allowDiscrete(pass) : allowDefinition(pass);
  for (const AlternativeInfo& alternative : allAlternatives()) {
    if (pass.arithmetic.accepted[alternative.id] && alternative.widen != nullptr &&
        std::ranges::contains(alternative.operators, site.node.op->name)) {
      alternative.widen(pass);
    }
  }
  return outputs;
}

std::vector<Allowed> computeIntervals(const Graph& graph, std::span<const Tensor> inputs,
                                      const Profile& profile, const ToleranceRequest& request) {
  const StandardFloats standard;
  const std::shared_ptr<const Graph> cells = unrolled(graph);
  const OperandTensors leaves(*cells, pointersTo(inputs));
  std::vector<std::optional<Allowed>> operands(cells->operands.size());
  for (OperandId id = 0; id < std::ssize(operands); ++id) {
    if (leaves[id]) operands[id].emplace(leaves[id]);
  }
  for (std::size_t i = 0; i < request.computedInputs.size(); ++i) {
    if (!request.computedInputs[i] || !isFloat(inputs[i].dataType())) continue;
    operands[cells->inputs[i].operand] = beforeRounding(inputs[i]);
  }
  const EpilogueFinder epilogues(*cells, inputs);
  const Masks masks = propagateDemand(*cells, request.outputMasks);
  const auto boundNode = [&](std::size_t index) {
    const Site site = {*cells, cells->nodes[index], masks[index]};
    std::vector<const Allowed*> nodeInputs;
    nodeInputs.reserve(site.node.inputs.size());
    for (const OperandId id : site.node.inputs) {
      nodeInputs.push_back(id == kAbsent ? nullptr : &operands[id].value());
    }
    std::vector<Allowed> results = computeNodeIntervals(
        site, NodeModel(site, profile, request, epilogues), std::move(nodeInputs));
    for (std::size_t i = 0; i < results.size(); ++i) {
      operands[site.node.outputs[i]] = std::move(results[i]);
    }
  };
  forEachNode(*cells, boundNode, [&](OperandId id) { operands[id].reset(); });

  // One operand may be an output under several names.
  std::vector<int> nameCounts(operands.size());
  for (const Port& port : cells->outputs) ++nameCounts[port.operand];
  std::vector<Allowed> outputs;
  for (const Port& port : cells->outputs) {
    Allowed& output = operands[port.operand].value();
    outputs.push_back(--nameCounts[port.operand] > 0 ? output : std::move(output));
  }
  return outputs;
}

}  // namespace nnconform::reference
