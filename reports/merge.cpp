#include "reports/merge.h"

#include <algorithm>
#include <map>

#include "opset/require.h"
#include "reports/report_json.h"

namespace nnconform {
namespace {

template <class T>
void moveToEnd(std::vector<T>& from, std::vector<T>& to) {
  to.insert(to.end(), std::move_iterator(from.begin()), std::move_iterator(from.end()));
}

/// Machines may differ in their devices, but not in what they run.
std::string identify(const std::vector<BackendRecord>& backends) {
  std::vector<std::string> items;
  for (const BackendRecord& backend : backends) {
    items.push_back(fmt::format("{} {}", backend.name, backend.version));
    if (!backend.claim.empty()) items.back() += " with claim " + backend.claim;
  }
  std::ranges::sort(items);
  return fmt::to_string(fmt::join(items, ", "));
}

void requireWholeShard(const Report& report) {
  const Shard shard = report.shard;
  const std::int64_t expected =
      (report.cases / shard.count + (report.cases % shard.count >= shard.index ? 1 : 0)) *
      std::ssize(report.backends);
  const bool foreign = std::ranges::any_of(
      report.results, [&](const Result& result) { return !shard.holds(result.index); });
  if (!report.complete || foreign || std::ssize(report.results) != expected) {
    fail(ErrorKind::BadFile, "shard {}/{} is unfinished or altered: it has {} results of {}",
         shard.index, shard.count, report.results.size(), expected);
  }
}

}  // namespace

void requireSameRun(const Report& a, const Report& b) {
  const auto compare = [](std::string_view what, const auto& first, const auto& second) {
    if (first == second) return;
    fail(ErrorKind::BadFile, "it is from another run: its {} is '{}', and not '{}'", what, second,
         first);
  };
  compare("version of nnconform", a.program, b.program);
  compare("number of shards", a.shard.count, b.shard.count);
  compare("profile", a.profile.name, b.profile.name);
  compare("version of the profile", a.profile.version, b.profile.version);
  compare("number of cases", a.cases, b.cases);
  compare("digest of the cases", a.suite.version, b.suite.version);
  compare("list of backends", identify(a.backends), identify(b.backends));
  compare("required device", a.requiredDevice, b.requiredDevice);
}

Report mergeShards(std::span<const std::filesystem::path> files) {
  Report whole;
  std::map<std::int64_t, std::string> seen;
  for (const std::filesystem::path& file : files) {
    Report part = readReport(file);
    readAt(file.string(), [&] {
      if (!seen.empty()) requireSameRun(whole, part);
      requireWholeShard(part);
      if (const auto [other, isNew] = seen.emplace(part.shard.index, file.string()); !isNew) {
        fail(ErrorKind::BadFile, "shard {}/{} is repeated: {} has it too", part.shard.index,
             part.shard.count, other->second);
      }
    });
    if (seen.size() == 1) {
      whole = std::move(part);
      continue;
    }
    whole.seconds += part.seconds;
    moveToEnd(part.results, whole.results);
    moveToEnd(part.missing, whole.missing);
  }
  if (std::ssize(seen) < whole.shard.count) {
    std::int64_t first = 1;
    while (seen.contains(first)) ++first;
    fail(ErrorKind::BadFile, "shard {}/{} is missing; {} of the shards were given", first,
         whole.shard.count, seen.size());
  }
  whole.shard = {};
  sortResults(whole);
  return whole;
}

Report combineRuns(std::span<const std::filesystem::path> files) {
  Report all = readReport(files.front());
  const auto mention = [](Versioned& list, const Versioned& item) {
    if (list.name.find(item.name) == std::string::npos) list.name += " and " + item.name;
    if (list.version != item.version) list.version = "mixed";
  };
  for (const std::filesystem::path& file : files.subspan(1)) {
    Report run = readReport(file);
    for (const BackendRecord& backend : run.backends) {
      if (std::ranges::count(all.backends, backend.name, &BackendRecord::name) == 0) continue;
      fail(ErrorKind::BadFile,
           "{}: an earlier file also has results of {}; use merge for shards, or run with "
           "--backend LABEL=BACKEND",
           file.string(), backend.name);
    }
    mention(all.suite, run.suite);
    mention(all.profile, run.profile);
    all.cases = std::max(all.cases, run.cases);
    all.complete = all.complete && run.complete;
    all.seconds += run.seconds;
    moveToEnd(run.backends, all.backends);
    moveToEnd(run.absent, all.absent);
    moveToEnd(run.results, all.results);
    moveToEnd(run.missing, all.missing);
  }
  return all;
}

}  // namespace nnconform
