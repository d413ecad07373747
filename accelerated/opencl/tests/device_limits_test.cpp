// Devices that flush subnormals, or that allocate only small buffers.

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include <gmock/gmock.h>

#include "accelerated/opencl/planning/planner.h"
#include "harness/judge/judge.h"
#include "opset/error.h"
#include "opset/expression.h"
#include "opset/operators/activation.h"
#include "opset/operators/reduction.h"
#include "testcases/case_file.h"
#include "testcases/generator.h"

namespace nnconform::opencl {
namespace {

/// The smallest allocation limit within which all of a graph's operands are valid.
std::int64_t findLargestOperandBytes(const Graph& graph) {
  std::int64_t bytes = 0;
  for (const OperandInfo& operand : graph.operands) {
    bytes = std::max(bytes, operand.descriptor.byteLength());
  }
  return bytes;
}

TEST(AllocationLimit, FeedForwardOperatorsNeedNoBufferLargerThanTheirOperands) {
  for (const Operator& op : allOperators()) {
    // These hold the float32 gates of one time step, for the whole batch.
    if (op.name.starts_with("gru") || op.name.starts_with("lstm")) continue;
    for (std::uint64_t seed = 0; seed < 24; ++seed) {
      const Graph graph = generateCase(op, seed, {.maxElements = 20'000}).graph;
      // The interpreter's code and the tables of a resampling are small, but have a minimum size.
      const std::int64_t limit = std::max<std::int64_t>(findLargestOperandBytes(graph), 4096);
      const Tuning tuning = {
          .units = 64,
          .lanes = seed % 2 == 0 ? 8 : 1,
          .group = seed % 2 == 0 ? 1 : 256,
          .specialization = seed % 4 < 2 ? Specialization::Never : Specialization::Always,
          .maxBufferBytes = limit};
      EXPECT_NO_THROW(schedule(graph, tuning)) << op.name << ", seed " << seed;
    }
  }
}

TEST(AllocationLimit, AnOversizedBufferIsReportedWithBothSizes) {
  GraphBuilder builder;
  const Operand x = builder.input("x", {DataType::Float32, {2000}});
  const Graph graph = builder.build({{"y", x * x}});
  EXPECT_THAT([&] { schedule(graph, {.maxBufferBytes = 7999}); },
              testing::ThrowsMessage<Error>(testing::ContainsRegex("8000 bytes.* 7999 bytes")));
}

TEST(AllocationLimit, CasesThatFillTheLargestBufferPass) {
  if (openClDevices().empty()) GTEST_SKIP() << "no OpenCL driver is installed";
  const Profile strict = loadProfile("strict");
  for (const CaseEntry& entry : readCaseFile("accelerated/opencl/tests/allocation_limit.json")) {
    const Case testCase = entry.load();
    OpenClOptions options = OpenClOptions::fromEnvironment(Specialization::Never);
    options.maxBufferBytes = findLargestOperandBytes(testCase.graph);
    for (const KernelShape shape : {KernelShape::Cpu, KernelShape::Gpu}) {
      options.shape = shape;
      const std::vector<Tensor> outputs =
          compute(*makeOpenClBackend(options), testCase.graph, *testCase.inputs);
      const Verdict verdict = Judge(strict, testCase).judge(outputs);
      EXPECT_EQ(name(verdict.status), "pass") << entry.name << ": " << verdict.reason;
    }
  }
}

/// Makes PoCL flush subnormals, and skips on a driver that keeps them.
class FlushedSubnormals : public testing::TestWithParam<Specialization> {
 protected:
  static constexpr Number kUnit = 0x1p-149;

  void SetUp() override {
    if (openClDevices().empty()) GTEST_SKIP() << "no OpenCL driver is installed";
    setenv("POCL_EXTRA_BUILD_FLAGS", "-cl-denorms-are-zero", 1);
    backend_ = makeOpenClBackend(OpenClOptions::fromEnvironment(GetParam()));
    if (evaluate("add", {{kUnit}, {kUnit}}).front() != 0) GTEST_SKIP() << "subnormals are kept";
  }
  void TearDown() override { unsetenv("POCL_EXTRA_BUILD_FLAGS"); }

  std::vector<Number> evaluate(std::string_view op, const std::vector<std::vector<Number>>& values,
                               const Options& options = {}) {
    GraphBuilder builder;
    std::vector<Tensor> inputs;
    Operands operands;
    for (const std::vector<Number>& elements : values) {
      inputs.emplace_back(Descriptor{DataType::Float32, {std::ssize(elements)}}, elements);
      operands.push_back(builder.input(std::to_string(inputs.size()), inputs.back().descriptor()));
    }
    const Graph graph = builder.build({{"y", apply(op, operands, options)}});
    return compute(*backend_, graph, inputs).front().values();
  }

  std::unique_ptr<Backend> backend_;
};

TEST_P(FlushedSubnormals, SelectionsAreExact) {
  using testing::ElementsAre;
  const std::vector<Number> a = {-5 * kUnit, 5 * kUnit, -5 * kUnit, 0};
  const std::vector<Number> b = {0, 2 * kUnit, -2 * kUnit, 2 * kUnit};
  EXPECT_THAT(evaluate("max", {a, b}), ElementsAre(0, 5 * kUnit, -2 * kUnit, 2 * kUnit));
  EXPECT_THAT(evaluate("min", {a, b}), ElementsAre(-5 * kUnit, 2 * kUnit, -5 * kUnit, 0));
  EXPECT_THAT(evaluate("relu", {a}), ElementsAre(0, 5 * kUnit, 0, 0));
  EXPECT_THAT(evaluate("clamp", {a}, ClampOptions{-kUnit, 0}), ElementsAre(-kUnit, 0, -kUnit, 0));
  EXPECT_THAT(evaluate("reduceMax", {b}), ElementsAre(2 * kUnit));
  EXPECT_THAT(evaluate("reduceMin", {{5 * kUnit, 2 * kUnit, 8 * kUnit}}), ElementsAre(2 * kUnit));
}

TEST_P(FlushedSubnormals, GeluHalvesTheSmallestNormals) {
  EXPECT_THAT(evaluate("gelu", {{0x1p-125, -0x1p-125, 0x1p-126}}),
              testing::ElementsAre(0x1p-126, -0x1p-126, 0));
}

INSTANTIATE_TEST_SUITE_P(, FlushedSubnormals,
                         testing::Values(Specialization::Never, Specialization::Always),
                         [](const auto& test) {
                           return test.param == Specialization::Never ? "Generic" : "Specialized";
                         });

}  // namespace
}  // namespace nnconform::opencl
