#include "harness/probe/fault.h"

#include <algorithm>

#include "harness/probe/faults/site.h"
#include "opset/error.h"
#include "reference/reference.h"

namespace nnconform {
namespace {

std::vector<Fault> collectFaults() {
  using namespace faults;
  Catalogue catalogue;
  for (const auto add : {addPrecisionFaults, addIntegerFaults, addSpecialValueFaults,
                         addOptionFaults, addGeometryFaults, addCodePathFaults, addRewriteFaults}) {
    add(catalogue);
  }
  std::ranges::sort(catalogue.faults, {}, &Fault::name);
  return catalogue.faults;
}

std::vector<Tensor> evaluateSite(const Fault& fault, const Graph& graph, const Node& node,
                                 std::span<const std::optional<Tensor>> values) {
  try {
    faults::Site site(graph, node, values);
    if (node.op == fault.op) fault.spoil(site);
    return site.finish();
  } catch (const Error& error) {
    // A fault that would make the call invalid could not ship, so it is dormant here.
    if (error.kind() != ErrorKind::TypeError) throw;
    return faults::Site(graph, node, values).finish();
  }
}

class MutantGraph final : public Executable {
 public:
  MutantGraph(const Fault& fault, Graph graph, std::vector<Device> devices)
      : fault_(fault), graph_(std::move(graph)), devices_(std::move(devices)) {}

  void dispatch(std::span<Buffer* const> inputs, std::span<Buffer* const> outputs) override {
    std::vector<Tensor> tensors;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      inputs[i]->read(tensors.emplace_back(graph_.descriptor(graph_.inputs[i].operand)).bytes());
    }
    tensors = evaluateWithFault(fault_, graph_, tensors);
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i]->write(tensors[i].bytes());
  }
  std::vector<Device> devices() const override { return devices_; }

 private:
  const Fault& fault_;
  Graph graph_;
  std::vector<Device> devices_;
};

class MutantBackend final : public Backend {
 public:
  explicit MutantBackend(const Fault& fault) : fault_(fault) { info_.name = "mutant"; }

  const BackendInfo& info() const override { return info_; }
  std::unique_ptr<Executable> compile(const Graph& graph) override {
    return std::make_unique<MutantGraph>(fault_, graph, info_.devices);
  }
  std::unique_ptr<Buffer> allocate(const Descriptor& descriptor) override {
    return reference_->allocate(descriptor);
  }

 private:
  const Fault& fault_;
  std::unique_ptr<Backend> reference_ = makeReferenceBackend(1);
  BackendInfo info_ = reference_->info();
};

}  // namespace

std::span<const Fault> allFaults() {
  static const std::vector<Fault> kAll = collectFaults();
  return kAll;
}

const Fault& findFault(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Fault& fault : allFaults()) names.emplace_back(fault.name);
  return allFaults()[findName("fault", name, names)];
}

std::vector<Tensor> evaluateWithFault(const Fault& fault, const Graph& graph,
                                      std::span<const Tensor> inputs) {
  std::vector<std::optional<Tensor>> values(graph.operands.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) values[graph.inputs[i].operand] = inputs[i];
  for (std::size_t id = 0; id < values.size(); ++id) {
    if (graph.operands[id].constant) values[id] = *graph.operands[id].constant;
  }
  for (const Node& node : graph.nodes) {
    std::vector<Tensor> results = evaluateSite(fault, graph, node, values);
    for (std::size_t i = 0; i < results.size(); ++i)
      values[node.outputs[i]] = std::move(results[i]);
  }
  std::vector<Tensor> outputs;
  outputs.reserve(graph.outputs.size());
  for (const Port& port : graph.outputs) outputs.push_back(values[port.operand].value());
  return outputs;
}

std::unique_ptr<Backend> makeMutantBackend(const Fault& fault) {
  return std::make_unique<MutantBackend>(fault);
}

}  // namespace nnconform
