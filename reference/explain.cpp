#include "reference/explain.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "opset/json.h"
#include "reference/numbers/arithmetic.h"
#include "reference/tolerance/wpt.h"

namespace nnconform {
namespace {

using Words = std::vector<std::string>;

std::string joined(const auto& words, std::string_view separator = ", ") {
  return fmt::format("{}", fmt::join(words, separator));
}

std::string limitsText(const TensorLimits& limits) {
  const auto& [min, max] = limits.ranks;
  return fmt::format("{}; rank {}",
                     limits.dataTypes == kAnyType ? "any type" : joined(limits.dataTypes.names()),
                     min == max ? fmt::to_string(min) : fmt::format("{} to {}", min, max));
}

std::string operandsText(const Operator& op) {
  std::string text = "| operand | allowed | required |\n| --- | --- | --- |\n";
  for (const auto* specs : {&op.inputs, &op.outputs}) {
    if (specs == &op.outputs && isDraft(op)) break;  // They are whatever its steps give.
    for (const OperandSpec& spec : *specs) {
      constexpr std::array kPresence = {"", " (optional)", " (a list)"};
      text += fmt::format("| {}{} | {} | {} |\n", spec.name, kPresence.at(spec.presence),
                          limitsText(spec.allowed), limitsText(spec.required));
    }
  }
  return text;
}

std::string defaultText(const Field& field) {
  return std::visit(
      Overloaded{
          [](const Choice& choice) {
            Words names(choice.names.begin(), choice.names.end());
            std::rotate(names.begin(), names.begin() + *choice.index,
                        names.begin() + *choice.index + 1);
            return joined(names, " | ");
          },
          [](std::vector<Activation>* list) {
            Words names;
            for (const Activation item : *list)
              names.emplace_back(kActivationNames.at(static_cast<std::size_t>(item)));
            return "[" + joined(names) + "]";
          },
          [](Ints* list) { return "[" + joined(*list) + "]"; },
          [](std::vector<float>* list) { return "[" + joined(*list) + "]"; },
          [](std::optional<Ints>* list) { return *list ? "[" + joined(**list) + "]" : "absent"; },
          [](Splits*) { return std::string(); },
          [](Number* value) { return fmt::to_string(static_cast<double>(*value)); },
          [](auto* value) { return fmt::to_string(*value); }},
      field.value);
}

std::string signatureText(const Operator& op) {
  Words parameters;
  Words options;
  for (const OperandSpec& spec : op.inputs) {
    (spec.presence == OperandSpec::kOptional ? options : parameters).emplace_back(spec.name);
  }
  Options defaults = op.defaults;
  for (const Field& field : defaults.fields()) {
    if (field.place == Field::kParameter) parameters.emplace_back(field.name);
    if (field.place == Field::kOption)
      options.push_back(fmt::format("{} = {}", field.name, defaultText(field)));
  }
  if (!options.empty()) parameters.push_back("{\n      " + joined(options, ",\n      ") + "}");
  return fmt::format("    {}({})\n", op.name, joined(parameters));
}

std::string toleranceText(const Profile& profile, const Operator& op) {
  std::map<std::string, DataTypeSet> typesByAllowance;
  Words reasons;
  for (const DataType type : op.inputs.front().allowed.dataTypes.members()) {
    DataTypeSet& types = typesByAllowance[describeAllowance(profile, op, type)];
    types = types | DataTypeSet{type};
    for (const std::string& reason : profile.rule(op, type).reasons) {
      if (std::ranges::count(reasons, reason) == 0) reasons.push_back(reason);
    }
  }
  std::string text;
  for (const auto& [allowance, types] : typesByAllowance) {
    text +=
        fmt::format("- `{}`{}: {}.\n", profile.name,
                    typesByAllowance.size() == 1 ? "" : ", " + joined(types.names()), allowance);
  }
  return reasons.empty() ? text : text + "  " + joined(reasons, " ") + "\n";
}

std::string alternativesText(const Operator& op, std::span<const Profile> profiles) {
  std::string text;
  for (const reference::AlternativeInfo& alternative : reference::allAlternatives()) {
    if (std::ranges::count(alternative.operators, op.name) == 0) continue;
    Words accepting;
    for (const Profile& profile : profiles) {
      const auto accepts = [&](DataType type) {
        return profile.rule(op, type).accepted[alternative.id];
      };
      if (std::ranges::any_of(op.inputs.front().allowed.dataTypes.members(), accepts))
        accepting.push_back(profile.name);
    }
    text += fmt::format("- `{}` ({}): {}.\n", alternative.name,
                        accepting.empty() ? "not accepted" : joined(accepting),
                        alternative.description);
  }
  return text.empty()
             ? ""
             : "\nWhere the specification is silent, an implementation may differ if it:\n\n" +
                   text;
}

/// The errors about one operator, or with no name, those about none.
std::string errataText(std::string_view op) {
  static const Json kErrata = parseJson(
#include "embedded/errata.json.inc"
  );
  std::string text;
  for (const Json& erratum : kErrata) {
    const Json& operators = erratum["operators"];
    if (op.empty() ? !operators.empty() : std::ranges::count(operators, Json(op)) == 0) continue;
    text += fmt::format(
        "- Line {}: {}{}\n", erratum["line"].dump(), asString(erratum["error"]),
        erratum.contains("audit") ? fmt::format(" `nnconform audit {}` shows it.", op) : "");
  }
  return text.empty() ? "" : "\nErrors in the specification:\n\n" + text;
}

/// JSON without its quotes and dollar signs. `dump` has spelt out the control characters.
std::string argumentText(const Json& json) {
  Words parts;
  for (const auto& member : json.items()) {
    if (!json.is_structured()) break;
    parts.push_back((json.is_object() ? argumentText(member.key()) + ": " : "") +
                    argumentText(member.value()));
  }
  if (json.is_structured())
    return json.is_array() ? "[" + joined(parts) + "]" : "{" + joined(parts) + "}";
  std::string text = json.dump();
  if (!json.is_string()) return text;
  const std::size_t first = text[1] == '$' ? 2 : 1;
  return text.substr(first, text.size() - first - 1);
}

std::string stepsText(const Json& steps, const std::string& indent) {
  std::string text;
  for (const Json& step : steps) {
    std::string line;
    if (const Json* const condition = findMember(step, "if"))
      line += fmt::format("if ({}) ", argumentText(*condition));
    if (const Json* const variable = findMember(step, "for")) {
      line += fmt::format("for ({} of {}) ", argumentText(*variable), argumentText(step["in"]));
    }
    if (const Json* const inner = findMember(step, "operators")) {
      text += fmt::format("{0}{1}{{\n{2}{0}}}\n", indent, line, stepsText(*inner, indent + "  "));
      continue;
    }
    Words arguments;
    for (const Json& argument : step["arguments"]) {
      for (const Json& value : argument) arguments.push_back(argumentText(value));
    }
    text += fmt::format("{}{}{} = {}({})\n", indent, line, argumentText(step["outputs"]),
                        argumentText(step["name"]), joined(arguments));
  }
  return text;
}

}  // namespace

std::string describeAllowance(const Profile& profile, const Operator& op, DataType type) {
  const Rule& rule = profile.rule(op, type);
  const Budget& budget = rule.budget;
  std::vector<std::string> parts;
  const bool isOneStep =
      rule.exactSteps || std::ranges::count(reference::kFunctionNames, op.name) != 0;
  const bool neverRounds = op.name == "cast" || reference::isExactInWpt(op, DataType::Float32);
  const bool mayRound = (isFloat(type) && !neverRounds) || op.name == "dequantizeLinear";
  if (profile.comparison == Profile::kRanges && mayRound && !isOneStep) {
    parts.emplace_back("composed");
  }
  for (const auto& [amount, unit] : {std::pair{budget.ulps, "ULP"},
                                     {budget.ulpsPerTerm, "ULP a term"},
                                     {budget.termUlps, "ULP of the terms"},
                                     {budget.argumentUlps, "ULP of the argument"}}) {
    if (amount > 0) parts.push_back(fmt::format("{:g} {}", amount, unit));
  }
  const std::string relative = fmt::to_string(fmt::join(parts, " + "));
  if (budget.absolute == 0) return parts.empty() ? "0" : relative;
  return fmt::format("{}{}{:.2g} absolute", relative, parts.empty() ? "" : ", or ",
                     budget.absolute);
}

std::string operatorReferencePreface() {
  return "# Operators\n\n"
         "`nnconform explain all` prints this page. The definitions, the open corners and the\n"
         "tolerances are nnconform's rulings, and not the working group's. Line numbers are those "
         "of\n"
         "`index.bs` in webmachinelearning/webnn at c515210. The errors that concern no one "
         "operator\n"
         "come first.\n" +
         errataText("");
}

std::string explain(const DefinedOperator& definition) {
  const Json source = parseJson(definition.source);
  return fmt::format(
      "## {}\n\n{}\n{} by {}. {}\n\nIts result is the exact value of these steps, rounded once:\n\n"
      "{}    return {}\n\n{}\nBackends get the steps, and are held to the tolerances of those.\n",
      definition.op->name, signatureText(*definition.op),
      definition.isDraft ? "A draft, defined" : "Overridden", definition.file,
      argumentText(definition.description), stepsText(source["operators"], "    "),
      argumentText(source["outputs"]), operandsText(*definition.op));
}

std::string explain(const Operator& op, std::span<const Profile> profiles) {
  static const Json kFormulas = parseJson(
#include "embedded/formulas.json.inc"
  );
  std::string text = fmt::format(
      "## {}\n\n{}\n{}\n\n{}{}\nTolerance, where \"composed\" is what the steps' roundings and "
      "budgets add up to:\n\n",
      op.name, signatureText(op), asString(requireMember(kFormulas, op.name)), operandsText(op),
      alternativesText(op, profiles));
  for (const Profile& profile : profiles) text += toleranceText(profile, op);
  return text + errataText(op.name);
}

}  // namespace nnconform
