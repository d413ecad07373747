#include "reference/exact/exact.h"

#include "reference/exact/precisions.h"
#include "reference/interpreter.h"
#include "reference/reference.h"

namespace nnconform::reference {
namespace {

bool roundsOneWay(const Enclosure& value, DataType type) {
  const Number low = castNumber(value.low, type);
  const Number high = castNumber(value.high, type);
  if (!isFloat(type)) return value.low == value.high;
  return std::isnan(low) || (low == high && std::signbit(low) == std::signbit(high));
}

/// A narrow enclosure whose ends round apart holds a tie, or a zero that sums have cancelled to.
void roundEnclosures(ExactTensor& tensor) {
  const DataType type = tensor.rounded.dataType();
  for (std::int64_t i = 0; i < tensor.rounded.size(); ++i) {
    const Enclosure& value = tensor.values[i];
    if (roundsOneWay(value, type)) {
      tensor.rounded.set(i, std::isnan(value.low) ? NAN : value.low);
    } else if (value.isNarrow()) {
      tensor.rounded.set(i, (castNumber(value.low, type) + castNumber(value.high, type)) / 2);
    } else {
      tensor.unsettled.push_back(i);
    }
  }
}

/// Gives how many results are unsettled.
std::int64_t evaluateDefinedNode(const Site& site, const NodeTensors& tensors,
                                 const DefinedOperators& definitions) {
  GraphBuilder builder;
  Call call = {site.node.op, {}, site.node.options, site.node.label};
  for (const Tensor* const input : tensors.inputs) {
    call.inputs.push_back(input == nullptr ? Operand{} : builder.constant(borrowed(*input)));
  }
  NamedOperands outputs;
  for (const Operand& result : builder.add(std::move(call))) {
    outputs.emplace_back(std::to_string(outputs.size()), result);
  }
  const Graph expansion = definitions.expand(builder.build(outputs));

  std::vector<ExactTensor> exact = evaluateExactly(expansion, {});
  std::vector<Tensor> stepwise;
  std::int64_t unsettled = 0;
  for (std::size_t k = 0; k < exact.size(); ++k) {
    for (const std::int64_t i : exact[k].unsettled) {
      if (unsettled++ == 0) stepwise = evaluate(expansion, {});
      exact[k].rounded.set(i, stepwise[k].get(i));
    }
    *tensors.outputs[k] = std::move(exact[k].rounded);
  }
  return unsettled;
}

}  // namespace

std::vector<ExactTensor> evaluateExactly(const Graph& graph, std::span<const Tensor> inputs) {
  if (std::ranges::any_of(graph.nodes, isSequence))
    return evaluateExactly(*unrolled(graph), inputs);
  const StandardFloats standard;
  std::vector<ExactTensor> outputs;
  for (const Port& port : graph.outputs) {
    const Descriptor& descriptor = graph.descriptor(port.operand);
    outputs.push_back({std::vector<Enclosure>(descriptor.elementCount()), Tensor(descriptor)});
  }
  encloseQuickly(graph, inputs, outputs);

  std::vector<Ints> doubtful;
  for (const ExactTensor& output : outputs) {
    Ints& elements = doubtful.emplace_back();
    for (std::int64_t i = 0; i < output.rounded.size(); ++i) {
      const Enclosure& value = output.values[i];
      if (!value.isNarrow() || !roundsOneWay(value, output.rounded.dataType()))
        elements.push_back(i);
    }
  }
  if (!std::ranges::all_of(doubtful, &Ints::empty)) {
    enclosePrecisely(graph, inputs, traceDemand(graph, doubtful), outputs);
  }
  std::ranges::for_each(outputs, roundEnclosures);
  return outputs;
}

DefinedOutputs evaluateDefined(const Graph& graph, std::span<const Tensor> inputs,
                               const DefinedOperators& definitions) {
  const auto isDefined = [&](const Node& node) {
    return definitions.find(node.op->name) != nullptr;
  };
  const Graph cells =
      decompose(graph, [&](const Node& node) { return isSequence(node) && !isDefined(node); });
  DefinedOutputs result = {blankOutputs(graph)};
  const auto evaluator = [&](const Site& site, const NodeTensors& tensors) {
    if (!isDefined(site.node)) return evaluateNode(site, tensors);
    result.unsettled += evaluateDefinedNode(site, tensors, definitions);
  };
  interpret(cells, pointersTo(inputs), pointersTo(result.outputs), evaluator);
  return result;
}

}  // namespace nnconform::reference
