#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

namespace nnconform::cli {

enum ExitStatus : int { kSuccess = 0, kFailure = 1, kMisuse = 2 };

/// Does a command's work, once its options are parsed. An exception means `kMisuse`.
using Action = std::function<int()>;

/// A subcommand. Defining one at namespace scope adds it to the program.
struct Command {
  /// `define` adds the options. `example` has a line for each use, starting with "nnconform".
  Command(const char* commandName, const char* commandSummary, const char* commandExample,
          Action (*defineOptions)(CLI::App&)) noexcept;

  const char* name;
  const char* summary;
  const char* example;
  Action (*define)(CLI::App&);
};

/// How the user called the program, for commands that are printed to be run again.
const std::string& programName();

/// Prints a message of the program's own to standard error.
void warn(std::string_view message);

/// Adds an option that may be repeated, and takes one value each time.
CLI::Option* addRepeatable(CLI::App& app, const std::string& name, std::vector<std::string>& values,
                           const std::string& description);

/// Adds an option that takes a whole number from `least` to `most`.
template <class Count>
CLI::Option* addCount(CLI::App& app, const std::string& name, Count& value, std::int64_t least,
                      std::int64_t most, const std::string& description) {
  return app.add_option(name, value, description)
      ->type_name("N")
      ->check(CLI::Range(least, most).description(""));
}

/// The most that --jobs and --threads take.
inline constexpr int kMostThreads = 1024;

/// The heading in --help of the options that a rerun needs too.
inline constexpr const char* kConditionsGroup = "Conditions";

/// Defines a command whose class adds its options in its constructor, and has `int run()`.
template <class Class>
Action defineAs(CLI::App& app) {
  return [command = std::make_shared<Class>(app)] { return command->run(); };
}

}  // namespace nnconform::cli
