#include "tools/tests/program_test.h"

namespace nnconform {
namespace {

class BaselineTest : public ProgramTest {
 protected:
  void SetUp() override {
    writeCases({reluCase("good"), reluCase("bad", 3)}, "cases/relu.json");
    expectExit(1, "nnconform run cases --backend recorded --write-baseline base.json");
  }

  std::string rerunWith(int status, const std::vector<Json>& tests,
                        const std::string& options = "") {
    writeCases(tests, "cases/relu.json");
    return expectExit(status,
                      "nnconform run cases --backend recorded --baseline base.json " + options);
  }
};

TEST_F(BaselineTest, ExcusesKnownFailuresAndReportsFixes) {
  EXPECT_THAT(rerunWith(0, {reluCase("good"), reluCase("bad", 3)}), HasSubstr("1 known failure"));
  EXPECT_THAT(rerunWith(0, {reluCase("good"), reluCase("bad")}), HasSubstr("1 unexpected pass"));
}

TEST_F(BaselineTest, FailsOnRegressionsNewFailuresAndLostCases) {
  EXPECT_THAT(rerunWith(1, {reluCase("good", 3)}), HasSubstr("1 regression"));
  EXPECT_THAT(rerunWith(1, {reluCase("good"), reluCase("new", 3)}), HasSubstr("1 new failure"));
  EXPECT_THAT(rerunWith(1, {reluCase("bad", 3)}), HasSubstr("1 lost pass"));
  write("claim.json", R"({"version": 1, "operators": ["relu"], "dataTypes": ["float32"]})");
  EXPECT_THAT(rerunWith(1, {reluCase("good", 2, "float16"), reluCase("bad")}, "--claim claim.json"),
              HasSubstr("unsupported, regressed"));
}

TEST_F(BaselineTest, AllowsASubsetAndAMovedFolder) {
  rerunWith(0, {reluCase("good"), reluCase("bad", 3)}, "--filter bad");
  expectExit(
      0, "mv cases moved; nnconform run \"$PWD/moved\" --backend recorded --baseline base.json");
}

TEST_F(BaselineTest, MissesADeletedCaseInAnotherCheckoutAndAmongNamesakes) {
  writeCases({reluCase("bad", 3)}, "elsewhere/cases/relu.json");
  EXPECT_THAT(
      expectExit(1, "nnconform run elsewhere/cases --backend recorded --baseline base.json"),
      HasSubstr("1 lost pass"));
  rerunWith(0, {reluCase("good"), reluCase("good")}, "--write-baseline base.json");
  EXPECT_THAT(rerunWith(1, {reluCase("good")}), HasSubstr("1 lost pass"));
}

TEST_F(BaselineTest, ExcusesNothingInAResumedRunThatLacksIt) {
  rerunWith(0, {reluCase("good"), reluCase("bad", 3)}, "--json out.json");
  markUnfinished("out.json");
  expectExit(1, "nnconform run cases --backend recorded --json out.json --resume");
}

TEST_F(ProgramTest, RefusesToResumeAFinishedRun) {
  writeReluCases({"a", "b"});
  const std::string run = "nnconform run cases.json --backend recorded --json out.json ";
  const auto expectRefused = [&] {
    const std::string before = read("out.json");
    EXPECT_THAT(expectExit(2, run + "--resume"), HasSubstr("that run is finished"));
    EXPECT_EQ(read("out.json"), before);
    EXPECT_FALSE(exists(path("out.json.partial")));
  };
  expectExit(0, run + "--resume");  // With nothing saved, it starts at the first case.
  expectRefused();
  // The run is finished once its results are saved, even if a later report fails.
  expectExit(2, run + "--html /dev/full");
  expectRefused();
  EXPECT_THAT(expectExit(2, "nnconform run cases.json --json - --resume"),
              HasSubstr("regular file"));
}

TEST_F(BaselineTest, WarnsOfABackendThatItDoesNotCover) {
  EXPECT_THAT(expectExit(0, "nnconform run cases --backend reference --baseline base.json"),
              HasSubstr("the baseline has no results of reference"));
}

TEST_F(ProgramTest, OneCaseOfTheSuiteLosesNoOtherPassOfABaseline) {
  expectExit(0, R"(nnconform run suite:relu --data-type int8 --backend reference --json base.json &&
      nnconform run --filter 'relu int8 constant' --backend reference --baseline base.json)");
}

TEST_F(ProgramTest, MarksAFlakeAndExcusesItOnceItIsKnown) {
  writeReluCases({"flake"});
  expectExit(1, "nnconform run cases.json --json out.json" + kFaulty);
  EXPECT_EQ(statuses(), "crash");
  EXPECT_EQ(results()[0]["flaky"], true);
  const std::string again =
      "nnconform run cases.json --baseline out.json --json out.json" + kFaulty;
  EXPECT_THAT(expectExit(0, again), HasSubstr("1 known flake"));
  EXPECT_EQ(statuses(), "pass");
  expectExit(0, "rm flaked; " + again);
}

class ShardTest : public ProgramTest {
 protected:
  void SetUp() override {
    writeCases({reluCase("a"), reluCase("b", 3), reluCase("c"), reluCase("d")});
  }

