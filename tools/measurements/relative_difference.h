#pragma once

#include <cmath>
#include <span>

#include "opset/tensor.h"

namespace nnconform {

/// The root of the summed squares of the differences, over that of their values.
inline double relativeDifference(std::span<const Tensor> ours, std::span<const Tensor> theirs) {
  Number difference = 0;
  Number size = 0;
  for (std::size_t output = 0; output < ours.size(); ++output) {
    for (std::int64_t i = 0; i < ours[output].size(); ++i) {
      difference += std::pow(ours[output].get(i) - theirs[output].get(i), 2);
      size += std::pow(theirs[output].get(i), 2);
    }
  }
  return difference == 0 ? 0 : std::sqrt(static_cast<double>(difference / size));
}

}  // namespace nnconform
