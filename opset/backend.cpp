#include "opset/backend.h"

#include "opset/graph_json.h"
#include "opset/require.h"

namespace nnconform {

std::map<std::string, Descriptor> Backend::validate(std::string_view graphJson) {
  const Graph graph = readGraph(parseJson(graphJson));
  std::map<std::string, Descriptor> outputs;
  for (const Port& port : graph.outputs) outputs[port.name] = graph.descriptor(port.operand);
  return outputs;
}

PortBuffers::PortBuffers(Backend& backend, const Graph& graph, const std::vector<Port>& ports) {
  for (const Port& port : ports) {
    descriptors_.push_back(graph.descriptor(port.operand));
    pointers_.push_back(owned_.emplace_back(backend.allocate(descriptors_.back())).get());
  }
}

void PortBuffers::write(std::span<const Tensor> tensors) const {
  require(tensors.size() == owned_.size(), "the graph has {} inputs, and {} were given",
          owned_.size(), tensors.size());
  for (std::size_t i = 0; i < owned_.size(); ++i) owned_[i]->write(tensors[i].bytes());
}

void PortBuffers::fill(std::byte marker) const {
  for (std::size_t i = 0; i < owned_.size(); ++i) {
    owned_[i]->write(std::vector(descriptors_[i].byteLength(), marker));
  }
}

std::vector<Tensor> PortBuffers::read() const {
  std::vector<Tensor> tensors;
  for (std::size_t i = 0; i < owned_.size(); ++i) {
    owned_[i]->read(tensors.emplace_back(descriptors_[i]).bytes());
  }
  return tensors;
}

BoundGraph::BoundGraph(Backend& backend, const Graph& graph, std::unique_ptr<Executable> executable)
    : executable_(std::move(executable)),
      inputs_(backend, graph, graph.inputs),
      outputs_(backend, graph, graph.outputs) {}

std::vector<Tensor> BoundGraph::compute(std::span<const Tensor> inputs) {
  writeInputs(inputs);
  fillOutputs(kUnwrittenByte);
  dispatch();
  return readOutputs();
}

std::vector<Tensor> compute(Backend& backend, const Graph& graph, std::span<const Tensor> inputs) {
  return BoundGraph(backend, graph).compute(inputs);
}

}  // namespace nnconform
