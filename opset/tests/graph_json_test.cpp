#include "opset/graph_json.h"

#include <cmath>

#include <gmock/gmock.h>

#include "opset/builder.h"
#include "opset/operators/activation.h"
#include "opset/operators/elementwise.h"
#include "opset/require.h"

namespace nnconform {
namespace {

using ::testing::HasSubstr;

/// A graph of one call on the float32 inputs x [2, 3] and w [3, 2].
Graph readCall(std::string_view op, std::string_view arguments,
               std::string_view outputs = "\"y\"") {
  return readGraph(parseJson(fmt::format(
      R"({{"inputs": {{"x": {{"descriptor": {{"shape": [2, 3], "dataType": "float32"}}}},
                      "w": {{"descriptor": {{"shape": [3, 2], "dataType": "float32"}}}}}},
          "operators": [{{"name": "{}", "arguments": [{}], "outputs": {}}}]}})",
      op, arguments, outputs)));
}

template <class Action>
std::string errorOf(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return fmt::format("{}: {}", name(error.kind()), error.what());
  }
  return "no error";
}

std::string callError(std::string_view op, std::string_view arguments,
                      std::string_view outputs = "\"y\"") {
  return errorOf([&] { readCall(op, arguments, outputs); });
}

Shape outputShape(const Graph& graph) { return graph.descriptor(graph.outputs[0].operand).shape; }

TEST(GraphJson, BindsArgumentsByKeyAndOtherwiseByPosition) {
  EXPECT_EQ(outputShape(readCall("matmul", R"({"b": "x"}, {"a": "w"})")), (Shape{3, 3}));
  EXPECT_EQ(outputShape(readCall("matmul", R"({"left": "x"}, {"right": "w"})")), (Shape{2, 2}));
  EXPECT_EQ(outputShape(readCall("matmul", R"({"b": "x", "other": "w"})")), (Shape{3, 3}));
  const Graph cast = readCall("cast", R"({"input": "x"}, {"type": "int8"})");
  EXPECT_EQ(cast.nodes[0].options.as<CastOptions>().dataType, DataType::Int8);
  EXPECT_EQ(orderedArguments(parseJson(R"({"name": "gemm", "arguments":
                [{"options": {"alpha": "NaN"}}, {"b": 5, "first": "x"}]})"))
                .dump(),
            R"([{"a":"x"},{"b":5},{"options":{"alpha":"NaN"}}])");
}

TEST(GraphJson, WhatWebIdlRejectsIsATypeError) {
  for (const auto& [op, arguments] : std::vector<std::pair<const char*, const char*>>{
           {"softmax", R"({"input": "x"}, {"axis": -1})"},
           {"softmax", R"({"input": "x"}, {"axis": 4294967296})"},
           {"softmax", R"({"input": "x"}, {"axis": 1e30})"},
           {"softmax", R"({"input": "x"})"},
           {"elu", R"({"input": "x"}, {"options": {"alpha": "NaN"}})"},
           {"elu", R"({"input": "x"}, {"options": {"alpha": 1e999}})"},
           {"triangular", R"({"input": "x"}, {"options": {"diagonal": 2147483648}})"},
           {"reshape", R"({"input": "x"}, {"newShape": 6})"},
           {"cast", R"({"input": "x"}, {"type": "float64"})"},
           {"add", R"({"a": "x"}, {"b": 2})"}}) {
    EXPECT_THAT(callError(op, arguments), ::testing::StartsWith("TypeError")) << arguments;
  }
}

TEST(GraphJson, AMistakeInTheFileIsNamed) {
  EXPECT_EQ(callError("rleu", R"({"input": "x"})"),
            "BadFile: operators[0]: unknown operator 'rleu'; did you mean 'relu'?");
  EXPECT_EQ(callError("elu", R"({"input": "x"}, {"options": {"alpah": 2}})"),
            "BadFile: operators[0]: elu: unknown option 'alpah'; did you mean 'alpha'?");
  EXPECT_EQ(callError("relu", R"({"input": "X"})"),
            "BadFile: operators[0]: relu: input: unknown operand 'X'; did you mean 'x'?");
  EXPECT_THAT(callError("relu", R"({"input": "x"}, {"more": "w"})"), HasSubstr("too many"));
  EXPECT_THAT(callError("relu", R"({"input": "x"})", "\"w\""), HasSubstr("already an operand"));
}

TEST(GraphJson, ValidatesBeforeItCountsOutputNames) {
  EXPECT_EQ(callError("split", R"({"input": "x"}, {"splits": 2})"),
            "BadFile: operators[0]: outputs: there are 1 names for the 2 outputs of split");
  EXPECT_THAT(callError("split", R"({"input": "x"}, {"splits": 3})"), HasSubstr("TypeError"));
}

TEST(GraphJson, AMessageNamesOperatorLabelRuleAndValues) {
  EXPECT_EQ(callError("matmul", R"({"a": "x"}, {"b": "x"}, {"options": {"label": "head"}})"),
            "TypeError: operators[0]: matmul [head]: a has 3 columns but b has 2 rows");
}

