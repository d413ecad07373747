// Families of graphs that contain operators with a sum.

#include <algorithm>
#include <cmath>

#include "opset/expression.h"
#include "opset/operators/normalization.h"
#include "shapes.h"

namespace nnconform::properties {
namespace {

/// Builds one of the single-operator families, and keeps its first output.
void buildAnyOperator(ProblemBuilder& builder, unsigned requiredTraits = 0) {
  Family family = builder.random.pick(getOperatorFamilies());
  while (!family.hasTraits(requiredTraits)) family = builder.random.pick(getOperatorFamilies());
  family.buildGraph(builder);
  builder.results.resize(1);
}

void buildCasts(ProblemBuilder& builder) {
  builder.castsInputs = builder.random.chance(0.6);
  buildAnyOperator(builder, builder.isRescaled() ? Family::kHomogeneous : 0);
  if (!builder.castsInputs || builder.random.chance(0.5)) {
    builder.getResult() = cast(builder.getResult(), builder.getOtherFloatType());
  }
}

void buildActivation(ProblemBuilder& builder) {
  const std::string_view activation =
      builder.random.pick({"relu", "sigmoid", "tanh", "gelu", "sin"});
  // A contraction gives `sin` a moderate angle.
  buildAnyOperator(builder, activation == "sin" ? Family::kContraction : 0);
  builder.getResult() = apply(activation, {builder.getResult()});
}

/// Half of the time, multiplies the result of a step by a narrow matrix.
void appendOptionalProjection(ProblemBuilder& builder) {
  if (builder.random.chance(0.5)) return;
  Operand& result = builder.getResult();
  const std::int64_t depth = result.shape().back();
  const Array weights = builder.drawWeights({depth, builder.random.between(1, 4)}, depth);
  const Operand rows = reshape(result, {result.descriptor().elementCount() / depth, depth});
  result = apply("matmul", {rows, builder.addOperand(weights, result.dataType(), true)});
  // With constant data, all the values of a row cross a step together.
  const double crossingCount = builder.problem.dataKind == DataKind::Constant ? depth : 1;
  builder.problem.stepSize *= crossingCount * findMaxMagnitude(weights.values);
}

void buildFloor(ProblemBuilder& builder) {
  buildAnyOperator(builder);
  Operand& result = builder.getResult();
  const bool isFloat16 = result.dataType() == DataType::Float16;
  if (!isFloat16) result = result * scalar(result, builder.random.pick({1, 10, 100}));
  result = apply("floor", {result});
  builder.problem.stepSize = 1;
  appendOptionalProjection(builder);
}

void buildWhere(ProblemBuilder& builder) {
  buildAnyOperator(builder);
  Operand& result = builder.getResult();
  constexpr double kJump = 0.125;
  const double threshold = builder.random.pick({0.0, 0.25, 1.0});
  const Operand condition = apply("greater", {result, scalar(result, threshold)});
  result = apply("where", {condition, result, scalar(result, threshold - kJump)});
  builder.problem.stepSize = kJump;
  appendOptionalProjection(builder);
}

Array makeFilledArray(const Shape& shape, double value) {
  return {shape, Floats(elementCount(shape), static_cast<float>(value))};
}

/// Quantizes the result to 8 bits, and dequantizes it half of the time.
void appendQuantization(ProblemBuilder& builder, double scaleValue) {
  Operand& result = builder.getResult();
  const Shape unitShape(result.rank(), 1);
  const bool isSigned = builder.random.chance(0.5);
  const auto offset = static_cast<double>(builder.random.between(-20, 20));
  const Operand scale = builder.addResultScale(makeFilledArray(unitShape, scaleValue));
  const Operand zeroPoint =
      builder.addOperand(makeFilledArray(unitShape, offset + (isSigned ? 0 : 128)),
                         isSigned ? DataType::Int8 : DataType::Uint8, true);
  result = apply("quantizeLinear", {result, scale, zeroPoint});
  builder.problem.stepSize = 1;
  if (builder.random.chance(0.5)) return;
  result = apply("dequantizeLinear", {result, scale, zeroPoint});
  builder.problem.stepSize = scaleValue;
}

void buildQuantize(ProblemBuilder& builder) {
  buildAnyOperator(builder);
  appendQuantization(builder, builder.random.pick({0x1p-5, 0.03, 0.11}));
  if (isFloat(builder.getResult().dataType())) appendOptionalProjection(builder);
}

/// Multiplies the result by new weights with `columnCount` columns, and may add a bias.
void appendDenseLayer(ProblemBuilder& builder, std::int64_t columnCount) {
  Operand& result = builder.getResult();
  const std::int64_t depth = result.shape().back();
  result = apply("matmul", {result, builder.addWeights({depth, columnCount}, depth)});
  if (builder.random.chance(0.5)) result = result + builder.addBias({columnCount});
}

void buildMlp(ProblemBuilder& builder) {
  Random& random = builder.random;
  const std::int64_t layerCount = random.between(2, 8);
  const auto [rowCount, columnCount] = drawMatrixSize(random, builder.outputCount);
  const auto width = std::clamp<std::int64_t>(std::min(columnCount, builder.termCount), 8, 256);
  const std::string_view activation =
      builder.isRescaled() ? "relu" : random.pick({"relu", "relu", "tanh", "gelu", "sigmoid"});
  builder.castsInputs = random.chance(0.25);
  const std::int64_t batchSize = std::max<std::int64_t>(rowCount / layerCount, 1);
  builder.results = {builder.addInput(builder.drawData({batchSize, builder.termCount}))};
  for (std::int64_t layer = 1; layer < layerCount; ++layer) {
    appendDenseLayer(builder, width);
    builder.getResult() = apply(activation, {builder.getResult()});
  }
  appendDenseLayer(builder, columnCount);
  if (random.chance(0.25)) {
    builder.getResult() = cast(builder.getResult(), builder.getOtherFloatType());
  }
}

/// K is the number of keys.
void buildAttention(ProblemBuilder& builder) {
  const auto headSize = std::clamp<std::int64_t>(builder.outputCount / 2, 4, 64);
  const std::int64_t queryCount = std::max<std::int64_t>(builder.outputCount / headSize / 2, 1);
  const Operand queries = builder.addInput(builder.drawWeights({queryCount, headSize}, 4));
  const Operand keys = builder.addInput(builder.drawData({builder.termCount, headSize}));
  const Operand values = builder.addInput(builder.drawData({builder.termCount, headSize}));
  const Operand scores = apply("matmul", {queries, transpose(keys, {1, 0})}) *
                         scalar(queries, 1 / std::sqrt(static_cast<double>(headSize)));
  builder.results = applyAll("matmul", {apply("softmax", {scores}, SoftmaxOptions{1}), values});
}

void buildNormalizedMatmul(ProblemBuilder& builder) {
  const ContractionShapes shapes = drawMatmulShapes(builder);
  const Operand input = builder.addInput(builder.drawData(shapes.input));
  const LayerNormalizationOptions options = {.epsilon = builder.drawEpsilon()};
  builder.results = applyAll(
      "layerNormalization",
      {input, builder.addMultiplier({builder.termCount}), builder.addBias({builder.termCount})},
      options);
  appendDenseLayer(builder, shapes.getChannelCount());
}

/// A contraction with constant weights, and then up to three operators that fold into them.
void buildFoldable(ProblemBuilder& builder, const ContractionShapes& shapes) {
  builder.hasConstantWeights = true;
  buildContraction(builder, shapes);
  Operand& result = builder.getResult();
  const Shape channelShape = shapes.makeChannelShape(shapes.outputChannelAxis);
  const Shape parameterShape = {shapes.getChannelCount()};
  for (std::int64_t count = builder.random.between(1, 3); count > 0; --count) {
    const std::int64_t choice = builder.random.between(0, 2);
    if (choice == 0) {
      result = result + builder.addBias(channelShape);
    } else if (choice == 1) {
      result = result * builder.addMultiplier(builder.random.chance(0.5) ? channelShape : Shape{});
    } else {
      const Operand mean = builder.addBias(parameterShape);
      const Operand variance = builder.addVariance(parameterShape);
      const BatchNormalizationOptions options = {
          static_cast<std::int64_t>(shapes.outputChannelAxis), builder.drawEpsilon()};
      result = apply("batchNormalization",
                     {result, mean, variance, builder.addMultiplier(parameterShape),
                      builder.addBias(parameterShape)},
                     options);
    }
  }
}

/// Converts `array` to integers of at most `maxMagnitude`, plus `zeroPoint`. Returns the scale.
double quantizeArray(Array& array, double maxMagnitude, float zeroPoint) {
  const double scale = std::max(findMaxMagnitude(array.values) / maxMagnitude, 0x1p-12);
  for (float& value : array.values) {
    value = static_cast<float>(std::nearbyint(value / scale)) + zeroPoint;
  }
  return scale;
}

Operand dequantizeArray(ProblemBuilder& builder, const Array& integers, DataType dataType,
                        const Operand& scale, double zeroPoint) {
  return apply("dequantizeLinear",
               {builder.addOperand(integers, dataType, dataType != DataType::Uint8), scale,
                builder.addOperand(makeFilledArray(scale.shape(), zeroPoint), dataType, true)});
}

/// A uint8 input, int8 weights with one scale or one for each channel, and an 8-bit output.
void buildQuantizedGroup(ProblemBuilder& builder, const ContractionShapes& shapes) {
  Random& random = builder.random;
  Array input = builder.drawData(shapes.input);
  Array weights = builder.drawWeights(shapes.weights, shapes.getFanIn());
  const auto zeroPoint = static_cast<float>(random.between(112, 143));
  const auto inputScale = static_cast<float>(quantizeArray(input, 112, zeroPoint));
  const double weightScale = quantizeArray(weights, 127, 0);
  const Shape unitShape(shapes.input.size(), 1);
  const Array weightScales = builder.drawUniform(
      random.chance(0.5) ? shapes.makeChannelShape(shapes.weightChannelAxis) : unitShape,
      weightScale, 1.5 * weightScale);

  const Operand inputScaleOperand = builder.addInputScale(makeFilledArray(unitShape, inputScale));
  Operands operands = {
      dequantizeArray(builder, input, DataType::Uint8, inputScaleOperand, zeroPoint),
      dequantizeArray(builder, weights, DataType::Int8, builder.addWeightScale(weightScales), 0)};
  // The scale of an int32 bias, a product of two scales, would be subnormal in float16.
  if (shapes.operatorName == "conv2d" && builder.problem.dataType == DataType::Float32) {
    Array biasScales = {{std::ssize(weightScales.values)}, weightScales.values};
    for (float& scale : biasScales.values) scale *= inputScale;
    const Array bias = builder.drawUniform({shapes.getChannelCount()}, -20000, 20000);
    operands.push_back(
        dequantizeArray(builder, bias, DataType::Int32, builder.addResultScale(biasScales), 0));
  }
  builder.results = applyAll(shapes.operatorName, operands, shapes.options);
  if (random.chance(0.3)) builder.getResult() = apply("relu", {builder.getResult()});

  // The output scale maps an estimate of the largest accumulator to 100 steps.
  double sum = 0;
  double sumOfSquares = 0;
  for (std::int64_t i = 0; i < shapes.getFanIn(); ++i) {
    const double term = (random.pick(input.values) - zeroPoint) * random.pick(weights.values);
    sum += term;
    sumOfSquares += term * term;
  }
  const double maxAccumulator = std::abs(sum) + 3 * std::sqrt(sumOfSquares) + 10000;
  appendQuantization(builder, std::max(maxAccumulator * inputScale * weightScale / 100, 0x1p-12));
}

ContractionShapes drawAnyConv2dShapes(ProblemBuilder& builder) {
  return drawConv2dShapes(builder, builder.random.chance(0.5));
}

}  // namespace

std::span<const Family> getGraphFamilies() {
  using Builder = ProblemBuilder&;
  constexpr unsigned kLinear = Family::kContraction | Family::kHomogeneous;
  constexpr unsigned kGroup = Family::kQuantized | Family::kHomogeneous;
  static constexpr auto kFamilies = std::to_array<Family>({
      {"casts", Family::kHomogeneous, buildCasts},
      {"activation", 0, buildActivation},
      {"floor", 0, buildFloor},
      {"where", 0, buildWhere},
      {"quantize", 0, buildQuantize},
      {"mlp", kLinear, buildMlp},
      {"attention", Family::kContraction, buildAttention},
      {"normalizedMatmul", kLinear, buildNormalizedMatmul},
      {"foldableMatmul", kLinear, [](Builder b) { buildFoldable(b, drawMatmulShapes(b)); }},
      {"foldableConv2d", kLinear, [](Builder b) { buildFoldable(b, drawAnyConv2dShapes(b)); }},
      {"quantizedMatmul", kGroup, [](Builder b) { buildQuantizedGroup(b, drawMatmulShapes(b)); }},
      {"quantizedConv2d", kGroup,
       [](Builder b) { buildQuantizedGroup(b, drawAnyConv2dShapes(b)); }},
  });
  return kFamilies;
}

}  // namespace nnconform::properties
