#pragma once

// What the interval, statistical and emulated evaluations of a node have in common.

#include "reference/numbers/arithmetic.h"
#include "reference/tolerance/demand.h"
#include "reference/tolerance/folded_epilogue.h"

namespace nnconform::reference {

/// Which elements to bound, and how the alternatives differ from the profile's.
struct ToleranceRequest {
  Masks outputMasks;
  Alternatives without;
  Alternatives with;
  /// The inputs that the implementation computed itself, and so may hold in a wider type.
  std::vector<bool> computedInputs;
};

/// How a profile lets an implementation compute one node.
struct NodeModel {
  NodeModel(const Site& site, const Profile& usedProfile, const ToleranceRequest& request,
            const EpilogueFinder& epilogues);

  const Profile& profile;
  const Rule& rule;
  Arithmetic arithmetic;
  /// See `Pass::foldedAddends`.
  std::vector<double> foldedAddends;
};

}  // namespace nnconform::reference
