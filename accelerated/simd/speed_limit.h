#pragma once

#include "opset/graph.h"

namespace nnconform {

/// Measures how fast this processor could possibly run a graph, as a yardstick for benchmarks.
/// It is the longer of two times: the graph's multiply-adds at the peak rate, and one pass over the
/// bytes of its inputs, constants and outputs. With 0 threads it uses one for each core.
double leastSeconds(const Graph& graph, int threads);

}  // namespace nnconform
