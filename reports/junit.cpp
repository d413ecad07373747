#include "reports/junit.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <ostream>

#include <fmt/format.h>

#include "reports/escape.h"
#include "reports/summary.h"

namespace nnconform {
namespace {

/// The child of `<testcase>` that a result has, if any.
std::string_view junitOutcome(const Result& result) {
  if (!isBlocking(result)) return result.status() == Status::Pass ? "" : "skipped";
  return result.status() == Status::Crash || result.status() == Status::Timeout ? "error"
                                                                                : "failure";
}

void writeTestCase(std::ostream& out, const Result& result) {
  // Readers merge cases that have the same class and name.
  const std::string name = result.occurrence == 0
                               ? result.name
                               : fmt::format("{} ({})", result.name, result.occurrence + 1);
  const std::string stem = std::filesystem::path(result.file).stem().string();
  out << fmt::format(R"(    <testcase name="{}" classname="{}.{}" file="{}" time="{:.6f}")",
                     escapeXml(name), escapeXml(result.backend), escapeXml(stem),
                     escapeXml(result.file), result.seconds);
  const std::string_view outcome = junitOutcome(result);
  if (outcome.empty()) {
    out << "/>\n";
    return;
  }
  out << fmt::format(R"(><{} message="{}: {}")", outcome, describeStatus(result),
                     escapeXml(result.verdict.reason));
  if (outcome != "skipped") out << fmt::format(R"( type="{}")", nnconform::name(result.status()));
  out << '>';
  for (const std::string& line : explainResult(result)) out << escapeXml(line) << '\n';
  out << "</" << outcome << "></testcase>\n";
}

using ResultRefs = std::vector<const Result*>;

std::string countAttributes(const ResultRefs& results) {
  std::map<std::string_view, std::int64_t> counts;
  double seconds = 0;
  for (const Result* result : results) {
    ++counts[junitOutcome(*result)];
    seconds += result->seconds;
  }
  return fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}")",
                     results.size(), counts["failure"], counts["error"], counts["skipped"],
                     seconds);
}

/// What fails a run without being a result of it.
std::vector<Result> failuresOfTheRun(const Report& report) {
  std::vector<Result> failures = report.missing;
  if (!report.complete || (!succeeded(report) && failures.empty() &&
                           std::ranges::none_of(report.results, isBlocking))) {
    failures.push_back({"the run", "run", "nnconform", {Status::Fail, conclusion(report)}});
  }
  return failures;
}

}  // namespace

void writeJunit(std::ostream& out, const Report& report) {
  const std::vector<Result> extra = failuresOfTheRun(report);
  ResultRefs all;
  std::map<std::string, ResultRefs> suites;
  for (const std::vector<Result>* results : {&report.results, &extra}) {
    for (const Result& result : *results) {
      all.push_back(&result);
      suites[result.backend].push_back(&result);
    }
  }
  out << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      << fmt::format("<testsuites name=\"nnconform\" {}>\n", countAttributes(all));
  for (const auto& [backend, results] : suites) {
    out << fmt::format("  <testsuite name=\"{}\" {}>\n    <properties>\n", escapeXml(backend),
                       countAttributes(results));
    const auto property = [&](std::string_view key, std::string_view value) {
      out << fmt::format("      <property name=\"{}\" value=\"{}\"/>\n", key, escapeXml(value));
    };
    property("suite", report.suite.name + " " + report.suite.version);
    property("profile", report.profile.name + " " + report.profile.version);
    const auto record = std::ranges::find(report.backends, backend, &BackendRecord::name);
    if (record != report.backends.end()) {
      property("version", record->version);
      property("devices", describe(record->devices));
    }
    out << "    </properties>\n";
    for (const Result* result : results) writeTestCase(out, *result);
    out << "  </testsuite>\n";
  }
  out << "</testsuites>\n";
}

}  // namespace nnconform
