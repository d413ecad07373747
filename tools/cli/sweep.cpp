#include "harness/probe/sweep.h"

#include <iostream>

#include "harness/run/interrupt.h"
#include "opset/file.h"
#include "opset/require.h"
#include "tools/cli/output_guard.h"
#include "tools/cli/outputs.h"
#include "tools/cli/probe_options.h"
#include "tools/cli/selection_options.h"

namespace nnconform::cli {
namespace {

struct SweepOptions {
  ProbeOptions probe;
  std::vector<std::string> operators;
  std::string dataType = "float16";
  std::string options = "{}";
  std::int64_t stride = 1;
  Shard shard;
  std::string plot;
};

int sweepOperators(const SweepOptions& options) {
  declareOutputs({options.probe.json, options.plot});
  require(options.plot.empty() || options.operators.size() == 1,
          "--plot needs exactly one operator");
  const Profile profile = loadProfile(options.probe.profile);
  SweepPlan plan{.makeBackend = options.probe.factory(),
                 .profile = profile,
                 .dataType = parseDataType(options.dataType),
                 .options = readAt("--options", [&] { return parseJson(options.options); }),
                 .stride = options.stride,
                 .shard = options.shard,
                 .jobs = options.probe.jobCount()};
  for (const std::string& op : options.operators) plan.operators.push_back(&findOperator(op));
  for (const Operator& op : allOperators()) {
    if (options.operators.empty() && canSweep(op) && op.name != "cast")
      plan.operators.push_back(&op);
  }
  catchInterrupts();
  const std::vector<SweptRange> ranges = sweep(plan);
  if (interruptSignal() != 0) {
    writeSweepSummary(std::cerr, ranges);
    throw Interrupted();
  }
  writeFindings(
      options.probe.json, [&](std::ostream& out) { writeSweepJson(out, plan, ranges); },
      [&](std::ostream& out) { writeSweepSummary(out, ranges); });
  if (!options.plot.empty()) {
    writeFile(options.plot, [&](std::ostream& out) { writeSweepPlot(out, plan, ranges); });
  }
  Tally tally;
  for (const SweptRange& range : ranges) tally.add(range.result.status());
  return tally.failures() == 0 && (tally.judged() > 0 || plan.shard.count > 1) ? kSuccess
                                                                               : kFailure;
}

Action defineSweep(CLI::App& app) {
  const auto options = std::make_shared<SweepOptions>();
  app.add_option("OPERATOR", options->operators,
                 "Element-wise, of one input (default: all but cast)")
      ->type_name("");
  options->probe.addTo(app);
  app.add_option("--data-type", options->dataType, "The inputs' type (default: float16)")
      ->type_name("TYPE")
      ->check(CLI::IsMember({"float16", "float32"}));
  app.add_option("--options", options->options, R"(Such as {"alpha": 2}, or {"dataType": "int8"})")
      ->type_name("JSON");
  app.add_option("--stride", options->stride, "Take only every Nth bit pattern")
      ->type_name("N")
      ->check(CLI::Range(1, INT32_MAX).description(""));
  app.add_option("--plot", options->plot, "An SVG of error against input")->type_name("FILE");
  addShardOption(app, options->shard);
  options->probe.addBatchOptions(app);
  return [=] { return sweepOperators(*options); };
}

const Command kSweep{"sweep", "Judge a unary operator on every float16 or float32 input",
                     "nnconform sweep --backend opencl --profile strict\n"
                     "nnconform sweep exp --data-type float32 --shard 1/8",
                     defineSweep};

}  // namespace
}  // namespace nnconform::cli