TEST(GraphJson, AnMlNumberOfAnyLengthSaturates) {
  const std::string digits(6000, '9');
  const Graph graph = readCall(
      "clamp",
      fmt::format(R"({{"input": "x"}}, {{"options": {{"minValue": "-{}", "maxValue": {}}}}})",
                  digits, digits.substr(0, 400)));
  const auto& [low, high] = graph.nodes[0].options.as<ClampOptions>();
  EXPECT_EQ(castNumber(low, DataType::Int64), INT64_MIN);
  EXPECT_EQ(castNumber(high, DataType::Uint64), UINT64_MAX);
  EXPECT_EQ(castNumber(high, DataType::Float32), INFINITY);
}

TEST(GraphJson, KeepsPortNamesThatClash) {
  GraphBuilder builder;
  const Operand x = builder.input("x", {DataType::Int8, {2}});
  const Operand y = apply("add", {x, builder.constant(DataType::Int8, 7)});
  const Graph graph = builder.build({{"x", y}, {"t1", y}, {"z", apply("neg", {y})}});
  const Json json = writeGraph(graph, [](OperandId) { return 7; });
  const Graph copy =
      readGraph(parseJson(json.dump()), [](const Json& member, const Descriptor& of) {
        return std::make_shared<Tensor>(of, std::vector{readNumber(member["data"])});
      });
  EXPECT_EQ(writeGraph(copy, [](OperandId) { return 7; }), json);
  ASSERT_EQ(copy.outputs.size(), 3);
  EXPECT_EQ(copy.inputs.size(), 1);
  EXPECT_EQ(copy.outputs[0].name, "x");
  EXPECT_EQ(copy.outputs[0].operand, copy.outputs[1].operand);
}

TEST(GraphJson, ReadsABrowsersLimits) {
  const SupportLimits limits = readLimits(parseJson(R"({
    "preferredInputLayout": "nhwc", "maxTensorByteLength": 18446744073709552000, "attention": {},
    "relu": {"input": {"dataTypes": ["float16", "bfloat16"],
                       "rankRange": {"min": 1, "max": 4294967295}}}})"));
  EXPECT_EQ(limits.preferredInputLayout, InputLayout::Nhwc);
  EXPECT_EQ(limits.maxTensorByteLength, INT64_MAX);
  ASSERT_EQ(limits.operators.size(), 1);
  EXPECT_EQ(limits.operators.at("relu").at("input"), (TensorLimits{{DataType::Float16}, {1, 8}}));
  EXPECT_EQ(readLimits(writeLimits(requiredLimits())).operators, requiredLimits().operators);
}

TEST(Json, DecimalTextIsRoundedOnce) {
  const auto rounded = [](const char* text, DataType type) {
    return Tensor({type, {}}, {readNumber(parseJson(text))}).get(0);
  };
  // Each of these is a tie once it is a double.
  EXPECT_EQ(rounded("1.00000005960464477539062500000000001", DataType::Float32), 1 + 0x1p-23);
  EXPECT_EQ(rounded("1.000000059604644775390625", DataType::Float32), 1);
  EXPECT_EQ(rounded("7.038531e-26", DataType::Float32), 7.038531e-26F);
  EXPECT_EQ(rounded("2049.00000000000000000001", DataType::Float16), 2050);
  EXPECT_EQ(rounded("65519.99999999999999999999", DataType::Float16), 65504);
  EXPECT_EQ(rounded("65520", DataType::Float16), INFINITY);
  EXPECT_EQ(rounded("-1e999", DataType::Float32), -INFINITY);
  EXPECT_EQ(rounded("9007199254740993.0", DataType::Int64), 9007199254740993);
  EXPECT_EQ(rounded("\"18446744073709551615\"", DataType::Uint64), UINT64_MAX);
  for (const char* zero : {"-0", "-0.0", "-1e-999", "\"-0\""}) {
    EXPECT_TRUE(std::signbit(rounded(zero, DataType::Float16))) << zero;
  }
}

TEST(Json, RefusesWhatIsAmbiguousOrTooDeep) {
  const auto parseError = [](const std::string& text) { return errorOf([&] { parseJson(text); }); };
  EXPECT_EQ(parseError(R"({"a": [1, {"b": 1, "b": 2}]})"),
            "BadFile: a[1]: the key \"b\" appears twice");
  EXPECT_THAT(parseError("{\"a\":\n [1,]}"), HasSubstr("line 2, column 5"));
  EXPECT_THAT(parseError(std::string(1'000'000, '[')), HasSubstr("deeper than the limit, 64"));
  EXPECT_EQ(parseError(std::string(64, '[') + std::string(64, ']')), "no error");
  for (const char* text : {"\"0x10\"", "\"inf\"", "\"1e\"", "\"\"", "true", "null"}) {
    EXPECT_THAT(errorOf([&] { readNumber(parseJson(text)); }), HasSubstr("expected a number"));
  }
}

}  // namespace
}  // namespace nnconform
