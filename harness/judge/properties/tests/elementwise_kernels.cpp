#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <stdexcept>
#include <string>

#include "kernels.h"
#include "opset/operators/movement.h"
#include "opset/operators/normalization.h"

namespace nnconform::properties {
namespace {

/// A function of one element of each input.
using ScalarFunction = double (*)(const double* x);

ScalarFunction findScalarFunction(std::string_view operatorName) {
  using Inputs = const double*;
  static const std::map<std::string_view, ScalarFunction> kFunctions = {
      {"add", [](Inputs x) { return x[0] + x[1]; }},
      {"sub", [](Inputs x) { return x[0] - x[1]; }},
      {"mul", [](Inputs x) { return x[0] * x[1]; }},
      {"cast", [](Inputs x) { return x[0]; }},
      {"identity", [](Inputs x) { return x[0]; }},
      {"relu", [](Inputs x) { return x[0] <= 0 ? 0 : x[0]; }},
      {"sigmoid", [](Inputs x) { return 1 / (1 + std::exp(-x[0])); }},
      {"tanh", [](Inputs x) { return std::tanh(x[0]); }},
      {"gelu", [](Inputs x) { return x[0] / 2 * std::erfc(-x[0] / std::numbers::sqrt2); }},
      {"sin", [](Inputs x) { return std::sin(x[0]); }},
      {"floor", [](Inputs x) { return std::floor(x[0]); }},
      {"greater", [](Inputs x) { return x[0] > x[1] ? 1.0 : 0.0; }},
      {"where", [](Inputs x) { return x[0] != 0 ? x[1] : x[2]; }},
      {"dequantizeLinear", [](Inputs x) { return (x[0] - x[2]) * x[1]; }},
      {"quantizeLinear",
       [](Inputs x) { return std::nearbyint(static_cast<float>(x[0] / x[1])) + x[2]; }},
  };
  const auto entry = kFunctions.find(operatorName);
  if (entry != kFunctions.end()) return entry->second;
  throw std::invalid_argument("no kernel for operator " + std::string(operatorName));
}

Array computeConcat(const KernelCall& call) {
  const std::int64_t axis = call.node.options.as<ConcatOptions>().axis;
  const std::int64_t blockCount = elementCount(std::span(call.outputShape).first(axis));
  Array output = {call.outputShape, {}};
  for (std::int64_t block = 0; block < blockCount; ++block) {
    for (const Array& input : call.inputs) {
      const std::int64_t length = std::ssize(input.values) / blockCount;
      std::copy_n(&input.values[block * length], length, std::back_inserter(output.values));
    }
  }
  return output;
}

/// The slice has strides of 1.
Array computeSlice(const KernelCall& call) {
  const Ints& starts = call.node.options.as<SliceOptions>().starts;
  const Ints strides = computeStrides(call.inputs[0].shape);
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < starts.size(); ++axis) offset += starts[axis] * strides[axis];
  return copyStrided(call.inputs[0], call.outputShape, strides, offset);
}

/// The scale and the bias are present.
Array computeBatchNormalization(const KernelCall& call, Arithmetic& arithmetic) {
  const auto& options = call.node.options.as<BatchNormalizationOptions>();
  const float epsilon = call.castOption(options.epsilon);
  const std::int64_t channelStride = computeStrides(call.outputShape)[options.axis];
  Array output = call.inputs[0];
  for (std::int64_t i = 0; i < std::ssize(output.values); ++i) {
    const std::int64_t channel = i / channelStride % output.shape[options.axis];
    const auto getParameter = [&](std::size_t input) { return call.inputs[input].values[channel]; };
    const float deviation = arithmetic.round(std::sqrt(getParameter(2) + epsilon));
    const float centered = arithmetic.add(output.values[i], -getParameter(1));
    output.values[i] = arithmetic.multiplyAdd(arithmetic.divide(centered, deviation),
                                              getParameter(3), getParameter(4));
  }
  return output;
}

}  // namespace

Array computeElementwise(const KernelCall& call, Arithmetic& arithmetic) {
  const std::string_view operatorName = call.getName();
  if (operatorName == "reshape") return {call.outputShape, call.inputs[0].values};
  if (operatorName == "concat") return computeConcat(call);
  if (operatorName == "slice") return computeSlice(call);
  if (operatorName == "batchNormalization") return computeBatchNormalization(call, arithmetic);
  if (operatorName == "transpose") {
    const auto& options = call.node.options.as<TransposeOptions>();
    return permuteAxes(call.inputs[0], options.permutationFor(std::ssize(call.outputShape)));
  }

  const ScalarFunction function = findScalarFunction(operatorName);
  std::vector<Array> inputs;
  inputs.reserve(call.inputs.size());
  for (const Array& input : call.inputs) inputs.push_back(broadcastArray(input, call.outputShape));
  const bool isInteger = !isFloat(call.dataType);
  const auto minValue = static_cast<double>(lowest(call.dataType));
  const auto maxValue = static_cast<double>(highest(call.dataType));
  Array output = makeZeroArray(call.outputShape);
  std::vector<double> arguments(inputs.size());
  for (std::size_t i = 0; i < output.values.size(); ++i) {
    for (std::size_t k = 0; k < inputs.size(); ++k) arguments[k] = inputs[k].values[i];
    const double result = function(arguments.data());
    output.values[i] = isInteger
                           ? static_cast<float>(std::fmin(std::fmax(result, minValue), maxValue))
                           : arithmetic.round(result);
  }
  return output;
}

}  // namespace nnconform::properties
