#pragma once

#include <cstdint>

#include "opset/operators/convolution.h"
#include "problem_builder.h"

namespace nnconform::properties {

struct MatrixSize {
  std::int64_t rowCount;
  std::int64_t columnCount;
};

/// A matrix of at most `count` elements, and more than half as many.
MatrixSize drawMatrixSize(Random& random, std::int64_t count);

/// The shapes and options of a conv2d or a matmul, with the axes of the output channels.
struct ContractionShapes {
  std::string_view operatorName;
  Options options;
  Shape input;
  Shape weights;
  std::size_t weightChannelAxis;
  std::size_t outputChannelAxis;

  std::int64_t getChannelCount() const { return weights[weightChannelAxis]; }
  std::int64_t getFanIn() const { return elementCount(weights) / getChannelCount(); }
  /// The shape that broadcasts one value for each channel along `axis`.
  Shape makeChannelShape(std::size_t axis) const;
};

ContractionShapes drawMatmulShapes(ProblemBuilder& builder);
/// With `allowsWinograd`, the filter is 3x3, and the groups, strides and dilations are 1.
ContractionShapes drawConv2dShapes(ProblemBuilder& builder, bool allowsWinograd);

/// Sets the builder's result to the contraction of new operands. A conv2d may have a bias.
void buildContraction(ProblemBuilder& builder, const ContractionShapes& shapes);

}  // namespace nnconform::properties
