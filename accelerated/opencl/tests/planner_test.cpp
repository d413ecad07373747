// How many programs and launches graphs need. These tests use no device.

#include "accelerated/opencl/planning/planner.h"

#include <algorithm>
#include <array>
#include <set>

#include <gmock/gmock.h>

#include "opset/error.h"
#include "opset/expression.h"
#include "opset/operators/normalization.h"
#include "testcases/generator.h"

namespace nnconform::opencl {
namespace {

Schedule scheduleOfLayer(std::int64_t rows, std::int64_t columns, Specialization specialization) {
  GraphBuilder builder;
  const auto constant = [&](Shape shape) {
    return builder.constant(Tensor({DataType::Float32, std::move(shape)}));
  };
  const Operand x = builder.input("x", {DataType::Float32, {rows, 100}});
  const Operand y = apply("matmul", {x, constant({100, columns})}) + constant({columns});
  return schedule(builder.build({{"y", apply("gelu", {y})}}),
                  {.units = 2, .lanes = 8, .specialization = specialization});
}

TEST(Planner, SharesAFewProgramsAmongAllSmallCases) {
  std::set<std::string> programs;
  for (const Operator& op : allOperators()) {
    for (std::uint64_t seed = 0; seed < 5; ++seed) {
      const Schedule planned =
          schedule(generateCase(op, seed).graph,
                   {.lanes = 8, .specialization = Specialization::ForOneDispatch});
      for (const Launch& launch : planned.steps) programs.insert(launch.definitions);
    }
  }
  EXPECT_LE(programs.size(), 16U);
}

TEST(Planner, FusesALayerAndPassesItsSizesAsArguments) {
  const Schedule one = scheduleOfLayer(120, 300, Specialization::ForManyDispatches);
  const Schedule other = scheduleOfLayer(600, 1001, Specialization::ForManyDispatches);
  ASSERT_EQ(one.steps.size(), 1U);
  ASSERT_EQ(other.steps.size(), 1U);
  EXPECT_EQ(one.steps[0].definitions, other.steps[0].definitions);
  EXPECT_FALSE(one.setup.empty()) << "the weights are packed once";
}

TEST(Planner, SpecializesForOneDispatchOnlyWhatIsLarge) {
  EXPECT_EQ(scheduleOfLayer(120, 300, Specialization::ForOneDispatch).steps.back().kernel,
            Kernel::Interpreter);
  EXPECT_EQ(scheduleOfLayer(1200, 3000, Specialization::ForOneDispatch).steps.back().kernel,
            Kernel::ProductCpu);
}

TEST(Planner, SpecializesSmallStepsOnlyIfTheyShareAProgram) {
  // Each softmax takes the two operators after it as its tail.
  const auto interpretedTails = [](bool alike) {
    const std::array unary = {"abs", "cos", "erf", "exp", "log", "neg", "sin", "tan"};
    GraphBuilder builder;
    Operand y = builder.input("x", {DataType::Float32, {64}});
    for (std::size_t i = 0; i < 64; ++i) {
      y = apply("softmax", {y}, SoftmaxOptions{0});
      y = apply(unary[alike ? 0 : i % 8], {apply(unary[alike ? 1 : i / 8], {y})});
    }
    const Schedule planned =
        schedule(builder.build({{"y", y}}),
                 {.lanes = 8, .specialization = Specialization::ForManyDispatches});
    return std::ranges::count(planned.steps, Kernel::Interpreter, &Launch::kernel);
  };
  EXPECT_EQ(interpretedTails(true), 0);
  EXPECT_EQ(interpretedTails(false), 64);
}

/// Plans a large product for a device with matrix units that runs work-groups of up to
/// `maxGroupSize`.
Launch planLargeProduct(DataType type, std::int64_t maxGroupSize) {
  GraphBuilder builder;
  const Operand x = builder.input("x", {type, {2048, 2048}});
  const Tuning tuning = {.units = 8,
                         .group = 256,
                         .specialization = Specialization::Always,
                         .matrixUnits = MatrixUnits::Ptx};
  const auto findRejection = [&](const Launch& launch) -> std::optional<std::string> {
    if (launch.groupSize <= maxGroupSize) return std::nullopt;
    return "the work-group is too large";
  };
  const Graph graph = builder.build({{"y", apply("matmul", {x, x})}});
  return scheduleWithFallback(graph, tuning, findRejection).steps.at(0);
}

TEST(Planner, UsesMatrixUnitsOnlyForFloat16) {
  EXPECT_EQ(planLargeProduct(DataType::Float16, 256).kernel, Kernel::ProductMatrix);
  EXPECT_EQ(planLargeProduct(DataType::Float32, 256).kernel, Kernel::ProductGpu);
}

TEST(Planner, FallsBackUntilTheDeviceAcceptsEveryLaunch) {
  const Launch launch = planLargeProduct(DataType::Float16, 64);
  EXPECT_EQ(launch.kernel, Kernel::ProductGpu);
  EXPECT_EQ(launch.groupSize, 64);
  EXPECT_THAT([] { planLargeProduct(DataType::Float16, 32); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("the work-group is too large")));
}

}  // namespace
}  // namespace nnconform::opencl
