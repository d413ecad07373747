#include "reference/loops/nodes.h"

#include "opset/builder.h"
#include "opset/require.h"

namespace nnconform::reference {

bool isSequence(const Node& node) { return node.op->name == "gru" || node.op->name == "lstm"; }

std::shared_ptr<const Graph> unrolled(const Graph& graph) {
  if (std::ranges::none_of(graph.nodes, isSequence)) return borrowed(graph);
  return std::make_shared<Graph>(decompose(graph, isSequence));
}

std::vector<std::size_t> lastReaders(const Graph& graph) {
  std::vector<std::size_t> last(graph.operands.size());
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const OperandId id : graph.nodes[i].inputs) {
      if (id != kAbsent) last[id] = i;
    }
    for (const OperandId id : graph.nodes[i].outputs) last[id] = i;
  }
  for (const Port& output : graph.outputs) last[output.operand] = graph.nodes.size();
  return last;
}

void forEachNode(const Graph& graph, const std::function<void(std::size_t)>& visit,
                 const std::function<void(OperandId)>& drop) {
  const std::vector<std::size_t> last = lastReaders(graph);
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    visit(i);
    for (const auto* operands : {&graph.nodes[i].inputs, &graph.nodes[i].outputs}) {
      for (const OperandId id : *operands) {
        if (id != kAbsent && last[id] == i) drop(id);
      }
    }
  }
}

std::vector<Tensor> blankOutputs(const Graph& graph) {
  std::vector<Tensor> outputs;
  outputs.reserve(graph.outputs.size());
  for (const Port& port : graph.outputs) outputs.emplace_back(graph.descriptor(port.operand));
  return outputs;
}

OperandTensors::OperandTensors(const Graph& graph, std::span<const Tensor* const> inputs)
    : graph_(graph), homes_(graph.operands.size()) {
  require(inputs.size() == graph.inputs.size(), "the graph has {} inputs, and {} were given",
          graph.inputs.size(), inputs.size());
  for (const OperandInfo& operand : graph.operands) tensors_.push_back(operand.constant);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Port& port = graph.inputs[i];
    require(inputs[i]->descriptor() == graph.descriptor(port.operand),
            "input '{}' must be {}, and is {}", port.name, toString(graph.descriptor(port.operand)),
            toString(inputs[i]->descriptor()));
    tensors_[port.operand] = borrowed(*inputs[i]);
  }
}

NodeTensors OperandTensors::prepare(const Node& node) {
  NodeTensors tensors;
  for (const OperandId id : node.inputs) {
    tensors.inputs.push_back(id == kAbsent ? nullptr : tensors_[id].get());
  }
  for (const OperandId id : node.outputs) {
    const std::shared_ptr<Tensor> output = homes_[id] != nullptr
                                               ? borrowed(*homes_[id])
                                               : std::make_shared<Tensor>(graph_.descriptor(id));
    tensors.outputs.push_back(output.get());
    tensors_[id] = output;
  }
  return tensors;
}

}  // namespace nnconform::reference
