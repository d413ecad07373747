#include "harness/audit/audit_report.h"

#include <ostream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "opset/graph_json.h"
#include "reference/exact/exact.h"
#include "reference/tolerance/allowed.h"
#include "reports/escape.h"
#include "reports/summary.h"

namespace nnconform {
namespace {

std::string tensorText(const Tensor& tensor) {
  std::vector<std::string> values;
  for (const Number value : tensor.values()) {
    values.push_back(reference::valueText(value, tensor.dataType()));
  }
  if (tensor.shape().empty()) return fmt::format("{} {}", name(tensor.dataType()), values[0]);
  return fmt::format("{} {{{}}}", toString(tensor.descriptor()), fmt::join(values, ", "));
}

/// Such as "elu(input: float32 -1, alpha: 2)", on several lines if it is long.
std::string callText(const Case& call) {
  const Node& node = call.graph.nodes.front();
  std::vector<std::string> arguments;
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (!node.has(i)) continue;
    const auto port = std::ranges::find(call.graph.inputs, node.inputs[i], &Port::operand);
    arguments.push_back(
        fmt::format("{}: {}", node.op->input(i).name,
                    tensorText(call.inputs.value().at(port - call.graph.inputs.begin()))));
  }
  Options given = node.options;
  Options defaults = node.op->defaults;
  for (std::size_t i = 0; const Field& field : given.fields()) {
    if (sameValue(field, defaults.fields()[i++]) && field.place == Field::kOption) continue;
    arguments.push_back(printable(fmt::format("{}: {}", field.name, writeField(field).dump())));
  }
  constexpr std::size_t kWidth = 90;
  std::string line = fmt::format("{}({})", node.op->name, fmt::join(arguments, ", "));
  if (line.size() <= kWidth) return line;
  return fmt::format("{}(\n      {})", node.op->name, fmt::join(arguments, ",\n      "));
}

std::string exactVerdict(const Audit& found) {
  const auto has = [&](Flaw flaw) {
    return std::ranges::count(found.counterexamples, flaw, &Counterexample::flaw) != 0;
  };
  if (has(Flaw::Differs)) return "they differ";
  if (found.results == found.undecided) return "nothing could be compared";
  return fmt::format(
      "they agree{}, in {} of {}{}", has(Flaw::SpecialValues) ? " on finite values" : "",
      counted(found.results - found.undecided, "result"), counted(found.calls, "call"),
      found.undecided == 0 ? "" : fmt::format("; {} more are undecided", found.undecided));
}

/// How the outputs of one case change, or nothing if they do not.
std::string changeIn(const Case& testCase, const DefinedOperators& before,
                     const DefinedOperators& after) {
  const auto was = reference::evaluateDefined(testCase.graph, *testCase.inputs, before);
  const auto is = reference::evaluateDefined(testCase.graph, *testCase.inputs, after);
  std::int64_t total = 0;
  std::int64_t changed = 0;
  std::string first;
  for (std::size_t k = 0; k < was.outputs.size(); ++k) {
    const DataType type = was.outputs[k].dataType();
    for (std::int64_t i = 0; i < was.outputs[k].size(); ++i, ++total) {
      const Number a = was.outputs[k].get(i);
      const Number b = is.outputs[k].get(i);
      if (std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b)) continue;
      if (changed++ > 0) continue;
      first = fmt::format("{}[{}] from {} to {}", testCase.graph.outputs[k].name, i,
                          reference::valueText(a, type), reference::valueText(b, type));
    }
  }
  if (changed == 0) return "";
  return fmt::format("{} of {}{}, first {}", changed, counted(total, "element"),
                     is.unsettled == 0 ? "" : fmt::format(" ({} unsettled)", is.unsettled), first);
}

}  // namespace

std::string_view describe(Flaw flaw) {
  constexpr std::array kWords = {"does not build", "differs", "differs on special values",
                                 "overflows", "loses half its bits"};
  return kWords.at(static_cast<std::size_t>(flaw));
}

void writeAudit(std::ostream& out, const DefinedOperator& definition, const Audit& found) {
  const auto writeExamples = [&](bool ofRounding) {
    for (const auto& [flaw, call, outcome] : found.counterexamples) {
      if ((flaw >= Flaw::Overflows) != ofRounding) continue;
      out << fmt::format("  - {}: {}\n    {}\n", describe(flaw), callText(call),
                         printable(outcome));
    }
  };
  out << fmt::format("{}, by {}\n", definition.op->name, printable(definition.file));
  if (!definition.isDraft) out << fmt::format("  In exact arithmetic {}.\n", exactVerdict(found));
  writeExamples(false);
  std::vector<std::string> errors;
  for (const auto& [type, ulps] : found.worstUlps) {
    if (ulps > 0) errors.push_back(fmt::format("{:.3g} ULP in {}", ulps, name(type)));
  }
  if (!found.worstUlps.empty()) {
    out << (errors.empty()
                ? "  Rounding each step changed no finite result.\n"
                : fmt::format("  Rounding each step cost up to {}.\n", fmt::join(errors, ", ")));
  }
  writeExamples(true);
}

std::int64_t writeChangedCases(std::ostream& out, const DefinedOperator& definition,
                               const DefinedOperators& earlier, const CaseSet& cases) {
  DefinedOperators alone;
  alone.add(definition);
  DefinedOperators all = earlier;
  all.add(definition);
  std::int64_t tried = 0;
  std::vector<std::string> lines;
  cases.forEach([&](const SelectedCase& item) {
    const auto isAffected = [&](const std::string& op) { return alone.affects(op); };
    if (!item.entry.source.empty() || std::ranges::none_of(item.entry.operators, isAffected))
      return;
    const Case testCase = item.entry.load();
    if (!testCase.inputs) return;
    ++tried;
    std::string change;
    try {
      change = changeIn(testCase, earlier, all);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::NotSupportedError) throw;
      change = describe(Flaw::DoesNotBuild);
    }
    if (!change.empty()) lines.push_back(printable(item.entry.name + ": " + change));
  });
  out << fmt::format("  It changes {} of the {} in {}.\n", lines.size(),
                     counted(tried, "affected case"), printable(cases.suite().name));
  for (const std::string& line : lines) out << "  - " << line << '\n';
  return std::ssize(lines);
}

}  // namespace nnconform
