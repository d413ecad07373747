#include "shapes.h"

#include <algorithm>
#include <cmath>

namespace nnconform::properties {

MatrixSize drawMatrixSize(Random& random, std::int64_t count) {
  const std::int64_t rowCount = drawLogUniform(random, 1, std::max<std::int64_t>(count, 1));
  const std::int64_t columnCount = std::max<std::int64_t>(count / rowCount, 1);
  return random.chance(0.5) ? MatrixSize{rowCount, columnCount} : MatrixSize{columnCount, rowCount};
}

Shape ContractionShapes::makeChannelShape(std::size_t axis) const {
  Shape shape(weights.size(), 1);
  shape[axis] = getChannelCount();
  return shape;
}

ContractionShapes drawMatmulShapes(ProblemBuilder& builder) {
  const auto [rowCount, columnCount] = drawMatrixSize(builder.random, builder.outputCount);
  return {"matmul", {}, {rowCount, builder.termCount}, {builder.termCount, columnCount}, 1, 1};
}

ContractionShapes drawConv2dShapes(ProblemBuilder& builder, bool allowsWinograd) {
  Random& random = builder.random;
  const auto [area, channelCount] = drawMatrixSize(random, builder.outputCount);
  const auto height = static_cast<std::int64_t>(std::sqrt(area));
  const std::int64_t filterSize =
      allowsWinograd ? 3 : random.pick({1, 2, 3, builder.termCount >= 25 ? 5 : 1});
  const std::int64_t depth = std::max<std::int64_t>(builder.termCount / filterSize / filterSize, 1);
  const std::int64_t stride = allowsWinograd ? 1 : random.between(1, 2);
  const std::int64_t dilation = allowsWinograd ? 1 : random.pick({1, 1, 2});
  const std::int64_t groupCount =
      allowsWinograd ? 1 : random.pick<std::int64_t>({1, 1, 2 - channelCount % 2, channelCount});
  const std::int64_t padding = random.chance(0.5) ? (filterSize - 1) / 2 * dilation : 0;
  const auto computeInputSize = [&](std::int64_t outputSize) {
    return (outputSize - 1) * stride + (filterSize - 1) * dilation + 1 - 2 * padding;
  };
  const Conv2dOptions options = {.padding = Ints(4, padding),
                                 .strides = {stride, stride},
                                 .dilations = {dilation, dilation},
                                 .groups = groupCount,
                                 .inputLayout = static_cast<InputLayout>(random.between(0, 1)),
                                 .filterLayout = static_cast<FilterLayout>(random.between(0, 3))};
  const std::string_view inputLayout = name(options.inputLayout);
  const std::string_view filterLayout = name(options.filterLayout);
  return {
      "conv2d",
      options,
      toLayout({1, depth * groupCount, computeInputSize(height), computeInputSize(area / height)},
               "nchw", inputLayout),
      toLayout({channelCount, depth, filterSize, filterSize}, "oihw", filterLayout),
      filterLayout.find('o'),
      inputLayout.find('c')};
}

void buildContraction(ProblemBuilder& builder, const ContractionShapes& shapes) {
  Operands inputs = {builder.addInput(builder.drawData(shapes.input)),
                     builder.addWeights(shapes.weights, shapes.getFanIn())};
  if (shapes.operatorName != "matmul" && builder.random.chance(0.5)) {
    inputs.push_back(builder.addBias({shapes.getChannelCount()}));
  }
  builder.results = applyAll(shapes.operatorName, inputs, shapes.options);
}

}  // namespace nnconform::properties
