#pragma once

#include <vector>

#include "reference/loops/pass.h"

namespace nnconform::reference {

/// Whether a node is a convolution that libraries run through a Winograd transform or an FFT.
bool hasFastAlgorithm(const Site& site);

/// The variance of such an algorithm's float32 rounding error in each output element. It follows
/// the norms of the filter and of the input around the element, not the element's own terms.
std::vector<double> computeTransformVariances(const Site& site, std::span<const double> input,
                                              std::span<const double> filter);

}  // namespace nnconform::reference
