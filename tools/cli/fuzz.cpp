#include "harness/probe/fuzz.h"

#include "harness/probe/shrink.h"
#include "harness/run/interrupt.h"
#include "opset/file.h"
#include "opset/require.h"
#include "tools/cli/output_guard.h"
#include "tools/cli/outputs.h"
#include "tools/cli/probe_options.h"

namespace nnconform::cli {
namespace {

struct FuzzOptions {
  ProbeOptions probe;
  std::uint64_t seed = 1;
  std::optional<std::int64_t> count;
  std::optional<double> seconds;
  double shrinkSeconds = 10;
  int maxOperators = 8;
  std::int64_t maxElements = 1024;
  std::vector<std::string> operators;
  std::vector<std::string> dataTypes;
  std::vector<std::string> styles;
  std::string output = "fuzz-failures.json";
};

FuzzPlan planFuzzing(const FuzzOptions& options, const Profile& profile) {
  constexpr std::int64_t kDefaultCount = 1000;
  FuzzPlan plan{.makeBackend = options.probe.factory(),
                .profile = profile,
                .seed = options.seed,
                .count = options.seconds ? options.count : options.count.value_or(kDefaultCount),
                .maxOperators = options.maxOperators,
                .maxElements = options.maxElements,
                .shrinkTime = std::chrono::duration<double>(options.shrinkSeconds),
                .jobs = options.probe.jobCount()};
  if (options.seconds) plan.time.emplace(*options.seconds);
  for (const std::string& op : options.operators) plan.operators.push_back(&findOperator(op));
  if (!options.dataTypes.empty()) plan.dataTypes = {};
  for (const std::string& type : options.dataTypes) {
    plan.dataTypes = plan.dataTypes | DataTypeSet{parseDataType(type)};
  }
  for (const std::string& style : options.styles) {
    plan.styles.push_back(static_cast<DataStyle>(findName("style", style, kDataStyleNames)));
  }
  return plan;
}

int fuzzBackend(const FuzzOptions& options) {
  declareOutputs({options.output, options.probe.json});
  const Profile profile = loadProfile(options.probe.profile);
  const FuzzPlan plan = planFuzzing(options, profile);
  catchInterrupts();
  const FuzzReport report = fuzz(plan);
  std::vector<Case> examples;
  examples.reserve(report.causes.size());
  for (const Cause& cause : report.causes) examples.push_back(withReferenceOutputs(cause.example));
  if (!examples.empty()) writeCaseFile(options.output, examples);
  if (!options.probe.json.empty()) {
    writeFile(options.probe.json, [&](std::ostream& out) { writeFuzzJson(out, plan, report); });
  }
  std::ostream& out = streamBeside({options.output, options.probe.json});
  writeFuzzSummary(out, report);
  if (!examples.empty()) out << "A case for each is in " << options.output << ".\n";
  if (report.stop) std::rethrow_exception(report.stop);
  return report.causes.empty() && report.tally.judged() > 0 ? kSuccess : kFailure;
}

Action defineFuzz(CLI::App& app) {
  const auto options = std::make_shared<FuzzOptions>();
  const auto addNames = [&](const char* name, std::vector<std::string>& values, const char* help) {
    addRepeatable(app, name, values, help)->type_name("NAME")->delimiter(',');
  };
  options->probe.addTo(app);
  app.add_option("--seed", options->seed, "The same seed gives the same graphs (default 1)")
      ->type_name("N");
  addCount(app, "--count", options->count, 1, INT64_MAX,
           "Graphs to try (default 1000, or no end with --seconds)");
  app.add_option("--seconds", options->seconds, "Time to search for")
      ->type_name("S")
      ->check(CLI::PositiveNumber.description(""));
  app.add_option("--shrink-seconds", options->shrinkSeconds, "Time to shrink a cause (default 10)")
      ->type_name("S")
      ->check(CLI::NonNegativeNumber.description(""));
  addCount(app, "--max-operators", options->maxOperators, 1, 1000, "In a graph (default 8)");
  addCount(app, "--max-elements", options->maxElements, 1, 10'000'000,
           "In a tensor, roughly (default 1024)");
  addNames("--operator", options->operators, "Build graphs from these alone");
  addNames("--data-type", options->dataTypes, "Start graphs from these where they are allowed");
  addNames("--style", options->styles, "Data: ordinary, exact, special, wide or cancelling");
  app.add_option("-o,--output", options->output, "Shrunk failures (default: fuzz-failures.json)")
      ->type_name("FILE");
  options->probe.addBatchOptions(app);
  return [=] { return fuzzBackend(*options); };
}

const Command kFuzz{"fuzz", "Try random valid graphs, and shrink one failure of each cause",
                    "nnconform fuzz --backend opencl --profile strict --seconds 60 --seed 7",
                    defineFuzz};

}  // namespace
}  // namespace nnconform::cli
