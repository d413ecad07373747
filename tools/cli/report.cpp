#include "opset/require.h"
#include "reports/merge.h"
#include "tools/cli/report_options.h"

namespace nnconform::cli {
namespace {

void setEngine(Report& report, const std::string& assignment) {
  const std::size_t equals = assignment.rfind('=');
  const auto backend =
      std::ranges::find(report.backends, assignment.substr(0, equals), &BackendRecord::name);
  require(equals != std::string::npos && backend != report.backends.end(),
          "--engine: '{}' is not BACKEND=ENGINE for a backend of these results", assignment);
  backend->engine = assignment.substr(equals + 1);
}

Action defineReport(CLI::App& app) {
  const auto files = std::make_shared<std::vector<std::filesystem::path>>();
  const auto engines = std::make_shared<std::vector<std::string>>();
  const auto reports = std::make_shared<ReportOptions>();
  app.add_option("FILE", *files, "The --json file of a run, or one for each backend")
      ->required()
      ->type_name("");
  addRepeatable(app, "--engine", *engines,
                "Backends that share an engine count as one implementation")
      ->type_name("BACKEND=ENGINE");
  reports->addTo(app);
  return [=] {
    reports->declareFiles();
    Report report = combineRuns(*files);
    for (const std::string& assignment : *engines) setEngine(report, assignment);
    reports->write(report);
    return kSuccess;
  };
}

const Command kReport{"report", "Make reports from saved results",
                      "nnconform report results.json --html report.html\n"
                      "nnconform report chrome.json npu.json --implementations implementations.md",
                      defineReport};

}  // namespace
}  // namespace nnconform::cli
