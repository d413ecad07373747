// A result within its bracket is never given a range, so a bracket that strays is a false pass.

#include <iomanip>

#include "harness/judge/tests/judging.h"
#include "reference/loops/tensor_pass.h"
#include "reference/tolerance/brackets.h"
#include "reference/tolerance/ranges.h"

namespace nnconform {
namespace {

/// Gives how many brackets hold more than one value.
int expectWithinRanges(const Case& test, const std::string& profileName, bool allowsFloat16Steps) {
  const Profile& profile = profileNamed(profileName);
  const auto brackets =
      reference::bracketOutputs(test.graph, *test.inputs, profile, allowsFloat16Steps);
  if (brackets.empty()) return 0;
  const auto ranges =
      reference::computeIntervals(test.graph, *test.inputs, profile,
                                  {.without = ~reference::Alternatives().set(
                                       reference::kFloat16Arithmetic, allowsFloat16Steps)});
  int wide = 0;
  for (std::size_t k = 0; k < brackets.size(); ++k) {
    for (std::int64_t i = 0; i < brackets[k].low->size(); ++i) {
      const double low = reference::valueAt(*brackets[k].low, i);
      const double high = reference::valueAt(*brackets[k].high, i);
      if (!std::isfinite(low + high) || low > high) continue;
      wide += low < high ? 1 : 0;
      // Between its ends, the judge takes a bracket's word for everything but a zero.
      const reference::Range range = ranges[k].rounded(i);
      const auto holds = [&](double x) {
        return x == 0 ? range.low <= 0 && range.high >= 0 : range.contains(x);
      };
      if (holds(low) && holds(high) && (low == high || !range.endsOnly)) continue;
      ADD_FAILURE() << test.name << " under " << profileName << ", element " << i << ": ["
                    << std::setprecision(9) << low << ", " << high << "] is not within "
                    << ranges[k].describe(i);
      return wide;
    }
  }
  return wide;
}

int expectWithinRanges(const Case& test, std::uint64_t seed) {
  const bool allowsFloat16Steps = seed % 3 != 0;
  return expectWithinRanges(test, "default", allowsFloat16Steps) +
         expectWithinRanges(test, "strict", allowsFloat16Steps);
}

TEST(Brackets, LieWithinTheRangesOfEveryOperator) {
  int wide = 0;
  for (const Operator& op : allOperators()) {
    for (std::uint64_t seed = 0; seed < seedCount() * kDataStyleNames.size(); ++seed) {
      const Case test = generateCase(op, seed, settingsFor(seed));
      wide += expectWithinRanges(test, seed);
    }
  }
  EXPECT_GT(wide, 10000);
}

TEST(Brackets, LieWithinTheRangesOfShortGraphs) {
  int wide = 0;
  for (std::uint64_t seed = 0; seed < 50 * seedCount(); ++seed) {
    const Case test = generateGraph(2 + static_cast<int>(seed % 4), seed, settingsFor(seed));
    wide += expectWithinRanges(test, seed);
  }
  EXPECT_GT(wide, 1000);
}

}  // namespace
}  // namespace nnconform
