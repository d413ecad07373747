// tools/import-wpt, the export to WPT, and the rules that nnconform takes from WPT.

#include <set>

#include "opset/descriptor.h"
#include "tools/tests/program_test.h"

namespace nnconform {
namespace {

using testing::ElementsAre;

class WptImport : public ProgramTest {
 protected:
  void SetUp() override {
    if (shell("command -v node").status != 0) GTEST_SKIP() << "Node.js is not installed";
    // A mock of WPT's harness. Its `toHalf` gives 1 + 2^-10, as WPT's does for the tie 1 + 2^-11.
    write("wpt/webnn/resources/utils.js", R"(
        const buildAndExecuteGraph = () => {};
        const toHalf = () => 0x3c01;
        const getExactTolerance = () => ({metricType: "ULP", value: 0});
        const makeTensor = (dataType, data) =>
          ({data, descriptor: {shape: [data.length], dataType}});
        const makeTest = (x, y = x, name = "identity", options = {}) => ({name, graph: {
          inputs: {x},
          operators: [{name, arguments: [{input: "x"}, {options}], outputs: "y"}],
          expectedOutputs: {y}}});
        const register = (tests, getTolerance = getExactTolerance) =>
          webnn_conformance_test(tests, buildAndExecuteGraph, getTolerance);)");
  }

  /// Imports `source` as a test file, and returns the cases.
  Json importSource(const std::string& source, int expectedStatus = 0) {
    write("wpt/webnn/conformance_tests/a.https.any.js", source + "// webnn_conformance_test");
    messages_ = expectExit(expectedStatus, R"("$SOURCE/tools/import-wpt" wpt out)");
    expectExit(0, "nnconform list out");
    return parseJson(read("out/a.json"))["tests"];
  }

  std::string messages_;
};

TEST_F(WptImport, Keeps64BitIntegersExact) {
  const Json cases = importSource(R"(register([
      makeTest(makeTensor("int64", [-(2 ** 63), 2 ** 62, 2n ** 53n + 1n, "9007199254740995"])),
      makeTest(makeTensor("uint64", new BigUint64Array([2n ** 64n - 1n])),
               makeTensor("uint64", [2n ** 63n]), "clamp", {maxValue: 2 ** 63}),
      makeTest({data: 2 ** 62, descriptor: {shape: [3], dataType: "int64"}})]);)");
  EXPECT_THAT(cases[0]["graph"]["inputs"]["x"]["data"],
              ElementsAre("-9223372036854775808", "4611686018427387904", "9007199254740993",
                          "9007199254740995"));
  EXPECT_EQ(cases[2]["graph"]["expectedOutputs"]["y"]["data"], "4611686018427387904");
  expectExit(0, "nnconform run out --backend reference --profile wpt");
}

TEST_F(WptImport, ConvertsValuesAsTheHarnessDoes) {
  const Json cases = importSource(R"(register([
      makeTest(makeTensor("int8", [200, -3.9]), makeTensor("int8", [-56, -3])),
      makeTest(makeTensor("float16", [1 + 2 ** -11])),
      makeTest(makeTensor("float32", [-0, NaN, -Infinity]))]);)");
  EXPECT_THAT(cases[0]["graph"]["inputs"]["x"]["data"], ElementsAre(-56, -3));
  EXPECT_THAT(cases[1]["graph"]["inputs"]["x"]["data"], ElementsAre(1.0009765625));
  EXPECT_THAT(cases[2]["graph"]["inputs"]["x"]["data"], ElementsAre("-0", "NaN", "-Infinity"));
}

