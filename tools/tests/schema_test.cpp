#include "tools/tests/program_test.h"

namespace nnconform {
namespace {

class SchemaTest : public ProgramTest {
 protected:
  void SetUp() override {
    if (shell("/usr/bin/python3 -c 'import jsonschema'").status != 0) {
      GTEST_SKIP() << "python3-jsonschema is absent";
    }
  }

  /// `files` are words of the shell.
  void expectValidation(int status, const std::string& schema, const std::string& files) const {
    expectExit(status, fmt::format(R"(set --; for file in {1}; do set -- "$@" -i "$file"; done
        cd "$SOURCE/docs/schemas" && schemas=$PWD && cd "$OLDPWD" &&
        /usr/bin/python3 -m jsonschema --base-uri "file://$schemas/" "$@" "$schemas/{0}.schema.json")",
                                   schema, files));
  }
};

TEST_F(SchemaTest, HoldsForWhatWeShip) {
  expectValidation(0, "cases",
                   R"("$SOURCE"/testcases/suite/*.json "$SOURCE"/harness/adapters/*/findings.json )"
                   R"("$SOURCE"/tools/benchmarks/workloads/*.json)");
  expectValidation(0, "profile", R"("$SOURCE"/reference/profiles/*.json)");
  expectValidation(0, "definition", R"("$SOURCE"/harness/audit/definitions/*.json)");
  expectValidation(0, "claim", R"("$SOURCE"/harness/adapters/examples/claim.json)");
}

TEST_F(SchemaTest, HoldsForWhatWeWrite) {
  writeCases({reluCase("a"), reluCase("b", 3), reluCase("refuse")});
  shell("nnconform run cases.json --backend recorded --json first.json --write-baseline base.json" +
        kFaulty + R"(
      nnconform run cases.json --backend recorded --baseline base.json --shard 1/2 --json second.json
      mutant='mutant:softmax: does not subtract the maximum'
      nnconform eval suite:cast suite:lstm --max-elements 20 -o eval.json
      nnconform audit tanh --calls 100 -o audit.json
      nnconform fuzz --backend "$mutant" --operator softmax --count 40 --json fuzz.json -o found.json
      nnconform sweep exp --stride 64 --json sweep.json
      nnconform mutate cases.json --json mutate.json
      nnconform bench cases.json --backend simd --seconds 0.001 --json bench.json
      nnconform list suite:relu --json list.json
      nnconform export cases.json -o box)");
  expectValidation(0, "results", "first.json second.json base.json");
  expectValidation(0, "cases", "eval.json audit.json found.json");
  expectValidation(0, "manifest", "box/manifest.json");
  for (const std::string name : {"fuzz", "sweep", "mutate", "bench", "list"}) {
    expectValidation(0, name, name + ".json");
  }
}

TEST_F(SchemaTest, RejectsWhatTheProgramDoes) {
  Json test = reluCase("a");
  test["graph"]["inputs"]["x"]["data"][0] = "minus one";
  writeCases({test});
  expectValidation(1, "cases", "cases.json");
  expectExit(2, "nnconform list cases.json");
}

TEST_F(ProgramTest, RefusesANewerVersionOfEachFormatThatItReads) {
  writeReluCases({"a"});
  const std::string newer = R"({"version": 7, "tests": [1], "results": [1], "novelty": true})";
  for (const char* file : {"new.json", "box/manifest.json", "out.json.partial"}) write(file, newer);
  for (const char* arguments :
       {"list new.json", "explain relu --profile new.json", "explain relu --define new.json",
        "report new.json", "merge new.json", "diff new.json new.json",
        "run cases.json --claim new.json", "run cases.json --baseline new.json",
        "run cases.json --backend recorded:box",
        "run cases.json --backend recorded --json out.json --resume"}) {
    EXPECT_THAT(expectExit(2, std::string("nnconform ") + arguments),
                testing::ContainsRegex("json.*version 7.* 1\n"));
  }
}

}  // namespace
}  // namespace nnconform
