#include "tools/tests/program_test.h"

namespace nnconform {
namespace {

class DefineTest : public ProgramTest {
 protected:
  /// Its value is x, but float32 loses a small x on the way, and overflows on a large one.
  void SetUp() override {
    write("detour.json", R"({"name": "detour", "inputs": ["input"], "outputs": ["y"], "operators": [
        {"name": "exp", "arguments": [{"input": "input"}], "outputs": "y"},
        {"name": "log", "arguments": [{"input": "y"}], "outputs": "y"}]})");
  }

  static Json detourCase(const std::string& name, const Json& input, const Json& output) {
    Json test = reluCase(name);
    test["graph"]["operators"][0]["name"] = "detour";
    test["graph"]["inputs"]["x"]["data"] = input;
    test["graph"]["expectedOutputs"]["y"]["data"] = output;
    return test;
  }

  static inline const std::string kRun =
      "nnconform run cases.json --define detour.json --json out.json ";
};

TEST_F(DefineTest, EvalRoundsADraftOnceAndABackendRoundsEachStep) {
  writeCases({detourCase("a", {0x1p-40, 100}, 0)});
  const auto outputsOn = [&](const std::string& backend) {
    expectExit(0,
               "nnconform eval cases.json --define detour.json -o out.json --backend " + backend);
    const Json graph = parseJson(read("out.json"))["tests"][0]["graph"];
    EXPECT_EQ(graph["operators"][0]["name"], "detour");
    const Json& data = graph["expectedOutputs"]["y"]["data"];
    return std::vector<float>{static_cast<float>(readNumber(data[0])),
                              static_cast<float>(readNumber(data[1]))};
  };
  EXPECT_THAT(outputsOn("reference"), testing::ElementsAre(0x1p-40, 100));
  EXPECT_THAT(outputsOn("simd"), testing::ElementsAre(0, INFINITY));
  EXPECT_THAT(expectExit(2, "nnconform eval cases.json"), HasSubstr("unknown operator 'detour'"));
}

TEST_F(DefineTest, RunAcceptsTheDefinitionOrItsExpansionAndNothingElse) {
  const Json input = {0x1p-40, 100};
  writeCases({detourCase("once", input, input), detourCase("steps", input, {0, "Infinity"}),
              detourCase("wrong", input, {0.001, 100}), detourCase("unsettled", 1e30, 1e30)});
  const std::string command = kRun + "--backend recorded --profile ";
  for (const std::string profile : {"default", "strict", "exact"}) {
    expectExit(1, command + profile);
    EXPECT_EQ(statuses(), "pass pass fail inconclusive") << profile;
  }
  expectExit(0, kRun + "--backend simd --profile strict");
  EXPECT_THAT(expectExit(1, "nnconform eval cases.json --define detour.json"),
              HasSubstr("unsettled: OperationError: 2 results of a definition cannot be settled"));
}

TEST_F(DefineTest, AnInvalidCallOfADraftIsNotSent) {
  Json test = detourCase("integers", 1, 1);
  test["graph"]["inputs"]["x"]["descriptor"]["dataType"] = "int32";
  test["expectedError"] = "TypeError";
  writeCases({test});
  expectExit(0, kRun + "--backend simd --backend recorded");
  EXPECT_EQ(statuses(), "unsupported pass");
}

TEST_F(DefineTest, AnOverriddenCellReachesItsSequenceAndTheRerunCommand) {
  const std::string define = R"( --define "$SOURCE/harness/audit/definitions/onnx-peephole.json" )";
  expectExit(0,
             "nnconform eval suite:lstm --filter '*32 peepholeWeight alone' -o onnx.json" + define);
  expectExit(1, "nnconform run onnx.json --backend recorded");
  expectExit(0, "nnconform run onnx.json --backend recorded --backend simd" + define);
  expectExit(0, "nnconform eval onnx.json -o webnn.json");
  EXPECT_THAT(expectExit(1, "nnconform run webnn.json --backend recorded" + define),
              testing::ContainsRegex("rerun: .* --define .*onnx-peephole.json"));
}

}  // namespace
}  // namespace nnconform
