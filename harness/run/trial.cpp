#include "harness/run/trial.h"

#include <algorithm>
#include <functional>

#include "harness/adapters/wpt/wpt_validation.h"
#include "harness/run/isolated_backend.h"
#include "opset/graph_json.h"
#include "opset/require.h"
#include "reports/report_json.h"
#include "reports/summary.h"
#include "testcases/advertised_limits.h"
#include "testcases/scenario.h"

namespace nnconform {
namespace {

/// A case without data may describe tensors that no machine holds. Past this it is only validated.
constexpr std::int64_t kMostBytesWithoutData = 64 << 20;

Verdict breach(Status status, std::string reason) {
  return {status, std::move(reason), Authority::Specification};
}

std::string describeError(const Error& error) {
  return fmt::format("{}: {}", name(error.kind()), error.what());
}

std::int64_t largestOperand(const Graph& graph) {
  std::int64_t bytes = 0;
  for (const OperandInfo& operand : graph.operands) {
    bytes = std::max(bytes, operand.descriptor.byteLength());
  }
  return bytes;
}

/// An invalid test's graph as the protocol has it: arguments in order, outputs named, no data.
std::string graphToRefuse(const std::string& source) {
  Json graph = requireMember(parseJson(source), "graph");
  for (Json& call : graph["operators"]) call["arguments"] = orderedArguments(call);
  for (Json& input : graph["inputs"]) input.erase("data");
  if (findMember(graph, "expectedOutputs") == nullptr) {
    Json outputs = Json::object();
    for (const Json& call : graph["operators"]) {
      for (const Json& name : call.value("outputs", Json())) {
        if (name.is_string()) outputs[asString(name)] = Json::object();
      }
    }
    graph["expectedOutputs"] = std::move(outputs);
  }
  for (Json& output : graph["expectedOutputs"]) {
    if (output.is_object()) output.erase("data");
  }
  return jsonLine(graph);
}

/// Calls `step`, and gives the backend's error, if it reports one and lives.
template <class Step>
std::optional<Error> attempt(const Step& step) {
  try {
    step();
    return std::nullopt;
  } catch (const BackendLost&) {
    throw;
  } catch (const BackendUnavailable&) {
    throw;
  } catch (const Error& error) {
    return error;
  }
}

/// The same for a step that makes graphs or buffers. It waits until they are released, so that a
/// crash in doing so falls to this case and not to the next.
template <class Step>
std::optional<Error> attemptAndFinish(Backend& backend, const Step& step) {
  const std::optional<Error> error = attempt(step);
  const std::optional<Error> lateError = attempt([&] { backend.finish(); });
  return error ? error : lateError;
}

/// Runs the judge's own variant of a case, whose outputs are already in hand. So a backend is not
/// blamed for what goes wrong here.
std::optional<std::vector<Tensor>> computeVariant(Backend& backend, const Graph& graph,
                                                  std::span<const Tensor> inputs) {
  std::optional<std::vector<Tensor>> outputs;
  if (whyUnsupported(backend.info().limits, graph)) return outputs;
  try {
    attemptAndFinish(backend, [&] { outputs = compute(backend, graph, inputs); });
  } catch (const BackendLost&) {  // NOLINT(bugprone-empty-catch): the next case starts a worker.
  }
  return outputs;
}

Verdict checkAdvertised(Backend& backend) {
  const SupportLimits limits = backend.info().limits;
  std::vector<std::string> untrue = untrueLimits(limits, [&](const Graph& graph) {
    const std::optional<Error> error = attemptAndFinish(backend, [&] { backend.compile(graph); });
    return error ? std::optional(describeError(*error)) : std::nullopt;
  });
  if (untrue.empty()) return {};
  Verdict verdict = breach(Status::Refused, "opSupportLimits() advertises what does not compile");
  verdict.diagnoses = std::move(untrue);
  return verdict;
}

}  // namespace

Trial::Trial(const Profile& profile, const CaseEntry& entry)
    : profile_(profile), blank_{.name = entry.name, .file = entry.file} {
  blank_.operators = entry.operators;
  try {
    case_ = entry.load();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::BadFile) throw error.within(entry.file + ": " + entry.name);
    whyNoCase_ = error;
  }
  fileExpectsError_ = entry.expectedError;
  if (entry.expectedError && case_ && findWptRejection(case_->graph)) {
    // A backend that builds this graph is judged against the reference.
    case_->expected.clear();
    describe();
  } else if (entry.expectedError) {
    blank_.check = Check::Rejection;
    blank_.required = true;
    invalidSource_ = entry.source;
  } else if (case_) {
    describe();
  }
}

