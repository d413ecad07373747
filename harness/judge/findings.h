#pragma once

#include <optional>

#include "harness/judge/comparison_context.h"
#include "harness/judge/failure.h"

namespace nnconform::judging {

/// Elements that exceed a limit.
struct Violation {
  ElementIndices elements;
  DescribeAllowed describeAllowed;
  /// Empty if each element exceeds a limit of its own.
  std::string reason;
  /// Whether only a sample of `elements`, with the worst of them, has been confirmed.
  bool isEstimate = false;
};

/// What the checks have found. Every element that differs from the reference, and is in none of
/// these sets, has been shown to lie within an informative limit.
struct Findings {
  explicit Findings(std::size_t outputCount) : illConditioned(outputCount) {}

  void addNote(reference::Alternative alternative) { usedAlternatives.set(alternative); }

  std::optional<Violation> violation;
  /// Elements whose errors are large, but within limits that would admit a wrong result too.
  ElementIndices illConditioned;
  /// The number of elements with no informative limit whose errors no emulation explains either.
  std::int64_t unexplainedCount = 0;
  /// The number of elements for which an accepted alternative allows any value.
  std::int64_t unspecifiedCount = 0;
  /// The alternatives without which some element would not pass.
  reference::Alternatives usedAlternatives;
  double allowanceUsed = 0;
};

/// Whether an `error` within `limit` is no evidence that an element of `magnitude` is right.
bool isUninformative(const Profile& profile, DataType type, double error, double limit,
                     double magnitude);

/// The decision table.
Verdict decideVerdict(const ComparisonContext& context, const Findings& findings);

}  // namespace nnconform::judging
