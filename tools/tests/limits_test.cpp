#include "tools/tests/program_test.h"

namespace nnconform {
namespace {

using LimitsTest = ProgramTest;

class MemoryCapTest : public ProgramTest {
 protected:
  void SetUp() override {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    GTEST_SKIP() << "a sanitizer cannot start under a memory cap";
#endif
  }

  /// Expands one value to `length` of them.
  static Json expansion(const std::string& name, std::int64_t length, bool hasData = true) {
    return parseJson(fmt::format(
        R"({{"name": "{}", "graph": {{
          "inputs": {{"x": {{"data": {}, "descriptor": {{"shape": [1], "dataType": "int64"}}}}}},
          "operators": [{{"name": "expand", "outputs": "y",
                          "arguments": [{{"input": "x"}}, {{"newShape": [{}]}}]}}]}}}})",
        name, hasData ? "1" : "null", length));
  }
};

TEST_F(MemoryCapTest, ACaseThatWouldNotFitInMemoryIsRefusedBeforeAnyRuns) {
  writeCases({expansion("small", 4), expansion("only built", INT32_MAX, false),
              expansion("large", 1 << 27)});
  const std::string capped = "ulimit -d 2097152; nnconform ";
  for (const char* command : {"run --backend reference", "eval", "bench", "export -o box"}) {
    EXPECT_THAT(expectExit(2, capped + command + " cases.json"),
                AllOf(HasSubstr("cases.json: large: the case may need"), Not(HasSubstr("small"))));
  }
  EXPECT_THAT(expectExit(0, capped + "list cases.json"), HasSubstr("large"));
  expectExit(0, capped + "run cases.json --backend reference --filter small --filter 'only*'");
}

TEST_F(MemoryCapTest, ACaseThatIsLetInHasRoomToBeWrongThroughout) {
  Json test = reluCase("wrong");
  test["graph"]["inputs"]["x"] = {{"data", 1},
                                  {"descriptor", {{"shape", {1 << 20}}, {"dataType", "float32"}}}};
  test["graph"]["expectedOutputs"]["y"] = {{"data", 2}};
  writeCases({test});
  const std::string run = "nnconform run cases.json --backend recorded --retries 0";
  const std::string refusal = expectExit(2, run + " --memory 1");
  const int mib = std::stoi(refusal.substr(refusal.find("may need ") + 9));
  constexpr int kProgramMib = 16;
  EXPECT_THAT(expectExit(1, fmt::format("ulimit -d {}; {} --memory {}", (mib + kProgramMib) << 10,
                                        run, mib + 1)),
              HasSubstr("1048576 of 1048576 elements"));
}

TEST_F(MemoryCapTest, ManyJobsFitInLittleAddressSpace) {
  expectExit(0, "ulimit -v 400000; nnconform run suite:relu suite:softmax --backend simd --jobs 8");
}

TEST_F(LimitsTest, DeepNestingIsRefusedInEveryKindOfFile) {
  writeReluCases({"a"});
  for (const char* file : {"deep.json", "box/manifest.json"})
    write(file, std::string(100'000, '['));
  for (const char* arguments :
       {"deep.json", "--profile deep.json", "--claim deep.json", "--define deep.json",
        "--baseline deep.json", "--backend recorded:box"}) {
    EXPECT_THAT(expectExit(2, fmt::format("nnconform run cases.json {}", arguments)),
                HasSubstr("deeper than the limit"));
  }
}

TEST_F(LimitsTest, CasesFromAPipeAreReadOnce) {
  writeReluCases(std::vector<std::string>(5000, "a"));
  EXPECT_EQ(expectExit(0, "cat cases.json | nnconform list /dev/stdin | wc -l"), "5000\n");
}

TEST_F(LimitsTest, AnOversizedFileIsRefusedUnread) {
  writeReluCases({"a"});
  for (const char* option : {"", "--profile", "--claim"}) {
    EXPECT_THAT(expectExit(2, fmt::format("truncate -s 1025M big.json; "
                                          "nnconform run cases.json {} big.json",
                                          option)),
                HasSubstr("at most 1073741824 bytes"));
  }
}

TEST_F(LimitsTest, TooManyOperatorsAreRefusedBeforeAnyIsBuilt) {
  write("many.json",
        fmt::format(R"({{"tests": [{{"name": "a", "graph": {{"operators": [{}]}}}}]}})",
                    fmt::join(std::vector<int>((1 << 20) + 1), ",")));
  EXPECT_THAT(expectExit(2, "nnconform list many.json"),
              HasSubstr("1048577 operators, and the limit is 1048576"));
}

}  // namespace
}  // namespace nnconform
