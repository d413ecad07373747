#include "opset/defined/defined_operator.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "opset/defined/formula.h"
#include "opset/graph_json.h"

namespace nnconform {
namespace {

template <class Step>
std::string complaintOf(ErrorKind kind, const Step& step) {
  try {
    step();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), kind) << error.what();
    return error.what();
  }
  return "nothing";
}

Graph oneCall(const std::string& op, const std::string& options = "{}") {
  return readGraph(parseJson(
      R"({"inputs": {"x": {"descriptor": {"dataType": "float16", "shape": [2, 3]}}},
          "operators": [{"outputs": "y", "name": ")" +
      op + R"(", "arguments": [{"input": "x", "options": )" + options + "}]}]}"));
}

std::string namesOfNodes(const Graph& graph) {
  std::string names;
  for (const Node& node : graph.nodes) (names += node.op->name) += ' ';
  return names;
}

// The expected values are JavaScript's, but for what docs/specification-authors.md says differs.
TEST(Formula, HasTheValueThatJavaScriptGives) {
  const Variables variables = {
      {"x", {{"shape", {2, 3, 5}}, {"dataType", "int8"}}}, {"gone", nullptr}, {"axis", 1}};
  for (const auto& [text, value] : std::vector<std::pair<const char*, const char*>>{
           {"1 + 2 * 3 - 8 / 4 / 2", "6"},
           {"-(7 % 4) * 1.5e-1 <= -0.44", "true"},
           {"axis == 1.0 ? 'a' : axis == 2 ? 'b' : 'c'", R"("a")"},
           {"[...slice(x.shape, 0, axis), 1, product(slice(x.shape, axis, 8))]", "[2, 1, 15]"},
           {"x.shape[-1] + x.shape.length", "8"},
           {"gone.shape[0] * 2 ?? range(1, 3)", "[1, 2]"},
           {"!gone && 0 || x.dataType", R"("int8")"},
           {"[lowest(x.dataType), floor(7 / 2), -Infinity]", R"([-128, 3, "-Infinity"])"}}) {
    EXPECT_EQ(evaluateFormula(text, variables), parseJson(value)) << text;
  }
}

TEST(Formula, DoesNotEvaluateAShortCircuitedOperand) {
  const Variables variables = {{"axis", 1}};
  for (const char* invalid :
       {"axis[0]", "axis.length", "undefinedName", "range(0, 1e9)", "'a' + 1", "product(axis)",
        "range(...axis)", "[...axis]", "-[1]", "(!axis).shape", "(null == null)[0]",
        "(1 ? axis[0] : 2)", "(0 || axis[0])"}) {
    const auto evaluate = [&](std::string_view pattern) {
      return evaluateFormula(fmt::format(fmt::runtime(pattern), invalid), variables);
    };
    for (const char* pattern :
         {"1 ? 7 : {}", "0 ? {} : 7", "7 || {}", "(0 && {}) + 7", "7 ?? {}", "0 && {} || 7",
          "7 || {0} || {0}", "0 ? (1 ? {0} : {0}) : axis + 6"}) {
      EXPECT_EQ(evaluate(pattern), 7) << pattern << " with " << invalid;
    }
    for (const char* pattern :
         {"0 ? 7 : {}", "1 ? {} : 7", "0 || {}", "1 && {}", "null ?? {}", "(1 || 2) + {}"}) {
      EXPECT_THROW(evaluate(pattern), Error) << pattern << " with " << invalid;
    }
  }
}

TEST(Formula, NamesItsSlips) {
  for (const auto& [text, complaint] : std::vector<std::pair<std::string, const char*>>{
           {"axes + 1", "did you mean 'axis'"},
           {"(axis + 1", "found the end, and expected ')'"},
           {"axis 2", "expected an operator or the end"},
           {"axis.shap", "did you mean 'shape'"},
           {"range(1)", "takes 2"},
           {"axis[0]", "list"},
           {"1 || (axis", "expected ')'"},
           {std::string(2000, '('), "may have 1000"}}) {
    const std::string& formula = text;
    EXPECT_THAT(complaintOf(ErrorKind::BadFile, [&] { evaluateFormula(formula, {{"axis", 1}}); }),
                testing::HasSubstr(complaint));
  }
}

TEST(DefinedOperators, ADraftTakesOptionsOfEveryKindAndChecksItsCalls) {
  DefinedOperators definitions;
  definitions.read(R"json({"name": "fold", "inputs": ["input"],
      "options": {"times": 1, "axes": [0], "how": ["reduceSum", "reduceMax"], "keep": false},
      "operators": [
        {"for": "i", "in": "$range(0, times)", "operators": [
          {"name": "mul", "arguments": [{"a": "$i + 2", "b": "input"}], "outputs": "input"}]},
        {"name": "$how", "outputs": "output",
         "arguments": [{"input": "input", "options": {"axes": "$axes", "keepDimensions": "$keep"}}]}],
      "outputs": "output"})json",
                   "fold.json");
  const Graph graph = oneCall("fold", R"({"times": 2.0, "how": "reduceMax", "axes": [1]})");
  EXPECT_EQ(toString(graph.descriptor(graph.outputs[0].operand)), "float16[2]");
  const Graph expansion = definitions.expand(graph);
  EXPECT_EQ(namesOfNodes(expansion), "mul mul reduceMax ");
  EXPECT_EQ(*expansion.operands[expansion.nodes[1].inputs[0]].constant,
            Tensor({DataType::Float16, {}}, {3}));

  EXPECT_THAT(complaintOf(ErrorKind::TypeError, [] { oneCall("fold", R"({"axes": [2]})"); }),
              testing::HasSubstr("fold.json: operators[1]: reduceSum"));
  EXPECT_THAT(complaintOf(ErrorKind::BadFile, [] { oneCall("fold", R"({"time": 2})"); }),
              testing::HasSubstr("did you mean 'times'"));
}

