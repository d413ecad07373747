#pragma once

#include <optional>
#include <span>
#include <vector>

#include "algorithm.h"
#include "fault.h"
#include "monitor.h"
#include "opset/graph.h"

namespace nnconform::properties {

struct Evaluation {
  std::vector<Tensor> outputs;
  Monitor monitor;
};

/// Evaluates `graph` with the kernels that `algorithm` selects. A recurrent operator is evaluated
/// as its decomposition. Throws `std::invalid_argument` for an operator without a kernel.
Evaluation interpretGraph(const Graph& graph, std::span<const Tensor> inputs,
                          const Algorithm& algorithm, const std::optional<Fault>& fault = {});

bool isRecurrentNode(const Node& node);

}  // namespace nnconform::properties
