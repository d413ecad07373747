#include <iostream>

#include "harness/run/isolated_backend.h"
#include "opset/file.h"
#include "opset/require.h"
#include "tools/benchmarks/scoreboard.h"
#include "tools/benchmarks/workloads.h"
#include "tools/cli/backends.h"
#include "tools/cli/output_guard.h"
#include "tools/cli/outputs.h"
#include "tools/cli/selection_options.h"

namespace nnconform::cli {
namespace {

struct BenchOptions {
  Selection selection;
  std::vector<std::string> backends;
  BackendOptions backendOptions = {.reusesGraphs = true};
  TimingSettings timing;
  std::string profile = "default";
  bool unchecked = false;
  std::string json;
};

std::vector<std::unique_ptr<Backend>> startBenchBackends(const BenchOptions& options,
                                                         Scoreboard& board) {
  const bool named = !options.backends.empty();
  std::vector<std::string> names = options.backends;
  if (!named) names.assign(defaultBackends().begin(), defaultBackends().end());
  std::vector<std::unique_ptr<Backend>> backends;
  for (const std::string& name : names) {
    if (std::ranges::count(board.backends, name) != 0) continue;
    try {
      backends.push_back(makeBackend(name, options.backendOptions));
    } catch (const Error& error) {
      if (named) throw;
      warn(fmt::format("{} is not available: {}", name, error.what()));
      continue;
    }
    board.backends.push_back(name);
    board.infos.push_back(backends.back()->info());
  }
  return backends;
}

/// Nothing if there is nothing to run: the case has no data, or no valid graph.
std::optional<Case> loadForTiming(const CaseEntry& entry) {
  if (entry.expectedError) return std::nullopt;
  try {
    Case testCase = entry.load();
    if (testCase.inputs) return testCase;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::BadFile) throw;
    warn(fmt::format("{}: {}: {}", entry.file, entry.name, error.what()));
  }
  return std::nullopt;
}

int runBench(BenchOptions options) {
  declareOutputs({options.json});
  if (options.selection.paths.empty()) options.selection.paths = {"suite:bench-standard"};
  options.selection.moreSuiteFiles = workloadFiles();
  const CaseSet cases(options.selection);
  const Profile profile = loadProfile(options.profile);
  options.timing.profile = options.unchecked ? nullptr : &profile;
  const int threads = options.backendOptions.threads;
  options.timing.threads = threads > 0 ? threads : availableCores();

  Scoreboard board = {{}, {}, options.timing.threads};
  const std::vector<std::unique_ptr<Backend>> owned = startBenchBackends(options, board);
  std::vector<Backend*> backends(owned.size());
  std::ranges::transform(owned, backends.begin(), &std::unique_ptr<Backend>::get);

  std::ostream& out = streamBeside({options.json});
  cases.forEach([&](const SelectedCase& item) {
    const std::optional<Case> testCase = loadForTiming(item.entry);
    if (!testCase) return;
    if (board.cases.empty()) writeHeading(out, board);
    board.cases.push_back(timeCase(*testCase, backends, options.timing));
    board.cases.back().file = item.entry.file;
    writeRow(out, board, board.cases.back());
  });
  if (board.cases.empty() && cases.size() > 0) {
    fail(ErrorKind::BadFile, "no selected case has a valid graph and data to run");
  }
  writeSummary(out, board);
  if (!options.json.empty()) {
    writeFile(options.json, [&](std::ostream& file) { writeJson(file, board); });
  }
  return board.succeeded() ? kSuccess : kFailure;
}

Action defineBench(CLI::App& app) {
  const auto options = std::make_shared<BenchOptions>();
  addRepeatable(
      app, "--backend", options->backends,
      backendChoices() + ". The first is compared with the rest (default: simd and opencl)")
      ->type_name("B");
  app.add_option("--seconds", options->timing.seconds,
                 "Time for each case on each backend (default 0.3)")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.0, 3600.0).description(""));
  app.add_option("--profile", options->profile,
                 "What outputs are checked against first (default: default)")
      ->type_name("P");
  app.add_flag("--no-check", options->unchecked, "Time without checking outputs")
      ->excludes("--profile");
  app.add_option("--json", options->json, "Every timing")->type_name("FILE");
  addSelectionOptions(app, options->selection);
  app.get_option("PATH")->description(
      "Case files, models, folders, suite:bench-odd or suite:bench-operators (default: "
      "suite:bench-standard)");
  addBackendOptions(app, options->backendOptions);
  return [=] { return runBench(*options); };
}

const Command kBench{"bench", "Time cases on backends side by side, after checking their outputs",
                     "nnconform bench --backend simd --backend onnxruntime --threads 1\n"
                     "nnconform bench model.onnx --json times.json",
                     defineBench};

}  // namespace
}  // namespace nnconform::cli