TEST_F(WptImport, KeepsAToleranceThatReadsAnIntermediateShape) {
  const Json cases = importSource(R"(
      const chain = makeTest(makeTensor("float32", [1, 2]), makeTensor("float32", [1, 2, 1, 2]));
      chain.graph.operators = [
        {name: "tile", arguments: [{input: "x"}, {repetitions: [2]}], outputs: "tolerance"},
        {name: "relu", arguments: [{input: "tolerance"}], outputs: "y"}];
      register([chain], (_, {tolerance}) => ({metricType: "ATOL", value: tolerance.shape[0] / 8}));
      register([chain], () => ({metricType: "ULP", value: undefined}));)");
  EXPECT_EQ(cases[0]["tolerance"].dump(), R"({"metricType":"ATOL","value":0.5})");
  EXPECT_EQ(cases[1]["tolerance"].dump(), R"({"metricType":"ULP","value":0})");
}

TEST_F(WptImport, ProvidesWebGlobalsAndMetaScripts) {
  write("wpt/webnn/resources/extra.js", R"(const bytes = new TextEncoder().encode(atob("QQ=="));)");
  const Json cases = importSource(R"(// META: script=../resources/extra.js
      if (self.navigator.ml) register([structuredClone(makeTest(makeTensor("uint8", bytes)))]);)");
  EXPECT_THAT(cases[0]["graph"]["inputs"]["x"]["data"], ElementsAre(65));
}

TEST_F(WptImport, ReportsWhatItCannotConvertAndWritesTheRest) {
  write("wpt/webnn/conformance_tests/0.https.any.js", "webnn_conformance_test(missingTable);");
  const Json cases = importSource(R"(
      const x = makeTensor("uint8", [1]);
      register([makeTest(x, makeTensor("uint8", [256])), makeTest(x, x, "clamp", {minimum: 0})]);
      register([makeTest(x)], () => { throw new Error("no tolerance for uint8"); });
      register([makeTest(x, x, "reverse")]);)",
                                  2);
  ASSERT_EQ(cases.size(), 1);
  EXPECT_EQ(cases[0]["name"], "reverse");
  EXPECT_THAT(messages_, AllOf(HasSubstr("missingTable is not defined"),
                               HasSubstr("256 is not representable in uint8"), HasSubstr("minimum"),
                               HasSubstr("no tolerance for uint8")));
}

class WptRules : public ProgramTest {
 protected:
  /// A case of one operator on an input `x` of ones, with a 1 by 1 filter `w` if it takes one.
  static Json makeCase(const std::string& op, const Shape& shape, const std::string& arguments) {
    return parseJson(fmt::format(
        R"({{"name": {}, "graph": {{
          "inputs": {{
            "x": {{"data": 1, "descriptor": {{"shape": {}, "dataType": "float32"}}}},
            "w": {{"data": 1, "descriptor": {{"shape": [1, 1, 1, 1], "dataType": "float32"}}}}}},
          "operators": [
            {{"name": "{}", "arguments": [{{"input": "x"}}, {}], "outputs": "y"}}]}}}})",
        Json(op + " " + arguments).dump(), shape, op, arguments));
  }

  /// Graphs whose stride, dilation or window is `excess` larger than the most that WPT accepts.
  static std::vector<Json> makeBoundaryCases(int excess) {
    const auto makeWindowCase = [&](const std::string& op, const std::string& options, int limit) {
      const std::string filter = op.starts_with("conv") ? R"({"filter": "w"}, )" : "";
      const std::string filled = fmt::format(fmt::runtime(options), limit + excess);
      return makeCase(op, {1, 1, 2, 3}, filter + R"({"options": {)" + filled + "}}");
    };
    return {
        makeWindowCase("conv2d", R"("padding": [1, 2, 0, 0], "strides": [{}, 1])", 5),
        makeWindowCase("conv2d", R"("padding": [1, 2, 0, 1], "dilations": [1, {}])", 4),
        makeWindowCase("maxPool2d", R"("layout": "nhwc", "strides": [1, {}])", 2),
        makeWindowCase("l2Pool2d", R"("windowDimensions": [1, 1], "dilations": [{}, 1])", 2),
        makeWindowCase("averagePool2d",
                       R"("windowDimensions": [1, 2], "dilations": [1, {}], "strides": [1, 2],
                          "outputShapeRounding": "ceil")",
                       2),
        makeWindowCase("convTranspose2d", R"("strides": [2, 1], "dilations": [{}, 1])", 3),
        makeCase(
            "convTranspose2d", {1, 1, 2, 1},
            fmt::format(R"({{"filter": "w"}}, {{"options": {{"strides": [1, {}]}}}})", 1 + excess)),
        makeCase("slice", {9},
                 fmt::format(
                     R"({{"starts": [1]}}, {{"sizes": [2]}}, {{"options": {{"strides": [{}]}}}})",
                     2 + excess)),
    };
  }

  /// The statuses of `cases` on `backend`, without repeats.
  std::set<std::string> collectStatuses(const std::vector<Json>& cases,
                                        const std::string& backend) {
    writeCases(cases);
    shell("nnconform run cases.json --json out.json --backend " + backend);
    std::set<std::string> found;
    for (const Json& result : results()) found.insert(result["status"].get<std::string>());
    return found;
  }

  /// A backend that accepts every graph's operators, and fails to compile any with `errorKind`.
  static std::string makeRejectingBackend(const std::string& errorKind) {
    return fmt::format(R"('exec:python3 "$SOURCE/tools/tests/rejecting_worker.py" {}')", errorKind);
  }
};

