#include "reports/merge.h"

#include "tools/cli/report_options.h"

namespace nnconform::cli {
namespace {

Action defineMerge(CLI::App& app) {
  const auto files = std::make_shared<std::vector<std::filesystem::path>>();
  const auto reports = std::make_shared<ReportOptions>();
  app.add_option("FILE", *files, "The --json file of each shard")->required()->type_name("");
  reports->addTo(app);
  return [=] {
    reports->declareFiles();
    const Report report = mergeShards(*files);
    reports->write(report);
    return succeeded(report) ? kSuccess : kFailure;
  };
}

const Command kMerge{"merge", "Join the shards of a run, and exit as the whole run would have",
                     "nnconform merge shard-*.json --json results.json --junit results.xml",
                     defineMerge};

}  // namespace
}  // namespace nnconform::cli
