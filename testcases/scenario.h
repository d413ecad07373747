#pragma once

// Ways to drive a backend that test its timeline and its lifetimes. On a sound backend each gives
// the graph's ordinary results, so they are judged like any others.

#include <memory>
#include <span>
#include <vector>

#include "opset/backend.h"
#include "testcases/case.h"

namespace nnconform {

/// `executable` is the backend's compilation of `graph`.
std::vector<Tensor> computeInScenario(Scenario scenario, Backend& backend, const Graph& graph,
                                      std::unique_ptr<Executable> executable,
                                      std::span<const Tensor> inputs);

}  // namespace nnconform
