// Operators that sum along rows: pools, reductions, scans, softmax and normalizations.

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

#include "kernels.h"
#include "opset/operators/normalization.h"
#include "opset/operators/pooling.h"
#include "opset/operators/reduction.h"

namespace nnconform::properties {
namespace {

using Row = std::span<float>;

/// Calls `visitRow` on each row of `array` along `axes`, and returns the array with its changes.
Array transformRows(const Array& array, const Ints& axes,
                    const std::function<void(Row)>& visitRow) {
  Ints permutation = axisRange(0, std::ssize(array.shape));
  std::ranges::stable_partition(
      permutation, [&](std::int64_t axis) { return !std::ranges::contains(axes, axis); });
  Array rows = permuteAxes(array, permutation);
  const std::size_t rowLength = elementCount(pick(array.shape, axes));
  for (std::size_t start = 0; start < rows.values.size(); start += rowLength) {
    visitRow(Row(rows.values).subspan(start, rowLength));
  }
  Ints inverse(permutation.size());
  for (std::int64_t i = 0; i < std::ssize(inverse); ++i) inverse[permutation[i]] = i;
  return permuteAxes(rows, inverse);
}

float computeMean(FloatSpan values, Arithmetic& arithmetic) {
  return arithmetic.divide(arithmetic.computeSum(values), static_cast<float>(values.size()));
}

float computeShiftedExp(float value, float shift, Arithmetic& arithmetic) {
  return arithmetic.round(std::exp(static_cast<double>(arithmetic.add(value, -shift))));
}

/// Replaces each x of `row` by exp(x - max(row)), and returns their sum.
float exponentiateRow(Row row, Arithmetic& arithmetic) {
  const bool isOnline = arithmetic.getAlgorithm().usesOnePass;
  float maxValue = row.front();
  float onlineSum = 0;
  for (const float value : row) {
    if (value > maxValue) {
      onlineSum = arithmetic.multiply(onlineSum, computeShiftedExp(maxValue, value, arithmetic));
      maxValue = value;
    }
    if (isOnline) {
      onlineSum = arithmetic.add(onlineSum, computeShiftedExp(value, maxValue, arithmetic));
    }
  }
  ExactSum exact;
  for (float& value : row) {
    exact.addTerm(std::exp(static_cast<double>(value) - maxValue));
    value = computeShiftedExp(value, maxValue, arithmetic);
  }
  const float sum = isOnline ? onlineSum : arithmetic.computeSum(row);
  arithmetic.observeSum(sum, exact);
  return sum;
}

/// Overwrites `row`.
float reduceRow(std::string_view operatorName, Row row, Arithmetic& arithmetic) {
  if (operatorName == "reduceSum") return arithmetic.computeSum(row);
  if (operatorName == "reduceSumSquare") return arithmetic.computeSumOfSquares(row);
  if (operatorName == "reduceLogSum") return arithmetic.round(std::log(arithmetic.computeSum(row)));
  if (operatorName == "reduceMean" || operatorName == "averagePool2d") {
    return computeMean(row, arithmetic);
  }
  if (operatorName == "reduceL2" || operatorName == "l2Pool2d") {
    return arithmetic.round(std::sqrt(arithmetic.computeSumOfSquares(row)));
  }
  if (operatorName == "reduceL1") {
    for (float& value : row) value = std::abs(value);
    return arithmetic.computeSum(row);
  }
  if (operatorName == "reduceLogSumExp") {
    const float maxValue = std::ranges::max(row);
    return arithmetic.add(maxValue, arithmetic.round(std::log(exponentiateRow(row, arithmetic))));
  }
  throw std::invalid_argument("no kernel for operator " + std::string(operatorName));
}

Array computeReduction(const KernelCall& call, Arithmetic& arithmetic) {
  const Array& input = call.inputs[0];
  Array output = {call.outputShape, {}};
  transformRows(
      input, call.node.options.as<ReduceOptions>().axesFor(std::ssize(input.shape)),
      [&](Row row) { output.values.push_back(reduceRow(call.getName(), row, arithmetic)); });
  return output;
}

/// Dilations are 1.
Array computePool(const KernelCall& call, Arithmetic& arithmetic) {
  const auto& options = call.node.options.as<Pool2dOptions>();
  const std::string_view layout = name(options.layout);
  const Ints window = options.windowFor(call.inputs[0].shape);
  const Array input = permuteAxes(call.inputs[0], layoutPermutation(layout, "nchw"));
  Array output = makeZeroArray(toLayout(call.outputShape, layout, "nchw"));
  const std::int64_t height = input.shape[2];
  const std::int64_t width = input.shape[3];
  Floats terms;
  for (std::int64_t i = 0; i < std::ssize(output.values); ++i) {
    const std::int64_t row = i / output.shape[3];
    const std::int64_t channel = row / output.shape[2];
    const std::int64_t top = row % output.shape[2] * options.strides[0] - options.padding[0];
    const std::int64_t left = i % output.shape[3] * options.strides[1] - options.padding[2];
    terms.clear();
    for (auto y = std::max<std::int64_t>(top, 0); y < std::min(top + window[0], height); ++y) {
      for (auto x = std::max<std::int64_t>(left, 0); x < std::min(left + window[1], width); ++x) {
        terms.push_back(input.values[(channel * height + y) * width + x]);
      }
    }
    output.values[i] = reduceRow(call.getName(), terms, arithmetic);
  }
  return permuteAxes(output, layoutPermutation("nchw", layout));
}

Array computeCumulativeSum(const KernelCall& call, Arithmetic& arithmetic) {
  const auto& options = call.node.options.as<CumulativeSumOptions>();
  return transformRows(call.inputs[0], {options.axis}, [&](Row row) {
    if (options.reversed) std::ranges::reverse(row);
    if (options.exclusive) {
      std::shift_right(row.begin(), row.end(), 1);
      row.front() = 0;
    }
    arithmetic.computePrefixSums(row.subspan(options.exclusive ? 1 : 0));
    if (options.reversed) std::ranges::reverse(row);
  });
}

Array computeSoftmax(const KernelCall& call, Arithmetic& arithmetic) {
  return transformRows(call.inputs[0], {call.node.options.as<SoftmaxOptions>().axis}, [&](Row row) {
    const float sum = exponentiateRow(row, arithmetic);
    for (float& value : row) value = arithmetic.divide(value, sum);
  });
}

struct Moments {
  float mean = 0;
  float variance = 0;
};

/// Welford's method is used only with float32 accumulators, since it must represent the count.
Moments computeMoments(FloatSpan row, Arithmetic& arithmetic) {
  float mean = 0;
  float sumOfSquares = 0;
  if (arithmetic.getAlgorithm().usesOnePass && !arithmetic.hasFloat16Accumulator()) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const float delta = row[i] - mean;
      mean += arithmetic.divide(delta, static_cast<float>(i + 1));
      sumOfSquares = arithmetic.multiplyAdd(delta, row[i] - mean, sumOfSquares);
    }
  } else {
    mean = computeMean(row, arithmetic);
    Floats deviations(row.begin(), row.end());
    for (float& value : deviations) value = arithmetic.add(value, -mean);
    sumOfSquares = arithmetic.computeSumOfSquares(deviations);
  }
  return {mean, arithmetic.divide(sumOfSquares, static_cast<float>(row.size()))};
}

