#include "tools/tests/program_test.h"

namespace nnconform {
namespace {

TEST_F(ProgramTest, BothExamplesPassWhatTheyClaim) {
  const std::string text = expectExit(0, R"(e=$SOURCE/harness/adapters/examples
      nnconform run suite:relu suite:leakyRelu --max-elements 5000 --claim "$e/claim.json" \
        --backend "exec:python3 '$e/worker.py'" --backend "plugin:$BUILD/example_plugin.so" \
        --profile strict --json out.json)");
  EXPECT_THAT(text, HasSubstr("is partial"));
  std::map<std::string, int> passes;
  for (const Json& result : results())
    passes[result["backend"]] += result["status"] == "pass" ? 1 : 0;
  EXPECT_THAT(passes,
              AllOf(testing::SizeIs(2), testing::Each(testing::Pair(testing::_, testing::Gt(20)))));
}

TEST_F(ProgramTest, TellsRequiredFromOptionalAndUnclaimed) {
  writeCases({reluCase("a"), reluCase("required", 2, "float16"), reluCase("optional", 2, "int8")});
  const std::string run = "nnconform run cases.json --json out.json" + kFaulty;
  expectExit(1, run);
  EXPECT_EQ(statuses(), "pass refused unsupported");
  EXPECT_THAT(expectExit(1, run + "--filter optional"), HasSubstr("nothing was judged"));
  write("claim.json", R"({"version": 1, "operators": ["relu"], "dataTypes": ["int8", "float16"]})");
  expectExit(1, "rm compiled; " + run + "--claim claim.json");
  EXPECT_EQ(statuses(), "unsupported refused refused");
  EXPECT_FALSE(exists(path("compiled")));
}

TEST_F(ProgramTest, FailsACaseThatFellBackToAnotherDevice) {
  writeReluCases({"on-npu", "on the processor"});
  expectExit(1, "nnconform run cases.json --json out.json --require-device npu" + kFaulty);
  EXPECT_EQ(statuses(), "pass fail");
  EXPECT_EQ(results()[0]["devices"][0]["name"], "X1");
}

TEST_F(ProgramTest, JudgesOutputsThatComeBackInAFolder) {
  writeReluCases({"a"});
  const std::string judge = "nnconform run cases.json --backend recorded:box";
  const auto answer = [](const char* bytes) {
    return fmt::format("for d in box/*/; do printf '{}' > $d/output0.bin; done; ", bytes);
  };
  EXPECT_THAT(expectExit(1, "nnconform export cases.json -o box; " + judge), HasSubstr("missing"));
  EXPECT_THAT(expectExit(1, answer(R"(\0\0\0\0)") + judge), HasSubstr("has 4 bytes"));
  EXPECT_THAT(expectExit(1, answer(R"(\0\0\0\0\0\0\0\0)") + judge), HasSubstr("computed 0"));
  expectExit(0, answer(R"(\0\0\0\0\0\0\0\100)") + judge);  // 0 and 2.

  EXPECT_THAT(expectExit(0, "nnconform eval cases.json --backend recorded:box"),
              HasSubstr("[0, 2]"));

  EXPECT_THAT(
      expectExit(
          1, "for d in box/*/; do mv $d/output0.bin .; ln -s ../../output0.bin $d; done; " + judge),
      HasSubstr("lies outside"));

  // The old outputs would be right for this input too, but were not computed from it.
  Json changed = reluCase("a");
  changed["graph"]["inputs"]["x"]["data"][0] = -5;
  writeCases({changed});
  EXPECT_THAT(expectExit(1, judge), HasSubstr("stale"));
  EXPECT_THAT(expectExit(1, "nnconform export cases.json -o box; " + judge), HasSubstr("missing"));
  EXPECT_THAT(expectExit(2, "nnconform export cases.json -o ."), HasSubstr("neither empty"));
}

TEST_F(ProgramTest, ExportsOnnxTestFolders) {
  writeReluCases({"../a", "../a"});
  EXPECT_EQ(expectExit(0,
                       "nnconform export cases.json --format onnx -o box > log; cd box; LC_ALL=C "
                       "ls */*/output*"),
            "test____a/test_data_set_0/output_0.pb\ntest____a__2_/test_data_set_0/output_0.pb\n");
}

TEST_F(ProgramTest, TheFindingsExpectTheReferencesValues) {
  expectExit(0, R"(nnconform run "$SOURCE"/harness/adapters/*/findings.json --backend recorded \
                     --profile exact)");
}

TEST_F(ProgramTest, RunsASampleOnOnnxRuntime) {
  if (std::getenv("NNCONFORM_ONNXRUNTIME") == nullptr)
    GTEST_SKIP() << "NNCONFORM_ONNXRUNTIME is not set";
  writeCases({reluCase("a"), reluCase("b", 2, "float16"), reluCase("c", 3)});
  expectExit(1, "nnconform run cases.json --backend onnxruntime --profile wpt --json out.json");
  EXPECT_EQ(statuses(), "pass pass fail");
}

}  // namespace
}  // namespace nnconform