TEST_F(WptRules, ATypeErrorPassesOnlyWhereWptRejectsTheGraph) {
  EXPECT_THAT(collectStatuses(makeBoundaryCases(1), makeRejectingBackend("TypeError")),
              ElementsAre("pass"));
  EXPECT_THAT(collectStatuses(makeBoundaryCases(0), makeRejectingBackend("TypeError")),
              ElementsAre("refused"));
  EXPECT_THAT(collectStatuses(makeBoundaryCases(1), makeRejectingBackend("OperationError")),
              ElementsAre("refused"));
}

TEST_F(WptRules, RightValuesPassAlthoughTheFileExpectsWptsTypeError) {
  for (const int excess : {0, 1}) {
    std::vector<Json> cases = makeBoundaryCases(excess);
    for (Json& testCase : cases) testCase["expectedError"] = "TypeError";
    for (const char* backend : {"reference", "simd", "recorded"}) {
      EXPECT_THAT(collectStatuses(cases, backend), ElementsAre(excess == 1 ? "pass" : "fail"))
          << backend;
    }
    expectExit(1 - excess, "nnconform eval cases.json");
  }
}

TEST_F(WptRules, WrongValuesFailWhereWptRejectsTheGraph) {
  Json testCase = makeCase("maxPool2d", {1, 1, 1, 1}, R"({"options": {"strides": [2, 1]}})");
  testCase["graph"]["inputs"]["x"]["data"] = -1;
  testCase["expectedError"] = "TypeError";
  EXPECT_THAT(
      collectStatuses({testCase}, "'mutant:maxPool2d: starts from the least positive float'"),
      ElementsAre("fail"));
}

TEST_F(WptRules, AnOversizedSequenceIsOnlyValidated) {
  const auto makeGruCase = [](std::int64_t stepCount) {
    return parseJson(fmt::format(R"({{"name": "gru", "expectedError": "TypeError", "graph": {{
        "inputs": {{"x": {{"descriptor": {{"shape": [{0}, 1, 1], "dataType": "float16"}}}},
                    "w": {{"descriptor": {{"shape": [1, 300, 1], "dataType": "float16"}}}},
                    "r": {{"descriptor": {{"shape": [1, 300, 100], "dataType": "float16"}}}}}},
        "operators": [{{"name": "gru", "outputs": ["y"], "arguments": [
          {{"input": "x", "weight": "w", "recurrentWeight": "r",
            "steps": {0}, "hiddenSize": 100}}]}}]}}}})",
                                 stepCount));
  };
  EXPECT_THAT(collectStatuses({makeGruCase(21'474'837)}, "simd"), ElementsAre("pass"));
  EXPECT_THAT(collectStatuses({makeGruCase(21'474'836)}, "simd"), ElementsAre("fail"));
}

