// Nothing past the allowance may pass.

#include "harness/judge/tests/judging.h"
#include "reference/tolerance/ranges.h"
#include "testcases/generator.h"

namespace nnconform {
namespace {

/// The next value of the type beyond one end of a range, unless that is past the type's own end.
std::optional<Number> justPast(const reference::Range& range, DataType type, Number expected,
                               bool up) {
  const reference::Format& format = reference::formatOf(type);
  const double end = up ? range.high : range.low;
  const double step = up ? 1 : -1;
  const Number past = !isFloat(type) ? (range.farthest() > 0x1p52 ? expected : end) + step
                      : up           ? format.up(std::nextafter(end, INFINITY))
                                     : format.down(std::nextafter(end, -INFINITY));
  return past >= lowest(type) && past <= highest(type) ? std::optional(past) : std::nullopt;
}

TEST(Tightness, EveryOperatorFailsOneElementJustPastItsAllowance) {
  // A transform's errors do not follow an element's own terms, so no interval holds them.
  Profile direct = loadProfile("default");
  const Profile strict = loadProfile("strict");
  for (Rule& rule : direct.rules) rule.accepted.reset(reference::kFastConvolution);
  for (const Operator& op : allOperators()) {
    int tried = 0;
    for (std::uint64_t seed = 0; seed < 6; ++seed) {
      const Profile& profile = seed % 2 == 0 ? direct : strict;
      const Case test = generateCase(op, seed, {.maxElements = 64});
      const std::vector<Tensor> right = referenceOn(test);
      const DataType type = right[0].dataType();
      const auto element = static_cast<std::int64_t>(seed * 7 % right[0].size());
      const reference::Range range =
          reference::computeIntervals(test.graph, *test.inputs, profile)[0].rounded(element);
      if (!range.hasFinite() || range.hasSpecial()) continue;
      std::vector<std::optional<Number>> faults = {
          justPast(range, type, right[0].get(element), true),
          justPast(range, type, right[0].get(element), false)};
      if (isFloat(type)) faults.insert(faults.end(), {NAN, INFINITY});
      for (const std::optional<Number>& fault : faults) {
        if (!fault) continue;
        std::vector<Tensor> wrong = right;
        wrong[0].set(element, *fault);
        const Verdict verdict = Judge(profile, test).judgeRecorded(wrong);
        EXPECT_EQ(verdict.status, Status::Fail)
            << test.name << " under " << profile.name << ": " << *fault;
        EXPECT_EQ(verdict.wrongElements, 1) << test.name;
        ++tried;
      }
    }
    EXPECT_GT(tried, 0) << op.name;
  }
}

/// The test above takes the ranges as they are. This one holds them to a size known beforehand.
TEST(Tightness, NoOperatorAllowsFloat32AThousandthOfItsLargestResult) {
  for (const Operator& op : allOperators()) {
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
      const Case test =
          generateCase(op, seed, {.maxElements = 64, .dataTypes = {DataType::Float32}});
      std::vector<Tensor> outputs = referenceOn(test);
      if (outputs[0].dataType() != DataType::Float32) continue;
      const std::vector<Number> values = outputs[0].values();
      const auto largest =
          std::ranges::max_element(values, {}, [](Number x) { return std::abs(x); });
      if (!std::isnormal(*largest)) continue;
      outputs[0].set(largest - values.begin(), *largest * 1.001L);
      EXPECT_EQ(verdictOn(test, outputs, "strict").status, Status::Fail) << test.name;
    }
  }
}

TEST(Tightness, AWrongShapeTypeOrCountOfOutputsFails) {
  for (const Operator& op : allOperators()) {
    const Case test = generateCase(op, 1, {.maxElements = 16});
    std::vector<Tensor> outputs = referenceOn(test);
    Descriptor other = outputs[0].descriptor();
    other.shape = {other.elementCount(), 1, 1, 1, 1, 1, 2};
    outputs[0] = Tensor(other);
    EXPECT_THAT(verdictOn(test, outputs).reason, testing::HasSubstr("and must be")) << op.name;
    EXPECT_EQ(verdictOn(test, {}).status, Status::Fail) << op.name;
  }
}

}  // namespace
}  // namespace nnconform
