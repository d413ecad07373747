#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "harness/run/contender.h"
#include "harness/run/selection.h"

namespace nnconform {

struct RunPlan {
  const CaseSet& cases;
  const Profile& profile;
  std::vector<std::unique_ptr<Contender>> contenders;
  Terms terms = {};
  int jobs = 1;
  /// How often a failure is run again, to see whether it is flaky.
  int retries = 1;
  /// Where the first bad operator of a deep graph is saved as a case file, if anywhere.
  std::filesystem::path culpritFolder;
  /// Gives the command that reruns a case on contender number `index`.
  std::function<std::string(const SelectedCase&, std::size_t index)> rerunCommand;
  /// Called for each new result, by one thread at a time.
  std::function<void(const Result&)> onResult;
};

/// The report of a run that has no results yet.
Report beginReport(const RunPlan& plan);

/// Adds each result that `report` lacks, and marks it complete. If the run is interrupted or a
/// backend goes away, the exception leaves the results so far in `report`.
void runCases(const RunPlan& plan, Report& report);

}  // namespace nnconform
