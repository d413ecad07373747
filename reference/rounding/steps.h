#pragma once

// The ways to evaluate a definition on tensors. Each has a source file of its own, because each
// compiles every definition for its number type.

#include "reference/loops/tensor_pass.h"

namespace nnconform::reference {

/// For an operator whose first input is of an integer type. Gives false if it has no definition
/// in integers.
bool computeIntegers(const Site& site, const NodeTensors& tensors);

/// For a definition that rounds at most once. Gives false for any other.
bool computePlainly(const Site& site, const NodeTensors& tensors);

/// Stores each wanted result, and lists those that it is not sure of.
using Step = Ints (*)(const Site&, const NodeTensors&);

/// The first step, with an `Estimate`.
Ints estimate(const Site& site, const NodeTensors& tensors);

/// The same with each dot product taken by itself, which is slower and tighter.
Ints estimateByTerms(const Site& site, const NodeTensors& tensors);

/// The same with a `Ball` of doubles, which settles special values and underflows.
Ints enclose(const Site& site, const NodeTensors& tensors);

/// The same with a `Split`. An element of a softmax or a normalization takes its whole row with
/// it, so even the one in millions that lies near a tie must not need multiprecision.
Ints tighten(const Site& site, const NodeTensors& tensors);

/// The same with a `Ball` of 128 bits.
Ints refine(const Site& site, const NodeTensors& tensors);

/// The last step. What 2,048 bits cannot tell from a tie is stored as one.
Ints settle(const Site& site, const NodeTensors& tensors);

}  // namespace nnconform::reference
