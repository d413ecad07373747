#include "harness/judge/distance_check.h"

#include <fmt/format.h>

#include "harness/judge/diagnosis.h"
#include "harness/judge/failure.h"
#include "harness/judge/rule_source.h"

namespace nnconform::judging {

Verdict checkDistance(const ComparisonContext& context, const Budget& budget) {
  const bool isWpt = context.profile.comparison == Profile::kWpt;
  const bool bitForBit = !isWpt && budget.ulps == 0 && budget.absolute == 0;
  const ElementIndices differing = findIndices(context.findDifferences(!bitForBit));
  Verdict verdict = {.elements = context.countElements(), .worstUlps = context.findMaxUlps()};
  ElementIndices wrong(differing.size());
  forEachElement(differing, [&](std::size_t output, std::int64_t element) {
    const double ulps = context.measureUlps(output, element);
    const auto error = static_cast<double>(
        std::abs(context.computed[output].get(element) - context.expected[output].get(element)));
    const double share = ulps == 0 ? 0 : std::fmin(ulps / budget.ulps, error / budget.absolute);
    if (bitForBit || !(share <= 1)) wrong[output].push_back(element);
    verdict.allowanceUsed = std::max(verdict.allowanceUsed, share);
  });
  if (countElements(wrong) == 0) return verdict;

  verdict = makeFailure(context, wrong, [&](std::size_t output, std::int64_t element) {
    const Tensor& expected = context.expected[output];
    std::string text = reference::valueText(expected.get(element), expected.dataType());
    if (bitForBit) return text + ", bit for bit";
    if (budget.absolute > 0) text += fmt::format(" ± {}", budget.absolute);
    if (budget.ulps > 0)
      text += fmt::format("{} ± {} ULP", budget.absolute > 0 ? " or" : "", budget.ulps);
    return text;
  });
  verdict.authority = isWpt ? Authority::Wpt : findRuleSource(context, wrong);
  verdict.diagnoses = diagnoseFailure(context, wrong);
  return verdict;
}

}  // namespace nnconform::judging
