#pragma once

#include "reference/numbers/matrix.h"

namespace nnconform::reference {

/// `allDots` in the widest vectors of the processor at run time. The error models need up to five
/// products for each of the reference's, and Eigen is limited to the build's baseline vectors.
std::vector<double> multiplyPanels(const Matrix& a, const Matrix& b);

}  // namespace nnconform::reference
