#pragma once

// Evaluating a graph on tensors.

#include <functional>
#include <span>
#include <vector>

#include "reference/loops/nodes.h"

namespace nnconform::reference {

/// Fills a node's output tensors.
using NodeEvaluator = std::function<void(const Site&, const NodeTensors&)>;

/// Gives each result its true value, rounded once.
void evaluateNode(const Site& site, const NodeTensors& tensors);

/// The same bits, with every float result taken through multiprecision arithmetic.
void evaluateNodePrecisely(const Site& site, const NodeTensors& tensors);

/// Evaluates a graph that has no `gru` or `lstm`, and drops each tensor once it has been read.
void interpret(const Graph& graph, std::span<const Tensor* const> inputs,
               std::span<Tensor* const> outputs, const NodeEvaluator& evaluator);

/// The same for any graph, with new tensors for its outputs.
std::vector<Tensor> interpret(const Graph& graph, std::span<const Tensor> inputs,
                              const NodeEvaluator& evaluator);

}  // namespace nnconform::reference
