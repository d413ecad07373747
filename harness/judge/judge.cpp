#include "harness/judge/judge.h"

#include <fmt/format.h>

#include "harness/judge/distance_check.h"
#include "harness/judge/graph_check.h"
#include "reference/reference.h"
#include "reference/tolerance/wpt.h"

namespace nnconform {
namespace {

std::optional<Verdict> checkDescriptors(const Graph& graph, std::span<const Tensor> outputs) {
  Verdict verdict = {.status = Status::Fail, .authority = Authority::Specification};
  if (outputs.size() != graph.outputs.size()) {
    verdict.reason = fmt::format("there are {} outputs, and the graph has {}", outputs.size(),
                                 graph.outputs.size());
    return verdict;
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Descriptor& expected = graph.descriptor(graph.outputs[i].operand);
    if (outputs[i].descriptor() == expected) continue;
    verdict.reason = fmt::format("output '{}' is {}, and must be {}", graph.outputs[i].name,
                                 toString(outputs[i].descriptor()), toString(expected));
    return verdict;
  }
  return std::nullopt;
}

}  // namespace

class Judge::State {
 public:
  State(const Profile& profile, const Case& testCase) : profile_(profile), case_(testCase) {}

  /// A backend is given the expansion of a defined operator, so it may follow either.
  Verdict judge(std::span<const Tensor> outputs, const Rerun& rerun, bool mayUseFile) {
    Verdict verdict = judgeOnce(outputs, rerun, mayUseFile);
    if (verdict.status != Status::Fail || !case_.definedOutputs) return verdict;
    // Recorded outputs may come from the definition itself.
    if (unsettled_ && !rerun) {
      return {
          Status::Inconclusive,
          "the outputs differ from the expansion's, and the definition's value cannot be resolved"};
    }
    Case expansion = case_;
    expansion.definedOutputs = nullptr;
    Verdict second = State(profile_, expansion).judgeOnce(outputs, rerun, mayUseFile);
    second.notes.emplace_back(
        "follows the expansion, which rounding takes away from the definition");
    return second.status == Status::Fail ? verdict : second;
  }

  Verdict judgeOnce(std::span<const Tensor> outputs, const Rerun& rerun, bool mayUseFile) {
    const reference::StandardFloats standard;
    culprit.reset();
    if (auto failure = checkDescriptors(case_.graph, outputs)) return *failure;
    const bool isWpt = profile_.comparison == Profile::kWpt;
    const std::vector<Tensor>& expected = isWpt && mayUseFile ? fileValues() : referenceValues();
    const judging::ComparisonContext context = {profile_, case_.graph, *case_.inputs, expected,
                                                outputs};
    if (profile_.comparison != Profile::kRanges) return judging::checkDistance(context, distance());
    judging::GraphCheck check = judging::checkGraph(context, rerun);
    culprit = std::move(check.failingNodeCase);
    return check.verdict;
  }

  /// Whether the profile would fail a backend that gave the file's own values.
  bool fileValuesFail() {
    if (!fileValuesFail_) {
      const bool hasValues = std::ranges::any_of(
          case_.expected, [](const ExpectedOutput& output) { return output.values.has_value(); });
      fileValuesFail_ = hasValues && profile_.comparison != Profile::kWpt &&
                        judge(fileValues(), {}, false).status == Status::Fail;
    }
    return *fileValuesFail_;
  }

  std::optional<Case> culprit;

 private:
  const std::vector<Tensor>& referenceValues() {
    if (reference_.empty() && case_.definedOutputs) {
      reference_ = case_.definedOutputs();
      unsettled_ = reference_.empty();
    }
    if (reference_.empty()) reference_ = reference::evaluate(case_.graph, *case_.inputs);
    return reference_;
  }

  /// The reference's stand in for those that the file leaves out.
  const std::vector<Tensor>& fileValues() {
    for (std::size_t i = file_.size(); i < case_.graph.outputs.size(); ++i) {
      const bool given =
          i < case_.expected.size() && case_.expected[i].values &&
          case_.expected[i].descriptor == case_.graph.descriptor(case_.graph.outputs[i].operand);
      file_.push_back(given ? *case_.expected[i].values : referenceValues()[i]);
    }
    return file_;
  }

  Budget distance() const {
    if (profile_.comparison != Profile::kWpt || !case_.tolerance) {
      return reference::summedBudget(case_.graph, profile_);
    }
    const auto& [metric, value] = *case_.tolerance;
    return metric == Tolerance::kUlp ? Budget{.ulps = value} : Budget{.absolute = value};
  }

  const Profile& profile_;
  const Case& case_;
  std::vector<Tensor> reference_;
  bool unsettled_ = false;
  std::vector<Tensor> file_;
  std::optional<bool> fileValuesFail_;
};

Judge::Judge(const Profile& profile, const Case& testCase)
    : state_(std::make_unique<State>(profile, testCase)) {}

Judge::~Judge() = default;

Verdict Judge::judge(std::span<const Tensor> outputs, const Rerun& rerun) {
  const bool warns = state_->fileValuesFail();
  Verdict verdict = state_->judge(outputs, rerun, true);
  if (warns)
    verdict.notes.emplace_back("the file's own expected values would not pass this profile");
  return verdict;
}

Verdict Judge::judgeRecorded(std::span<const Tensor> outputs) {
  return state_->judge(outputs, {}, false);
}

const std::optional<Case>& Judge::culprit() const { return state_->culprit; }

Tolerance wptTolerance(const Graph& graph) {
  const Budget budget = reference::wptBudget(graph);
  if (budget.absolute > 0) return {Tolerance::kAbsolute, budget.absolute};
  return {Tolerance::kUlp, budget.ulps};
}

}  // namespace nnconform
