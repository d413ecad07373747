#include "opset/operators/window.h"

#include "opset/operators/family.h"

namespace nnconform {

void requireWindowOptions(const Ints& padding, const Ints& strides, const Ints& dilations) {
  requireLength("padding", padding, 4);
  requirePositive("strides", strides, 2);
  requirePositive("dilations", dilations, 2);
}

std::int64_t windowSpan(std::int64_t size, std::int64_t dilation) {
  require(size - 1 <= (kMaxDimension - 1) / dilation,
          "a window of {} with dilation {} spans more than {} cells", size, dilation,
          kMaxDimension);
  return (size - 1) * dilation + 1;
}

std::int64_t windowTravel(std::int64_t inputSize, std::int64_t span, const Ints& padding, int axis,
                          std::int64_t overhang) {
  const std::int64_t padded = inputSize + padding[2L * axis] + padding[2L * axis + 1];
  require(span <= padded + overhang,
          "the window's {} is {}, which is more than the padded input's, {}",
          axis == 0 ? "height" : "width", span, padded);
  return padded - span;
}

}  // namespace nnconform
