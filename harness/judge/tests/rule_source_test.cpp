#include "harness/judge/tests/judging.h"

namespace nnconform {
namespace {

Authority findRule(const Case& test, const std::vector<Number>& values) {
  const Verdict verdict = judgeValues(test, values, "strict");
  EXPECT_EQ(verdict.status, Status::Fail);
  return verdict.authority;
}

TEST(RuleSource, ASpecialValueAffectsOnlyTheElementsThatDependOnIt) {
  const Case quantize = caseOf("quantizeLinear", {listOf(kF32, {0.5, INFINITY}), listOf(kF32, {1}),
                                                  listOf(DataType::Uint8, {3})});
  EXPECT_EQ(findRule(quantize, {4, 255}), Authority::Specification);
  EXPECT_EQ(findRule(quantize, {3, 0}), Authority::Ruling);
  EXPECT_EQ(findRule(quantize, {4, 0}), Authority::Specification);

  const Case exponential = caseOf("exp", {listOf(kF32, {0, -INFINITY, NAN})});
  EXPECT_EQ(findRule(exponential, {2, 0, NAN}), Authority::Wpt);
  EXPECT_EQ(findRule(exponential, {1, 5, 7}), Authority::Ruling);
}

TEST(RuleSource, TheSpecificationDefinesSomeOperatorsOnSpecialValues) {
  EXPECT_EQ(findRule(caseOf("sign", {listOf(kF32, {NAN})}), {NAN}), Authority::Specification);
  EXPECT_EQ(findRule(caseOf("identity", {listOf(kF32, {INFINITY})}), {0}),
            Authority::Specification);
  EXPECT_EQ(findRule(caseOf("max", {listOf(kF32, {NAN}), listOf(kF32, {1})}), {2}),
            Authority::Ruling);
}

TEST(RuleSource, TheSpecificationIsSilentOnIntegerOverflowAndDivisionByZero) {
  const Case sum = caseOf("add", {listOf(kI32, {INT32_MAX, 1}), listOf(kI32, {1, 1})});
  EXPECT_EQ(findRule(sum, {7, 2}), Authority::Ruling);
  EXPECT_EQ(findRule(sum, {7, 3}), Authority::Specification);
  const Case quotient = caseOf("div", {listOf(kI32, {1, 7}), listOf(kI32, {0, 2})});
  EXPECT_EQ(findRule(quotient, {9, 3}), Authority::Ruling);
  EXPECT_EQ(findRule(quotient, {9, 4}), Authority::Specification);
}

TEST(RuleSource, OneViolationAmongManyRulingsDecides) {
  Tensor divisors({kI32, {5000}});
  divisors.set(3001, 1);
  EXPECT_EQ(findRule(caseOf("div", {listOf(kI32, {1}), divisors}), {9}), Authority::Specification);
}

}  // namespace
}  // namespace nnconform
