#include <algorithm>
#include <cmath>
#include <cstring>
#include <ostream>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "opset/graph_json.h"
#include "testcases/case_file.h"

namespace nnconform {
namespace {

std::string quotedText(const std::string& text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// With a space after each comma and colon.
std::string oneLine(const Json& json) {
  if (json.is_string()) return quotedText(asString(json));
  if (!json.is_structured()) return json.dump();
  std::vector<std::string> parts;
  if (json.is_array()) {
    for (const Json& item : asList(json)) parts.push_back(oneLine(item));
    return fmt::format("[{}]", fmt::join(parts, ", "));
  }
  for (const auto& [key, value] : asObject(json)) {
    parts.push_back(quotedText(key) + ": " + oneLine(value));
  }
  return fmt::format("{{{}}}", fmt::join(parts, ", "));
}

/// A float has the digits of its `double`, as in WPT, so that any reader gets the same value.
std::string elementText(const Tensor& tensor, std::int64_t index) {
  const Number element = tensor.get(index);
  if (!isFloat(tensor.dataType()) || !std::isfinite(element)) return oneLine(writeNumber(element));
  // Some readers take "-0" for the integer 0.
  if (element == 0 && std::signbit(element)) return "-0.0";
  return fmt::to_string(static_cast<double>(element));
}

/// One value if all are equal, or a recipe if a large tensor has one that differs, as a shrunk
/// case often has.
std::optional<std::string> compactText(const Tensor& tensor) {
  constexpr std::int64_t kLargeTensor = 256;
  const std::int64_t width = byteSize(tensor.dataType());
  const auto same = [&](std::int64_t a, std::int64_t b) {
    return std::memcmp(&tensor.bytes()[a * width], &tensor.bytes()[b * width], width) == 0;
  };
  const std::int64_t usual = same(0, 1) ? 0 : 2;
  std::optional<std::int64_t> odd;
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    if (same(i, usual)) continue;
    if (odd || tensor.size() < kLargeTensor) return std::nullopt;
    odd = i;
  }
  if (!odd) return elementText(tensor, 0);
  return fmt::format(
      R"({{"recipe": "cycle", "values": [{}], "plant": [{}], "first": {}, "every": {}}})",
      elementText(tensor, usual), elementText(tensor, *odd), *odd, tensor.size());
}

/// A short list stays on its operand's line. A long one is wrapped, or is compact if it can be.
void writeValues(std::ostream& out, const Tensor& tensor, bool mayFill, const TensorStore& store) {
  constexpr std::int64_t kLongestInline = 256;
  constexpr std::int64_t kShortList = 8;
  constexpr std::size_t kLineWidth = 90;
  constexpr std::string_view kNewLine = "\n        ";
  const bool isLong = tensor.size() > kShortList;
  if (const auto text = isLong && mayFill ? compactText(tensor) : std::nullopt) {
    out << *text;
    return;
  }
  if (store && tensor.size() > kLongestInline) {
    out << "{\"npy\": " << quotedText(store(tensor)) << '}';
    return;
  }
  out << '[' << (isLong ? kNewLine : "");
  std::string line = elementText(tensor, 0);
  for (std::int64_t i = 1; i < tensor.size(); ++i) {
    const std::string text = elementText(tensor, i);
    if (isLong && line.size() + text.size() > kLineWidth) {
      out << line << ',' << kNewLine;
      line = text;
    } else {
      line.append(", ").append(text);
    }
  }
  out << line << ']';
}

/// Writes one operand on each line. `tensors` has the values of each, or null.
void writeOperands(std::ostream& out, const Json& operands, std::span<const Tensor* const> tensors,
                   bool mayFill, const TensorStore& store) {
  std::size_t i = 0;
  for (const auto& [name, members] : asObject(operands)) {
    std::string text = oneLine(members);
    text.pop_back();
    out << (i == 0 ? "{\n      " : ",\n      ") << quotedText(name) << ": " << text;
    if (const Tensor* const tensor = tensors[i++]) {
      out << ", \"data\": ";
      writeValues(out, *tensor, mayFill, store);
    }
    out << '}';
  }
  out << '}';
}

/// In the order that `writeGraph` has them: the inputs, and then the constants.
std::vector<const Tensor*> inputValues(const Case& testCase) {
  std::vector<const Tensor*> tensors;
  tensors.reserve(testCase.graph.inputs.size());
  for (std::size_t i = 0; i < testCase.graph.inputs.size(); ++i) {
    tensors.push_back(testCase.inputs ? &testCase.inputs->at(i) : nullptr);
  }
  for (const OperandInfo& operand : testCase.graph.operands) {
    if (operand.constant) tensors.push_back(operand.constant.get());
  }
  return tensors;
}

}  // namespace

CaseWriter::CaseWriter(std::ostream& out, TensorStore store) : out_(out), store_(std::move(store)) {
  out_ << "{\"version\": " << kCaseFileVersion << ", \"tests\": [";
}

void CaseWriter::add(const Case& testCase) {
  Json graph = writeGraph(testCase.graph);
  std::vector<const Tensor*> expected(testCase.graph.outputs.size());
  auto output = graph["expectedOutputs"].begin();
  for (std::size_t i = 0; i < testCase.expected.size(); ++i, ++output) {
    const auto& [descriptor, values] = testCase.expected[i];
    (*output)["descriptor"] = writeDescriptor(descriptor);
    expected.at(i) = values ? &*values : nullptr;
  }
  out_ << (std::exchange(empty_, false) ? "\n" : ",\n")
       << "  {\"name\": " << quotedText(testCase.name) << ",\n   \"graph\": {\n    \"inputs\": ";
  writeOperands(out_, graph["inputs"], inputValues(testCase), true, store_);
  std::string_view separator = ",\n    \"operators\": [\n      ";
  for (const Json& call : asList(graph["operators"])) {
    out_ << std::exchange(separator, ",\n      ") << oneLine(call);
  }
  out_ << "],\n    \"expectedOutputs\": ";
  // Scripts read the results, so they stay a list unless that would be huge.
  constexpr std::int64_t kHugeList = 1 << 20;
  writeOperands(out_, graph["expectedOutputs"], expected,
                std::ranges::any_of(expected,
                                    [](const Tensor* tensor) {
                                      return tensor != nullptr && tensor->size() > kHugeList;
                                    }),
                store_);
  out_ << '}';
  if (testCase.scenario != Scenario::Plain) {
    out_ << ",\n   \"scenario\": \""
         << kScenarioNames.at(static_cast<std::size_t>(testCase.scenario)) << '"';
  }
  if (const auto& tolerance = testCase.tolerance) {
    out_ << ",\n   \"tolerance\": {\"metricType\": "
         << (tolerance->metric == Tolerance::kUlp ? "\"ULP\"" : "\"ATOL\"")
         << ", \"value\": " << oneLine(writeNumber(tolerance->value)) << '}';
  }
  out_ << '}';
}

void CaseWriter::addSource(std::string_view source) {
  out_ << (std::exchange(empty_, false) ? "\n  " : ",\n  ") << oneLine(parseJson(source));
}

void CaseWriter::finish() { out_ << "\n]}\n"; }

std::string caseFileText(const Case& testCase) {
  std::ostringstream text;
  CaseWriter writer(text);
  writer.add(testCase);
  writer.finish();
  return text.str();
}

}  // namespace nnconform
