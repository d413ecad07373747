#include "accelerated/compiler/compile.h"

#include <algorithm>

#include <gtest/gtest.h>

#include "opset/expression.h"
#include "testcases/generator.h"

namespace nnconform::compiler {
namespace {

class Compile : public testing::Test {
 protected:
  Operand input(Shape shape, DataType type = DataType::Float32) {
    return builder_.input("x" + std::to_string(inputs_++), {type, std::move(shape)});
  }
  Operand weights(Shape shape) {
    return builder_.constant(Tensor({DataType::Float32, std::move(shape)}));
  }
  Program programOf(const Operand& y, const Target& target = {}) {
    return compile(builder_.build({{"y", y}}), target);
  }

  static std::int64_t count(const Step& step, Op op) {
    return std::ranges::count(step.expression.instructions, op, &Instruction::op);
  }

  GraphBuilder builder_;
  int inputs_ = 0;
};

TEST_F(Compile, ATreeOfElementwiseOperatorsIsOneMap) {
  const Program program =
      programOf(apply("relu", {input({4, 5}) * input({5}) + input({4, 5}) * input({4, 1})}));
  EXPECT_EQ(program.steps.size(), 1);
  EXPECT_TRUE(program.slotBytes.empty());
}

TEST_F(Compile, ABiasAndAHeadSplitJoinTheProduct) {
  const Operand y = apply("matmul", {input({8, 6}), weights({6, 6})}) + weights({6});
  const Program program = programOf(transpose(reshape(y, {8, 2, 3}), {1, 0, 2}));
  ASSERT_EQ(program.steps.size(), 1);
  EXPECT_TRUE(program.steps[0].is<Product>());
  EXPECT_EQ(program.steps[0].outputs[0].strides, (Ints{3, 24, 1}));
}

TEST_F(Compile, TransposesAroundAConvolutionCostNothing) {
  const Operand y =
      apply("conv2d", {transpose(input({1, 9, 9, 4}), {0, 3, 1, 2}), weights({5, 4, 3, 3})});
  EXPECT_EQ(programOf(transpose(apply("relu", {y}), {0, 2, 3, 1})).steps.size(), 1);
}

TEST_F(Compile, AShuffleOfChannelsLeavesThemLast) {
  const Operand image = transpose(input({1, 5, 7, 6}), {0, 3, 1, 2});
  const Operand turned = transpose(reshape(image, {1, 2, 3, 5, 7}), {0, 2, 1, 3, 4});
  const Program program =
      programOf(apply("conv2d", {reshape(turned, {1, 6, 5, 7}), weights({4, 6, 3, 3})}));
  EXPECT_EQ(program.steps.back().sources.at(0).strides[1], 1);
}

TEST_F(Compile, ATargetMayRefuseFusion) {
  const Target target = {.acceptsFused = [](const Step&) { return false; }};
  EXPECT_EQ(programOf(apply("exp", {input({3}) + input({3})}), target).steps.size(), 2);
}

TEST_F(Compile, WorkOnConstantsIsDoneOnce) {
  const Program program = programOf(input({3}) + apply("exp", {weights({3}) * weights({3})}));
  EXPECT_EQ(program.setup.size(), 1);
  ASSERT_EQ(program.steps.size(), 1);
  EXPECT_EQ(count(program.steps[0], Op::Exp), 0);
}

TEST_F(Compile, ACastStillRoundsAfterFusion) {
  const Program program = programOf(apply("exp", {cast(input({3}), DataType::Float16)}));
  ASSERT_EQ(program.steps.size(), 1);
  EXPECT_EQ(count(program.steps[0], Op::RoundToHalf), 1);
}

TEST_F(Compile, Float16StaysWideBetweenFusedOperators) {
  const Operand x = input({3}, DataType::Float16);
  EXPECT_EQ(count(programOf(x * x + x).steps.at(0), Op::RoundToHalf), 0);
}

TEST_F(Compile, AChainOfProductsTakesTurnsInTwoSlots) {
  Operand x = input({4, 4});
  for (int i = 0; i < 10; ++i) x = apply("matmul", {x, weights({4, 4})});
  EXPECT_EQ(programOf(x).slotBytes, (Ints{64, 64}));
}

TEST_F(Compile, TheSetupKeepsOnlyWhatTheStepsRead) {
  Operand w = weights({8, 8});
  for (int i = 0; i < 10; ++i) w = apply("matmul", {w, weights({8, 8})});
  const Program program = programOf(input({8, 8}) + w);
  EXPECT_EQ(program.slotBytes, (Ints{256, 256}));
  EXPECT_EQ(std::ranges::count(program.storages, Storage::kFolded, &Storage::kind), 1);
}

TEST(View, ReshapesOnlyWhereStridesCan) {
  const View columns = View{0, DataType::Float32, 0, {4, 6}, {6, 1}}.sliced(1, 1, 4);
  EXPECT_EQ(columns.split({2, 2, 2, 2}).strides, (Ints{12, 6, 2, 1}));
  EXPECT_EQ(columns.reshaped({16}), std::nullopt);
}

TEST(Lowering, EveryViewOfEveryOperatorLiesInsideItsStorage) {
  for (const Operator& op : allOperators()) {
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
      const Program program = compile(generateCase(op, seed).graph);
      const auto check = [&](const View& view) {
        std::int64_t least = view.offset;
        std::int64_t most = view.offset;
        for (std::int64_t axis = 0; axis < view.rank(); ++axis) {
          (view.strides[axis] < 0 ? least : most) += view.strides[axis] * (view.shape[axis] - 1);
        }
        EXPECT_GE(least, 0) << op.name;
        EXPECT_LT(most * byteSize(view.type), program.storages[view.storage].byteLength) << op.name;
      };
      for (const auto* steps : {&program.setup, &program.steps}) {
        for (const Step& step : *steps) step.forEachView(check);
      }
    }
  }
}

}  // namespace
}  // namespace nnconform::compiler
