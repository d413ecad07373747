#include "harness/judge/fused_operators.h"

#include "harness/judge/tests/judging.h"
#include "opset/operators/activation.h"

namespace nnconform {
namespace {

/// The operators that remain of a formula after fusion, or none if nothing is fused.
template <class Build>
std::vector<std::string_view> listFusedOperators(DataType type, Build build) {
  const Case test =
      caseOf({Tensor({type, {3, 40}})}, [&](const Operands& x) { return build(x[0]); });
  std::vector<std::string_view> names;
  for (const Node& node : judging::fuseDecompositions(test.graph).value_or(Graph()).nodes)
    names.push_back(node.op->name);
  return names;
}

Operand buildHardSwish(const Operand& x, Number offset) {
  return x * nnconform::apply("clamp", {x + scalar(x, offset)}, ClampOptions{0, 6}) / scalar(x, 6);
}

TEST(FusedOperators, AreRecognizedInAnyAlgebraicForm) {
  using testing::ElementsAre;
  for (const DataType type : {kF32, kF16}) {
    EXPECT_THAT(
        listFusedOperators(
            type, [](const Operand& x) { return buildHardSwish(nnconform::apply("neg", {x}), 3); }),
        ElementsAre("neg", "hardSwish"));
    EXPECT_THAT(
        listFusedOperators(type,
                           [](const Operand& x) {
                             return (nnconform::apply("erf", {x / scalar(x, std::sqrt(2.0))}) +
                                     scalar(x, 1)) *
                                    x * scalar(x, 0.5);
                           }),
        ElementsAre("gelu"));
    EXPECT_THAT(listFusedOperators(type,
                                   [](const Operand& x) {
                                     return nnconform::apply(
                                         "log", {nnconform::apply("exp", {x}) + scalar(x, 1)});
                                   }),
                ElementsAre("softplus"));
    EXPECT_THAT(listFusedOperators(type,
                                   [](const Operand& x) {
                                     const Operand powers = nnconform::apply("exp", {x});
                                     return powers / reduceKeeping("reduceSum", powers, {1});
                                   }),
                ElementsAre("softmax"));
    EXPECT_THAT(listFusedOperators(
                    type,
                    [](const Operand& x) {
                      const Operand centered = x - reduceKeeping("reduceMean", x, {1});
                      const Operand variance =
                          reduceKeeping("reduceMean", centered * centered, {1});
                      return centered / nnconform::apply("sqrt", {variance + scalar(x, 1e-3)});
                    }),
                ElementsAre("layerNormalization"));
  }
}

TEST(FusedOperators, ANearMissIsNotRecognized) {
  EXPECT_THAT(listFusedOperators(kF32, [](const Operand& x) { return buildHardSwish(x, 3.0001); }),
              testing::IsEmpty());
  EXPECT_THAT(listFusedOperators(kF16, [](const Operand& x) { return buildHardSwish(x, 3.02); }),
              testing::IsEmpty());
}

TEST(FusedOperators, AFunctionThatDiffersOnlyOnTheCasesInputsFails) {
  const Case test = caseOf({listOf(kF32, {1000, 2})}, [](const Operands& x) {
    return reduceKeeping("reduceMean", nnconform::apply("clamp", x, ClampOptions{-100, 100}), {0});
  });
  EXPECT_EQ(statusOf(test, {501}), Status::Fail);
}

TEST(FusedOperators, PassUnderDefaultWithANote) {
  const float x = -2.991833F;
  const Case test = caseOf({listOf(kF32, {x})},
                           [](const Operands& inputs) { return buildHardSwish(inputs[0], 3); });
  const float fused = x * (x * (1.0F / 6) + 0.5F);
  EXPECT_THAT(judgeValues(test, {fused}).notes,
              testing::ElementsAre("runs one operator in place of its decomposition"));
  EXPECT_EQ(statusOf(test, {fused}, "strict"), Status::Fail);
  EXPECT_EQ(statusOf(test, {fused * 1.01}), Status::Fail);
}

}  // namespace
}  // namespace nnconform
