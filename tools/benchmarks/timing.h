#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "opset/backend.h"
#include "reference/profile.h"
#include "reports/verdict.h"
#include "testcases/case.h"

namespace nnconform {

struct TimingSettings {
  /// For each case on each backend. A slow one is dispatched a few times however long it takes.
  double seconds = 0.3;
  int threads = 0;
  /// What outputs are checked against before they are timed. Null skips the check.
  const Profile* profile = nullptr;
};

/// One case on one backend.
struct Timing {
  std::optional<Status> status;  ///< Absent if it was timed without a check.
  std::string reason;
  /// The median dispatch, waited for. Absent if the backend could not run the case.
  std::optional<double> seconds;
  double bestSeconds = 0;
  double compileSeconds = 0;
  std::int64_t dispatches = 0;
  bool ranOnCpu = false;

  /// A wrong result is timed too, but its speed is compared with nothing.
  bool isComparable() const { return seconds && status != Status::Fail; }
};

struct CaseTimings {
  std::string name;
  std::string file;
  DataType dataType = DataType::Float32;  ///< Of the first output.
  double leastSeconds = 0;                ///< What this machine's processor cannot beat by much.
  std::vector<Timing> timings;            ///< By backend.
};

/// Threads spin for a while after their backend's last dispatch, and would slow the next one's.
void waitForIdleThreads();

/// Checks the case on each backend, and then times them in turns, so that a slow spell of the
/// machine falls on all alike. The case must have inputs.
CaseTimings timeCase(const Case& testCase, std::span<Backend* const> backends,
                     const TimingSettings& settings);

}  // namespace nnconform
