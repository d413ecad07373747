#include "opset/defined/defined_operator.h"

#include <algorithm>

#include "opset/require.h"

namespace nnconform {
namespace {

bool isCellOf(std::string_view cell, std::string_view sequence) {
  return (sequence == "gru" && cell == "gruCell") || (sequence == "lstm" && cell == "lstmCell");
}

std::vector<Operand> expandChecked(const DefinedOperator& definition, const Call& call) {
  try {
    std::vector<Operand> results = definition.expand(call);
    const std::vector<Descriptor> wanted = call.op->infer(call);
    require(results.size() == wanted.size(), "it has {} outputs, and the operator has {}",
            results.size(), wanted.size());
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      require(results[i].descriptor() == wanted[i], "output {} is {}, and the operator's is {}", i,
              toString(results[i].descriptor()), toString(wanted[i]));
    }
    return results;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::TypeError) throw;
    fail(ErrorKind::NotSupportedError, "the definition of {} does not cover this call: {}",
         call.op->name, error.what());
  }
}

}  // namespace

const DefinedOperator* DefinedOperators::find(std::string_view name) const {
  const auto found = std::find_if(all_.rbegin(), all_.rend(),
                                  [&](const DefinedOperator& one) { return one.op->name == name; });
  return found == all_.rend() ? nullptr : &*found;
}

bool DefinedOperators::affects(std::string_view name) const {
  return std::ranges::any_of(all_, [&](const DefinedOperator& one) {
    return one.op->name == name || isCellOf(one.op->name, name);
  });
}

bool DefinedOperators::affects(const Graph& graph) const {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) { return affects(node.op->name); });
}

Graph DefinedOperators::expand(Graph graph) const {
  for (auto definition = all_.rbegin(); definition != all_.rend(); ++definition) {
    const std::string_view name = definition->op->name;
    graph = decompose(graph, [&](const Node& node) { return isCellOf(name, node.op->name); });
    graph = rewrite(graph, [&](const Node& node, const Call& call) {
      return node.op->name == name ? expandChecked(*definition, call) : call[0].builder().add(call);
    });
  }
  return graph;
}

std::vector<Tensor> inputsOfExpansion(const Graph& expansion, const Graph& written,
                                      std::span<const Tensor> inputs) {
  std::vector<Tensor> needed;
  for (std::size_t i = 0; i < inputs.size() && needed.size() < expansion.inputs.size(); ++i) {
    if (written.inputs[i].name == expansion.inputs[needed.size()].name) needed.push_back(inputs[i]);
  }
  return needed;
}

}  // namespace nnconform
