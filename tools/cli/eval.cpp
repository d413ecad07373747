#include "harness/adapters/wpt/wpt_validation.h"
#include "harness/run/defined_case.h"
#include "harness/run/interrupt.h"
#include "harness/run/isolated_backend.h"
#include "harness/run/recording.h"
#include "opset/file.h"
#include "opset/require.h"
#include "reference/exact/exact.h"
#include "reports/summary.h"
#include "tools/cli/backends.h"
#include "tools/cli/device_request.h"
#include "tools/cli/output_guard.h"
#include "tools/cli/selection_options.h"

namespace nnconform::cli {
namespace {

struct EvalOptions {
  Selection selection = {.use = CaseUse::Computing};
  std::string backend = "reference";
  ml::ContextOptions request;
  BackendOptions backendOptions;
  std::string output = "-";
};

using OutputSource = std::function<std::vector<Tensor>(const Case&)>;

std::vector<Tensor> roundedOnce(const Case& testCase, const DefinedOperators& definitions) {
  auto [outputs, unsettled] =
      reference::evaluateDefined(testCase.graph, *testCase.inputs, definitions);
  if (unsettled == 0) return std::move(outputs);
  fail(ErrorKind::OperationError,
       "{} of a definition cannot be settled, since a step is too large or cancels too far",
       counted(unsettled, "result"));
}

OutputSource openOutputSource(const EvalOptions& options) {
  if (const auto recording = openRecording(options.backend)) {
    return [=](const Case& testCase) { return recording->outputsOf(testCase); };
  }
  const std::string& list = options.request.devices;
  const std::string chosen = (options.request.allowFallback ? "device:" : "device-only:") + list;
  const std::shared_ptr<Backend> backend =
      makeIsolatedBackend(list.empty() ? options.backend : chosen, options.backendOptions);
  if (!list.empty()) {
    warn(fmt::format("--device {} chose {}", list, describe({backend->info().devices.at(0)})));
  }
  const DefinedOperators& definitions = options.selection.definitions;
  const bool isReference = list.empty() && options.backend == "reference";
  return [=, &definitions](const Case& written) {
    if (isReference && definitions.affects(written.graph)) return roundedOnce(written, definitions);
    const Case testCase = expandedCase(written, definitions);
    if (const auto lack = whyUnsupported(backend->info().limits, testCase.graph)) {
      fail(ErrorKind::NotSupportedError, "the backend's limits allow {}", *lack);
    }
    return compute(*backend, testCase.graph, *testCase.inputs);
  };
}

/// Prints cases with their outputs. One that cannot be computed gets none, and a warning.
class Evaluator {
 public:
  Evaluator(OutputSource source, std::ostream& out) : source_(std::move(source)), writer_(out) {}

  void add(const CaseEntry& entry) {
    std::optional<Case> testCase;
    std::vector<Tensor> outputs;
    try {
      testCase = entry.load();
      if (entry.expectedError && !findWptRejection(testCase->graph)) {
        fail(ErrorKind::OperationError, "it builds, and is expected not to");
      }
      if (testCase->inputs) outputs = source_(*testCase);
    } catch (const BackendUnavailable&) {
      throw;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::BadFile) throw;
      if (testCase || !entry.expectedError) {
        warn(fmt::format("{}: {}: {}: {}", entry.file, entry.name, name(error.kind()),
                         error.what()));
        failed_ = true;
      }
    }
    if (!entry.source.empty()) {
      writer_.addSource(entry.source);
    } else if (testCase) {
      setExpected(*testCase, std::move(outputs));
      writer_.add(*testCase);
    }
  }

  int finish() {
    writer_.finish();
    return failed_ ? kFailure : kSuccess;
  }

 private:
  static void setExpected(Case& testCase, std::vector<Tensor> outputs) {
    testCase.expected.clear();
    for (const Port& port : testCase.graph.outputs) {
      testCase.expected.push_back({testCase.graph.descriptor(port.operand)});
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      testCase.expected[i].values = std::move(outputs[i]);
    }
  }

  OutputSource source_;
  CaseWriter writer_;
  bool failed_ = false;
};

int evaluateCases(const EvalOptions& options) {
  declareOutputs({options.output});
  const CaseSet cases(options.selection);
  catchInterrupts();
  const OutputSource source = openOutputSource(options);
  int status = kSuccess;
  writeFile(options.output, [&](std::ostream& out) {
    Evaluator evaluator(source, out);
    cases.forEach([&](const SelectedCase& item) { evaluator.add(item.entry); });
    status = evaluator.finish();
  });
  return status;
}

Action defineEval(CLI::App& app) {
  const auto options = std::make_shared<EvalOptions>();
  app.add_option("--backend", options->backend, backendChoices() + " (default: reference)")
      ->type_name("B");
  app.add_option("-o,--output", options->output, "Where the cases go (default: standard output)")
      ->type_name("FILE");
  addDeviceListOptions(app, options->request)->excludes("--backend");
  addSelectionOptions(app, options->selection);
  app.get_option("PATH")->required()->description("Case files, models, or suite:NAME");
  addDefineOption(app, options->selection.definitions);
  addBackendOptions(app, options->backendOptions);
  return [=] { return evaluateCases(*options); };
}

const Command kEval{"eval", "Print cases with their expectedOutputs as a backend computes them",
                    "nnconform eval my-cases.json > with-answers.json", defineEval};

}  // namespace
}  // namespace nnconform::cli
