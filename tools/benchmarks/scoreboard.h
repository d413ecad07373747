#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "tools/benchmarks/timing.h"

namespace nnconform {

/// The results of a benchmark run. Each ratio is another backend's time over the first one's.
struct Scoreboard {
  std::vector<std::string> backends;
  std::vector<BackendInfo> infos;
  int threads = 0;
  std::vector<CaseTimings> cases;

  /// Whether no backend computed a wrong result, or broke down.
  bool succeeded() const;
  /// Over the cases of that type, or of any, that both backends got right.
  std::optional<double> meanRatio(std::size_t backend, std::optional<DataType> type = {}) const;
};

// A table is printed as it fills: the heading, a row for each case, and then the summary.
void writeHeading(std::ostream& out, const Scoreboard& board);
void writeRow(std::ostream& out, const Scoreboard& board, const CaseTimings& row);
void writeSummary(std::ostream& out, const Scoreboard& board);

void writeJson(std::ostream& out, const Scoreboard& board);

}  // namespace nnconform
