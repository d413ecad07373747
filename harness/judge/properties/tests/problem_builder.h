#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "array.h"
#include "opset/builder.h"
#include "problem.h"
#include "testcases/random.h"

namespace nnconform::properties {

inline constexpr std::int64_t kMaxTermCount = 65536;
inline constexpr std::int64_t kMaxOutputCount = 100000;

/// An integer from `minValue` to `maxValue` whose logarithm is uniform.
std::int64_t drawLogUniform(Random& random, std::int64_t minValue, std::int64_t maxValue);

/// The families of one operator, and those of several.
std::span<const Family> getOperatorFamilies();
std::span<const Family> getGraphFamilies();

/// The state with which a family draws its operands and extends its graph.
class ProblemBuilder {
 public:
  ProblemBuilder(Problem& target, Random& generator, std::int64_t nominalOutputCount,
                 const std::optional<Scaling>& scaling);

  Problem& problem;
  Random& random;
  const std::int64_t termCount;
  const std::int64_t outputCount;  ///< Nominal: a family may round it, or need K outputs in a row.
  Operands results;                ///< The graph's outputs so far.
  bool castsInputs = false;        ///< Whether `addInput` casts from the other float type.
  bool hasConstantWeights;

  bool isRescaled() const { return isRescaled_; }
  DataType getOtherFloatType() const;
  Operand& getResult() { return results.front(); }

  /// Values of `problem.dataKind`, times `amplitude`.
  Array drawData(const Shape& shape, double amplitude = 1);
  /// Values whose dot product of length `fanIn` with the data has about the data's magnitude.
  Array drawWeights(const Shape& shape, std::int64_t fanIn);
  Array drawUniform(const Shape& shape, double minValue, double maxValue);

  // Each of these applies its part of the `Scaling`.
  Operand addInput(Array values);
  Operand addWeights(const Shape& shape, std::int64_t fanIn);
  Operand addMultiplier(const Shape& shape);
  Operand addBias(const Shape& shape);
  Operand addVariance(const Shape& shape);
  /// An epsilon for normalizing the current result, which then no longer depends on the scaling.
  double drawEpsilon();
  /// Quantization scales for the inputs, for the weights or for the current result.
  Operand addInputScale(Array values);
  Operand addWeightScale(Array values);
  Operand addResultScale(Array values) { return addScaledOperand(std::move(values), exponent_); }

  Operand addOperand(const Array& values, DataType dataType, bool isConstant);

  /// Stores the graph of `results` and its inputs in `problem`.
  void finishProblem();

 private:
  double drawNormal();
  double drawValue(DataKind kind, double parameter);
  Array drawArray(const Shape& shape, DataKind kind, double amplitude);
  Operand addScaledOperand(Array values, int exponent, bool isConstant = true);

  GraphBuilder builder_;
  std::vector<Tensor> inputs_;
  bool isRescaled_;
  Scaling scaling_;
  int exponent_ = 0;  ///< The binary exponent by which `scaling_` multiplies the current result.
};

}  // namespace nnconform::properties
