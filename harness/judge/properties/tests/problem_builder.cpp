#include "problem_builder.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <numbers>
#include <utility>

#include "opset/expression.h"

namespace nnconform::properties {

ProblemBuilder::ProblemBuilder(Problem& target, Random& generator, std::int64_t nominalOutputCount,
                               const std::optional<Scaling>& scaling)
    : problem(target),
      random(generator),
      termCount(target.termCount),
      outputCount(nominalOutputCount),
      hasConstantWeights(generator.chance(0.5)),
      isRescaled_(scaling.has_value()),
      scaling_(scaling.value_or(Scaling{})) {}

DataType ProblemBuilder::getOtherFloatType() const {
  return problem.dataType == DataType::Float16 ? DataType::Float32 : DataType::Float16;
}

double ProblemBuilder::drawNormal() {
  const float radius = std::sqrt(-2 * std::log(static_cast<float>(1 - random.unit())));
  return radius * std::cos(static_cast<float>(2 * std::numbers::pi * random.unit()));
}

/// `parameter` is in [0, 1), and is the same for all values of a tensor.
double ProblemBuilder::drawValue(DataKind kind, double parameter) {
  switch (kind) {
    case DataKind::Normal:
      return drawNormal();
    case DataKind::Uniform:
      return 2 * random.unit() - 1;
    case DataKind::Positive:
      return random.unit();
    case DataKind::Sparse:  // 50% to 90% zeros.
      return random.chance(0.5 + 0.4 * parameter) ? 0 : std::abs(drawNormal());
    case DataKind::HeavyTailed: {  // Log-normal magnitudes.
      const double magnitude = std::min(std::exp(1.5 * drawNormal()) / 4, 128.0);
      return random.chance(0.5) ? magnitude : -magnitude;
    }
    case DataKind::Offset:
      return 2 + 28 * parameter + drawNormal();
    case DataKind::Constant:
      break;
  }
  return 0.1 + parameter;
}

Array ProblemBuilder::drawArray(const Shape& shape, DataKind kind, double amplitude) {
  const double parameter = random.unit();
  Array array = makeZeroArray(shape);
  for (float& element : array.values) {
    double value = drawValue(kind, parameter);
    if (isRescaled_ && value != 0) value += std::copysign(0.25, value);
    element = static_cast<float>(amplitude * value);
  }
  return array;
}

Array ProblemBuilder::drawData(const Shape& shape, double amplitude) {
  return drawArray(shape, problem.dataKind, amplitude);
}

Array ProblemBuilder::drawWeights(const Shape& shape, std::int64_t fanIn) {
  const DataKind kind = problem.dataKind;
  const auto count = static_cast<double>(fanIn);
  if (kind == DataKind::Positive || kind == DataKind::Constant) {
    // The lower bound keeps most float16 weights normal.
    return drawArray(shape, kind, std::max(2 / count, 0x1p-8));
  }
  const bool isSymmetric = kind == DataKind::Uniform || kind == DataKind::HeavyTailed;
  return drawArray(shape, isSymmetric ? kind : DataKind::Normal, 1 / std::sqrt(count));
}

Array ProblemBuilder::drawUniform(const Shape& shape, double minValue, double maxValue) {
  Array array = makeZeroArray(shape);
  for (float& value : array.values) {
    value = static_cast<float>(std::lerp(minValue, maxValue, random.unit()));
  }
  return array;
}

Operand ProblemBuilder::addOperand(const Array& values, DataType dataType, bool isConstant) {
  Tensor tensor = toTensor(values, dataType);
  if (isConstant) return builder_.constant(std::move(tensor));
  inputs_.push_back(std::move(tensor));
  return builder_.input(std::format("input{}", inputs_.size()), inputs_.back().descriptor());
}

Operand ProblemBuilder::addScaledOperand(Array values, int exponent, bool isConstant) {
  const float scale = std::ldexp(1.0F, exponent);
  for (float& value : values.values) value *= scale;
  if (isConstant || !castsInputs) return addOperand(values, problem.dataType, isConstant);
  return cast(addOperand(values, getOtherFloatType(), false), problem.dataType);
}

Operand ProblemBuilder::addInput(Array values) {
  exponent_ = scaling_.inputExponent;
  return addScaledOperand(std::move(values), exponent_, false);
}

Operand ProblemBuilder::addWeights(const Shape& shape, std::int64_t fanIn) {
  const int exponent = std::exchange(scaling_.weightExponent, 0);  // Only the first layer's.
  exponent_ += exponent;
  return addScaledOperand(drawWeights(shape, fanIn), exponent, hasConstantWeights);
}

Operand ProblemBuilder::addMultiplier(const Shape& shape) {
  const int exponent = std::exchange(scaling_.multiplierExponent, 0);
  exponent_ += exponent;
  return addScaledOperand(drawUniform(shape, 0.25, 2), exponent);
}

Operand ProblemBuilder::addBias(const Shape& shape) {
  const double amplitude = random.pick({0.125, 1.0, 16.0});
  const bool isConstant = problem.dataKind == DataKind::Constant;
  const DataKind kind = isConstant ? DataKind::Constant : DataKind::Uniform;
  return addScaledOperand(drawArray(shape, kind, amplitude), exponent_);
}

Operand ProblemBuilder::addVariance(const Shape& shape) {
  return addScaledOperand(drawUniform(shape, 0.25, 4), 2 * exponent_);
}

double ProblemBuilder::drawEpsilon() {
  // 1e-5 is subnormal in float16, so it does not scale exactly.
  const double epsilon = isRescaled_ ? 0x1p-7 : random.pick({1e-5, 1e-3});
  return std::ldexp(epsilon, 2 * std::exchange(exponent_, 0));
}

Operand ProblemBuilder::addInputScale(Array values) {
  exponent_ = scaling_.inputExponent;
  return addScaledOperand(std::move(values), exponent_);
}

Operand ProblemBuilder::addWeightScale(Array values) {
  exponent_ += scaling_.weightExponent;
  return addScaledOperand(std::move(values), scaling_.weightExponent);
}

void ProblemBuilder::finishProblem() {
  NamedOperands outputs;
  for (const Operand& result : results) {
    outputs.emplace_back(std::format("output{}", outputs.size()), result);
  }
  problem.testCase = {std::format("{} {}", problem.family->name, problem.seed),
                      builder_.build(outputs), std::move(inputs_)};
}

}  // namespace nnconform::properties
