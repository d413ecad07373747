#include "opset/descriptor.h"

#include <functional>
#include <numeric>

#include "opset/require.h"

namespace nnconform {

std::int64_t elementCount(std::span<const std::int64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{});
}

Ints axisRange(std::int64_t first, std::int64_t end) {
  Ints axes;
  for (std::int64_t axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

Ints pick(const Ints& values, const Ints& positions) {
  Ints picked;
  for (const std::int64_t position : positions) picked.push_back(values.at(position));
  return picked;
}

std::string toString(const Descriptor& descriptor) {
  return fmt::format("{}{}", name(descriptor.dataType), descriptor.shape);
}

void validate(const Descriptor& descriptor) {
  require(descriptor.rank() <= kMaxRank, "the rank is {}, and at most {} is allowed",
          descriptor.rank(), kMaxRank);
  std::int64_t count = 1;
  for (const std::int64_t dimension : descriptor.shape) {
    require(dimension >= 1 && dimension <= kMaxDimension,
            "shape {} has the dimension {}, which is not between 1 and {}", descriptor.shape,
            dimension, kMaxDimension);
    count *= dimension;
    require(count <= kMaxDimension, "shape {} has more than {} elements", descriptor.shape,
            kMaxDimension);
  }
}

}  // namespace nnconform
