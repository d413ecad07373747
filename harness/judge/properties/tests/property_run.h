#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>

#include "harness/judge/judge.h"
#include "interpreter.h"
#include "problem.h"

namespace nnconform::properties {

/// `fraction` of NNCONFORM_SEEDS consecutive seeds, from NNCONFORM_FIRST_SEED.
std::ranges::iota_view<std::uint64_t, std::uint64_t> getSeeds(double fraction);

/// A generator for a seed's algorithm and fault, independent of the one for its problem.
inline Random makeTrialRandom(std::uint64_t seed) { return Random(Random(~seed).bits()); }

/// One implementation's outputs for a problem, which must outlive it.
class Trial {
 public:
  Trial(const Problem& problem, const Algorithm& algorithm, bool offersRerun,
        const std::optional<Fault>& fault = {});

  const Problem& getProblem() const { return problem_; }
  const std::vector<Tensor>& getOutputs() const { return evaluation_.outputs; }
  /// Covers the reruns too, after `judgeOutputs`.
  const Monitor& getMonitor() const { return evaluation_.monitor; }

  Verdict judgeOutputs(const Profile& profile);

  /// Fails the test with one line, and saves the case in NNCONFORM_FAILURE_DIRECTORY if it is set.
  void reportFailure(std::string_view expectation,
                     const std::optional<Verdict>& verdict = {}) const;

 private:
  const Problem& problem_;
  Algorithm algorithm_;
  bool offersRerun_;
  std::optional<Fault> fault_;
  Evaluation evaluation_;
};

/// Counts statuses by family.
class StatusTable {
 public:
  /// Counts a case with its status, or with none if the property does not apply to it.
  void addCase(const Problem& problem, std::optional<Status> status);
  std::int64_t getSkippedCount() const { return total_.counts.back(); }
  void printCounts() const;

 private:
  struct Row {
    std::array<std::int64_t, 4> counts = {};  ///< Pass, fail, inconclusive and skipped.
    std::int64_t maxTermCount = 0;
    std::int64_t maxOutputCount = 0;
  };

  static void printRow(std::string_view label, const Row& row);

  std::map<std::string_view, Row> rows_;
  Row total_;
};

}  // namespace nnconform::properties
