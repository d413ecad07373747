#pragma once

// Ranges for the operators that do not round.

#include "reference/tolerance/range_pass.h"

namespace nnconform::reference {

/// Whether a node moves, picks or casts elements, or computes in integers. If its inputs are
/// certain, its outputs start as the reference's.
bool isDiscrete(const Site& site);

/// Allows the outputs of such a node what its inputs' ranges, and the alternatives for integers and
/// casts, may make of them.
void allowDiscrete(RangePass& pass);

/// Allows `argMin` or `argMax` every index that may hold the extreme.
void allowTiedIndices(RangePass& pass);

/// Allows a scatter's target any update that is aimed at it, and a bad index to be dropped.
void allowAnyUpdate(RangePass& pass);

/// Allows nearest-neighbour resampling the upper sample, at a tie that floats may miss.
void allowUpperNeighbours(RangePass& pass);

}  // namespace nnconform::reference
