#pragma once

#include <cstdint>
#include <iosfwd>
#include <vector>

#include "reports/report.h"

namespace nnconform {

/// How two runs differ. It refers to both reports.
struct Difference {
  /// Either result is null if its run lacks the case.
  struct Pair {
    const Result* before;
    const Result* after;
  };

  std::vector<Pair> regressions;  ///< A pass was lost, or a failure is new.
  std::vector<Pair> fixes;
  std::vector<Pair> otherChanges;
  std::vector<Pair> drift;  ///< Both pass, with another worst error. The greatest growth is first.
  std::vector<Pair> removed;
  std::int64_t added = 0;
  std::int64_t unchanged = 0;
};

Difference compareRuns(const Report& before, const Report& after);

/// Lists at most `shown` results of each kind.
void writeDifference(std::ostream& out, const Difference& difference, std::int64_t shown,
                     bool asMarkdown);

}  // namespace nnconform
