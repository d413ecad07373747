#include "opset/limits.h"

#include <fmt/format.h>

namespace nnconform {
namespace {

SupportLimits limitsFromTables(TensorLimits OperandSpec::* column) {
  SupportLimits limits;
  for (const Operator& op : allOperators()) {
    auto& operands = limits.operators[std::string(op.name)];
    for (const OperandSpec& spec : op.inputs) operands.emplace(spec.name, spec.*column);
    for (const OperandSpec& spec : op.outputs) operands.emplace(spec.name, spec.*column);
  }
  return limits;
}

}  // namespace

const SupportLimits& allowedLimits() {
  static const SupportLimits kAllowed = limitsFromTables(&OperandSpec::allowed);
  return kAllowed;
}

const SupportLimits& requiredLimits() {
  static const SupportLimits kRequired = limitsFromTables(&OperandSpec::required);
  return kRequired;
}

std::optional<std::string> whyUnsupported(const SupportLimits& limits, const Graph& graph,
                                          const Node& node) {
  const auto operands = limits.operators.find(node.op->name);
  if (operands == limits.operators.end()) return fmt::format("no {}", node.op->name);
  const auto check = [&](const OperandSpec& spec, OperandId id) -> std::optional<std::string> {
    const auto found = operands->second.find(spec.name);
    if (id == kAbsent || found == operands->second.end() ||
        found->second.admits(graph.descriptor(id))) {
      return std::nullopt;
    }
    return fmt::format("no {} whose {} is {}", node.op->name, spec.name,
                       toString(graph.descriptor(id)));
  };
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (auto reason = check(node.op->input(i), node.inputs[i])) return reason;
  }
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    if (auto reason = check(node.op->output(i), node.outputs[i])) return reason;
  }
  return std::nullopt;
}

std::optional<std::string> whyUnsupported(const SupportLimits& limits, const Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (auto reason = whyUnsupported(limits, graph, node)) return reason;
  }
  for (const OperandInfo& operand : graph.operands) {
    if (operand.descriptor.byteLength() > limits.maxTensorByteLength) {
      return fmt::format("no tensor over {} bytes, such as {}", limits.maxTensorByteLength,
                         toString(operand.descriptor));
    }
    if (operand.constant && !limits.constant.admits(operand.descriptor)) {
      return fmt::format("no constant that is {}", toString(operand.descriptor));
    }
  }
  for (const Port& port : graph.inputs) {
    if (limits.input.admits(graph.descriptor(port.operand))) continue;
    return fmt::format("no input that is {}", toString(graph.descriptor(port.operand)));
  }
  for (const Port& port : graph.outputs) {
    if (limits.output.admits(graph.descriptor(port.operand))) continue;
    return fmt::format("no output that is {}", toString(graph.descriptor(port.operand)));
  }
  return std::nullopt;
}

}  // namespace nnconform
