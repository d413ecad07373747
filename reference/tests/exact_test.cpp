#include "reference/exact/exact.h"

#include <gtest/gtest.h>

#include "opset/expression.h"
#include "reference/reference.h"
#include "testcases/generator.h"
#include "testcases/recipe.h"

namespace nnconform::reference {
namespace {

ExactTensor exactValueOf(const Operand& result) {
  return evaluateExactly(result.builder().build({{"y", result}}), {}).front();
}

Tensor floatsOf(Shape shape, const std::vector<Number>& values) {
  return {{DataType::Float32, std::move(shape)}, values};
}

void expectSameValues(const ExactTensor& exact, const Tensor& expected, const std::string& what) {
  EXPECT_EQ(exact.unsettled, Ints()) << what;
  for (std::int64_t i = 0; i < expected.size(); ++i) {
    const Number a = exact.rounded.get(i);
    const Number b = expected.get(i);
    ASSERT_TRUE(std::isnan(a) ? std::isnan(b) : a == b) << what << ": " << a << " at " << i;
  }
}

TEST(ExactEvaluation, OfOneOperatorIsTheReference) {
  for (const Operator& op : allOperators()) {
    if (op.name == "gru" || op.name == "lstm") continue;  // The reference rounds at each cell.
    for (std::uint64_t seed = 0; seed < 40; ++seed) {
      const Case call = generateCase(
          op, seed,
          {.style = static_cast<DataStyle>(seed % kDataStyleNames.size()), .maxElements = 24});
      const std::vector<Tensor> expected = evaluate(call.graph, *call.inputs);
      const std::vector<ExactTensor> exact = evaluateExactly(call.graph, *call.inputs);
      for (std::size_t k = 0; k < exact.size(); ++k)
        expectSameValues(exact[k], expected[k], call.name);
    }
  }
}

// Each result cancels 100 bits, so each takes the second precision, and what it reads is traced.
TEST(ExactEvaluation, KeepsWhatEveryRoundingWouldLose) {
  GraphBuilder builder;
  const Operand x = builder.constant(floatsOf({2, 3}, {1, 2, 3, 4, 5, 6}));
  const Operand huge = builder.constant(floatsOf({2, 1}, {0x1p100, 0}));
  const Operand weights = builder.constant(floatsOf({1, 3}, {1, 1, -2}));
  const Operand third = (x + huge) / scalar(x, 3);
  expectSameValues(exactValueOf(apply("matmul", {weights, transpose(third, {1, 0})})),
                   floatsOf({1, 2}, {-1, -1}), "matmul");
  const Operand back = third * scalar(x, 3) - huge;
  expectSameValues(exactValueOf(apply("floor", {back})), floatsOf({2, 3}, {1, 2, 3, 4, 5, 6}),
                   "floor");
  const Operand picked = apply("gather", {reshape(x, {6}), cast(back, DataType::Int32)});
  expectSameValues(exactValueOf(picked), floatsOf({2, 3}, {2, 3, 4, 5, 6, 6}), "gather");
}

TEST(ExactEvaluation, BreaksATieToEven) {
  GraphBuilder builder;
  const Operand x = builder.constant(floatsOf({2}, {0x1p24, 0x1p24 + 2}));
  expectSameValues(exactValueOf((x + scalar(x, 1)) / scalar(x, 7) * scalar(x, 7)),
                   floatsOf({2}, {0x1p24, 0x1p24 + 4}), "a tie");
}

TEST(ExactEvaluation, SaysWhatItCannotSettle) {
  GraphBuilder builder;
  const Operand x = builder.constant(floatsOf({3}, {1000, 1e30, -1e30}));
  const Operand power = apply("exp", {x});
  const ExactTensor exact = exactValueOf(power / (power + scalar(x, 1)));
  EXPECT_EQ(exact.unsettled, Ints{1});
  EXPECT_EQ(exact.rounded.get(0), 1);
  EXPECT_EQ(exact.rounded.get(2), 0);
}

TEST(DefinedEvaluation, RoundsTheSpecificationsSoftplusToTheReferencesBits) {
  DefinedOperators definitions;
  definitions.read("harness/audit/definitions/specification-softplus.json");
  GraphBuilder builder;
  const Operand x = builder.constant(
      generate({.kind = Recipe::kMagnitudes, .max = 500}, {DataType::Float32, {2000}}));
  const Graph graph = builder.build({{"y", apply("softplus", {x})}});
  const DefinedOutputs defined = evaluateDefined(graph, {}, definitions);
  EXPECT_EQ(defined.unsettled, 0);
  EXPECT_EQ(defined.outputs, evaluate(graph, {}));
  EXPECT_NE(defined.outputs, evaluate(definitions.expand(graph), {}));
}

}  // namespace
}  // namespace nnconform::reference
