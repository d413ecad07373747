#include "opset/expression.h"
#include "opset/onnx/export.h"
#include "testcases/npy.h"
#include "tools/tests/program_test.h"

namespace nnconform {
namespace {

class OutputGuardTest : public ProgramTest {
 protected:
  void SetUp() override {
    writeReluCases({"a"});
    writeNpy(path("x.npy"), Tensor({DataType::Float32, {2}}, {-1, 2}));
    write("base.json", R"({"version": 1, "name": "base", "extends": "strict"})");
    write("profile.json", R"({"version": 1, "name": "mine", "extends": "base.json"})");
  }

  /// `arguments` must be refused, and leave `file` as it is.
  void expectProtected(const std::string& file, const std::string& arguments) const {
    const std::string before = read(file);
    EXPECT_THAT(expectExit(2, "nnconform " + arguments), HasSubstr("would overwrite")) << arguments;
    EXPECT_EQ(read(file), before) << arguments;
  }

  /// The commands that read cases, each up to the value of an output option.
  static constexpr auto kCaseCommands = std::to_array<std::string_view>(
      {"run --backend recorded {} --json", "run --backend recorded {} --junit",
       "run --backend recorded {} --write-baseline", "bench --backend reference {} --json",
       "eval {} -o", "list {} --json", "mutate {} --json", "mutate {} --cover",
       "mutate {} --witnesses", "shrink --backend reference {} -o"});

  void expectProtectedFromCaseCommands(const std::string& file, const std::string& inputs) const {
    for (const std::string_view command : kCaseCommands) {
      expectProtected(file, fmt::format(fmt::runtime(command), inputs) + " " + file);
    }
  }
};

TEST_F(OutputGuardTest, ProtectsCaseFilesAndTheFilesThatTheyName) {
  expectProtectedFromCaseCommands("cases.json", "cases.json");
  expectProtected("cases.json", "audit relu --cases cases.json -o cases.json");

  Json unselected = reluCase("unselected");
  unselected["graph"]["inputs"]["x"]["data"] = {{"npy", "x.npy"}};
  writeCases({reluCase("a"), unselected});
  expectProtectedFromCaseCommands("x.npy", "cases.json --filter a");

  writeCases({reluCase("a")}, "directory/nested/member.json");
  expectProtectedFromCaseCommands("directory/nested/member.json", "directory");
}

TEST_F(OutputGuardTest, ProtectsModelsAndTheirData) {
  GraphBuilder builder;
  const Operand y = apply("relu", {builder.input("x", {DataType::Float32, {2}})});
  write("box/test_model/model.onnx", exportOnnx(builder.build({{"y", y}})).bytes);
  const std::string model = "box/test_model/model.onnx";
  expectProtectedFromCaseCommands(model, model);
  expectProtectedFromCaseCommands("x.npy", model + " --input x.npy");
  expectProtected("x.npy", "convert " + model + " --input x.npy -o x.npy");
  expectProtected(model, "export " + model + " --format onnx -o box");

  expectExit(0, "nnconform export cases.json --format onnx -o box");
  const std::string stored = "box/test_a/test_data_set_0/output_0.pb";
  expectProtectedFromCaseCommands(stored, "box/test_a");
  expectProtected(stored, "convert box/test_a -o " + stored);
}

TEST_F(OutputGuardTest, ProtectsAProfileAndTheOneThatItExtends) {
  for (const std::string file : {"profile.json", "base.json"}) {
    for (const char* command : {"run cases.json --html", "bench cases.json --json",
                                "mutate cases.json --json", "shrink cases.json -o",
                                "sweep exp --json", "sweep exp --plot", "fuzz --json", "fuzz -o"}) {
      expectProtected(file, fmt::format("{} {} --profile profile.json", command, file));
    }
  }
}

TEST_F(OutputGuardTest, ProtectsDefinitionsLibrariesAndRecordings) {
  write("rms.json", readFile("harness/audit/definitions/rmsNormalization.json"));
  for (const char* command :
       {"run cases.json --json rms.json --define", "audit -o rms.json",
        "eval cases.json -o rms.json --define", "audit -o rms.json --define"}) {
    expectProtected("rms.json", std::string(command) + " rms.json");
  }
  expectExit(0, R"(cp "$BUILD/example_plugin.so" p.so && nnconform export cases.json -o box)");
  expectProtected("p.so", "bench cases.json --backend plugin:./p.so --json p.so");
  expectProtected("box/manifest.json",
                  "run cases.json --backend recorded:box --json box/manifest.json");
  const Json manifest = parseJson(read("box/manifest.json"));
  const std::string recorded = "box/" + asString(manifest["cases"][0]["folder"]) + "/output0.bin";
  write(recorded, "a wrong size, so it is never opened");
  expectProtected(recorded, "run cases.json --backend recorded:box --json " + recorded);
  expectProtected(recorded, "eval cases.json --backend recorded:box -o " + recorded);
}

TEST_F(OutputGuardTest, LetsOnlyABaselineBeUpdated) {
  const std::string run = "run cases.json --backend recorded ";
  expectExit(0, "nnconform " + run + "--json out.json");
  for (const std::string& command :
       {run + "--failed-in out.json --json", run + "--baseline out.json --markdown",
        std::string("report out.json --write-baseline"), std::string("merge out.json --json")}) {
    expectProtected("out.json", command + " out.json");
  }
  expectProtected("cases.json", run + "--baseline cases.json --json cases.json");
  expectProtected("cases.json", run + "--resume --json cases.json");
  expectExit(0, "nnconform " + run + "--baseline out.json --json ./out.json");
  expectExit(0, "nnconform " + run + "--baseline out.json --write-baseline ./out.json");
  EXPECT_THAT(read("out.json"), Not(HasSubstr("seconds")));
}

TEST_F(OutputGuardTest, RecognizesEverySpellingOfAPath) {
  expectExit(0, "ln cases.json hard && ln -s cases.json soft && ln -s . here");
  for (const char* spelling :
       {"./cases.json", "\"$PWD\"//cases.json", "hard", "soft", "here/here/cases.json",
        "missing/../cases.json", "missing/../soft"}) {
    expectProtected("cases.json", fmt::format("list cases.json --json {}", spelling));
  }
  expectProtected("cases.json", "list soft --json cases.json");
}

TEST_F(OutputGuardTest, RefusesTwoOutputsThatNameOneFile) {
  expectExit(0, "ln -s new dangling && ln -s . here");
  for (const char* arguments :
       {"sweep exp --json new --plot ./new", "fuzz --json new -o here/new",
        "mutate cases.json --json new --cover dangling",
        "run cases.json --json new --html dangling",
        "run cases.json --json new --junit new.partial",
        "run cases.json --json new --culprits new/", "run cases.json --json - --junit /dev/fd/1"}) {
    EXPECT_THAT(expectExit(2, std::string("nnconform ") + arguments),
                HasSubstr("would overwrite the output"));
    EXPECT_FALSE(exists(path("new"))) << arguments;
  }
  expectExit(0, "nnconform run cases.json --backend recorded --json /dev/null --html /dev/null");
}

}  // namespace
}  // namespace nnconform
