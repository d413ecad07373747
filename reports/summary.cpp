#include "reports/summary.h"

#include <algorithm>
#include <map>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/escape.h"

namespace nnconform {
namespace {

struct BackendTotals {
  Tally all;
  std::map<std::string, Tally> byOperator;
  std::int64_t unclaimed = 0;
};

BackendTotals totalsOf(const Report& report, const BackendRecord& backend) {
  BackendTotals totals;
  for (const Result& result : report.results) {
    if (result.backend != backend.name) continue;
    totals.all.add(result.status());
    for (const std::string& op : result.operators) totals.byOperator[op].add(result.status());
    if (!result.claimed) ++totals.unclaimed;
  }
  return totals;
}

std::string describeConformance(const Report& report, const BackendTotals& totals) {
  if (totals.all.failures() > 0) return "fails";
  if (totals.all.judged() == 0) return "not judged";
  if (!report.complete) return "unfinished";
  return totals.unclaimed > 0 ? "partial" : "passes";
}

}  // namespace

std::string counted(std::int64_t count, std::string_view noun) {
  if (count == 1) return fmt::format("1 {}", noun);
  return fmt::format("{} {}{}", count, noun,
                     noun.ends_with('s') || noun.ends_with('x') ? "es" : "s");
}

std::string describe(const std::vector<Device>& devices) {
  std::vector<std::string> items;
  for (const Device& device : devices) {
    items.emplace_back(name(device.kind));
    if (!device.name.empty()) items.back() += fmt::format(" ({})", device.name);
  }
  return items.empty() ? "an unknown device" : fmt::to_string(fmt::join(items, " and "));
}

std::string describe(const BackendRecord& backend) {
  if (backend.version.empty()) return backend.name;
  return fmt::format("{}: version {}, on {}", backend.name, backend.version,
                     describe(backend.devices));
}

std::string_view describeRule(const Result& result) {
  if (result.status() != Status::Fail && result.status() != Status::Refused) return {};
  switch (result.verdict.authority) {
    case Authority::Specification:
      return "the WebNN specification";
    case Authority::Wpt:
      return "WPT's tolerance (the specification has none)";
    default:
      return "nnconform's ruling (the specification is silent)";
  }
}

std::string describeStatus(const Result& result) {
  std::string text(name(result.status()));
  if (result.flaky && result.change != Change::Flake) text += ", flaky";
  if (result.change != Change::None) text += fmt::format(", {}", name(result.change));
  return text;
}

std::vector<std::string> explainResult(const Result& result) {
  const Verdict& verdict = result.verdict;
  std::vector<std::string> lines;
  const auto add = [&](const std::string& line) { lines.push_back(printable(line)); };
  const auto addEachLine = [&](std::string_view prefix, const std::string& text) {
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) add(std::string(prefix) + line);
  };
  addEachLine("", verdict.reason);
  for (const WrongElement& element : verdict.worst) {
    add(fmt::format("{}[{}]: computed {}, expected {}, allowed {}{}", element.output,
                    fmt::join(element.index, ", "), element.computed, element.expected,
                    element.allowed, element.inputs.empty() ? "" : "; from " + element.inputs));
  }
  for (const std::string& diagnosis : verdict.diagnoses) add("diagnosis: " + diagnosis);
  for (const std::string& note : verdict.notes) add("note: " + note);
  if (!describeRule(result).empty()) add(fmt::format("rule: {}", describeRule(result)));
  // Beside wrong values, a log is mostly routine chatter. The JSON and the page still have it.
  if (verdict.worst.empty()) addEachLine("stderr: ", result.log);
  if (!result.rerun.empty()) add("rerun: " + result.rerun);
  return lines;
}

std::string describeRun(const Report& report) {
  std::string text = fmt::format("{} of {}, profile {}", counted(report.cases, "case"),
                                 report.suite.name, report.profile.name);
  if (report.shard.count > 1) {
    text += fmt::format(", shard {}/{}", report.shard.index, report.shard.count);
  }
  return text;
}

