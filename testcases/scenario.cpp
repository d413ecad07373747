#include "testcases/scenario.h"

#include <algorithm>
#include <map>

#include "opset/builder.h"
#include "opset/require.h"

namespace nnconform {
namespace {

/// Each operator is a graph of its own. All are compiled first and dispatched in a row, and only
/// the last results are read.
std::vector<Tensor> computeAsChain(Backend& backend, const Graph& graph,
                                   std::span<const Tensor> inputs) {
  struct Link {
    std::unique_ptr<Executable> executable;
    std::vector<Buffer*> inputs;
    std::vector<Buffer*> outputs;
  };
  std::map<OperandId, std::unique_ptr<Buffer>> buffers;
  const auto bufferOf = [&](OperandId id) {
    if (!buffers[id]) buffers[id] = backend.allocate(graph.descriptor(id));
    return buffers[id].get();
  };
  std::vector<Link> links;
  for (const Node& node : graph.nodes) {
    Link& link = links.emplace_back();
    GraphBuilder builder;
    OperandCopies operands;
    for (const OperandId id : node.inputs) {
      if (id == kAbsent || graph.operands[id].constant || operands[id]) continue;
      operands[id] = builder.input(fmt::format("in{}", id), graph.descriptor(id));
      link.inputs.push_back(bufferOf(id));
    }
    copyNode(builder, graph, node, operands);
    NamedOperands outputs;
    for (const OperandId id : node.outputs) {
      outputs.emplace_back(fmt::format("out{}", id), operands[id]);
      link.outputs.push_back(bufferOf(id));
    }
    link.executable = backend.compile(builder.build(outputs));
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    bufferOf(graph.inputs[i].operand)->write(inputs[i].bytes());
  }
  for (const Link& link : links) link.executable->dispatch(link.inputs, link.outputs);
  std::vector<Tensor> outputs;
  for (const Port& port : graph.outputs) {
    bufferOf(port.operand)->read(outputs.emplace_back(graph.descriptor(port.operand)).bytes());
  }
  return outputs;
}

bool isAllZeros(const Tensor& tensor) { return tensor == Tensor(tensor.descriptor()); }

}  // namespace

std::vector<Tensor> computeInScenario(Scenario scenario, Backend& backend, const Graph& graph,
                                      std::unique_ptr<Executable> executable,
                                      std::span<const Tensor> inputs) {
  if (scenario == Scenario::Chain) return computeAsChain(backend, graph, inputs);
  if (scenario == Scenario::Plain || scenario == Scenario::Limits) {
    return BoundGraph(backend, graph, std::move(executable)).compute(inputs);
  }
  std::optional<PortBuffers> in(std::in_place, backend, graph, graph.inputs);
  const PortBuffers out(backend, graph, graph.outputs);
  const PortBuffers other(backend, graph, graph.outputs);
  const auto dispatchTo = [&](const PortBuffers& outputs) {
    executable->dispatch(in->all(), outputs.all());
  };
  out.fill();
  switch (scenario) {
    case Scenario::Order:
      in->fill();
      dispatchTo(out);
      other.read();
      in->write(inputs);
      dispatchTo(out);
      in->fill();
      dispatchTo(other);
      break;
    case Scenario::Repeat:
      in->write(inputs);
      dispatchTo(other);
      other.read();
      dispatchTo(out);
      dispatchTo(out);
      out.read();
      break;
    case Scenario::WriteCopies: {
      std::vector<Tensor> sources(inputs.begin(), inputs.end());
      in->write(sources);
      for (Tensor& source : sources) std::ranges::fill(source.bytes(), kUnwrittenByte);
      dispatchTo(out);
      return out.read();
    }
    case Scenario::FreshTensors:
      in->fill();
      in.emplace(backend, graph, graph.inputs);
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (!isAllZeros(inputs[i])) in->all()[i]->write(inputs[i].bytes());
      }
      dispatchTo(out);
      break;
    default:
      in->write(inputs);
      dispatchTo(out);
      executable.reset();
      // The new tensors are likely to get the memory of the old.
      in.emplace(backend, graph, graph.inputs).fill();
  }
  return out.read();
}

}  // namespace nnconform
