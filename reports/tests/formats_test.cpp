#include <cmath>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "opset/operator.h"
#include "reports/diff.h"
#include "reports/error_plot.h"
#include "reports/implementations.h"
#include "reports/junit.h"
#include "reports/markdown.h"
#include "reports/report_json.h"
#include "reports/tests/sample_report.h"
#include "reports/tolerances.h"

namespace nnconform {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(ResultJson, KeepsAFailureWhole) {
  Result result = sampleResult("x", Status::Fail);
  result.claimed = false;
  result.change = Change::Regressed;
  result.devices = {{DeviceKind::Npu, "X1"}};
  result.verdict.authority = Authority::Specification;
  result.verdict.worstUlps = INFINITY;
  result.verdict.worst = {{"y", {1, 2}, "a = 1", "2", "3", "[3, 4]"}};
  result.verdict.errorMap = {"y", {2, 3}, 3, {0, 0, 0, 0, 0, 100}};

  const Result back = readResult(parseJson(jsonLine(writeResult(result))));
  EXPECT_FALSE(back.claimed);
  EXPECT_EQ(back.change, Change::Regressed);
  EXPECT_EQ(back.devices, result.devices);
  EXPECT_EQ(back.verdict.authority, Authority::Specification);
  EXPECT_EQ(back.verdict.worstUlps, INFINITY);
  EXPECT_EQ(back.verdict.worst.at(0).index, (Ints{1, 2}));
  EXPECT_EQ(back.verdict.errorMap.percentWrong, result.verdict.errorMap.percentWrong);
}

TEST(Outcome, NeedsSomethingJudgedUnlessItIsAShard) {
  Report report = sampleReport(
      {sampleResult("a", Status::Unsupported), sampleResult("b", Status::Inconclusive)});
  EXPECT_FALSE(succeeded(report));
  EXPECT_THAT(textOf([&](auto& out) { writeJunit(out, report); }), HasSubstr("nothing was judged"));
  report.shard = {1, 2};
  EXPECT_TRUE(succeeded(report));
}

TEST(Junit, SkipsWhatTheBaselineExcuses) {
  Report report = sampleReport({sampleResult("a", Status::Pass), sampleResult("b", Status::Fail),
                                sampleResult("c", Status::Crash), sampleResult("d", Status::Fail),
                                sampleResult("e", Status::Unsupported)});
  report.results[3].change = Change::Known;
  report.results[4].change = Change::Regressed;
  EXPECT_THAT(textOf([&](auto& out) { writeJunit(out, report); }),
              HasSubstr(R"(tests="5" failures="2" errors="1" skipped="1")"));
}

TEST(Markdown, FitsInACommentHoweverManyFail) {
  std::vector<Result> results(500, sampleResult("</details><img src=x>", Status::Crash));
  for (Result& result : results) result.log = std::string(4000, '<');
  const std::string text = textOf([&](auto& out) { writeMarkdown(out, sampleReport(results)); });
  EXPECT_LT(text.size(), 65536);
  EXPECT_THAT(text, HasSubstr("Not shown: 499 failures"));
  EXPECT_THAT(text, Not(HasSubstr("<img")));
}

TEST(Diff, SortsChangesByKind) {
  Report before =
      sampleReport({sampleResult("lost", Status::Pass), sampleResult("fixed", Status::Fail),
                    sampleResult("drifts", Status::Pass), sampleResult("gone", Status::Pass),
                    sampleResult("worse", Status::Fail)});
  Report after =
      sampleReport({sampleResult("lost", Status::Unsupported), sampleResult("fixed", Status::Pass),
                    sampleResult("drifts", Status::Pass), sampleResult("new", Status::Pass),
                    sampleResult("worse", Status::Crash)});
  after.results[2].verdict.worstUlps = 3;
  for (Result& result : before.results) result.file = "/another/checkout/" + result.file;

  const Difference difference = compareRuns(before, after);
  EXPECT_EQ(difference.regressions.at(0).after->name, "lost");
  EXPECT_EQ(difference.fixes.at(0).after->name, "fixed");
  EXPECT_EQ(difference.otherChanges.at(0).after->name, "worse");
  EXPECT_THAT(
      textOf([&](auto& out) { writeDifference(out, difference, 9, false); }),
      HasSubstr("1 regression, 1 fix, 1 less accurate, 0 more accurate, 1 added, 1 removed"));
}

TEST(Diff, KeepsApartCasesOfOneNameInTwoFiles) {
  Report before = sampleReport({sampleResult("x", Status::Fail)});
  Report after = sampleReport({sampleResult("x", Status::Fail), sampleResult("x", Status::Fail)});
  after.results[1].file = "cases/other.json";
  EXPECT_EQ(compareRuns(before, after).regressions.size(), 1);
}

TEST(Diff, MatchesAMovedFileByTheEndOfItsPath) {
  Report before = sampleReport({sampleResult("x", Status::Fail), sampleResult("x", Status::Pass),
                                sampleResult("x", Status::Crash)});
  Report after = before;
  for (const int i : {0, 1, 2}) {
    before.results[i].file = fmt::format("/one/{}/test.json", i);
    after.results[i].file = fmt::format("/{}/{}/test.json", i == 1 ? "a" : "z", i);
  }
  EXPECT_EQ(compareRuns(before, after).unchanged, 3);
}

/// Each backend passes relu in the types and ranks that the specification requires.
Report reluEvidence(const std::vector<std::string>& backends) {
  std::vector<Result> results;
  for (const std::string& backend : backends) {
    for (int rank = 0; rank <= 5; ++rank) {
      Result& result = results.emplace_back(sampleResult("relu", Status::Pass, backend));
      result.rank = rank;
      result.dataType = rank == 0 ? "float16" : "float32";
    }
  }
  return sampleReport(results);
}

std::string implementationsOf(const Report& report) {
  return textOf([&](auto& out) { writeImplementationReport(out, report); });
}

TEST(Implementations, CountsAnEngineOnce) {
  Report report = reluEvidence({"a", "b"});
  EXPECT_THAT(implementationsOf(report), HasSubstr("| relu | 2 | passes | passes |"));
  EXPECT_THAT(implementationsOf(report),
              HasSubstr("\n1 of " + std::to_string(allOperators().size()) + " operators have two"));
  report.backends[1].engine = "a";
  EXPECT_THAT(implementationsOf(report), HasSubstr("| relu | 1 | passes |"));
}

TEST(Implementations, HoldsOnlyOthersRulesAgainstABackend) {
  Report report = reluEvidence({"a", "b", "c"});
  report.results[1].verdict = {Status::Fail, "", Authority::Ruling};
  report.results[7].verdict = {Status::Fail, "", Authority::Wpt};
  report.results[12].verdict = {Status::Fail, "", Authority::Wpt};
  report.results[12].required = false;
  EXPECT_THAT(implementationsOf(report),
              HasSubstr("| relu | 1 | passes | fails 1 case | untested in float16, rank 0 |"));
}

TEST(Tolerances, ShowsTheWorstPassBesideTheAllowance) {
  Report report = sampleReport({sampleResult("a", Status::Pass), sampleResult("b", Status::Pass),
                                sampleResult("c", Status::Fail)});
  for (const int i : {0, 1, 2}) {
    report.results[i].verdict.elements = 1;
    report.results[i].verdict.worstUlps = 1 + 2 * i;
    report.results[i].verdict.allowanceUsed = 0.25 + 0.5 * i;
  }
  const AllowanceColumn ours = {"ours", [](const Operator&, DataType) { return "4"; }};
  EXPECT_THAT(textOf([&](auto& out) { writeToleranceTable(out, report, {&ours, 1}); }),
              HasSubstr("| relu | float32 | 3 (75%); 1 failed, up to 5 | 4 |"));
}

TEST(ErrorPlot, ScalesBarsToTheWorstFiniteError) {
  const std::vector<ErrorRange> ranges = {{1, 2, 4}, {-1, 0, 0}, {2, INFINITY, INFINITY, true}};
  const std::string svg = textOf([&](auto& out) { writeErrorPlot(out, "a<b", ranges); });
  EXPECT_THAT(svg, HasSubstr("M80.00 330v-0.0"));
  EXPECT_THAT(svg, HasSubstr("M340.00 330v-280.0"));
  EXPECT_THAT(svg, HasSubstr("M600.00 330v-280.0"));
  EXPECT_THAT(svg, HasSubstr("a&#60;b"));
}

}  // namespace
}  // namespace nnconform
