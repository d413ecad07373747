#include "harness/run/runner.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <mutex>

#include "harness/run/defined_case.h"
#include "harness/run/digest.h"
#include "harness/run/interrupt.h"
#include "harness/run/isolated_backend.h"
#include "harness/run/scheduler.h"
#include "opset/file.h"
#include "opset/require.h"

namespace nnconform {
namespace {

class Stopwatch {
 public:
  /// To the microsecond, which keeps results files short.
  double seconds() const {
    const std::chrono::duration<double, std::micro> elapsed = Clock::now() - start_;
    return std::round(elapsed.count()) / 1e6;
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

void saveCulprit(const std::filesystem::path& folder, const Case& culprit, Verdict& verdict) {
  if (folder.empty()) {
    verdict.notes.emplace_back("--culprits FOLDER saves that operator as a case of its own");
    return;
  }
  const std::string text = caseFileText(culprit);
  const std::filesystem::path file =
      folder / fmt::format("{}-{}.json", culprit.graph.nodes.front().op->name,
                           Digest().add(text).shortHex());
  writeFile(file, text);
  verdict.notes.push_back("that operator is saved as " + file.string());
}

/// The first result stands. Reruns only tell whether it repeats.
Result attemptWithRetries(const RunPlan& plan, Contender& contender, Trial& trial) {
  const Stopwatch stopwatch;
  Result result = contender.attempt(trial, plan.terms);
  result.seconds = stopwatch.seconds();
  if (trial.culprit() != nullptr) saveCulprit(plan.culpritFolder, *trial.culprit(), result.verdict);
  try {
    for (int i = 0; i < plan.retries && isFailure(result.status()) && !result.flaky; ++i) {
      result.flaky = contender.attempt(trial, plan.terms).status() != result.status();
    }
  } catch (const BackendUnavailable&) {
    // Without this result, a resumed run would meet the same case and lose its backend again.
    result.verdict.notes.emplace_back("the backend did not start again after this case");
  }
  return result;
}

/// For each case and contender, whether the report already has the result.
std::vector<bool> findDone(const Report& report) {
  std::vector<bool> done(report.cases * report.backends.size());
  for (const Result& result : report.results) {
    const auto backend = std::ranges::find(report.backends, result.backend, &BackendRecord::name);
    if (result.index >= report.cases || backend == report.backends.end()) {
      fail(ErrorKind::BadFile, "the saved result of '{}' is from another run", result.name);
    }
    done[result.index * report.backends.size() + (backend - report.backends.begin())] = true;
  }
  return done;
}

}  // namespace

Report beginReport(const RunPlan& plan) {
  Report report{.program = NNCONFORM_VERSION,
                .suite = plan.cases.suite(),
                .profile = {plan.profile.name, plan.profile.version},
                .cases = plan.cases.total(),
                .shard = plan.cases.selection().shard,
                .complete = false};
  for (const DefinedOperator& definition : plan.cases.selection().definitions.all()) {
    report.suite.name += fmt::format(", with a definition of {}", definition.op->name);
  }
  if (plan.terms.requiredDevice) report.requiredDevice = name(*plan.terms.requiredDevice);
  for (const auto& contender : plan.contenders) {
    report.backends.push_back(contender->record());
    if (plan.terms.claim) report.backends.back().claim = plan.terms.claim->digest();
  }
  return report;
}

void runCases(const RunPlan& plan, Report& report) {
  const Stopwatch stopwatch;
  const std::size_t contenders = plan.contenders.size();
  const std::vector<bool> done = findDone(report);
  report.results.reserve(plan.cases.size() * contenders);
  std::mutex mutex;

  const auto jobs = static_cast<int>(std::clamp<std::int64_t>(plan.cases.size(), 1, plan.jobs));
  forEachInParallel(plan.cases, jobs, [&](const SelectedCase& item) {
    std::optional<Trial> trial;
    for (std::size_t i = 0; i < contenders; ++i) {
      if (interruptSignal() != 0) throw Interrupted();
      if (done[item.index * contenders + i]) continue;
      if (!trial) {
        trial.emplace(plan.profile, expandedEntry(item.entry, plan.cases.selection().definitions));
      }
      Result result = attemptWithRetries(plan, *plan.contenders[i], *trial);
      result.backend = report.backends[i].name;
      result.index = item.index;
      result.occurrence = item.occurrence;
      if (result.status() != Status::Pass && result.claimed && plan.rerunCommand) {
        result.rerun = plan.rerunCommand(item, i);
      }
      const std::scoped_lock lock(mutex);
      report.results.push_back(std::move(result));
      report.seconds = stopwatch.seconds();
      if (plan.onResult) plan.onResult(report.results.back());
    }
  });
  report.complete = true;
}

}  // namespace nnconform
