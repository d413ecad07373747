#include "opset/operators/convolution.h"

#include "opset/operators/family.h"
#include "opset/operators/window.h"

namespace nnconform {
namespace {

enum : std::size_t { kFilter = 1, kChannelBias };

void requireGroups(std::int64_t groups, std::string_view side, std::int64_t channels) {
  require(groups > 0 && channels % groups == 0,
          "groups is {}, which does not divide the {} {} channels", groups, channels, side);
}

Descriptors inferConv2d(const Call& call) {
  const auto& options = call.options.as<Conv2dOptions>();
  requireWindowOptions(options.padding, options.strides, options.dilations);
  const Shape input = toLayout(call[0].shape(), name(options.inputLayout), "nchw");
  const Shape filter = toLayout(call[kFilter].shape(), name(options.filterLayout), "oihw");
  requireGroups(options.groups, "input", input[1]);
  requireGroups(options.groups, "output", filter[0]);
  require(filter[1] == input[1] / options.groups,
          "the filter has {} input channels, and each of the {} groups has {}", filter[1],
          options.groups, input[1] / options.groups);
  requireShape(call, kChannelBias, {filter[0]});

  Shape output = {input[0], filter[0]};
  for (const int axis : {0, 1}) {
    const std::int64_t span = windowSpan(filter[2 + axis], options.dilations[axis]);
    output.push_back(
        windowTravel(input[2 + axis], span, options.padding, axis) / options.strides[axis] + 1);
  }
  return {{call[0].dataType(), toLayout(output, "nchw", name(options.inputLayout))}};
}

std::int64_t transposedSize(const ConvTranspose2dOptions& options, int axis, std::int64_t inputSize,
                            std::int64_t filterSize) {
  const std::int64_t stride = options.strides[axis];
  const std::int64_t least = options.leastSize(axis, inputSize, filterSize);
  if (!options.outputSizes) {
    require(options.outputPadding[axis] < stride, "outputPadding {} must be less than strides {}",
            options.outputPadding, options.strides);
    return least + options.outputPadding[axis];
  }
  const std::int64_t size = (*options.outputSizes)[axis];
  require(size >= least && size - stride < least,
          "outputSizes holds {}, and that size must be at least {} and less than {} more", size,
          least, stride);
  return size;
}

Descriptors inferConvTranspose2d(const Call& call) {
  const auto& options = call.options.as<ConvTranspose2dOptions>();
  requireWindowOptions(options.padding, options.strides, options.dilations);
  requireLength("outputPadding", options.outputPadding, 2);
  if (options.outputSizes) requirePositive("outputSizes", *options.outputSizes, 2);
  const Shape input = toLayout(call[0].shape(), name(options.inputLayout), "nchw");
  const Shape filter = toLayout(call[kFilter].shape(), name(options.filterLayout), "iohw");
  requireGroups(options.groups, "input", input[1]);
  require(filter[0] == input[1], "the filter has {} input channels, and the input has {}",
          filter[0], input[1]);

  const Shape output = {input[0], filter[1] * options.groups,
                        transposedSize(options, 0, input[2], filter[2]),
                        transposedSize(options, 1, input[3], filter[3])};
  requireShape(call, kChannelBias, {output[1]});
  return {{call[0].dataType(), toLayout(output, "nchw", name(options.inputLayout))}};
}

Operator convolution(std::string_view name, Options defaults, decltype(Operator::infer) infer) {
  return {name,
          {operand("input", kFloatTypes, rank(4)),
           sameType(operand("filter", kFloatTypes, rank(4))), optionalFloat("bias", rank(1))},
          {operand("output", kFloatTypes, rank(4))},
          std::move(defaults),
          infer};
}

}  // namespace

std::int64_t ConvTranspose2dOptions::leastSize(int axis, std::int64_t inputSize,
                                               std::int64_t filterSize) const {
  return (inputSize - 1) * strides[axis] + windowSpan(filterSize, dilations[axis]) -
         padding[2L * axis] - padding[2L * axis + 1];
}

std::vector<Operator> convolutionOperators() {
  return {convolution("conv2d", Conv2dOptions{}, inferConv2d),
          convolution("convTranspose2d", ConvTranspose2dOptions{}, inferConvTranspose2d)};
}

}  // namespace nnconform
