#include "reference/exact/exact_walk.h"
#include "reference/numbers/hardware_precision.h"

namespace nnconform::reference {
namespace {

using Quick = Unrounded<long double>;
using Marks = std::vector<std::uint8_t>;

/// Notes what a definition reads for the wanted results. No definition branches on a value.
class ReadTracer final : public Pass<Quick> {
 public:
  ReadTracer(const Site& site, Demand& demand) : Pass(site), demand_(demand) {}

  void load(std::size_t input, Run run, Quick* elements) const override {
    for (std::int64_t i = 0; i < run.count; ++i) demand_[node.inputs[input]][run[i]] = 1;
    std::fill_n(elements, run.count, 1);
  }
  void gather(std::size_t input, std::span<const std::int64_t> offsets,
              Quick* elements) const override {
    for (const std::int64_t offset : offsets) {
      load(input, {offset, offset == kPadding ? 0 : 1}, elements++);
    }
  }
  void store(std::size_t /*output*/, Run /*run*/, const Quick* /*results*/) override {}
  Quick option(Number /*value*/) const override { return 1; }
  void divide(std::int64_t count, std::int64_t /*cost*/, const Task& task) const override {
    task(0, count);
  }

 private:
  Demand& demand_;
};

void demandSources(const Site& site, Demand& demand) {
  const Sources sources(site, nullptr);
  for (std::size_t k = 0; k < site.node.outputs.size(); ++k) {
    const Marks& wanted = demand[site.node.outputs[k]];
    for (std::int64_t i = 0; i < std::ssize(wanted); ++i) {
      if (const auto source = wanted[i] != 0 ? sources.of(k, i) : std::nullopt) {
        demand[site.node.inputs[source->input]][source->element] = 1;
      }
    }
  }
}

void demandInputs(const Graph& graph, const Node& node, Demand& demand) {
  Site site = {graph, node};
  const Route route = routeOf(site);
  if (route == Route::Copy && !takesIndices(node)) return demandSources(site, demand);
  // Any other node has one mask for all its outputs.
  Marks& wanted = demand[node.outputs.front()];
  for (const OperandId id : node.outputs) {
    std::ranges::transform(wanted, demand[id], wanted.begin(), std::bit_or{});
  }
  for (const OperandId id : node.outputs) demand[id] = wanted;
  site.wanted = wanted;

  if (isPointwise(site)) {
    const Readings readings = pointwiseReadings(site);
    for (std::size_t input = 0; input < node.inputs.size(); ++input) {
      for (std::int64_t i = 0; i < std::ssize(wanted) && node.has(input); ++i) {
        if (wanted[i] != 0) demand[node.inputs[input]][readings[input].walk[i]] = 1;
      }
    }
  } else if (route == Route::Formula) {
    ReadTracer tracer(site, demand);
    evaluateUnrounded(tracer);
  } else {
    for (const OperandId id : node.inputs) std::ranges::fill(demand[id], 1);
  }
}

}  // namespace

void encloseQuickly(const Graph& graph, std::span<const Tensor> inputs,
                    std::span<ExactTensor> outputs) {
  ExactWalk<long double>(graph, inputs, Demand(graph.operands.size())).run(outputs);
}

Demand traceDemand(const Graph& graph, const std::vector<Ints>& elements) {
  Demand demand;
  for (const OperandInfo& operand : graph.operands) {
    demand.emplace_back(operand.descriptor.elementCount());
  }
  for (std::size_t k = 0; k < elements.size(); ++k) {
    for (const std::int64_t i : elements[k]) demand[graph.outputs[k].operand][i] = 1;
  }
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    demandInputs(graph, *node, demand);
  }
  return demand;
}

}  // namespace nnconform::reference