/// A layerNormalization has ascending trailing axes, and an instanceNormalization a batch of 1.
Array computeNormalization(const KernelCall& call, Arithmetic& arithmetic) {
  const Options& options = call.node.options;
  const bool isLayer = call.getName() == "layerNormalization";
  const Ints axes =
      isLayer ? options.as<LayerNormalizationOptions>().axesFor(std::ssize(call.outputShape))
              : options.as<InstanceNormalizationOptions>().spatialAxes();
  const float epsilon =
      call.castOption(isLayer ? options.as<LayerNormalizationOptions>().epsilon
                              : options.as<InstanceNormalizationOptions>().epsilon);
  const bool foldsMean =
      arithmetic.getAlgorithm().foldsConstants && !arithmetic.hasFloat16Accumulator();
  std::size_t rowIndex = 0;
  return transformRows(call.inputs[0], axes, [&](Row row) {
    const auto [mean, variance] = computeMoments(row, arithmetic);
    const float deviation = arithmetic.round(std::sqrt(variance + epsilon));
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::size_t parameterIndex = isLayer ? i : rowIndex;
      const float scale = call.hasInput(1) ? call.inputs[1].values[parameterIndex] : 1;
      const float bias = call.hasInput(2) ? call.inputs[2].values[parameterIndex] : 0;
      if (foldsMean) {
        const float factor = arithmetic.divide(scale, deviation);
        row[i] =
            arithmetic.multiplyAdd(row[i], factor, arithmetic.multiplyAdd(-mean, factor, bias));
      } else {
        const float normalized = arithmetic.divide(arithmetic.add(row[i], -mean), deviation);
        row[i] = arithmetic.multiplyAdd(normalized, scale, bias);
      }
    }
    ++rowIndex;
  });
}

}  // namespace

bool isRowOperator(std::string_view operatorName) {
  return operatorName.starts_with("reduce") || operatorName.ends_with("Pool2d") ||
         operatorName == "cumulativeSum" || operatorName == "softmax" ||
         operatorName == "layerNormalization" || operatorName == "instanceNormalization";
}

Array computeRowOperator(const KernelCall& call, Arithmetic& arithmetic) {
  const std::string_view operatorName = call.getName();
  if (operatorName.starts_with("reduce")) return computeReduction(call, arithmetic);
  if (operatorName.ends_with("Pool2d")) return computePool(call, arithmetic);
  if (operatorName == "cumulativeSum") return computeCumulativeSum(call, arithmetic);
  if (operatorName == "softmax") return computeSoftmax(call, arithmetic);
  return computeNormalization(call, arithmetic);
}

}  // namespace nnconform::properties
