#pragma once

// Measures a suite by the seeded faults that it catches.

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "harness/probe/fault.h"
#include "harness/run/selection.h"
#include "reference/profile.h"

namespace nnconform {

struct MutationPlan {
  const CaseSet& cases;
  std::optional<Profile> profile;  ///< With none, each fault is scored under its own.
  int jobs = 1;
  /// Finds every case that catches a fault, and not just the first.
  bool exhaustive = false;
};

struct MutantScore {
  const Fault* fault = nullptr;
  std::string profile;
  /// The cases that fail with the fault and not without it, in order.
  std::vector<SelectedCase> catchers;
};

/// A score for each of `allFaults()`.
std::vector<MutantScore> scoreMutants(const MutationPlan& plan);

/// The names of at most `most` cases that catch as many faults as a greedy choice can. While there
/// is room, it goes on to catch each fault a second time. The scores must be exhaustive.
std::vector<std::string> chooseCover(const std::vector<MutantScore>& scores, std::size_t most);

void writeMutationJson(std::ostream& out, const std::vector<MutantScore>& scores);
/// Lists up to `shown` faults that were missed, and counts by kind.
void writeMutationSummary(std::ostream& out, const std::vector<MutantScore>& scores,
                          std::int64_t shown);

}  // namespace nnconform