  static std::string shard(const std::string& part, const std::string& file) {
    return fmt::format("nnconform run cases.json --backend recorded --shard {} --json {} > log; ",
                       part, file);
  }
};

TEST_F(ShardTest, MergeGivesTheWholeRun) {
  expectExit(1, "for i in 1 2 3 4 5; do " + shard("$i/5", "s$i.json") +
                    "done; nnconform merge s5.json s[1-4].json --json out.json");
  EXPECT_EQ(statuses(), "pass fail pass pass");
  expectExit(0, shard("5/5", "empty.json"));
}

TEST_F(ShardTest, MergeRefusesMissingRepeatedAndMismatchedShards) {
  shell(shard("1/2", "1.json") + shard("2/2", "2.json") + shard("2/3", "third.json") +
        shard("2/2 --profile exact", "exact.json") + "grep -v '\"case\":\"b\"' 2.json > cut.json");
  writeCases({reluCase("a"), reluCase("b"), reluCase("c"), reluCase("d")});
  shell(shard("2/2", "edited.json"));
  for (const auto& [second, message] :
       std::map<std::string, std::string>{{"", "shard 2/2 is missing"},
                                          {"2.json 1.json", "shard 1/2 is repeated"},
                                          {"third.json", "number of shards"},
                                          {"exact.json", "its profile is 'exact'"},
                                          {"edited.json", "digest of the cases"},
                                          {"cut.json", "has 1 results of 2"}}) {
    EXPECT_THAT(expectExit(2, "nnconform merge 1.json " + second), HasSubstr(message));
  }
}

TEST_F(ShardTest, TheGuidesRecipeForGnuParallelWorks) {
  if (shell("parallel --version | grep GNU").status != 0) GTEST_SKIP() << "GNU parallel is absent";
  const std::string guide = readFile("docs/ci.md");
  const std::size_t start = guide.find("\nparallel ");
  const std::string recipe = guide.substr(start, guide.find("```", start) - start);
  expectExit(1, "export HOME=$PWD; mkdir cases; mv cases.json cases; BACKEND=recorded" + recipe);
  EXPECT_EQ(statuses("results.json"), "pass fail pass pass");
}

TEST_F(ProgramTest, MakesEveryReportAgainFromJson) {
  writeCases({reluCase("a"), reluCase("b", 3)});
  const std::string reports =
      " --html $d/html --junit $d/xml --markdown $d/md --implementations $d/i --tolerances $d/t "
      "--write-baseline $d/base --json $d/json > $d/terminal; ";
  expectExit(0, "mkdir 1 2; d=1; nnconform run cases.json --backend recorded --backend reference" +
                    reports + "d=2; nnconform report 1/json" + reports + "diff -r 1 2");
}

TEST_F(ProgramTest, DiffExitsWithOneOnARegression) {
  writeCases({reluCase("a")}, "old/c.json");
  writeCases({reluCase("a", 3)}, "new/c.json");
  shell("for d in old new; do nnconform run $d --backend $d=recorded --json $d.json; done");
  EXPECT_THAT(expectExit(1, "nnconform diff old.json new.json"), HasSubstr("1 regression"));
  EXPECT_THAT(expectExit(0, "nnconform diff new.json old.json"), HasSubstr("1 fix"));
  EXPECT_THAT(expectExit(1, R"(sed 's/"complete": true/"complete": false/' old.json > cut.json
                               nnconform diff old.json cut.json)"),
              HasSubstr("cut.json is unfinished"));
}

TEST_F(ProgramTest, AStandardJunitReaderGetsMarkupBackAsText) {
  if (shell("/usr/bin/python3 -c 'import junitparser'").status != 0) {
    GTEST_SKIP() << "python3-junitparser is absent";
  }
  writeReluCases({"]]><a href=\"&amp;\">\xc3\xa9", "refuse"});
  expectExit(1, "nnconform run cases.json --junit out.xml" + kFaulty);
  write("read.py", R"(import junitparser
for case in next(iter(junitparser.JUnitXml.fromfile("out.xml"))):
    print(case.name, *(item.message for item in case.result)))");
  EXPECT_EQ(expectExit(0, "PYTHONUTF8=1 /usr/bin/python3 read.py"),
            "]]><a href=\"&amp;\">\xc3\xa9\n"
            "refuse refused: compiling failed: OperationError: <no> & ]]> \\x1b\n");
}

}  // namespace
}  // namespace nnconform
