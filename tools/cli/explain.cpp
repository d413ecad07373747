#include "reference/explain.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tools/cli/selection_options.h"

namespace nnconform::cli {
namespace {

Action defineExplain(CLI::App& app) {
  const auto names = std::make_shared<std::vector<std::string>>();
  const auto profileNames = std::make_shared<std::vector<std::string>>();
  app.add_option("OPERATOR", *names, "An operator, or 'all'")->required()->type_name("");
  app.add_option("--profile", *profileNames, "Show this profile in place of the built-in ones")
      ->type_name("P")
      ->allow_extra_args(false);
  const auto definitions = std::make_shared<DefinedOperators>();
  addDefineOption(app, *definitions);
  return [=] {
    if (profileNames->empty())
      profileNames->assign(builtInProfiles().begin(), builtInProfiles().end());
    std::vector<Profile> profiles;
    for (const std::string& name : *profileNames) profiles.push_back(loadProfile(name));
    std::vector<std::string> sections;
    const auto add = [&](const Operator& op) {
      const DefinedOperator* const definition = definitions->find(op.name);
      sections.push_back(definition != nullptr ? explain(*definition) : explain(op, profiles));
      if (definition == nullptr && definitions->affects(op.name)) {
        sections.back() += fmt::format("\nIts cell, {}Cell, is overridden.\n", op.name);
      }
    };
    for (const std::string& name : *names) {
      if (name != "all") {
        add(findOperator(name));
        continue;
      }
      sections.push_back(operatorReferencePreface());
      std::ranges::for_each(allOperators(), add);
      for (const DefinedOperator& definition : definitions->all()) {
        if (definition.isDraft) add(*definition.op);
      }
    }
    fmt::print("{}", fmt::join(sections, "\n"));
    return kSuccess;
  };
}

const Command kExplain{"explain",
                       "Show an operator's signature, definition, open corners and tolerances",
                       "nnconform explain gelu --profile my-profile.json\n"
                       "nnconform explain swish --define swish.json",
                       defineExplain};

}  // namespace
}  // namespace nnconform::cli
