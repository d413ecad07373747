#include "reports/report.h"

#include <algorithm>

namespace nnconform {
namespace {

constexpr std::array kFailureStatuses = {Status::Fail, Status::Refused, Status::Crash,
                                         Status::Timeout};

}  // namespace

bool isFailure(Status status) { return std::ranges::count(kFailureStatuses, status) != 0; }

bool isBlocking(const Result& result) {
  if (result.change == Change::Known || result.change == Change::Flake) return false;
  return result.change == Change::Regressed || isFailure(result.status());
}

bool succeeded(const Report& report) {
  Tally tally;
  for (const Result& result : report.results) tally.add(result.status());
  return report.complete && report.missing.empty() &&
         std::ranges::none_of(report.results, isBlocking) &&
         (tally.judged() > 0 || report.shard.count > 1);
}

void sortResults(Report& report) {
  const auto place = [&](const Result& result) {
    return std::ranges::find(report.backends, result.backend, &BackendRecord::name);
  };
  const auto precedes = [&](const Result& a, const Result& b) {
    return a.index != b.index ? a.index < b.index : place(a) < place(b);
  };
  if (!std::ranges::is_sorted(report.results, precedes))
    std::ranges::sort(report.results, precedes);
}

std::int64_t Tally::failures() const {
  std::int64_t total = 0;
  for (const Status status : kFailureStatuses) total += (*this)[status];
  return total;
}

}  // namespace nnconform
