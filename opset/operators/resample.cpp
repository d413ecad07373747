#include "opset/operators/resample.h"

#include <algorithm>

#include "opset/operators/family.h"

namespace nnconform {
namespace {

Descriptors inferResample2d(const Call& call) {
  const auto& options = call.options.as<Resample2dOptions>();
  require(options.scales.size() == 2 && std::ranges::min(options.scales) > 0,
          "scales is {}, and must hold two numbers above 0", options.scales);
  if (options.sizes) requirePositive("sizes", *options.sizes, 2);
  requireLength("axes", options.axes, 2);
  requireAxes("axes", options.axes, 4);

  Shape shape = call[0].shape();
  for (const int i : {0, 1}) {
    std::int64_t& size = shape[options.axes[i]];
    const Number scaled = static_cast<Number>(size) * options.scales[i];  // Exact: 31 + 24 bits.
    size = options.sizes ? (*options.sizes)[i]
                         : static_cast<std::int64_t>(std::min<Number>(scaled, INT64_MAX));
  }
  return {{call[0].dataType(), shape}};
}

}  // namespace

std::vector<Operator> resampleOperators() {
  return {unary("resample2d", {kFloats | kEightBitIntegers, kFloats}, rank(4), Resample2dOptions{},
                inferResample2d)};
}

}  // namespace nnconform
