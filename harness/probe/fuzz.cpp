#include "harness/probe/fuzz.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <ostream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/probe/crew.h"
#include "harness/probe/shrink.h"
#include "reports/report_json.h"
#include "reports/summary.h"
#include "reports/terminal.h"
#include "testcases/random.h"

namespace nnconform {
namespace {

std::string nameCause(const Result& result) {
  return fmt::format("{}: {} {}", name(result.status()), fmt::join(result.operators, "+"),
                     result.dataType);
}

/// An operator may have several errors, each in any data type, so an error stands in for the type.
std::string keyOfCause(const Result& result) {
  const std::string error = errorPattern(result.verdict);
  return error.empty() ? nameCause(result)
                       : fmt::format("{} {}", fmt::join(result.operators, "+"), error);
}

class Fuzzer {
 public:
  explicit Fuzzer(const FuzzPlan& plan) : plan_(plan) {
    if (plan.count) progress_.emplace(*plan.count);
  }

  FuzzReport run() {
    work([&](Backend& backend, std::int64_t index) {
      const bool isLate = plan_.time && std::chrono::steady_clock::now() - start_ > *plan_.time;
      if (isLate || (plan_.count && index >= *plan_.count)) return false;
      attempt(backend, index);
      return true;
    });
    for (auto& cause : causes_) report_.causes.push_back(std::move(cause.second));
    std::ranges::stable_sort(report_.causes, std::greater{}, &Cause::count);
    if (report_.causes.empty() || report_.stop) return report_;
    work([&](Backend& backend, std::int64_t index) {
      if (index >= std::ssize(report_.causes)) return false;
      reduce(report_.causes[index], backend, false);
      return true;
    });
    return report_;
  }

 private:
  void work(const std::function<bool(Backend&, std::int64_t)>& step) {
    try {
      workThrough(plan_.makeBackend, plan_.jobs, step);
    } catch (const std::exception&) {
      if (report_.graphs == 0) throw;
      report_.stop = std::current_exception();
    }
  }

  void reduce(Cause& cause, Backend& backend, bool operatorsOnly) const {
    const Status status = cause.result.status();
    Case smaller = shrink(cause.example, failsLike(cause.result.verdict, backend, plan_.profile),
                          {plan_.shrinkTime, operatorsOnly})
                       .best;
    Result result = Trial(plan_.profile, smaller).run(backend);
    // A failure that comes and goes keeps the case and the verdict that showed it.
    if (result.status() != status) return;
    cause.example = std::move(smaller);
    cause.result = std::move(result);
  }

  void attempt(Backend& backend, std::int64_t index) {
    Cause found{"", 1, index, fuzzedGraph(plan_, backend.info().limits, index)};
    found.result = Trial(plan_.profile, found.example).run(backend);
    try {
      if (isFailure(found.result.status())) reduce(found, backend, true);
    } catch (const std::exception&) {
      // This may be the very graph that put a device out of action.
      record(std::move(found));
      throw;
    }
    record(std::move(found));
  }

  void record(Cause found) {
    const std::scoped_lock lock(mutex_);
    ++report_.graphs;
    report_.tally.add(found.result.status());
    if (progress_) progress_->add(found.result);
    if (!isFailure(found.result.status())) return;
    found.example.name = found.name = nameCause(found.result);
    Cause& known = causes_[keyOfCause(found.result)];
    // The earliest graph stands for a cause, whichever thread gets there first.
    found.count += known.count++;
    if (known.count == 1 || found.firstGraph < known.firstGraph) known = std::move(found);
  }

  const FuzzPlan& plan_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::mutex mutex_;
  FuzzReport report_;
  std::map<std::string, Cause> causes_;
  std::optional<Progress> progress_;
};

}  // namespace

Case fuzzedGraph(const FuzzPlan& plan, const SupportLimits& limits, std::int64_t index) {
  Random random(Random(plan.seed).bits() + Random(index).bits());
  GeneratorSettings settings{.dataTypes = plan.dataTypes, .limits = &limits};
  settings.style = plan.styles.empty()
                       ? static_cast<DataStyle>(random.between(0, kDataStyleNames.size() - 1))
                       : random.pick(plan.styles);
  // Small graphs are quick and are judged most tightly, so they are the most common.
  settings.maxElements = std::max<std::int64_t>(plan.maxElements >> random.pick({0, 2, 4}), 1);
  const auto operatorCount =
      static_cast<int>(random.between(1, random.between(1, plan.maxOperators)));
  return generateGraph(operatorCount, random.bits(), settings, plan.operators);
}

FuzzReport fuzz(const FuzzPlan& plan) { return Fuzzer(plan).run(); }

void writeFuzzJson(std::ostream& out, const FuzzPlan& plan, const FuzzReport& report) {
  Json statuses = Json::object();
  for (std::size_t i = 0; i < kStatusNames.size(); ++i) {
    appendMember(statuses, std::string(kStatusNames.at(i)), report.tally[static_cast<Status>(i)]);
  }
  Json causes = Json::array();
  for (const Cause& cause : report.causes) {
    causes.push_back({{"name", cause.name},
                      {"count", cause.count},
                      {"firstGraph", cause.firstGraph},
                      {"result", writeResult(cause.result)}});
  }
  out << jsonLine({{"version", 1},
                   {"seed", plan.seed},
                   {"profile", plan.profile.name},
                   {"graphs", report.graphs},
                   {"statuses", statuses},
                   {"causes", causes}})
      << '\n';
}

void writeFuzzSummary(std::ostream& out, const FuzzReport& report) {
  for (const Cause& cause : report.causes) {
    out << fmt::format("{} ({}, shrunk to {})\n", cause.name, counted(cause.count, "graph"),
                       describeSize(cause.example.graph));
    for (const std::string& line : explainResult(cause.result)) out << "  " << line << '\n';
    out << '\n';
  }
  out << fmt::format("{}: {} passed, {} inconclusive, {} failed from {}.\n",
                     counted(report.graphs, "graph"), report.tally[Status::Pass],
                     report.tally[Status::Inconclusive], report.tally.failures(),
                     counted(std::ssize(report.causes), "cause"));
}

}  // namespace nnconform
