#pragma once

// The loop over the nodes of a graph, whatever is worked out at each.

#include "reference/loops/tensor_pass.h"

namespace nnconform::reference {

/// Whether a node is a `gru` or an `lstm`, which is defined by its cells.
bool isSequence(const Node& node);

/// The graph with each sequence replaced by its cells. It may refer to `graph`.
std::shared_ptr<const Graph> unrolled(const Graph& graph);

/// For each operand, the last node that reads it. An output is read after all of them.
std::vector<std::size_t> lastReaders(const Graph& graph);

/// Calls `visit` with the number of each node in turn, and `drop` with each operand that no later
/// node reads.
void forEachNode(const Graph& graph, const std::function<void(std::size_t)>& visit,
                 const std::function<void(OperandId)>& drop);

/// A tensor of zeros for each output.
std::vector<Tensor> blankOutputs(const Graph& graph);

/// The tensors of a graph's operands. At first only the constants and the inputs have any.
class OperandTensors {
 public:
  OperandTensors(const Graph& graph, std::span<const Tensor* const> inputs);

  const std::shared_ptr<const Tensor>& operator[](OperandId id) const { return tensors_[id]; }
  /// Has an operand computed into the caller's tensor, and not into a new one.
  void place(OperandId id, Tensor& home) { homes_[id] = &home; }
  /// The tensors that a node reads, and those that it is to fill.
  NodeTensors prepare(const Node& node);
  void drop(OperandId id) { tensors_[id].reset(); }

 private:
  const Graph& graph_;
  std::vector<std::shared_ptr<const Tensor>> tensors_;
  std::vector<Tensor*> homes_;
};

}  // namespace nnconform::reference
