#pragma once

// The size rules that convolutions and pools share.

#include "opset/descriptor.h"

namespace nnconform {

/// Checks the lengths of the three lists, and that no stride or dilation is 0.
void requireWindowOptions(const Ints& padding, const Ints& strides, const Ints& dilations);

/// How many input cells a dilated window spans. Throws unless that is a valid dimension.
std::int64_t windowSpan(std::int64_t size, std::int64_t dilation);

/// How far a window can move along spatial axis 0 or 1 of a padded input. It is negative if the
/// window is the larger, and throws if that is by more than `overhang`.
std::int64_t windowTravel(std::int64_t inputSize, std::int64_t span, const Ints& padding, int axis,
                          std::int64_t overhang = 0);

}  // namespace nnconform
