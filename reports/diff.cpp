#include "reports/diff.h"

#include <algorithm>
#include <ostream>
#include <unordered_set>

#include <fmt/format.h>

#include "reports/earlier_run.h"
#include "reports/summary.h"

namespace nnconform {
namespace {

using ResultPair = Difference::Pair;

void classify(Difference& difference, ResultPair pair) {
  const Status now = pair.after->status();
  if (pair.before == nullptr) {
    ++difference.added;
    if (isFailure(now)) difference.regressions.push_back(pair);
    return;
  }
  const Status then = pair.before->status();
  if (now == then) {
    if (now == Status::Pass && pair.before->verdict.worstUlps != pair.after->verdict.worstUlps) {
      difference.drift.push_back(pair);
    } else {
      ++difference.unchanged;
    }
  } else if (then == Status::Pass || (isFailure(now) && !isFailure(then))) {
    difference.regressions.push_back(pair);
  } else {
    (now == Status::Pass ? difference.fixes : difference.otherChanges).push_back(pair);
  }
}

/// The factor by which the worst error grew. One ULP is added, so that 0 has a ratio too.
double errorGrowth(ResultPair pair) {
  return (pair.after->verdict.worstUlps + 1) / (pair.before->verdict.worstUlps + 1);
}

std::string describeSide(const Result* result) {
  if (result == nullptr) return "absent";
  if (result->status() != Status::Pass) return std::string(name(result->status()));
  return fmt::format("pass, {:.3g} ULP", result->verdict.worstUlps);
}

}  // namespace

Difference compareRuns(const Report& before, const Report& after) {
  std::set<std::string> files;
  for (const Result& result : after.results) files.insert(result.file);
  const EarlierRun earlier(before.results, files);
  Difference difference;
  std::unordered_set<const Result*> matched;
  for (const Result& result : after.results) {
    classify(difference, {*matched.insert(earlier.find(result)).first, &result});
  }
  for (const Result& result : before.results) {
    if (!matched.contains(&result)) difference.removed.push_back({&result, nullptr});
  }
  std::ranges::stable_sort(difference.drift, std::greater(), errorGrowth);
  return difference;
}

void writeDifference(std::ostream& out, const Difference& difference, std::int64_t shown,
                     bool asMarkdown) {
  const auto section = [&](std::string_view title, const std::vector<ResultPair>& pairs) {
    if (pairs.empty()) return;
    out << fmt::format("{}{} ({})\n\n", asMarkdown ? "### " : "", title, pairs.size());
    Table table{{{"backend", "before", "after", "case"}}};
    for (const auto& [before, after] : std::span(pairs).first(std::min(shown, std::ssize(pairs)))) {
      const Result& either = after != nullptr ? *after : *before;
      table.rows.push_back(
          {either.backend, describeSide(before), describeSide(after), either.name});
    }
    asMarkdown ? writeMarkdown(out, table) : writeAligned(out, table);
    if (std::ssize(pairs) > shown) out << "\nNot shown: " << std::ssize(pairs) - shown << ".\n";
    out << '\n';
  };
  section("Regressions", difference.regressions);
  section("Fixes", difference.fixes);
  section("Other changes of status", difference.otherChanges);
  section("Accuracy drift", difference.drift);
  section("Removed", difference.removed);
  const auto worse = std::ranges::count_if(difference.drift,
                                           [](ResultPair pair) { return errorGrowth(pair) > 1; });
  out << fmt::format(
      "{}, {}, {} less accurate, {} more accurate, {} added, {} removed, {} unchanged.\n",
      counted(std::ssize(difference.regressions), "regression"),
      counted(std::ssize(difference.fixes), "fix"), worse, std::ssize(difference.drift) - worse,
      difference.added, difference.removed.size(), difference.unchanged);
}

}  // namespace nnconform
