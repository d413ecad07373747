#include "opset/operators/pooling.h"

#include "opset/operators/family.h"
#include "opset/operators/window.h"

namespace nnconform {
namespace {

Descriptors inferPool2d(const Call& call) {
  const auto& options = call.options.as<Pool2dOptions>();
  requireWindowOptions(options.padding, options.strides, options.dilations);
  const Ints window = options.windowFor(call[0].shape());
  requirePositive("windowDimensions", window, 2);
  const Shape input = toLayout(call[0].shape(), name(options.layout), "nchw");

  // Rounding up gives a size of 1 even to a window that overhangs by less than its stride.
  const bool mayRoundUp = options.outputSizes || options.outputShapeRounding == Rounding::Ceil;
  Ints floor;
  Ints ceil;
  for (const int axis : {0, 1}) {
    const std::int64_t span = windowSpan(window[axis], options.dilations[axis]);
    const std::int64_t stride = options.strides[axis];
    const std::int64_t travel =
        windowTravel(input[2 + axis], span, options.padding, axis, mayRoundUp ? stride - 1 : 0);
    floor.push_back((travel + stride) / stride);
    ceil.push_back((travel + stride - 1) / stride + 1);
  }
  const Ints sizes =
      options.outputSizes.value_or(options.outputShapeRounding == Rounding::Floor ? floor : ceil);
  require(sizes == floor || sizes == ceil,
          "outputSizes is {}, and must be {} (rounded down) or {} (rounded up)", sizes, floor,
          ceil);
  return {{call[0].dataType(),
           toLayout({input[0], input[1], sizes[0], sizes[1]}, "nchw", name(options.layout))}};
}

}  // namespace

std::vector<Operator> poolingOperators() {
  return {unary("averagePool2d", kFloatTypes, rank(4), Pool2dOptions{}, inferPool2d),
          unary("l2Pool2d", kFloatTypes, rank(4), Pool2dOptions{}, inferPool2d),
          unary("maxPool2d", kAnyRequiringFloats, rank(4), Pool2dOptions{}, inferPool2d)};
}

}  // namespace nnconform
