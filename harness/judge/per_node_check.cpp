#include "harness/judge/per_node_check.h"

#include <fmt/format.h>

#include "harness/judge/graph_check.h"
#include "opset/builder.h"
#include "reference/reference.h"
#include "reference/tolerance/structure.h"

namespace nnconform::judging {
namespace {

std::string getOperandName(const Graph& graph, OperandId id) {
  const std::string& name = graph.operands[id].name;
  return name.empty() ? fmt::format("operand{}", id) : name;
}

/// Unique, although two operands may have one name.
std::string makePortName(const Graph& graph, OperandId id) {
  return fmt::format("{}#{}", getOperandName(graph, id), id);
}

/// One node as a case, and which of its inputs the backend may have kept wider than their type.
struct NodeCase {
  Case testCase;
  std::vector<bool> computedInputs;
};

/// Constants stay constants, and `values` has every other operand.
NodeCase extractNodeCase(const Graph& graph, const Node& node,
                         const std::vector<const Tensor*>& values) {
  GraphBuilder builder;
  OperandCopies operands;
  std::vector<Tensor> inputs;
  std::vector<bool> computed;
  for (const OperandId id : node.inputs) {
    if (id == kAbsent || operands[id]) continue;
    if (graph.operands[id].constant) {
      operands[id] = builder.constant(graph.operands[id].constant);
      builder.setName(operands[id], getOperandName(graph, id));
      continue;
    }
    operands[id] = builder.input(makePortName(graph, id), graph.descriptor(id));
    inputs.push_back(*values[id]);
    const Node* const producer = reference::producerOf(graph, id);
    computed.push_back(producer != nullptr && producer->op->name != "cast");
  }
  copyNode(builder, graph, node, operands);
  NamedOperands outputs;
  for (const OperandId id : node.outputs)
    outputs.emplace_back(makePortName(graph, id), operands[id]);
  return {{std::string(node.op->name), builder.build(outputs), std::move(inputs)}, computed};
}

Verdict checkNode(const Profile& profile, const NodeCase& nodeCase,
                  std::span<const Tensor> computed) {
  const Case& testCase = nodeCase.testCase;
  const std::vector<Tensor> expected = reference::evaluate(testCase.graph, *testCase.inputs);
  ComparisonContext context = {profile, testCase.graph, *testCase.inputs, expected, computed};
  Verdict verdict = checkGraph(context, {}).verdict;
  if (verdict.status != Status::Fail) return verdict;
  // A fused kernel may write an intermediate out and still go on with its wider value.
  context.computedInputs = nodeCase.computedInputs;
  return checkGraph(context, {}).verdict;
}

}  // namespace

std::optional<PerNodeResult> checkEachNode(const ComparisonContext& context, const Rerun& rerun) {
  const Graph& graph = context.graph;
  Graph exposed = graph;
  exposed.outputs.clear();
  for (const Node& node : graph.nodes) {
    for (const OperandId id : node.outputs) exposed.outputs.push_back({fmt::format("#{}", id), id});
  }
  const std::optional<std::vector<Tensor>> results = rerun(exposed, context.inputs);
  if (!results) return std::nullopt;

  std::vector<const Tensor*> values(graph.operands.size());
  for (std::size_t i = 0; i < graph.inputs.size(); ++i)
    values[graph.inputs[i].operand] = &context.inputs[i];
  for (std::size_t i = 0; i < results->size(); ++i)
    values[exposed.outputs[i].operand] = &(*results)[i];
  PerNodeResult result;
  for (const Port& port : graph.outputs) result.outputs.push_back(*values[port.operand]);

  std::span<const Tensor> rest = *results;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    const std::span<const Tensor> computed = rest.first(node.outputs.size());
    rest = rest.subspan(computed.size());
    NodeCase nodeCase = extractNodeCase(graph, node, values);
    Verdict verdict = checkNode(context.profile, nodeCase, computed);
    for (const std::string& note : verdict.notes) {
      if (std::ranges::count(result.verdict.notes, note) == 0) result.verdict.notes.push_back(note);
    }
    result.verdict.allowanceUsed = std::max(result.verdict.allowanceUsed, verdict.allowanceUsed);
    if (verdict.status == Status::Pass ||
        (verdict.status == Status::Inconclusive && result.verdict.status != Status::Pass)) {
      continue;
    }
    nodeCase.testCase.name =
        fmt::format("operator {} of {}, {} '{}'", i + 1, graph.nodes.size(), node.op->name,
                    node.label.empty() ? getOperandName(graph, node.outputs.front()) : node.label);
    verdict.reason = fmt::format("{}, on the backend's own inputs to it: {}",
                                 nodeCase.testCase.name, verdict.reason);
    result.verdict = std::move(verdict);
    if (result.verdict.status == Status::Fail) {
      result.failingNodeCase = std::move(nodeCase.testCase);
      break;
    }
  }
  return result;
}

}  // namespace nnconform::judging