TEST_F(WptRules, AnEmptyMaxPoolWindowIsZeroAndDefaultAlsoAcceptsTheLowestValues) {
  std::vector<Json> cases;
  for (const Json& value : {Json(0), Json("-Infinity"), Json(-0x1.fffffep127), Json(-5)}) {
    Json& testCase = cases.emplace_back(
        makeCase("maxPool2d", {1, 1, 1, 1}, R"({"options": {"padding": [0, 0, 0, 1]}})"));
    testCase["graph"]["expectedOutputs"]["y"]["data"] = {1, value};
  }
  writeCases(cases);
  for (const auto& [profile, expected] : {std::pair{"default", "pass pass pass fail"},
                                          {"strict", "pass fail fail fail"},
                                          {"wpt", "pass fail fail fail"}}) {
    expectExit(
        1, fmt::format("nnconform run cases.json --backend recorded --profile {} --json out.json",
                       profile));
    EXPECT_EQ(statuses(), expected) << profile;
  }
}

TEST_F(WptRules, TheExportLeavesOutWhatWptRejectsOrMisreads) {
  Json numericName = makeCase("softmax", {2}, R"({"axis": 0})");
  numericName["graph"]["inputs"]["0"] = Json(numericName["graph"]["inputs"]["x"]);
  numericName["graph"]["operators"][0]["arguments"][0]["input"] = "0";
  Json predicate = makeCase("isNaN", {2}, "{}");
  writeCases({makeBoundaryCases(1).front(), numericName, predicate});
  EXPECT_THAT(expectExit(0, "nnconform export cases.json --format wpt -o out"),
              AllOf(HasSubstr("TypeError for a stride"), HasSubstr("an operand's name"),
                    HasSubstr("Wrote 1 case")));
  EXPECT_THAT(read("out/cases.https.any.js"), HasSubstr(R"("arguments": [{"a": "x"}])"));
}

/// Tests against the checkout that `NNCONFORM_WPT` names.
class WptCheckout : public ProgramTest {
 protected:
  void SetUp() override {
    if (std::getenv("NNCONFORM_WPT") == nullptr) {
      GTEST_SKIP() << "NNCONFORM_WPT is not a WPT checkout";
    }
  }
};

TEST_F(WptCheckout, EveryTableImportsAndTheReferenceMissesOnlyWrongValues) {
  expectExit(1, R"("$SOURCE/tools/import-wpt" "$NNCONFORM_WPT" cases &&
      nnconform run cases --backend reference --profile wpt --max-elements 100000 \
        --json out.json)");
  const Json all = results();
  EXPECT_GT(all.size(), 2400);
  std::set<std::string> failures;
  for (const Json& result : all) {
    if (result["status"] != "pass") failures.insert(result["case"].get<std::string>());
  }
  EXPECT_THAT(failures, ElementsAre("batchNormalization options.axis=0 + gelu",
                                    "cast fractional float to integer"));
}

TEST_F(WptCheckout, ExportedGraphsHaveTheHarnesssToleranceAndArgumentNames) {
  // The harness's `isMinimumTest` throws for an argument name that its limits do not have.
  expectExit(0, R"(nnconform export --smoke --format wpt -o ours && mkdir theirs &&
      for file in ours/*; do
        { printf 'requiredDataTypesAndRanks = '
          cat "$NNCONFORM_WPT/webnn/resources/required_datatypes_ranks.json"
          echo ';'; sed '/^webnn_conformance_test/,$d' "$file"
          echo 'tests.forEach(isMinimumTest);
                webnn_conformance_test(tests, null, (graph, operands) => graph.operators.length > 1
                  ? getPrecisionTolerance(graph, operands)
                  : tests.find((test) => test.graph === graph).tolerance);'
        } > "theirs/${file#ours/}"
      done &&
      "$SOURCE/tools/import-wpt" "$NNCONFORM_WPT" ours-imported ours/* &&
      "$SOURCE/tools/import-wpt" "$NNCONFORM_WPT" theirs-imported theirs/* &&
      diff -r ours-imported theirs-imported)");
}

}  // namespace
}  // namespace nnconform
