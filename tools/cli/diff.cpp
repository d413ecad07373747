#include "reports/diff.h"

#include <iostream>

#include <fmt/format.h>

#include "reports/report_json.h"
#include "tools/cli/command.h"

namespace nnconform::cli {
namespace {

struct DiffOptions {
  std::string before;
  std::string after;
  std::int64_t shown = 20;
  bool markdown = false;
};

int diffRuns(const DiffOptions& options) {
  Report before = readReport(options.before);
  const Report after = readReport(options.after);
  if (before.profile != after.profile) {
    warn(fmt::format("the profiles differ: {} {}, and then {} {}", before.profile.name,
                     before.profile.version, after.profile.name, after.profile.version));
  }
  if (!after.complete) warn(options.after + " is unfinished, and may hide a regression");
  // Two runs of one backend each are compared whatever the backends are called.
  if (before.backends.size() == 1 && after.backends.size() == 1) {
    for (Result& result : before.results) result.backend = after.backends[0].name;
  }
  const Difference difference = compareRuns(before, after);
  writeDifference(std::cout, difference, options.shown, options.markdown);
  return difference.regressions.empty() && after.complete ? kSuccess : kFailure;
}

Action defineDiff(CLI::App& app) {
  const auto options = std::make_shared<DiffOptions>();
  app.add_option("BEFORE", options->before, "The earlier --json file")->required()->type_name("");
  app.add_option("AFTER", options->after, "The later one")->required()->type_name("");
  addCount(app, "--show", options->shown, 0, INT32_MAX,
           "How many results of each kind are listed (default 20)");
  app.add_flag("--markdown", options->markdown, "Print Markdown");
  return [=] { return diffRuns(*options); };
}

const Command kDiff{"diff", "List regressions, fixes and accuracy drift; exit 1 on a regression",
                    "nnconform diff main.json branch.json", defineDiff};

}  // namespace
}  // namespace nnconform::cli
