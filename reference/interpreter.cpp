#include "reference/interpreter.h"

#include "reference/loops/products.h"
#include "reference/movement/movement.h"
#include "reference/rounding/steps.h"

namespace nnconform::reference {
namespace {

/// Tries each step on the elements that the one before has left undecided.
void retry(const Site& site, const NodeTensors& tensors, Ints undecided,
           std::span<const Step> steps) {
  for (; !undecided.empty() && !steps.empty(); steps = steps.subspan(1)) {
    std::vector<std::uint8_t> wanted(elementCount(site.outputShape()));
    for (const std::int64_t element : undecided) wanted[element] = 1;
    undecided = steps.front()({site.graph, site.node, wanted}, tensors);
  }
}

bool evaluateWithoutRounding(const Site& site, const NodeTensors& tensors) {
  return evaluateMovement(site, tensors) ||
         (!isFloat(site.inputType()) && computeIntegers(site, tensors));
}

}  // namespace

void evaluateNode(const Site& site, const NodeTensors& tensors) {
  if (evaluateWithoutRounding(site, tensors) || computePlainly(site, tensors)) return;
  constexpr std::array kSteps = {estimateByTerms, enclose, tighten, refine, settle};
  const bool tookDots = isProduct(site.node) || site.node.op->name.ends_with("Cell");
  retry(site, tensors, estimate(site, tensors),
        std::span<const Step>(kSteps).subspan(tookDots ? 0 : 1));
}

void evaluateNodePrecisely(const Site& site, const NodeTensors& tensors) {
  if (evaluateWithoutRounding(site, tensors)) return;
  retry(site, tensors, refine(site, tensors), std::array{settle});
}

void interpret(const Graph& graph, std::span<const Tensor* const> inputs,
               std::span<Tensor* const> outputs, const NodeEvaluator& evaluator) {
  const StandardFloats standard;
  OperandTensors tensors(graph, inputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    tensors.place(graph.outputs[i].operand, *outputs[i]);
  }
  const auto evaluate = [&](std::size_t i) {
    evaluator({graph, graph.nodes[i]}, tensors.prepare(graph.nodes[i]));
  };
  forEachNode(graph, evaluate, [&](OperandId id) { tensors.drop(id); });
  // One operand may be an output under several names.
  for (std::size_t i = 0; i < outputs.size(); ++i) *outputs[i] = *tensors[graph.outputs[i].operand];
}

std::vector<Tensor> interpret(const Graph& graph, std::span<const Tensor> inputs,
                              const NodeEvaluator& evaluator) {
  std::vector<Tensor> outputs = blankOutputs(graph);
  interpret(*unrolled(graph), pointersTo(inputs), pointersTo(outputs), evaluator);
  return outputs;
}

}  // namespace nnconform::reference
