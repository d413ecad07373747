// Tests of the kernels and generators themselves. They do not use the judge.

#include <algorithm>
#include <bit>
#include <cmath>
#include <format>

#include <gtest/gtest.h>

#include "error_estimate.h"
#include "property_run.h"
#include "reference/reference.h"

namespace nnconform::properties {
namespace {

/// Fixed, because these bounds are typical and not worst cases: on heavy-tailed data, Winograd
/// F(4x4) can exceed 20 times the serial error.
constexpr auto kKernelSeeds = std::views::iota(0U, 1000U);

TEST(Kernels, Float16RoundingMatchesTheNativeType) {
  __extension__ using NativeFloat16 = _Float16;
  // The stride visits every tie of a normal float16, and the offsets its two neighbours.
  for (std::uint32_t bits = 0x32000000; bits < 0x48000000; bits += 0x1000) {
    for (const std::uint32_t offset : {0U, 1U, 0xfffU, 0x80000000U}) {
      const auto value = std::bit_cast<float>(bits + offset);
      ASSERT_EQ(roundToFloat16(value), static_cast<float>(static_cast<NativeFloat16>(value)));
    }
  }
}

TEST(Kernels, MatrixUnitsTruncateAtTheirOwnWidths) {
  // Four products of 2^-24 or 2^-25 beside 1: a unit keeps them only with as many fraction bits.
  const Floats a(4, 0x1p-12F);
  const Floats halves(4, 0x1p-13F);
  EXPECT_EQ(kV100.accumulateBlock(a, a, 1), 1);
  EXPECT_EQ(kA100.accumulateBlock(a, a, 1), 1 + 0x1p-22F);
  EXPECT_EQ(kA100.accumulateBlock(a, halves, 1), 1);
  EXPECT_EQ(kH100.accumulateBlock(a, halves, 1), 1 + 0x1p-23F);
  // 1 + 3 * 2^-25 would round up.
  EXPECT_EQ(kH100.accumulateBlock(FloatSpan(a).first(3), halves, 1), 1);
}

TEST(Kernels, AgreeWithTheReference) {
  for (const std::uint64_t seed : kKernelSeeds) {
    const Problem problem = generateProblem(seed);
    Random random = makeTrialRandom(seed);
    const Trial trial(problem, drawConformingAlgorithm(random), false);
    if (!trial.getMonitor().isConforming()) continue;
    // The serial kernels set the scale, so `SerialKernelsHaveOnlyRoundingErrors` anchors this test.
    if (const auto ratio = findDetectableErrorRatio(problem, trial.getOutputs())) {
      trial.reportFailure(std::format("about the serial error, not {:.3g} times it", *ratio));
    }
  }
}

TEST(Kernels, SerialKernelsHaveOnlyRoundingErrors) {
  for (const std::uint64_t seed : kKernelSeeds) {
    const Problem problem = generateProblem(seed, {.dataType = DataType::Float32});
    // Other data can be ill-conditioned.
    if (problem.dataKind > DataKind::Sparse) continue;
    const Trial trial(problem, kSerialAlgorithm, false);
    const std::vector<Tensor> expected =
        reference::evaluate(problem.testCase.graph, problem.getInputs());
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const Floats values = toArray(expected[i]).values;
      const double relativeTolerance = problem.hasFloat16Operand() ? 0x1p-9 : 0x1p-12;
      const double tolerance =
          relativeTolerance * std::max(findMaxMagnitude(values), 1.0) + 4 * problem.stepSize;
      const double error = findMaxDifference(toArray(trial.getOutputs()[i]).values, values);
      if (error > tolerance)
        trial.reportFailure(std::format("an error below {}, not {}", tolerance, error));
    }
  }
}

TEST(Kernels, IntegerGroupsDifferFromTheReferenceOnlyNearTies) {
  using enum Requantization;
  for (const Requantization requantization : {FloatMultiplier, FixedPoint31, FixedPoint15}) {
    std::int64_t totalCount = 0;
    std::int64_t mismatchCount = 0;
    for (std::uint64_t seed = 0; seed < 100; ++seed) {
      const Problem problem = generateProblem(seed, {Family::kQuantized, DataType::Float32});
      const Trial trial(problem, {.requantization = requantization}, false);
      const Floats values = toArray(trial.getOutputs().front()).values;
      const Floats expected =
          toArray(reference::evaluate(problem.testCase.graph, problem.getInputs()).front()).values;
      EXPECT_LE(findMaxDifference(values, expected), 1.001 * problem.stepSize)
          << describeProblem(problem);
      totalCount += std::ssize(values);
      for (std::size_t i = 0; i < values.size(); ++i)
        mismatchCount += values[i] != expected[i] ? 1 : 0;
    }
    EXPECT_LT(mismatchCount, totalCount / 50);
  }
}

TEST(Kernels, EachChoiceChangesSomeOutput) {
  const std::vector<Algorithm> algorithms = {
      {.order = SumOrder::Reversed},
      {.order = SumOrder::Lanes, .orderSize = 8},
      {.order = SumOrder::Blocked, .orderSize = 8},
      {.order = SumOrder::SplitK, .orderSize = 2},
      {.order = SumOrder::Pairwise},
      {.order = SumOrder::PerTap},
      {.usesFma = true},
      {.accumulatesInFloat16 = true},
      {.addsBiasFirst = true},
      {.isTapMajor = true},
      {.multipliesByReciprocal = true},
      {.usesOnePass = true},
      {.keepsFloat32Intermediates = true},
      {.foldsConstants = true},
      {.flushesSubnormals = true},
      {.matrixUnit = kV100},
      {.convolutionMethod = ConvolutionMethod::Winograd2x2},
      {.convolutionMethod = ConvolutionMethod::Winograd4x4},
      {.convolutionMethod = ConvolutionMethod::Fft},
      {.requantization = Requantization::FixedPoint31},
  };
  for (const Algorithm& algorithm : algorithms) {
    const auto changesOutputs = [&](std::uint64_t seed) {
      const Problem problem = generateProblem(seed);
      return Trial(problem, algorithm, false).getOutputs() !=
             Trial(problem, {}, false).getOutputs();
    };
    EXPECT_TRUE(std::ranges::any_of(std::views::iota(0U, 2000U), changesOutputs))
        << describeAlgorithm(algorithm);
  }
}

}  // namespace
}  // namespace nnconform::properties
