#include "harness/judge/findings.h"

#include <format>

#include "harness/judge/diagnosis.h"
#include "harness/judge/output_traits.h"
#include "harness/judge/rule_source.h"

namespace nnconform::judging {
namespace {

/// The number of ill-conditioned elements in outputs where they are more than the few that a
/// discontinuous operator flips, each because its input lies at a step.
std::int64_t countIllConditioned(const ComparisonContext& context, const Findings& findings) {
  if (countElements(findings.illConditioned) == 0) return 0;
  const std::vector<OutputTraits> traits = analyzeOutputs(context.graph);
  std::int64_t total = 0;
  for (std::size_t k = 0; k < traits.size(); ++k) {
    const std::int64_t count = std::ssize(findings.illConditioned[k]);
    const double fraction =
        static_cast<double>(count) / static_cast<double>(context.expected[k].size());
    const double maxFraction =
        traits[k].hasDiscontinuity ? context.profile.inconclusive.stepFraction : 0;
    total += fraction > maxFraction ? count : 0;
  }
  return total;
}

Verdict describeViolation(const ComparisonContext& context, const Violation& violation) {
  Verdict verdict = makeFailure(context, violation.elements, violation.describeAllowed);
  if (violation.reason.empty()) {
    verdict.authority = findRuleSource(context, violation.elements);
  } else {
    verdict.reason = violation.reason;
  }
  if (violation.isEstimate) verdict.reason.insert(0, "about ");
  verdict.diagnoses = diagnoseFailure(context, violation.elements);
  return verdict;
}

}  // namespace

bool isUninformative(const Profile& profile, DataType type, double error, double limit,
                     double magnitude) {
  const InconclusiveLimits& limits = profile.inconclusive;
  if (limit <= limits.errorFraction * magnitude) return false;
  if (!isFloat(type)) return !(error <= limits.errorFraction * magnitude);
  const reference::Format& format = reference::formatOf(type);
  const double fraction = std::min(limits.errorFraction, limits.errorUlps * format.epsilon());
  return !(error <= std::max(fraction * magnitude, format.leastNormal));
}

Verdict decideVerdict(const ComparisonContext& context, const Findings& findings) {
  if (findings.violation) return describeViolation(context, *findings.violation);
  Verdict verdict = {.elements = context.countElements(),
                     .worstUlps = context.findMaxUlps(),
                     .allowanceUsed = findings.allowanceUsed};
  const double unspecifiedFraction =
      static_cast<double>(findings.unspecifiedCount) / static_cast<double>(verdict.elements);
  if (const std::int64_t count =
          std::max(countIllConditioned(context, findings), findings.unexplainedCount);
      count > 0) {
    verdict.status = Status::Inconclusive;
    verdict.reason = std::format(
        "the errors of {} of {} elements are large, but the case is so ill-conditioned that a "
        "conforming implementation's may be too",
        count, verdict.elements);
  } else if (unspecifiedFraction > context.profile.inconclusive.unspecifiedFraction) {
    verdict.status = Status::Inconclusive;
    verdict.reason = std::format("the values of {} of {} elements are unspecified",
                                 findings.unspecifiedCount, verdict.elements);
  } else {
    for (const reference::AlternativeInfo& alternative : reference::allAlternatives()) {
      if (findings.usedAlternatives[alternative.id])
        verdict.notes.emplace_back(alternative.description);
    }
  }
  return verdict;
}

}  // namespace nnconform::judging
