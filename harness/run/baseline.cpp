#include "harness/run/baseline.h"

#include <algorithm>

#include <fmt/format.h>

#include "reports/earlier_run.h"

namespace nnconform {
namespace {

Change compareWithBaseline(const Result& now, const Result* before) {
  if (before == nullptr) return isFailure(now.status()) ? Change::New : Change::None;
  if (before->flaky && (isFailure(now.status()) || now.status() == Status::Pass)) {
    return Change::Flake;
  }
  if (now.status() == Status::Pass)
    return isFailure(before->status()) ? Change::Fixed : Change::None;
  if (before->status() == Status::Pass) return Change::Regressed;
  if (!isFailure(now.status())) return Change::None;
  return now.status() == before->status() ? Change::Known : Change::New;
}

void addMissing(Report& report, const Result& before, std::string reason) {
  report.missing.push_back({.name = before.name,
                            .file = before.file,
                            .backend = before.backend,
                            .verdict = {Status::Unsupported, std::move(reason)},
                            .change = Change::Regressed});
}

void findDeletedCases(Report& report, const Report& baseline, const CaseSet& cases,
                      const EarlierRun& earlier) {
  std::vector<std::string> folders;
  for (const std::string& path : cases.selection().paths) {
    if (std::filesystem::is_directory(path)) {
      folders.push_back((std::filesystem::path(resolvePath(path)) / "").string());
    }
  }
  for (const Result& before : baseline.results) {
    if (before.status() != Status::Pass || before.file.empty() ||
        !cases.lacks(before.name, before.occurrence) ||
        std::ranges::count(report.backends, before.backend, &BackendRecord::name) == 0) {
      continue;
    }
    const auto holdsFile = [&](const std::string& folder) {
      return earlier.resolve(before.file).starts_with(folder);
    };
    if (earlier.isPresent(before.file) || std::ranges::any_of(folders, holdsFile)) {
      addMissing(report, before, "it passed in the baseline, and the case is gone");
    }
  }
}

void findAbsentBackends(Report& report, const Report& baseline) {
  for (const Absence& absence : report.absent) {
    const auto passed = [&](const Result& before) {
      return before.backend == absence.backend && before.status() == Status::Pass;
    };
    const auto first = std::ranges::find_if(baseline.results, passed);
    if (first == baseline.results.end()) continue;
    addMissing(report, *first,
               fmt::format("the baseline has {} passes on this backend, which is absent: {}",
                           std::ranges::count_if(baseline.results, passed), absence.reason));
  }
}

}  // namespace

void applyBaseline(Report& report, const Report& baseline, const CaseSet& cases) {
  const EarlierRun earlier(baseline.results, cases.files());
  for (Result& result : report.results) {
    result.change = compareWithBaseline(result, earlier.find(result));
    // One quiet run does not cure a flake, so the next baseline keeps the mark.
    if (result.change == Change::Flake) result.flaky = true;
  }
  if (report.shard.index != 1) return;  // The merged report lists each loss once.
  findDeletedCases(report, baseline, cases, earlier);
  findAbsentBackends(report, baseline);
}

}  // namespace nnconform
