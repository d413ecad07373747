#pragma once

// Each operator's kernel. They support the options that `generateProblem` uses.

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "arithmetic.h"
#include "opset/graph.h"

namespace nnconform::properties {

/// A node with the values of its inputs.
struct KernelCall {
  const Node& node;
  std::vector<Array> inputs;  ///< An absent input has no values.
  DataType dataType;          ///< Of the output.
  Shape outputShape;

  std::string_view getName() const { return node.op->name; }
  bool hasInput(std::size_t index) const {
    return index < inputs.size() && !inputs[index].values.empty();
  }
  /// A numeric option, cast to `dataType` as the specification requires.
  float castOption(double value) const { return static_cast<float>(castNumber(value, dataType)); }
};

/// The terms of one output element of a contraction.
struct DotProduct {
  FloatSpan inputs;
  FloatSpan weights;
  float bias;
  std::size_t tapLength;     ///< The number of terms in a filter tap, or 0.
  std::int64_t outputIndex;  ///< Row-major, and in "nchw" order for a convolution.
};
using DotFunction = std::function<float(const DotProduct&)>;

/// Whether the operator is matmul, gemm, conv2d or convTranspose2d.
bool isContraction(std::string_view operatorName);
/// Whether the operator is a pool, a reduction, a scan, softmax or a normalization with a sum.
bool isRowOperator(std::string_view operatorName);

/// Applies `computeDot` to each element of a contraction, without gemm's alpha, beta and c.
/// The third input of a matmul, which only folding supplies, is a bias for each column.
Array mapDotProducts(const KernelCall& call, const Algorithm& algorithm,
                     const DotFunction& computeDot);

/// A conv2d without its bias, in "nchw" order, or nothing if `method` does not apply to it.
std::optional<Array> computeFastConvolution(const KernelCall& call, ConvolutionMethod method);

Array computeContraction(KernelCall call, Arithmetic& arithmetic);
Array computeRowOperator(const KernelCall& call, Arithmetic& arithmetic);
/// Any other operator: the element-wise ones and data movement.
Array computeElementwise(const KernelCall& call, Arithmetic& arithmetic);

}  // namespace nnconform::properties
