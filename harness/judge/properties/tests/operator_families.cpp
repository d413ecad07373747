// A family for each operator with a sum.

#include <algorithm>
#include <cmath>

#include "opset/operators/matrix.h"
#include "opset/operators/normalization.h"
#include "opset/operators/pooling.h"
#include "opset/operators/recurrent.h"
#include "opset/operators/reduction.h"
#include "shapes.h"

namespace nnconform::properties {
namespace {

void buildMatmul(ProblemBuilder& builder) {
  ContractionShapes shapes = drawMatmulShapes(builder);
  if (shapes.input[0] % 2 == 0 && builder.random.chance(0.25)) {
    shapes.input = {2, shapes.input[0] / 2, builder.termCount};
    shapes.weights.insert(shapes.weights.begin(), 2);
    shapes.weightChannelAxis = 2;
  }
  buildContraction(builder, shapes);
}

void buildGemm(ProblemBuilder& builder) {
  Random& random = builder.random;
  ContractionShapes shapes = drawMatmulShapes(builder);
  const GemmOptions options = {random.pick({1.0, 1.0, 0.3, -2.5}), random.pick({1.0, 1.0, -0.7}),
                               random.chance(0.5), random.chance(0.5)};
  const Shape biasShape = {random.chance(0.5) ? shapes.input[0] : 1, shapes.getChannelCount()};
  if (options.aTranspose) std::ranges::reverse(shapes.input);
  if (options.bTranspose) std::ranges::reverse(shapes.weights);
  builder.results = applyAll("gemm",
                             {builder.addInput(builder.drawData(shapes.input)),
                              builder.addWeights(shapes.weights, builder.termCount),
                              random.chance(0.75) ? builder.addBias(biasShape) : Operand{}},
                             options);
}

template <bool kAllowsWinograd>
void buildConv2d(ProblemBuilder& builder) {
  buildContraction(builder, drawConv2dShapes(builder, kAllowsWinograd));
}

void buildConvTranspose2d(ProblemBuilder& builder) {
  Random& random = builder.random;
  const auto [area, channelCount] = drawMatrixSize(random, builder.outputCount);
  const std::int64_t stride = random.between(1, 2);
  const std::int64_t filterSize = random.between(stride, stride + 2);
  const std::int64_t tapCount =
      std::max<std::int64_t>(filterSize * filterSize / stride / stride, 1);
  const std::int64_t depth = std::max<std::int64_t>(builder.termCount / tapCount, 1);
  const auto size = std::max<std::int64_t>(std::llround(std::sqrt(area)) / stride, 1);
  const ConvTranspose2dOptions options = {
      .padding =
          Ints(4, random.between(area < 16 ? (filterSize - 1) / 2 : 0, (filterSize - 1) / 2)),
      .strides = {stride, stride},
      .inputLayout = static_cast<InputLayout>(random.between(0, 1)),
      .filterLayout = static_cast<TransposedFilterLayout>(random.between(0, 2))};
  const std::string_view inputLayout = name(options.inputLayout);
  const std::string_view filterLayout = name(options.filterLayout);
  buildContraction(
      builder, {"convTranspose2d", options, toLayout({1, depth, size, size}, "nchw", inputLayout),
                toLayout({channelCount, depth, filterSize, filterSize}, "oihw", filterLayout),
                filterLayout.find('o'), inputLayout.find('c')});
}

/// A window of about `termCount` elements.
MatrixSize computeWindowSize(std::int64_t termCount) {
  const auto height = static_cast<std::int64_t>(std::sqrt(termCount));
  return {height, termCount / height};
}

void buildPool(ProblemBuilder& builder, std::string_view operatorName) {
  Random& random = builder.random;
  const auto [area, channelCount] = drawMatrixSize(random, builder.outputCount);
  const auto [outputHeight, outputWidth] = computeWindowSize(area);
  const auto [height, width] = computeWindowSize(builder.termCount);
  const std::int64_t stride = random.between(1, 2);
  const std::int64_t padding = height > 2 ? random.between(0, 1) : 0;
  const Pool2dOptions options = {.windowDimensions = Ints{height, width},
                                 .padding = Ints(4, padding),
                                 .strides = {stride, stride},
                                 .layout = static_cast<InputLayout>(random.between(0, 1))};
  const Shape shape = {1, channelCount, (outputHeight - 1) * stride + height - 2 * padding,
                       (outputWidth - 1) * stride + width - 2 * padding};
  const Array data = builder.drawData(toLayout(shape, "nchw", name(options.layout)));
  builder.results = applyAll(operatorName, {builder.addInput(data)}, options);
}

/// An amplitude at which a float16 sum of K values, each raised to `power`, stays finite.
double computeSafeAmplitude(const ProblemBuilder& builder, int power) {
  if (builder.problem.dataType == DataType::Float32 && !builder.castsInputs) return 1;
  constexpr double kMaxMeanMagnitude = 32;  // Of `DataKind::Offset`.
  const double maxMeanTerm = kFloat16Max / 2 / static_cast<double>(builder.termCount);
  return std::min(std::pow(maxMeanTerm, 1.0 / power) / kMaxMeanMagnitude, 1.0);
}

void buildReduction(ProblemBuilder& builder, std::string_view operatorName, double amplitude) {
  const auto [rowCount, columnCount] = drawMatrixSize(builder.random, builder.outputCount);
  const std::int64_t axis = builder.random.between(0, 2);
  Shape shape = {rowCount, columnCount};
  shape.insert(shape.begin() + axis, builder.termCount);
  Array data = builder.drawData(shape, amplitude);
  if (operatorName == "reduceLogSum") {
    for (float& value : data.values) value = std::abs(value) + 0x1p-6F;
  }
  builder.results = applyAll(operatorName, {builder.addInput(data)}, ReduceOptions{Ints{axis}});
}

/// The number of rows of an operator that has K outputs in each.
std::int64_t computeRowCount(const ProblemBuilder& builder) {
  return std::clamp<std::int64_t>(kMaxOutputCount / builder.termCount, 1, builder.outputCount);
}

/// A matrix with K elements along `axis`.
Operand addRowInput(ProblemBuilder& builder, std::int64_t axis, double amplitude) {
  Shape shape(2, computeRowCount(builder));
  shape[axis] = builder.termCount;
  return builder.addInput(builder.drawData(shape, amplitude));
}

void buildCumulativeSum(ProblemBuilder& builder) {
  Random& random = builder.random;
  const CumulativeSumOptions options = {random.between(0, 1), random.chance(0.3),
                                        random.chance(0.3)};
  const Operand input = addRowInput(builder, options.axis, computeSafeAmplitude(builder, 1));
  builder.results = applyAll("cumulativeSum", {input}, options);
}

void buildSoftmax(ProblemBuilder& builder) {
  const std::int64_t axis = builder.random.between(0, 1);
  const Operand input = addRowInput(builder, axis, builder.random.pick({1.0, 3.0}));
  builder.results = applyAll("softmax", {input}, SoftmaxOptions{axis});
}

/// The input of a normalization, with or without a scale and a bias of `parameterCount` values.
Operands addAffineParameters(ProblemBuilder& builder, Operand input, std::int64_t parameterCount) {
  if (builder.random.chance(0.3)) return {input};
  return {input, builder.addMultiplier({parameterCount}), builder.addBias({parameterCount})};
}

void buildLayerNormalization(ProblemBuilder& builder) {
  const Operand input = addRowInput(builder, 1, 1);
  const LayerNormalizationOptions options = {.epsilon = builder.drawEpsilon()};
  builder.results = applyAll("layerNormalization",
                             addAffineParameters(builder, input, builder.termCount), options);
}

void buildInstanceNormalization(ProblemBuilder& builder) {
  const auto layout = static_cast<InputLayout>(builder.random.between(0, 1));
  const auto [height, width] = computeWindowSize(builder.termCount);
  const std::int64_t channelCount = computeRowCount(builder);
  const Operand input = builder.addInput(
      builder.drawData(toLayout({1, channelCount, height, width}, "nchw", name(layout))));
  const InstanceNormalizationOptions options = {builder.drawEpsilon(), layout};
  builder.results =
      applyAll("instanceNormalization", addAffineParameters(builder, input, channelCount), options);
}

/// K is the input size plus the hidden size.
void buildRecurrent(ProblemBuilder& builder, std::string_view operatorName) {
  Random& random = builder.random;
  const bool isGru = operatorName.starts_with("gru");
  const bool isCell = operatorName.ends_with("Cell");
  const std::int64_t gateCount = isGru ? 3 : 4;
  const std::int64_t stepCount = isCell ? 1 : drawLogUniform(random, 1, 6);
  const auto direction = isCell ? Direction::Forward : static_cast<Direction>(random.between(0, 2));
  const std::int64_t stateSize = std::max<std::int64_t>(builder.outputCount / stepCount / 2, 1);
  const std::int64_t hiddenSize =
      drawLogUniform(random, 1, std::min(stateSize, builder.termCount / 2));
  Shape inputShape = {stateSize / hiddenSize, builder.termCount - hiddenSize};
  Shape directionShape;
  if (!isCell) {
    inputShape.insert(inputShape.begin(), stepCount);
    directionShape = {direction == Direction::Both ? 2 : 1};
  }

  Operands inputs = {builder.addInput(builder.drawData(inputShape))};
  for (const OperandSpec& spec : std::span(findOperator(operatorName).inputs).subspan(1)) {
    const Shape shape =
        recurrentOperandShape(spec.name, inputShape, directionShape, gateCount, hiddenSize);
    if (spec.presence == OperandSpec::kOptional && random.chance(0.4)) {
      inputs.emplace_back();
    } else if (spec.name == "weight" || spec.name == "recurrentWeight") {
      inputs.push_back(builder.addWeights(shape, builder.termCount));
    } else {
      inputs.push_back(builder.addInput(builder.drawUniform(shape, -1, 1)));
    }
  }
  const auto makeOptions = [&]<class CellOptions>(const CellOptions& cell) -> Options {
    if (isCell) return cell;
    return SequenceOptions<CellOptions>{stepCount, cell, random.chance(0.5), direction};
  };
  builder.results = applyAll(operatorName, inputs,
                             isGru ? makeOptions(GruCellOptions{hiddenSize, random.chance(0.5)})
                                   : makeOptions(LstmCellOptions{hiddenSize}));
}

}  // namespace

std::span<const Family> getOperatorFamilies() {
  using Builder = ProblemBuilder&;
  constexpr unsigned kOperator = Family::kSingleOperator;
  constexpr unsigned kScalable = kOperator | Family::kHomogeneous;
  constexpr unsigned kSum = kScalable | Family::kSingleSum;
  constexpr unsigned kProduct = kSum | Family::kContraction;
  constexpr unsigned kRecurrent = kOperator | Family::kContraction;
  static constexpr auto kFamilies = std::to_array<Family>({
      {"matmul", kProduct, buildMatmul},
      {"gemm", kScalable | Family::kContraction, buildGemm},
      {"conv2d", kProduct, buildConv2d<false>},
      {"conv2d3x3", kProduct, buildConv2d<true>},
      {"convTranspose2d", kProduct, buildConvTranspose2d},
      {"averagePool2d", kSum, [](Builder b) { buildPool(b, "averagePool2d"); }},
      {"l2Pool2d", kScalable, [](Builder b) { buildPool(b, "l2Pool2d"); }},
      {"reduceSum", kSum,
       [](Builder b) { buildReduction(b, "reduceSum", computeSafeAmplitude(b, 1)); }},
      {"reduceL1", kSum,
       [](Builder b) { buildReduction(b, "reduceL1", computeSafeAmplitude(b, 1)); }},
      {"reduceSumSquare", kSum,
       [](Builder b) { buildReduction(b, "reduceSumSquare", computeSafeAmplitude(b, 2)); }},
      {"reduceMean", kSum, [](Builder b) { buildReduction(b, "reduceMean", 1); }},
      {"reduceL2", kScalable, [](Builder b) { buildReduction(b, "reduceL2", 1); }},
      {"reduceLogSum", kOperator, [](Builder b) { buildReduction(b, "reduceLogSum", 1); }},
      {"reduceLogSumExp", kOperator, [](Builder b) { buildReduction(b, "reduceLogSumExp", 1); }},
      {"cumulativeSum", kSum, buildCumulativeSum},
      {"softmax", kOperator, buildSoftmax},
      {"layerNormalization", kScalable, buildLayerNormalization},
      {"instanceNormalization", kScalable, buildInstanceNormalization},
      {"gruCell", kRecurrent, [](Builder b) { buildRecurrent(b, "gruCell"); }},
      {"lstmCell", kRecurrent, [](Builder b) { buildRecurrent(b, "lstmCell"); }},
      {"gru", kRecurrent, [](Builder b) { buildRecurrent(b, "gru"); }},
      {"lstm", kRecurrent, [](Builder b) { buildRecurrent(b, "lstm"); }},
  });
  return kFamilies;
}

}  // namespace nnconform::properties