Trial::Trial(const Profile& profile, Case testCase)
    : profile_(profile), blank_{.name = testCase.name}, case_(std::move(testCase)) {
  CaseEntry entry;
  describeGraph(entry, case_->graph);
  blank_.operators = std::move(entry.operators);
  describe();
}

void Trial::describe() {
  blank_.check = case_->inputs ? Check::Values : Check::Shapes;
  isRejectedByWpt_ = findWptRejection(case_->graph).has_value();
  const Node& first = case_->graph.nodes.front();
  const Descriptor& data = case_->graph.descriptor(first.inputs[dataInput(*first.op)]);
  blank_.dataType = name(data.dataType);
  blank_.rank = data.rank();
  blank_.required = !case_->definedOutputs && !whyUnsupported(requiredLimits(), case_->graph);
  // This one is about every operator, and must not count against the one that it happens to run.
  if (case_->scenario == Scenario::Limits) blank_.operators.clear();
}

Result Trial::conclude(Verdict verdict) const {
  Result result = blank_;
  result.verdict = std::move(verdict);
  return result;
}

Judge& Trial::judge() { return judge_ ? *judge_ : judge_.emplace(profile_, *case_); }

std::optional<Result> Trial::screen(const Terms& terms) const {
  if (terms.claim) {
    std::optional<std::string> outside;
    if (case_) outside = terms.claim->whyUnclaimed(case_->graph);
    for (const std::string& op : blank_.operators) {
      if (!case_ && !terms.claim->claims(op)) outside = op;
    }
    if (outside) {
      Result result = conclude({Status::Unsupported, "the claim leaves out " + *outside});
      result.claimed = false;
      return result;
    }
  }
  if (blank_.check == Check::Rejection) return std::nullopt;
  if (whyNoCase_) {
    if (whyNoCase_->kind() == ErrorKind::NotSupportedError) {
      return conclude({Status::Unsupported, whyNoCase_->what()});
    }
    return conclude(breach(Status::Fail, "the case expects no error, but its graph is not valid: " +
                                             describeError(*whyNoCase_)));
  }
  for (std::size_t i = 0; i < case_->expected.size(); ++i) {
    const Port& port = case_->graph.outputs[i];
    if (case_->expected[i].descriptor == case_->graph.descriptor(port.operand)) continue;
    return conclude(breach(
        Status::Fail, fmt::format("the file gives output '{}' as {}, but the graph makes it {}",
                                  port.name, toString(case_->expected[i].descriptor),
                                  toString(case_->graph.descriptor(port.operand)))));
  }
  return std::nullopt;
}

Result Trial::run(Backend& backend, const Terms& terms) {
  culprit_ = nullptr;
  if (std::optional<Result> result = screen(terms)) return *std::move(result);
  Result result = blank_;
  try {
    result.verdict = blank_.check == Check::Rejection ? checkRejection(backend)
                                                      : checkGraph(backend, terms, result.devices);
  } catch (const BackendLost& lost) {
    result.verdict = breach(lost.status(), lost.what());
    result.log = lost.log();
    return result;
  }
  // A rejection is no evidence of right values.
  if (isRejectedByWpt_ && result.status() == Status::Pass && result.verdict.elements == 0 &&
      blank_.check == Check::Values) {
    result.check = Check::Rejection;
  }
  if (auto* const isolated = dynamic_cast<IsolatedBackend*>(&backend)) {
    std::string log = isolated->takeLog();
    if (isFailure(result.status())) result.log = std::move(log);
  }
  return result;
}

Verdict Trial::checkRejection(Backend& backend) const {
  if (!backend.info().validates) {
    return {Status::Unsupported, "the backend takes only graphs that are already validated"};
  }
  if (std::ranges::any_of(blank_.operators,
                          [](const auto& op) { return isDraft(findOperator(op)); })) {
    return {Status::Unsupported, "a backend gets only the expansion of a valid call of a draft"};
  }
  const std::string graph = graphToRefuse(invalidSource_);
  const std::optional<Error> error = attempt([&] { backend.validate(graph); });
  if (error && error->kind() == ErrorKind::TypeError) return {};
  Verdict verdict = breach(
      Status::Fail, "expected a TypeError, but " + (error ? "got " + describeError(*error)
                                                          : std::string("the graph was built")));
  if (whyNoCase_) verdict.notes.push_back(fmt::format("it is invalid: {}", whyNoCase_->what()));
  return verdict;
}

Verdict Trial::judgeBuildError(std::string_view context, const Error& error) const {
  if (isRejectedByWpt_ && error.kind() == ErrorKind::TypeError) {
    return {.notes = {"rejects a graph that the specification allows, as WPT expects"}};
  }
  return breach(Status::Refused, fmt::format("{}: {}", context, describeError(error)));
}

