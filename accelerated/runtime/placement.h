#pragma once

// Deciding which operators of a graph a device runs, and which the CPU runs for it.

#include <string>
#include <vector>

#include "opset/limits.h"

namespace nnconform::ml {

/// An operator that does not run on the chosen device as it was written.
struct Substitution {
  enum Kind : std::uint8_t { kDecomposed, kOnCpu };

  Kind kind;
  std::string op;
  std::string label;
  std::string reason;
};

/// Such as "gelu [act1] is decomposed: the device has no gelu".
std::string toString(const Substitution& substitution);

struct Placement {
  nnconform::Graph graph;
  /// For each node of `graph`. The device runs the even stages and the CPU the odd ones, and a node
  /// needs nothing from a later stage.
  std::vector<int> stages;
  std::vector<Substitution> substitutions;
};

/// Whether a device can hold such a tensor as an input or an output.
bool canHold(const SupportLimits& limits, const Descriptor& descriptor);

/// Decomposes each operator that the device lacks, if it has all the parts, and leaves the rest to
/// the CPU, in as few stages as their order allows.
Placement place(const nnconform::Graph& graph, const SupportLimits& limits);

}  // namespace nnconform::ml
