#pragma once

// The two fusions of a matmul or conv2d with the operators after it.

#include <cstdint>
#include <optional>
#include <vector>

#include "kernels.h"

namespace nnconform::properties {

/// A graph, with the value of each operand that has been computed.
struct GraphState {
  const Graph& graph;
  std::vector<Array> values;
};

/// The value of the last operand of a fused group.
struct FusedResult {
  OperandId operand;
  Array value;
};

/// Folds the constant per-channel mul, add and batchNormalization operators that follow `call` into
/// its weights and bias. Returns the operand that `call` then computes.
OperandId foldIntoWeights(const GraphState& state, KernelCall& call, bool roundsToFloat16);

/// Computes dequantizeLinear, `call`, an optional relu and quantizeLinear with an int32
/// accumulator, or returns nothing if `call` is not in such a group.
std::optional<FusedResult> computeQuantizedGroup(const GraphState& state, KernelCall call,
                                                 const Algorithm& algorithm);

}  // namespace nnconform::properties