Verdict Trial::checkShapes(Backend& backend) const {
  const Graph& graph = case_->graph;
  std::map<std::string, Descriptor> outputs;
  if (const auto error =
          attempt([&] { outputs = backend.validate(jsonLine(writeGraph(graph))); })) {
    return judgeBuildError("the builder refused a valid graph", *error);
  }
  for (const Port& port : graph.outputs) {
    const auto found = outputs.find(port.name);
    if (found != outputs.end() && found->second == graph.descriptor(port.operand)) continue;
    return breach(Status::Fail,
                  fmt::format("output '{}' is {}, and must be {}", port.name,
                              found == outputs.end() ? "missing" : toString(found->second),
                              toString(graph.descriptor(port.operand))));
  }
  return {};
}

Verdict Trial::checkLimits(const SupportLimits& limits, const Terms& terms) const {
  const std::optional<std::string> lack = whyUnsupported(limits, case_->graph);
  if (!lack) return {};
  const std::string reason = "the backend's limits allow " + *lack;
  // The specification lets every implementation choose its largest tensor.
  if (largestOperand(case_->graph) > limits.maxTensorByteLength)
    return {Status::Unsupported, reason};
  if (blank_.required)
    return breach(Status::Refused, reason + ", which the specification requires");
  if (terms.claim) return {Status::Refused, reason + ", which its claim includes"};
  return {Status::Unsupported, reason};
}

Verdict Trial::checkGraph(Backend& backend, const Terms& terms, std::vector<Device>& devices) {
  const Graph& graph = case_->graph;
  const BackendInfo& info = backend.info();
  if (Verdict verdict = checkLimits(info.limits, terms); verdict.status != Status::Pass) {
    return verdict;
  }
  if (!case_->inputs) {
    const bool isHuge =
        largestOperand(graph) > kMostBytesWithoutData ||
        std::ranges::any_of(graph.nodes, std::bind_front(hasOversizedSequence, std::cref(graph)));
    if (info.validates) {
      if (Verdict verdict = checkShapes(backend); isHuge || verdict.status != Status::Pass) {
        return verdict;
      }
    } else if (isHuge) {
      return {Status::Unsupported, "the case is only for a backend that validates graphs"};
    }
  }

  std::unique_ptr<Executable> executable;
  if (const auto error = attempt([&] { executable = backend.compile(graph); })) {
    return judgeBuildError("compiling failed", *error);
  }
  devices = executable->devices();
  std::vector<Tensor> outputs;
  const std::optional<Error> error = attemptAndFinish(backend, [&] {
    if (!case_->inputs) return executable.reset();
    outputs =
        computeInScenario(case_->scenario, backend, graph, std::move(executable), *case_->inputs);
  });
  if (error) return breach(Status::Fail, "the dispatch failed: " + describeError(*error));

  const auto isRequired = [&](const Device& device) { return device.kind == terms.requiredDevice; };
  if (terms.requiredDevice && (devices.empty() || !std::ranges::all_of(devices, isRequired))) {
    return {Status::Fail, fmt::format("it ran on {}, and the required device is {}",
                                      nnconform::describe(devices), name(*terms.requiredDevice))};
  }
  if (case_->scenario == Scenario::Limits) {
    if (Verdict verdict = checkAdvertised(backend); verdict.status != Status::Pass) return verdict;
  }
  if (!case_->inputs) return {};
  Verdict verdict = judge().judge(outputs, std::bind_front(computeVariant, std::ref(backend)));
  if (verdict.status == Status::Fail && judge().culprit()) culprit_ = &*judge().culprit();
  return verdict;
}

Result Trial::replay(const Recording& recording, const Terms& terms) {
  culprit_ = nullptr;
  if (std::optional<Result> result = screen(terms)) return *std::move(result);
  if (blank_.check != Check::Values || fileExpectsError_) {
    if (recording.isInFolder())
      return conclude({Status::Unsupported, "the case has no data to run"});
    // What is checked here is the file: its descriptors, above, or its word that this is invalid.
    if (blank_.check == Check::Rejection && case_) {
      return conclude(breach(Status::Fail, "the file expects a TypeError, but the graph is valid"));
    }
    if (blank_.check == Check::Shapes && !fileExpectsError_ && case_->expected.empty()) {
      return conclude({Status::Fail, "the file has no expectedOutputs"});
    }
    return conclude({});
  }
  if (terms.requiredDevice) {
    return conclude({Status::Fail, "recorded outputs do not say which device computed them"});
  }
  std::vector<Tensor> outputs;
  if (const auto error = attempt([&] { outputs = recording.outputsOf(*case_); })) {
    return conclude({Status::Fail, error->what()});
  }
  return conclude(judge().judgeRecorded(outputs));
}

}  // namespace nnconform
