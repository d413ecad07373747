#include "tools/cli/selection_options.h"

#include <charconv>
#include <sstream>

namespace nnconform::cli {
namespace {

Shard parseShard(const std::string& text) {
  Shard shard;
  char slash = 0;
  std::istringstream stream(text);
  stream >> shard.index >> slash >> shard.count;
  if (stream.fail() || !stream.eof() || slash != '/' || shard.index < 1 ||
      shard.index > shard.count) {
    throw CLI::ValidationError("--shard", "'" + text + "' is not I/N with I from 1 to N");
  }
  return shard;
}

}  // namespace

CLI::Option* addShardOption(CLI::App& app, Shard& shard) {
  return app
      .add_option_function<std::string>(
          "--shard", [&shard](const std::string& text) { shard = parseShard(text); },
          "Part I of N, counting from 1")
      ->type_name("I/N");
}

void addDefineOption(CLI::App& app, DefinedOperators& definitions) {
  const auto read = [&definitions](const std::vector<std::string>& files) {
    for (const std::string& file : files) definitions.read(file);
  };
  app.add_option_function<std::vector<std::string>>(
         "--define", read, "Add a draft operator, or override one, with a JSON graph")
      ->type_name("FILE")
      ->allow_extra_args(false)
      ->group(kConditionsGroup);
}

void addModelOptions(CLI::App& app, ModelSettings& settings) {
  const auto addEach = [&](const char* name, const char* help, const auto& take) {
    return app.add_option(name)->description(help)->each(take)->multi_option_policy(
        CLI::MultiOptionPolicy::TakeAll);
  };
  const auto takeDimension = [&settings](const std::string& text) {
    const std::size_t equals = text.rfind('=');
    std::int64_t size = -1;
    const char* const end = text.data() + text.size();
    if (equals == std::string::npos || std::from_chars(&text[equals + 1], end, size).ptr != end ||
        size < 0) {
      throw CLI::ValidationError("'" + text + "' is not NAME=SIZE with a whole number as the size");
    }
    settings.dimensions[text.substr(0, equals)] = size;
  };
  const auto takeInput = [&settings](const std::string& text) {
    const std::size_t equals = text.find('=');
    settings.inputs[equals == std::string::npos ? "" : text.substr(0, equals)] =
        text.substr(equals + 1);
  };
  for (CLI::Option* option : {
           addEach("--dim", "The size of a symbolic dimension", takeDimension)
               ->type_name("NAME=SIZE"),
           addEach("--input", "An input's values, from a .npy file", takeInput)
               ->type_name("[NAME=]FILE"),
           app.add_option("--input-seed", settings.seed, "The seed of the other inputs (default 0)")
               ->type_name("N"),
       }) {
    option->group(kConditionsGroup);
  }
}

void addSelectionOptions(CLI::App& app, Selection& selection) {
  addModelOptions(app, selection.model);
  app.add_option("PATH", selection.paths,
                 "Case files, models, folders of them, or suite:NAME for a built-in file "
                 "(default: the built-in suite)")
      ->type_name("");
  for (CLI::Option* option : {
           addRepeatable(app, "--filter", selection.filters, "Cases whose whole name matches")
               ->type_name("GLOB"),
           addRepeatable(app, "--operator", selection.operators, "Cases that use this operator")
               ->type_name("NAME")
               ->delimiter(','),
           addRepeatable(app, "--data-type", selection.dataTypes,
                         "Cases with an operand of this type")
               ->type_name("TYPE")
               ->delimiter(','),
           addCount(app, "--max-elements", selection.maxElements, 0, INT64_MAX,
                    "Cases with no larger operand"),
           app.add_flag("--smoke", selection.smoke, "The few built-in cases that catch the most"),
           app.add_option("--failed-in", selection.failedIn, "Cases that failed in these results")
               ->type_name("FILE"),
           addShardOption(app, selection.shard),
       }) {
    option->group("Selection");
  }
  if (selection.use == CaseUse::Listing) return;
  const auto takeMemory = [&selection](std::int64_t mib) { selection.memory = mib << 20; };
  app.add_option_function<std::int64_t>("--memory", takeMemory,
                                        "Memory that the cases may need (default: what there is)")
      ->type_name("MIB")
      ->check(CLI::Range(1, INT32_MAX).description(""))
      ->group(kConditionsGroup);
}

}  // namespace nnconform::cli
