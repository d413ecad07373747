// The expected tolerances are those that WPT's own JavaScript gives at 7aceb5837f.

#include "reference/tolerance/wpt.h"

#include <gmock/gmock.h>

#include "opset/expression.h"
#include "opset/operators/reduction.h"
#include "opset/operators/resample.h"

namespace nnconform {
namespace {

class WptTolerance : public testing::Test {
 protected:
  /// Applies each of `operators` in turn to a new input.
  Operand buildChain(std::initializer_list<std::string_view> operators,
                     DataType type = DataType::Float32) {
    Operand result = builder_.input("x" + std::to_string(inputCount_++), {type, {1, 1, 2, 3}});
    for (const std::string_view op : operators) result = apply(op, {result});
    return result;
  }

  double computeUlps(const Operand& output) {
    return reference::wptBudget(builder_.build({{"y", output}})).ulps;
  }

  GraphBuilder builder_;
  int inputCount_ = 0;
};

TEST_F(WptTolerance, OneOperatorHasTheToleranceOfItsTestFile) {
  EXPECT_EQ(computeUlps(buildChain({"exp"})), 32);
}

TEST_F(WptTolerance, OperatorsOutsideTheHarnessTableAddNothing) {
  const Operand output = buildChain({"exp", "log", "sqrt", "reciprocal", "sin", "erf", "tanh",
                                     "layerNormalization", "instanceNormalization"});
  const Budget budget = reference::wptBudget(builder_.build({{"y", output}}));
  EXPECT_EQ(budget.ulps, 16);
  EXPECT_EQ(budget.absolute, 0);
}

TEST_F(WptTolerance, TheOutputTypeSelectsTheTableEntry) {
  EXPECT_EQ(computeUlps(cast(buildChain({"sigmoid", "leakyRelu"}), DataType::Float16)), 10 + 2);
}

TEST_F(WptTolerance, AnIntegerOperatorTakesTheEntryOfAFloatOutput) {
  const Operand x = buildChain({}, DataType::Int32);
  EXPECT_EQ(computeUlps(cast(x + x, DataType::Float32)), 1);
}

TEST_F(WptTolerance, OnlyReductionsAndResamplingCountForAnIntegerOutput) {
  const Operand resampled =
      apply("resample2d", {buildChain({"tanh"})}, Resample2dOptions{.mode = Interpolation::Linear});
  EXPECT_EQ(computeUlps(cast(apply("reduceMean", {resampled}), DataType::Int32)), 1 + (6 + 2));
}

TEST_F(WptTolerance, APoolBeforeAnIntegerOutputCancelsTheWholeSum) {
  EXPECT_EQ(computeUlps(cast(buildChain({"maxPool2d", "reduceMean"}), DataType::Int32)), 0);
}

TEST_F(WptTolerance, TheFirstOutputDecidesForAll) {
  const Operand sigmoid = buildChain({"sigmoid"});
  const Graph graph =
      builder_.build({{"y", buildChain({"abs"}, DataType::Float16)}, {"z", sigmoid}});
  EXPECT_EQ(reference::wptBudget(graph).ulps, 10);
}

TEST_F(WptTolerance, ABudgetThatAProfileChangesIsAdded) {
  Profile profile = loadProfile("wpt");
  profile.rule(findOperator("exp"), DataType::Float32).budget.ulps = 77;
  const Graph graph = builder_.build({{"y", buildChain({"exp", "log", "tanh"})}});
  EXPECT_EQ(reference::summedBudget(graph, profile).ulps, 77 + 16);
}

}  // namespace
}  // namespace nnconform
