#pragma once

#include <chrono>
#include <cstdint>
#include <iosfwd>

#include "reports/report.h"

namespace nnconform {

struct TerminalStyle {
  /// How many results of each kind are shown: failures, warnings, changes from the baseline.
  std::int64_t shown = 20;
  bool colour = false;
};

/// Prints the failures, and ends with the conformance table and the conclusion.
void writeTerminal(std::ostream& out, const Report& report, const TerminalStyle& style);

/// Tells standard error how a long run is going: on one line of a terminal, or now and then in a
/// log.
class Progress {
 public:
  explicit Progress(std::int64_t total);
  ~Progress();

  void add(const Result& result);

 private:
  using Clock = std::chrono::steady_clock;

  std::int64_t total_;
  std::int64_t done_ = 0;
  std::int64_t failures_ = 0;
  bool interactive_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point lastShown_ = start_;
};

}  // namespace nnconform
