#include "tools/tests/program_test.h"

namespace nnconform {
namespace {

TEST_F(ProgramTest, ReportsTheContractsMembers) {
  writeReluCases({"a"});
  expectExit(0, "nnconform run cases.json --backend reference --backend recorded --json out.json");
  EXPECT_EQ(parseJson(read("out.json"))["version"], 1);
  const Json result = results().at(1);
  EXPECT_EQ(result["case"], "a");
  EXPECT_EQ(result["file"], "cases.json");
  EXPECT_EQ(result["backend"], "recorded");
  EXPECT_EQ(result["operators"], Json{"relu"});
  EXPECT_EQ(statuses(), "pass pass");
}

TEST_F(ProgramTest, PrintsAFailureWithACommandThatRerunsItAlone) {
  const std::string name = "-it's [a] $(b) *\n\xc3\xa9";
  writeCases({reluCase(name, 3), reluCase(name + " too", 3), reluCase("fine")}, "my cases.json");
  const std::string text =
      expectExit(1, "nnconform run 'my cases.json' --backend reference --profile wpt");
  EXPECT_THAT(text, HasSubstr("y[1]: computed 2, expected 3, allowed "));
  EXPECT_THAT(text, HasSubstr("rule: WPT"));
  const std::size_t start = text.find("rerun: ") + 7;
  expectExit(1, text.substr(start, text.find('\n', start) - start) + " --json out.json");
  EXPECT_EQ(statuses(), "fail");
  EXPECT_EQ(results()[0]["case"], name);
}

TEST_F(ProgramTest, ExitsWithTwoAndNamesTheCauseOfMisuse) {
  writeReluCases({"a"});
  write("bad.json", R"({"tests": [{"name": "a", "graph": }]})");
  write("newer.json", R"({"version": 99, "results": [{"status": "future"}]})");
  for (const auto& [arguments, message] : std::map<std::string, std::string>{
           {"run bad.json", "bad.json: tests[0].graph"},
           {"run absent.json", "absent.json"},
           {"run cases.json --filter b", "no case is selected"},
           {"run cases.json --shard 0/2", "--shard"},
           {"run cases.json --timeout 0", "--timeout"},
           {"run cases.json --baseline newer.json", "version 99"},
           {"run cases.json --json cases.json/out.json", "cannot write"},
           {"run cases.json --json cases.json", "cases.json"},
           {"run cases.json --backend smid", "unknown backend"},
           {"run cases.json --backend exec:", "exec:COMMAND"},
           {"run cases.json --backend plugin:absent.so", "absent.so"},
           {"run cases.json --backend chromium:absent", "absent: No such file"},
           {"run cases.json --backend recorded:absent", "manifest.json"},
           {"rnu", "did you mean 'run'"}}) {
    EXPECT_THAT(expectExit(2, "nnconform " + arguments), HasSubstr(message));
  }
}

TEST_F(ProgramTest, SkipsAnAbsentDefaultBackendButNeverANamedOne) {
  writeReluCases({"a"});
  const std::string run = "mkdir -p none; OCL_ICD_VENDORS=$PWD/none nnconform run cases.json ";
  EXPECT_THAT(expectExit(2, run + "--backend opencl"), HasSubstr("pocl"));
  EXPECT_THAT(expectExit(0, run), HasSubstr("opencl is not available"));
  write("base.json",
        R"({"version": 1, "results": [{"case": "a", "backend": "opencl", "status": "pass"}]})");
  EXPECT_THAT(expectExit(1, run + "--baseline base.json"), HasSubstr("1 lost pass"));
}

TEST_F(ProgramTest, JudgesInvalidAndBuildOnlyCases) {
  Json invalid = reluCase("invalid", 2, "uint8");
  invalid["expectedError"] = "TypeError";
  Json valid = reluCase("valid after all");
  valid["expectedError"] = "TypeError";
  Json built = reluCase("built");
  built["graph"]["inputs"]["x"].erase("data");
  built["graph"]["expectedOutputs"]["y"].erase("data");
  Json misshapen = built;
  misshapen["graph"]["expectedOutputs"]["y"]["descriptor"]["shape"] = {1, 2};
  writeCases({invalid, valid, built, misshapen, reluCase("not valid", 2, "uint8")});
  for (const std::string backend : {"reference", "recorded"}) {
    expectExit(1, "nnconform run cases.json --json out.json --backend " + backend);
    EXPECT_EQ(statuses(), "pass fail pass fail fail");
  }
  expectExit(1, "nnconform run cases.json --json out.json" + kFaulty);
  EXPECT_EQ(statuses(), "unsupported unsupported pass fail fail");
}

TEST_F(ProgramTest, NeverPassesAMissingRecordedOutput) {
  Json test = reluCase("a");
  test["graph"]["expectedOutputs"]["y"].erase("data");
  writeCases({test});
  EXPECT_THAT(expectExit(1, "nnconform run cases.json --backend recorded"), HasSubstr("missing"));
}

TEST_F(ProgramTest, EvalReplacesTheExpectedValues) {
  writeCases({reluCase("a", 7)});
  const Json printed = parseJson(expectExit(0, "nnconform eval cases.json"));
  EXPECT_EQ(printed["tests"][0]["graph"]["expectedOutputs"]["y"]["data"], Json({0, 2}));
  // What a backend did not compute must not look as if it had.
  writeCases({reluCase("segfault"), reluCase("b")});
  expectExit(1,
             "nnconform eval cases.json -o out.json --backend "
             "'exec:python3 \"$SOURCE/tools/tests/faulty_worker.py\"'");
  const Json tests = parseJson(read("out.json"))["tests"];
  EXPECT_FALSE(tests[0]["graph"]["expectedOutputs"]["y"].contains("data"));
  EXPECT_TRUE(tests[1]["graph"]["expectedOutputs"]["y"].contains("data"));
}

}  // namespace
}  // namespace nnconform