TEST(DefinedOperators, EachMeansWhatTheEarlierOnesSay) {
  DefinedOperators definitions;
  for (const std::string after : {"neg", "abs"}) {
    definitions.read(R"({"name": "exp", "outputs": ["y"], "operators": [
        {"name": "exp", "arguments": [{"input": "input"}], "outputs": "y"},
        {"arguments": [{"input": "y"}], "outputs": "y", "name": ")" +
                         after + R"("}]})",
                     after);
  }
  EXPECT_EQ(namesOfNodes(definitions.expand(oneCall("exp"))), "exp neg abs ");
}

TEST(DefinedOperators, AnOverrideMustGiveItsOperatorsDescriptors) {
  DefinedOperators definitions;
  definitions.read(R"({"name": "reduceSum", "operators": [], "outputs": ["input"]})", "sum.json");
  EXPECT_EQ(namesOfNodes(definitions.expand(oneCall("reduceSum", R"({"axes": []})"))), "identity ");
  EXPECT_THAT(
      complaintOf(ErrorKind::NotSupportedError, [&] { definitions.expand(oneCall("reduceSum")); }),
      testing::HasSubstr("output 0 is float16[2, 3], and the operator's is float16[]"));
}

TEST(DefinedOperators, RefusesABadFileWhenItIsRead) {
  const std::string body = R"("operators": [], "outputs": ["input"]})";
  for (const auto& [text, complaint] : std::vector<std::pair<std::string, const char*>>{
           {R"({"name": "tanhh", )" + body, "did you mean 'tanh'"},
           {R"({"name": "tanh", "inputs": ["input"], )" + body, "a draft needs a new name"},
           {R"({"name": "a b", "inputs": ["input"], )" + body, "letters and digits"},
           {R"({"name": "f", "inputs": ["input"], "options": {"input": 1}, )" + body, "is taken"},
           {R"({"name": "f", "inputs": ["x"], )" + body, "outputs: unknown operand 'input'"},
           {R"({"name": "tanh", "outputs": ["y"], "operators": [{"if": "$false", "name": "exp",
               "arguments": [{"input": "$inpt"}], "outputs": "y"}]})",
            "operators[0]: \"$inpt\": unknown name"}}) {
    const std::string& file = text;
    EXPECT_THAT(complaintOf(ErrorKind::BadFile, [&] { DefinedOperators().read(file, "f.json"); }),
                testing::HasSubstr(complaint));
  }
}

TEST(DefinedOperators, StopsADraftThatWouldNeverEnd) {
  DefinedOperators definitions;
  definitions.read(R"({"name": "again", "inputs": ["input"], "outputs": ["y"], "operators": [
      {"name": "$'again'", "arguments": [{"input": "input"}], "outputs": "y"}]})",
                   "again.json");
  definitions.read(R"json({"name": "spin", "inputs": ["input"], "outputs": ["input"], "operators": [
      {"for": "i", "in": "$range(0, 60000)", "operators": [
        {"for": "j", "in": "$range(0, 60000)", "operators": []}]}]})json",
                   "spin.json");
  EXPECT_THAT(complaintOf(ErrorKind::BadFile, [] { oneCall("again"); }),
              testing::HasSubstr("not defined before this"));
  EXPECT_THAT(complaintOf(ErrorKind::BadFile, [] { oneCall("spin"); }),
              testing::HasSubstr("over 100000 steps"));
}

TEST(DefinedOperators, StopsAListThatGrowsOnEachTurnOfALoop) {
  for (const auto& [grown, complaint] : {std::pair{R"("$[[v, v]]")", "holds over"},
                                         {R"([["$v", "$v"]])", "holds over"},
                                         {R"("$[[v]]")", "nest over"}}) {
    DefinedOperators definitions;
    definitions.read(std::string(R"json({"name": "neg", "outputs": ["input"], "operators": [
        {"for": "v", "in": [1], "operators": []},
        {"for": "i", "in": "$range(0, 100)", "operators": [{"for": "v", "operators": [], "in": )json") +
                         grown + "}]}]}",
                     "grow.json");
    EXPECT_THAT(complaintOf(ErrorKind::BadFile, [&] { definitions.expand(oneCall("neg")); }),
                testing::HasSubstr(complaint));
  }
}

TEST(DefinedOperators, AnOutputMayBeAConstantOfAnySize) {
  DefinedOperators definitions;
  definitions.read(R"({"name": "ones", "inputs": ["input"], "outputs": ["c"], "operators": [
      {"for": "c", "operators": [],
       "in": [{"data": 1, "descriptor": {"shape": [2147483647], "dataType": "int64"}}]}]})",
                   "ones.json");
  EXPECT_EQ(namesOfNodes(definitions.expand(oneCall("ones"))), "expand identity ");
}

}  // namespace
}  // namespace nnconform
