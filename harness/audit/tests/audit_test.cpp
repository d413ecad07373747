#include "harness/audit/audit.h"

#include <gmock/gmock.h>

#include "harness/audit/audit_report.h"
#include "opset/file.h"
#include "opset/json.h"

namespace nnconform {
namespace {

Audit auditText(const std::string& text) {
  DefinedOperators definitions;
  definitions.read(text, "a test");
  return audit(definitions.all().front(), {}, {.calls = 300});
}

Audit auditExample(const std::string& name) {
  return auditText(readFile("harness/audit/definitions/" + name + ".json"));
}

/// The first input of each counterexample of a flaw, which must have one element.
std::vector<Number> inputsThatShow(const Audit& found, Flaw flaw) {
  std::vector<Number> values;
  for (const Counterexample& example : found.counterexamples) {
    if (example.flaw != flaw) continue;
    EXPECT_EQ(example.call.inputs.value().front().size(), 1);
    values.push_back(example.call.inputs.value().front().get(0));
  }
  return values;
}

auto justAbove(Number limit) {
  return testing::AllOf(testing::Gt(limit), testing::Lt(1.1 * limit));
}

TEST(Audit, FindsWhereTanhAndSoftplusOverflow) {
  for (const auto& [name, factor] : {std::pair{"tanh", 2}, {"softplus", 1}}) {
    const Audit found = auditExample(std::string("specification-") + name);
    EXPECT_THAT(inputsThatShow(found, Flaw::Differs), testing::IsEmpty());
    EXPECT_THAT(inputsThatShow(found, Flaw::Overflows),
                testing::ElementsAre(justAbove(std::log(highest(DataType::Float32)) / factor),
                                     justAbove(std::log(highest(DataType::Float16)) / factor)));
  }
}

TEST(Audit, FindsTheWrongBoundsOfQuantizeLinear) {
  std::vector<DataType> types;
  for (const Counterexample& example :
       auditExample("specification-quantizeLinear").counterexamples) {
    EXPECT_NE(example.flaw, Flaw::DoesNotBuild);
    if (example.flaw != Flaw::Differs) continue;
    const Tensor& right = example.call.expected.front().values.value();
    EXPECT_EQ(right.size(), 1);
    types.push_back(right.dataType());
  }
  EXPECT_THAT(types,
              testing::UnorderedElementsAre(DataType::Int8, DataType::Int32, DataType::Uint32));
}

TEST(Audit, FindsThatThePeepholeAloneSetsOnnxApart) {
  std::string text = readFile("harness/audit/definitions/onnx-peephole.json");
  const Counterexample example = auditText(text).counterexamples.at(0);
  EXPECT_EQ(example.flaw, Flaw::Differs);
  EXPECT_NE(example.call.graph.nodes[0].inputs.back(), kAbsent);

  const std::string newState = R"("po", "b": "newCell")";
  text.replace(text.find(newState), newState.size(), R"("po", "b": "cellState")");
  EXPECT_THAT(inputsThatShow(auditText(text), Flaw::Differs), testing::IsEmpty());
}

TEST(Audit, SeesADifferenceThatRoundingHides) {
  const Audit found = auditText(R"({"name": "exp", "outputs": ["y"], "operators": [
      {"name": "exp", "arguments": [{"input": "input"}], "outputs": "y"},
      {"name": "div", "arguments": [{"a": "y", "b": 32768}], "outputs": "part"},
      {"name": "div", "arguments": [{"a": "part", "b": 32768}], "outputs": "part"},
      {"name": "add", "arguments": [{"a": "y", "b": "part"}], "outputs": "y"}]})");
  EXPECT_THAT(inputsThatShow(found, Flaw::Differs), testing::SizeIs(1));
}

TEST(Audit, FindsACallThatIsNotCoveredAndWhereADraftGoesWrong) {
  const Audit partial =
      auditText(R"({"name": "transpose", "operators": [], "outputs": ["input"]})");
  EXPECT_EQ(partial.counterexamples.at(0).flaw, Flaw::DoesNotBuild);
  const Audit draft = auditExample("rmsNormalization");
  EXPECT_EQ(draft.results, 0);
  EXPECT_THAT(inputsThatShow(draft, Flaw::LosesAccuracy), testing::SizeIs(2));
}

TEST(Audit, EachOfOurDecompositionsAgreesInExactArithmetic) {
  for (const Operator& op : allOperators()) {
    if (op.decompose == nullptr) continue;
    const Audit found = audit(builtInDecompositions(op).back(), {}, {.calls = 60});
    EXPECT_LT(4 * found.undecided, found.results) << op.name;
    for (const Counterexample& example : found.counterexamples) {
      EXPECT_GE(example.flaw, Flaw::SpecialValues) << op.name << ' ' << example.outcome;
    }
  }
}

TEST(Audit, TriesADraftThatTakesOnlyFourBitTypes) {
  const Audit found = auditText(R"({"name": "unpack", "outputs": ["y"],
    "inputs": [{"name": "input", "dataTypes": ["int4"], "ranks": [0, 0]}],
    "operators": [{"name": "dequantizeLinear", "outputs": "y", "arguments": [{"input": "input",
      "scale": {"descriptor": {"shape": [], "dataType": "float32"}, "data": 2},
      "zeroPoint": "input"}]}]})");
  EXPECT_GT(found.calls, 0);
  EXPECT_THAT(found.counterexamples, testing::IsEmpty());
}

TEST(Audit, ShowsEachErrorThatTheOperatorReferenceSaysItDoes) {
  for (const Json& erratum : parseJson(readFile("reference/definitions/errata.json"))) {
    if (!erratum.contains("audit")) continue;
    const Operator& op = findOperator(asString(erratum["operators"][0]));
    std::vector<std::string_view> flaws;
    for (const Counterexample& example :
         audit(builtInDecompositions(op).at(0), {}).counterexamples) {
      flaws.push_back(describe(example.flaw));
    }
    EXPECT_THAT(flaws, testing::Contains(asString(erratum["audit"]))) << op.name;
  }
}

}  // namespace
}  // namespace nnconform
