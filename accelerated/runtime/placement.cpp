#include "accelerated/runtime/placement.h"

#include <algorithm>

#include <fmt/format.h>

#include "opset/builder.h"

namespace nnconform::ml {
namespace {

/// A call as a graph of its own.
nnconform::Graph alone(Call call) {
  nnconform::GraphBuilder builder;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (call[i]) call.inputs[i] = builder.input(std::to_string(i), call[i].descriptor());
  }
  NamedOperands outputs;
  for (const Operand& output : builder.add(call)) {
    outputs.emplace_back(std::to_string(outputs.size()), output);
  }
  return builder.build(outputs);
}

/// Adds the nodes of `part` to the builder of `call`, with the call's inputs as its own.
std::vector<Operand> splice(const nnconform::Graph& part, const Call& call) {
  nnconform::GraphBuilder& builder = call[0].builder();
  OperandCopies operands;
  for (const Port& input : part.inputs) operands[input.operand] = call[std::stoul(input.name)];
  for (const Node& node : part.nodes) copyNode(builder, part, node, operands);
  std::vector<Operand> outputs;
  outputs.reserve(part.outputs.size());
  for (const Port& output : part.outputs) outputs.push_back(operands[output.operand]);
  return outputs;
}

/// Replaces each node that the device lacks by its decomposition, and so on down, if that ends
/// within the limits.
nnconform::Graph decomposeToFit(const nnconform::Graph& graph, const SupportLimits& limits,
                                std::vector<Substitution>& substitutions) {
  return rewrite(graph, [&](const Node& node, const Call& call) {
    const auto reason = whyUnsupported(limits, graph, node);
    if (reason && canDecompose(graph, node)) {
      const nnconform::Graph once = rewrite(
          alone(call), [](const Node&, const Call& copy) { return copy.op->decompose(copy); });
      std::vector<Substitution> inner;
      const nnconform::Graph parts = decomposeToFit(once, limits, inner);
      if (!whyUnsupported(limits, parts)) {
        substitutions.push_back(
            {Substitution::kDecomposed, std::string(node.op->name), node.label, *reason});
        return splice(parts, call);
      }
    }
    return call[0].builder().add(call);
  });
}

/// Why the device cannot run a node whose every operand may have to cross to or from the CPU.
std::optional<std::string> whyNotOnDevice(const SupportLimits& limits,
                                          const nnconform::Graph& graph, const Node& node) {
  if (auto reason = whyUnsupported(limits, graph, node)) return reason;
  for (const auto* ids : {&node.inputs, &node.outputs}) {
    for (const OperandId id : *ids) {
      if (id == kAbsent) continue;
      const auto& [descriptor, name, constant] = graph.operands[id];
      const bool fits = constant ? limits.constant.admits(descriptor) &&
                                       descriptor.byteLength() <= limits.maxTensorByteLength
                                 : canHold(limits, descriptor);
      if (!fits) return "no tensor that is " + nnconform::toString(descriptor);
    }
  }
  return std::nullopt;
}

}  // namespace

std::string toString(const Substitution& substitution) {
  const auto& [kind, op, label, reason] = substitution;
  return fmt::format("{}{} {}: the device has {}", op, label.empty() ? "" : " [" + label + "]",
                     kind == Substitution::kDecomposed ? "is decomposed" : "runs on the cpu",
                     reason);
}

bool canHold(const SupportLimits& limits, const Descriptor& descriptor) {
  return limits.input.admits(descriptor) && limits.output.admits(descriptor) &&
         descriptor.byteLength() <= limits.maxTensorByteLength;
}

Placement place(const nnconform::Graph& graph, const SupportLimits& limits) {
  if (!whyUnsupported(limits, graph)) return {graph, std::vector<int>(graph.nodes.size()), {}};
  Placement placement;
  placement.graph = decomposeToFit(graph, limits, placement.substitutions);
  const bool isSplit = whyUnsupported(limits, placement.graph).has_value();
  std::vector<int> readyAt(placement.graph.operands.size());
  for (const Node& node : placement.graph.nodes) {
    const auto reason = isSplit ? whyNotOnDevice(limits, placement.graph, node) : std::nullopt;
    if (reason) {
      placement.substitutions.push_back(
          {Substitution::kOnCpu, std::string(node.op->name), node.label, *reason});
    }
    int stage = 0;
    for (const OperandId id : node.inputs) stage = std::max(stage, id == kAbsent ? 0 : readyAt[id]);
    if (stage % 2 != (reason ? 1 : 0)) ++stage;
    for (const OperandId id : node.outputs) readyAt[id] = stage;
    placement.stages.push_back(stage);
  }
  return placement;
}

}  // namespace nnconform::ml
