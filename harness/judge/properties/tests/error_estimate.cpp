#include "error_estimate.h"

#include <algorithm>
#include <cmath>

#include "interpreter.h"
#include "reference/reference.h"

namespace nnconform::properties {
namespace {

/// Whether the `default` profile gives some function of the graph an absolute error budget.
bool hasApproximateFunction(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) {
    const std::string_view operatorName = node.op->name;
    return isRecurrentNode(node) || operatorName.starts_with("reduceLog") ||
           operatorName == "tanh" || operatorName == "sigmoid" || operatorName == "gelu";
  });
}

/// The error that an output of magnitude `maxMagnitude` may have whatever its sums' errors are.
double computeErrorFloor(const Problem& problem, double maxMagnitude) {
  const Graph& graph = problem.testCase.graph;
  const bool isFloat16 = problem.hasFloat16Operand();
  // The published budgets: WGSL's for tanh and log, and WPT's for sin.
  double budget = isFloat16 ? kFloat16MinNormal : 0x1p-126;
  if (hasApproximateFunction(graph))
    budget = (isFloat16 ? 0x1p-7 : 1e-5) * std::max(maxMagnitude, 1.0);
  if (graph.nodes.back().op->name == "sin") budget = std::max(budget, 0x1p-10);
  double roundingError = maxMagnitude * (isFloat16 ? 0x1p-11 : 0x1p-24);
  // A sum of equal terms may happen to be exact. Its standard deviation is still u S sqrt(K) / 3.
  if (problem.dataKind == DataKind::Constant) roundingError *= std::sqrt(problem.termCount) * 2 / 3;
  return std::max({roundingError, 4 * budget / kDetectableErrorRatio,
                   2.5 * problem.stepSize / kDetectableErrorRatio});
}

/// The serial algorithms whose errors estimate the largest error in an output of `shape`.
std::vector<Algorithm> listSerialAlgorithms(const Problem& problem, const Shape& shape) {
  std::vector<Algorithm> algorithms(2, kSerialAlgorithm);
  // A large bias in the accumulator makes each addition coarser.
  algorithms[1].addsBiasFirst = true;
  algorithms[1].foldsConstants = true;
  // A few errors may all be small by chance, and the elements of a row may share one sum's error.
  // Runs with stochastic rounding supply more samples.
  constexpr std::int64_t kMinSampleCount = 32;
  const std::int64_t rowCount =
      problem.dataKind == DataKind::Constant ? 1 : elementCount(shape) / std::ranges::max(shape);
  for (std::int64_t run = 0; run < std::max<std::int64_t>(kMinSampleCount / rowCount, 2); ++run) {
    algorithms.push_back(algorithms[run % 2]);
    algorithms.back().stochasticRoundingSeed = problem.seed * kMinSampleCount + run;
  }
  return algorithms;
}

std::vector<double> findMaxErrors(std::span<const Tensor> outputs,
                                  std::span<const Tensor> expected) {
  std::vector<double> errors(expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    errors[i] = findMaxDifference(toArray(outputs[i]).values, toArray(expected[i]).values);
  }
  return errors;
}

}  // namespace

std::optional<double> findDetectableErrorRatio(const Problem& problem,
                                               std::span<const Tensor> outputs) {
  const Graph& graph = problem.testCase.graph;
  const std::vector<Tensor> expected = reference::evaluate(graph, problem.getInputs());
  const std::vector<double> errors = findMaxErrors(outputs, expected);
  std::vector<double> ratios(errors.size());
  for (std::size_t i = 0; i < errors.size(); ++i) {
    const double maxMagnitude = findMaxMagnitude(toArray(expected[i]).values);
    if (std::isinf(maxMagnitude)) return std::nullopt;
    ratios[i] = errors[i] / computeErrorFloor(problem, maxMagnitude);
  }
  for (const Algorithm& algorithm : listSerialAlgorithms(problem, expected.front().shape())) {
    const Evaluation serial = interpretGraph(graph, problem.getInputs(), algorithm);
    const std::vector<double> serialErrors = findMaxErrors(serial.outputs, expected);
    // Stochastic rounding has twice the variance of rounding to nearest.
    const double weight = algorithm.stochasticRoundingSeed ? std::sqrt(0.5) : 1;
    for (std::size_t i = 0; i < errors.size(); ++i) {
      if (serial.monitor.hasInnerOverflow || std::isinf(serialErrors[i])) return std::nullopt;
      ratios[i] = std::fmin(ratios[i], errors[i] / (weight * serialErrors[i]));
    }
    if (std::ranges::max(ratios) <= kDetectableErrorRatio) return std::nullopt;
  }
  return std::ranges::max(ratios);
}

bool isGrosslyWrong(const Problem& problem, const Tensor& output) {
  const Floats expected =
      toArray(reference::evaluate(problem.testCase.graph, problem.getInputs()).front()).values;
  const double maxMagnitude = findMaxMagnitude(expected);
  return maxMagnitude < kFloat16Max / 2 &&
         findMaxDifference(toArray(output).values, expected) > maxMagnitude / 4;
}

}  // namespace nnconform::properties
