#pragma once

#include <vector>

#include "reference/loops/nodes.h"

namespace nnconform::reference {

/// The affine operators after a product that a compiler may fold into it: their factors into the
/// weights, and their addends into the initial value of the accumulator.
struct FoldedEpilogue {
  /// For each output element, the addends' total magnitude in units of the dot product, which is
  /// before the factors are applied. Empty if nothing is added.
  std::vector<double> addends;
  /// Whether some factor is not a power of two, so that folding it rounds the weights.
  bool roundsWeights = false;
};

/// Finds the folded epilogues of a graph's products.
class EpilogueFinder {
 public:
  EpilogueFinder(const Graph& graph, std::span<const Tensor> inputs)
      : graph_(graph), leaves_(graph, pointersTo(inputs)), lastReaders_(lastReaders(graph)) {}

  /// Empty unless `node` is a product. Only constants and the graph's inputs are folded.
  FoldedEpilogue findEpilogue(const Node& node) const;

 private:
  const Graph& graph_;
  OperandTensors leaves_;
  std::vector<std::size_t> lastReaders_;
};

}  // namespace nnconform::reference
