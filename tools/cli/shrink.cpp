#include "harness/probe/shrink.h"

#include <iostream>

#include "harness/run/interrupt.h"
#include "opset/require.h"
#include "reports/escape.h"
#include "reports/summary.h"
#include "tools/cli/output_guard.h"
#include "tools/cli/outputs.h"
#include "tools/cli/probe_options.h"
#include "tools/cli/selection_options.h"

namespace nnconform::cli {
namespace {

struct ShrinkOptions {
  Selection selection;
  ProbeOptions probe{.jobs = 1};
  double seconds = 60;
  std::string output = "-";
};

/// Gives nothing if the case does not fail against the reference.
std::optional<Case> shrinkEntry(const CaseEntry& entry, Backend& backend, const Profile& profile,
                                double seconds) {
  if (!entry.source.empty()) return std::nullopt;
  Case original = entry.load();
  if (!original.inputs) return std::nullopt;
  original.expected.clear();
  original.tolerance.reset();
  const Verdict verdict = Trial(profile, original).run(backend).verdict;
  if (!isFailure(verdict.status)) return std::nullopt;

  const std::string before = describeSize(original.graph);
  Shrunk shrunk = shrink(std::move(original), failsLike(verdict, backend, profile),
                         {std::chrono::duration<double>(seconds)});
  std::cerr << fmt::format("{} ({}): from {} to {} in {}{}\n", printable(entry.name),
                           name(verdict.status), before, describeSize(shrunk.best.graph),
                           counted(shrunk.attempts, "attempt"),
                           shrunk.minimal ? "" : ", and stopped before it was minimal");
  if (interruptSignal() == 0) {
    for (const std::string& line : explainResult(Trial(profile, shrunk.best).run(backend))) {
      std::cerr << "  " << line << '\n';
    }
  }
  return withReferenceOutputs(std::move(shrunk.best));
}

int shrinkCases(const ShrinkOptions& options) {
  declareOutputs({options.output});
  const Profile profile = loadProfile(options.probe.profile);
  const CaseSet cases(options.selection);
  catchInterrupts();
  const auto backend = options.probe.factory()();
  std::vector<Case> results;
  std::exception_ptr stop;
  try {
    cases.forEach([&](const SelectedCase& item) {
      if (interruptSignal() != 0) throw Interrupted();
      if (auto smaller = shrinkEntry(item.entry, *backend, profile, options.seconds)) {
        results.push_back(*std::move(smaller));
      }
    });
  } catch (const std::exception&) {
    if (results.empty()) throw;
    stop = std::current_exception();
  }
  if (results.empty()) {
    fail(ErrorKind::BadFile, "nothing to shrink: no case of {} fails on {} against the reference",
         cases.size(), options.probe.backend);
  }
  writeCaseFile(options.output, results);
  if (stop) std::rethrow_exception(stop);
  return kSuccess;
}

Action defineShrink(CLI::App& app) {
  const auto options = std::make_shared<ShrinkOptions>();
  options->probe.addTo(app);
  app.add_option("-o,--output", options->output, "Where the cases go (default: standard output)")
      ->type_name("FILE");
  app.add_option("--seconds", options->seconds, "Time for each case (default 60)")
      ->type_name("S")
      ->check(CLI::NonNegativeNumber.description(""));
  addSelectionOptions(app, options->selection);
  return [=] { return shrinkCases(*options); };
}

const Command kShrink{"shrink", "Reduce each failing case to a minimal one that still fails",
                      "nnconform shrink model.json --backend plugin:./libnpu.so -o minimal.json",
                      defineShrink};

}  // namespace
}  // namespace nnconform::cli
