#include "harness/adapters/wpt/wpt_export.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "harness/adapters/wpt/wpt_validation.h"
#include "opset/graph_json.h"
#include "opset/require.h"
#include "reports/escape.h"

namespace nnconform {
namespace {

/// WPT's files list every value, and people review them.
constexpr std::int64_t kMostWptElements = 10'000;

void refuseIf(bool condition, const char* reason) {
  if (condition) throw Error(ErrorKind::NotSupportedError, reason);
}

bool isWideInteger(DataType type) { return type == DataType::Int64 || type == DataType::Uint64; }

std::string numberLiteral(Number value, bool asBigInt) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  if (asBigInt && value == std::trunc(value)) return fmt::format("{:.0f}n", value + 0);
  return fmt::to_string(static_cast<double>(value));
}

std::string stringLiteral(const std::string& text) {
  return Json(text).dump(-1, ' ', true, Json::error_handler_t::replace);
}

/// JavaScript that JSON has no way to write. It travels in a document as a binary value.
Json verbatim(std::string_view code) { return Json::binary({code.begin(), code.end()}); }

std::string objectLiteral(const Json& json, std::size_t depth) {
  if (json.is_binary()) return {json.get_binary().begin(), json.get_binary().end()};
  if (json.is_string()) return stringLiteral(asString(json));
  if (!json.is_structured()) return json.dump();
  std::vector<std::string> parts;
  for (const auto& item : json.items()) {
    const std::string key = json.is_object() ? stringLiteral(item.key()) + ": " : "";
    parts.push_back(key + objectLiteral(item.value(), depth + 1));
  }
  const std::string_view ends = json.is_object() ? "{}" : "[]";
  // Down to an operand's members, each part has a line of its own.
  const bool isBroken = depth <= 4 && !parts.empty() && !json.contains("arguments");
  const auto indent = [&](std::size_t level) {
    return isBroken ? "\n" + std::string(2 * level, ' ') : "";
  };
  return fmt::format("{}{}{}{}{}", ends[0], indent(depth + 1),
                     fmt::join(parts, isBroken ? "," + indent(depth + 1) : ", "), indent(depth),
                     ends[1]);
}

Json dataLiteral(const Tensor& tensor) {
  refuseIf(tensor.size() > kMostWptElements, "a tensor has over 10,000 elements");
  constexpr std::int64_t kPerLine = 3;
  std::string text = "[";
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    text += i % kPerLine == 0 ? "\n            " : " ";
    text += numberLiteral(tensor.get(i), isWideInteger(tensor.dataType())) + ",";
  }
  return verbatim(text + "\n          ]");
}

void requireComparable(const Tensor& expected, const Tolerance& tolerance) {
  refuseIf(isWideInteger(expected.dataType()) && (tolerance.metric == Tolerance::kAbsolute ||
                                                  tolerance.value != std::trunc(tolerance.value)),
           "WPT compares 64-bit integers only within a whole number of ULP");
  for (const Number value : expected.values()) {
    refuseIf(std::isnan(value), "WPT compares the bits of a NaN, which may be any");
    refuseIf(std::isinf(value) && tolerance.metric == Tolerance::kAbsolute,
             "WPT cannot expect an infinity within an absolute tolerance");
  }
}

void requireSingleUses(const Graph& graph) {
  std::vector<int> uses(graph.operands.size());
  for (const Node& node : graph.nodes) {
    for (const OperandId id : node.inputs) {
      if (id != kAbsent) ++uses[id];
    }
  }
  for (const Port& port : graph.inputs) {
    refuseIf(uses[port.operand] > 1, "WPT cannot use an input twice");
  }
}

/// JavaScript's `String(value)`, for a string, an integer or a list of integers.
std::string formatPropertyKey(const Json& value) {
  if (value.is_string()) return asString(value);
  const std::string text = value.dump();
  return value.is_array() ? text.substr(1, text.size() - 2) : text;
}

/// Writes MLNumber options as numbers, and refuses a word that WPT would take for an operand.
void adaptCalls(const Graph& graph, Json& json) {
  std::set<std::string, std::less<>> names;
  for (const auto& input : asObject(json["inputs"])) names.insert(input.first);
  for (const Json& call : json["operators"]) {
    for (const Json& output : call["outputs"]) names.insert(asString(output));
  }
  const auto requireNoOperand = [&](std::string_view word) {
    refuseIf(names.contains(word), "WPT would mistake a word for an operand's name");
  };
  requireNoOperand("__proto__");
  requireNoOperand("hasOwnProperty");
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    Node node = graph.nodes[i];
    Json& last = json["operators"][i]["arguments"].back();
    requireNoOperand(node.label);
    for (const Field& field : node.options.fields()) {
      if (const auto* const choice = std::get_if<Choice>(&field.value)) {
        requireNoOperand(choice->names[*choice->index]);
      }
      // WPT converts a positional number or list to a string, and looks that up among the names.
      if (field.place == Field::kParameter) requireNoOperand(formatPropertyKey(writeField(field)));
      const auto* const number = std::get_if<Number*>(&field.value);
      if (number != nullptr && last.contains("options") && last["options"].contains(field.name)) {
        const bool isWide = isWideInteger(graph.descriptor(node.inputs[0]).dataType);
        last["options"][field.name] = verbatim(numberLiteral(**number, isWide));
      }
    }
  }
}

}  // namespace

std::string wptTest(const Case& testCase) {
  const Graph& graph = testCase.graph;
  const Tolerance& tolerance = testCase.tolerance.value();
  if (const auto rejection = findWptRejection(graph)) {
    fail(ErrorKind::NotSupportedError, "WPT expects a TypeError for {}", *rejection);
  }
  requireSingleUses(graph);
  Json json = writeGraph(graph, [&](OperandId id) {
    if (graph.operands[id].constant) return dataLiteral(*graph.operands[id].constant);
    const auto port = std::ranges::find(graph.inputs, id, &Port::operand);
    return dataLiteral(testCase.inputs.value().at(port - graph.inputs.begin()));
  });
  adaptCalls(graph, json);
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
    Json& output = json["expectedOutputs"][graph.outputs[i].name];
    refuseIf(output.contains("operand"), "WPT cannot give an operand two names");
    const Tensor& expected = testCase.expected.at(i).values.value();
    output["data"] = dataLiteral(expected);
    requireComparable(expected, tolerance);
  }
  const std::string rule = fmt::format(R"({{"metricType": "{}", "value": {}}})",
                                       tolerance.metric == Tolerance::kUlp ? "ULP" : "ATOL",
                                       numberLiteral(tolerance.value, false));
  return objectLiteral(
      {{"name", testCase.name}, {"graph", std::move(json)}, {"tolerance", verbatim(rule)}}, 1);
}

std::string wptFile(const std::string& title, std::span<const std::string> tests) {
  return fmt::format(R"(// META: title=WebNN: {}
// META: global=window
// META: variant=?cpu
// META: variant=?gpu
// META: variant=?npu
// META: script=../resources/utils.js
// META: timeout=long

'use strict';

// Written by nnconform. Each expected value is the exact result, correctly rounded.

const tests = [
  {}
];

webnn_conformance_test(
    tests, buildAndExecuteGraph, (graph) => tests.find((test) => test.graph === graph).tolerance);
)",
                     printable(title), fmt::join(tests, ",\n  "));
}

}  // namespace nnconform