Table conformanceTable(const Report& report) {
  Table table{{{"backend"}}, 1, kStatusNames.size() + 2};
  table.rows[0].insert(table.rows[0].end(), kStatusNames.begin(), kStatusNames.end());
  table.rows[0].insert(table.rows[0].end(), {"operators", "conformance"});
  for (const BackendRecord& backend : report.backends) {
    const BackendTotals totals = totalsOf(report, backend);
    std::vector<std::string>& row = table.rows.emplace_back(1, backend.name);
    for (std::size_t i = 0; i < kStatusNames.size(); ++i) {
      row.push_back(fmt::to_string(totals.all[static_cast<Status>(i)]));
    }
    const auto passing = std::ranges::count_if(totals.byOperator, [](const auto& item) {
      return item.second[Status::Pass] > 0 && item.second.failures() == 0;
    });
    row.push_back(fmt::format("{}/{}", passing, totals.byOperator.size()));
    row.push_back(describeConformance(report, totals));
  }
  return table;
}

Table failingOperatorsTable(const Report& report) {
  const std::size_t count = report.backends.size();
  Table table{{{"failures by operator"}}, 1, count + 1};
  std::map<std::string, std::vector<std::string>> rows;
  for (std::size_t i = 0; i < count; ++i) {
    table.rows[0].push_back(report.backends[i].name);
    for (const auto& [op, tally] : totalsOf(report, report.backends[i]).byOperator) {
      if (tally.failures() == 0) continue;
      rows.try_emplace(op, count, "-").first->second[i] =
          fmt::format("{} of {}", tally.failures(), tally.judged());
    }
  }
  for (auto& [op, cells] : rows) {
    cells.insert(cells.begin(), op);
    table.rows.push_back(std::move(cells));
  }
  return table;
}

std::vector<std::string> remarks(const Report& report) {
  std::vector<std::string> lines;
  lines.reserve(report.absent.size());
  for (const Absence& absence : report.absent) {
    lines.push_back("Not run: " + absence.reason);
  }
  for (const BackendRecord& backend : report.backends) {
    if (const std::int64_t unclaimed = totalsOf(report, backend).unclaimed; unclaimed > 0) {
      lines.push_back(fmt::format("Conformance of {} is partial: its claim leaves out {}.",
                                  backend.name, counted(unclaimed, "case")));
    }
  }
  std::vector<std::string> changes;
  for (const auto& [change, noun] : {std::pair{Change::Regressed, "regression"},
                                     {Change::New, "new failure"},
                                     {Change::Known, "known failure"},
                                     {Change::Flake, "known flake"},
                                     {Change::Fixed, "unexpected pass"}}) {
    const auto count = std::ranges::count(report.results, change, &Result::change);
    if (count > 0) changes.push_back(counted(count, noun));
  }
  if (!report.missing.empty()) changes.push_back(counted(std::ssize(report.missing), "lost pass"));
  if (!changes.empty()) {
    lines.push_back(fmt::format("Against the baseline: {}.", fmt::join(changes, ", ")));
  }
  const auto flakes = std::ranges::count_if(report.results, [](const Result& result) {
    return result.flaky && result.change != Change::Flake;
  });
  if (flakes > 0) {
    lines.push_back(
        fmt::format("Flaky: {} did not repeat on a rerun.", counted(flakes, "failure")));
  }
  return lines;
}

std::string conclusion(const Report& report) {
  const auto blocking =
      std::ranges::count_if(report.results, isBlocking) + std::ssize(report.missing);
  const std::string total = counted(std::ssize(report.results), "result");
  if (!report.complete)
    return fmt::format("UNFINISHED after {}, with {} failing.", total, blocking);
  if (blocking > 0) return fmt::format("FAILED: {} in {}.", counted(blocking, "failure"), total);
  if (!succeeded(report)) return "FAILED: nothing was judged.";
  const bool excused = std::ranges::any_of(
      report.results, [](const Result& result) { return isFailure(result.status()); });
  const auto inconclusiveCount =
      std::ranges::count(report.results, Status::Inconclusive, &Result::status);
  return fmt::format(
      "PASSED: no {}failure in {}{}.", excused ? "new " : "", total,
      inconclusiveCount > 0 ? fmt::format(", {} inconclusive", inconclusiveCount) : "");
}

}  // namespace nnconform
