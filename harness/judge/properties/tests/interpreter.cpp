#include "interpreter.h"

#include <algorithm>
#include <cmath>

#include "fusion.h"
#include "kernels.h"
#include "opset/builder.h"

namespace nnconform::properties {
namespace {

bool hasSum(const Node& node) {
  return isContraction(node.op->name) || isRowOperator(node.op->name);
}

/// The node that `fault.sumIndex` selects, or null.
const Node* findFaultyNode(const Graph& graph, const Fault& fault) {
  std::vector<const Node*> candidates;
  for (const Node& node : graph.nodes) {
    if (hasSum(node)) candidates.push_back(&node);
  }
  if (!fault.sumIndex || candidates.empty()) return nullptr;
  return candidates[*fault.sumIndex % candidates.size()];
}

class Interpreter {
 public:
  Interpreter(const Graph& graph, const Algorithm& algorithm, const std::optional<Fault>& fault)
      : state_{graph, std::vector<Array>(graph.operands.size())},
        algorithm_(algorithm),
        fault_(fault.value_or(Fault{})),
        faultyNode_(findFaultyNode(graph, fault_)),
        random_(algorithm.stochasticRoundingSeed.value_or(0)) {}

  Evaluation evaluateGraph(std::span<const Tensor> inputs) {
    const Graph& graph = state_.graph;
    for (OperandId id = 0; id < std::ssize(graph.operands); ++id) {
      if (graph.operands[id].constant) storeValue(id, toArray(*graph.operands[id].constant));
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      storeValue(graph.inputs[i].operand, toArray(inputs[i]));
    }
    for (const Node& node : graph.nodes) {
      // The nodes of a fused group have no first input, since the group skips its intermediates.
      if (!state_.values[node.inputs[0]].values.empty()) evaluateNode(node);
    }
    std::vector<Tensor> outputs;
    outputs.reserve(graph.outputs.size());
    for (const Port& port : graph.outputs) {
      outputs.push_back(toTensor(state_.values[port.operand], getDataType(port.operand)));
    }
    return {std::move(outputs), monitor_};
  }

 private:
  DataType getDataType(OperandId id) const { return state_.graph.descriptor(id).dataType; }

  void storeValue(OperandId id, Array array) {
    if (isFloat(getDataType(id))) {
      for (const float value : array.values) monitor_.observeValue(value);
    }
    state_.values[id] = std::move(array);
  }

  void roundToDataType(Array& array, DataType dataType) const {
    if (dataType != DataType::Float16) return;
    std::ranges::transform(array.values, array.values.begin(), roundToFloat16);
  }

  /// Returns the sum of the flushed magnitudes, relative to the sum of all magnitudes.
  double flushSubnormals(Array& array, DataType dataType) const {
    if (!algorithm_.flushesSubnormals) return 0;
    double total = 0;
    double flushed = 0;
    for (float& value : array.values) {
      total += std::abs(value);
      if (std::abs(value) >= getMinNormal(dataType) || std::isnan(value)) continue;
      flushed += std::abs(value);
      value = std::copysign(0.0F, value);
    }
    return flushed == 0 ? 0 : flushed / total;
  }

  KernelCall makeCall(const Node& node) {
    const Descriptor& output = state_.graph.descriptor(node.outputs[0]);
    KernelCall call = {node, {}, output.dataType, output.shape};
    for (const OperandId id : node.inputs) {
      Array& input = call.inputs.emplace_back(id == kAbsent ? Array{} : state_.values[id]);
      if (id == kAbsent) continue;
      // Wide intermediates do not cross an explicit conversion.
      if (getDataType(id) != call.dataType && call.getName() != "greater") {
        roundToDataType(input, getDataType(id));
      }
      if (hasSum(node) && flushSubnormals(input, getDataType(id)) > 1.0 / 64) {
        monitor_.mayExceedCap = true;
      }
    }
    return call;
  }

  void evaluateNode(const Node& node) {
    KernelCall call = makeCall(node);
    const DataType dataType = call.dataType;
    const bool roundsOutput = !algorithm_.keepsFloat32Intermediates || call.getName() == "cast";
    OperandId outputId = node.outputs[0];
    if (call.getName() == "matmul" || call.getName() == "conv2d") {
      if (algorithm_.requantization != Requantization::None) {
        if (auto group = computeQuantizedGroup(state_, call, algorithm_)) {
          storeValue(group->operand, std::move(group->value));
          return;
        }
      }
      if (algorithm_.foldsConstants && state_.graph.operands[node.inputs[1]].constant) {
        outputId = foldIntoWeights(state_, call, roundsOutput && dataType == DataType::Float16);
        for (const float weight : call.inputs[1].values) monitor_.observeValue(weight);
      }
    }
    Array output = runKernel(std::move(call));
    if (roundsOutput) roundToDataType(output, dataType);
    if (hasSum(node)) flushSubnormals(output, dataType);
    storeValue(outputId, std::move(output));
  }

  Array runKernel(KernelCall call) {
    const Node& node = call.node;
    // The overflow of an element-wise result is not an overflow inside an operator.
    Monitor elementwiseMonitor;
    Arithmetic arithmetic(algorithm_, call.dataType, hasSum(node) ? monitor_ : elementwiseMonitor,
                          random_);
    if (!hasSum(node)) return computeElementwise(call, arithmetic);

    if (&node == faultyNode_) arithmetic.dropTerms(fault_.droppedTerms);
    const bool contracts = isContraction(call.getName());
    if (contracts && fault_.kind == FaultKind::ShortenedOperands) {
      for (Array& operand : std::span(call.inputs).first(2)) shortenOperand(fault_, operand);
    }
    Array output = contracts ? computeContraction(std::move(call), arithmetic)
                             : computeRowOperator(call, arithmetic);
    if (&node == faultyNode_ && fault_.kind == FaultKind::ScaledRegion) scaleRegion(fault_, output);
    return output;
  }

  GraphState state_;
  const Algorithm& algorithm_;
  Fault fault_;
  const Node* faultyNode_;
  Random random_;
  Monitor monitor_;
};

}  // namespace

bool isRecurrentNode(const Node& node) {
  return node.op->name.starts_with("gru") || node.op->name.starts_with("lstm");
}

Evaluation interpretGraph(const Graph& graph, std::span<const Tensor> inputs,
                          const Algorithm& algorithm, const std::optional<Fault>& fault) {
  const Graph decomposed = decompose(graph, isRecurrentNode);
  return Interpreter(decomposed, algorithm, fault).evaluateGraph(inputs);
}

}  // namespace nnconform::properties
