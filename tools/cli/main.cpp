#include <csignal>
#include <iostream>
#include <map>
#include <sstream>

#include <fmt/format.h>

#include "harness/run/interrupt.h"
#include "harness/run/memory.h"
#include "opset/error.h"
#include "reports/escape.h"
#include "tools/cli/command.h"
#include "tools/cli/output_guard.h"

namespace nnconform::cli {
namespace {

std::map<std::string_view, const Command*>& allCommands() {
  static std::map<std::string_view, const Command*> commands;
  return commands;
}

std::string invokedAs = "nnconform";

/// Not as CLI11's footer, which it wraps like a paragraph.
void printExample(const char* example) {
  std::cout << "Example:\n";
  std::istringstream lines(example);
  for (std::string line; std::getline(lines, line);) std::cout << "  " << line << '\n';
}

int runProgram(int argc, char** argv) {
  CLI::App app("Tells whether an implementation of the WebNN operators is right, and if not, why.",
               "nnconform");
  app.set_version_flag("--version", "nnconform " NNCONFORM_VERSION);
  app.require_subcommand(1);
  app.get_formatter()->column_width(32);

  const std::string_view chosen = argc > 1 ? argv[1] : "--help";
  std::vector<std::string_view> names;
  Action action;
  const char* example = "nnconform run --backend simd --operator conv2d\nnnconform run --help";
  for (const auto& [name, command] : allCommands()) {
    names.push_back(name);
    CLI::App& subcommand = *app.add_subcommand(command->name, command->summary);
    if (name != chosen) continue;
    action = command->define(subcommand);
    example = command->example;
  }
  if (!action && !chosen.starts_with('-')) {
    throw Error(ErrorKind::BadFile, unknownName("command", chosen, names));
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp& help) {
    app.exit(help);
    printExample(example);
    return kSuccess;
  } catch (const CLI::ParseError& error) {
    if (argc == 1) std::cerr << app.help() << '\n';
    return app.exit(error) == 0 ? kSuccess : kMisuse;
  }
  return action ? action() : kMisuse;
}

}  // namespace

Command::Command(const char* commandName, const char* commandSummary, const char* commandExample,
                 Action (*defineOptions)(CLI::App&)) noexcept
    : name(commandName), summary(commandSummary), example(commandExample), define(defineOptions) {
  allCommands()[name] = this;
}

const std::string& programName() { return invokedAs; }

void warn(std::string_view message) {
  std::istringstream lines{std::string(message)};
  const char* prefix = "nnconform: ";
  for (std::string line; std::getline(lines, line);) {
    std::cerr << std::exchange(prefix, "  ") << printable(line) << '\n';
  }
}

CLI::Option* addRepeatable(CLI::App& app, const std::string& name, std::vector<std::string>& values,
                           const std::string& description) {
  return app.add_option(name, values, description)->allow_extra_args(false);
}

}  // namespace nnconform::cli

int main(int argc, char** argv) {
  using namespace nnconform;
  // Past `ulimit -f`, a write then fails as it does on a full disk. Unlike ignoring the signal,
  // this is not handed down to workers.
  std::signal(SIGXFSZ, [](int /*signal*/) {});
  spareAddressSpace();
  cli::installOutputGuard();
  int status = cli::kMisuse;
  try {
    if (argc > 0) cli::invokedAs = argv[0];
    status = cli::runProgram(argc, argv);
    if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
  } catch (const Interrupted&) {
    status = cli::kFailure;
  } catch (const std::bad_alloc&) {
    cli::warn("out of memory");
    status = cli::kMisuse;
  } catch (const std::exception& error) {
    cli::warn(error.what());
    status = cli::kMisuse;
  }
  // A shell stops its script only if it sees that the signal ended us.
  if (interruptSignal() != 0) {
    std::signal(interruptSignal(), SIG_DFL);
    std::raise(interruptSignal());
  }
  return status;
}
