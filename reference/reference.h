#pragma once

// The reference interpreter. Each operator's result is its true value on the given inputs, rounded
// once to the output's type, ties to even.

#include <memory>
#include <span>
#include <vector>

#include "opset/backend.h"

namespace nnconform {
namespace reference {

/// The graph's outputs, in its order. The bits depend on nothing but the arguments.
std::vector<Tensor> evaluate(const Graph& graph, std::span<const Tensor> inputs);

}  // namespace reference

/// With 0 threads, it uses every core.
std::unique_ptr<Backend> makeReferenceBackend(int threads);

}  // namespace nnconform
