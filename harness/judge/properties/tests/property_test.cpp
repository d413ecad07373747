// Properties of the judge, on seeded problems that independent kernels compute.
//
//   NNCONFORM_SEEDS=N                the number of conforming cases; other tests use fractions of N
//   NNCONFORM_FIRST_SEED=N           the first seed
//   NNCONFORM_FAILURE_DIRECTORY=DIR  saves each failing case for `nnconform run --backend recorded`

#include <algorithm>
#include <cmath>
#include <format>
#include <print>

#include <gtest/gtest.h>

#include "error_estimate.h"
#include "property_run.h"

namespace nnconform::properties {
namespace {

/// Whether the data has no structure that makes a result ill-conditioned, and nothing overflows.
bool isOrdinary(const Trial& trial) {
  return trial.getProblem().dataKind <= DataKind::Sparse &&
         trial.getMonitor().maxMagnitude < kFloat16Max / 2;
}

/// Whether the trial is one operator that exceeds the cap by a wide margin.
bool isClearlyOverCap(const Trial& trial) {
  const Problem& problem = trial.getProblem();
  const Monitor& monitor = trial.getMonitor();
  if (monitor.hasInnerOverflow) {
    return problem.family->hasTraits(Family::kSingleOperator) &&
           !isRecurrentNode(problem.testCase.graph.nodes.front()) &&
           isGrosslyWrong(problem, trial.getOutputs().front());
  }
  // Flushing subnormal terms is conforming, and may lose the whole sum.
  return monitor.clearlyExceedsCap && monitor.minMagnitude >= kFloat16MinNormal &&
         problem.family->hasTraits(Family::kSingleSum);
}

TEST(JudgeProperties, ConformingAlgorithmsNeverFail) {
  const Profile profile = loadProfile("default");
  StatusTable table;
  std::int64_t overCapCount = 0;
  std::int64_t ordinaryGraphCount = 0;
  std::int64_t inconclusiveGraphCount = 0;
  const auto seeds = getSeeds(1);
  for (const std::uint64_t seed : seeds) {
    const Problem problem = generateProblem(seed);
    Random random = makeTrialRandom(seed);
    const Algorithm algorithm = drawConformingAlgorithm(random);
    Trial trial(problem, algorithm, random.chance(0.5));
    const Verdict verdict = trial.judgeOutputs(profile);
    if (!trial.getMonitor().isConforming()) {
      table.addCase(problem, std::nullopt);
      if (!isClearlyOverCap(trial)) continue;
      ++overCapCount;
      if (verdict.status != Status::Fail) trial.reportFailure("fail, by the cap", verdict);
      continue;
    }
    table.addCase(problem, verdict.status);
    if (verdict.status == Status::Fail) trial.reportFailure("no failure", verdict);

    if (!isOrdinary(trial) || (algorithm.accumulatesInFloat16 && problem.hasFloat16Operand()))
      continue;
    const bool isInconclusive = verdict.status == Status::Inconclusive;
    if (problem.family->hasTraits(Family::kSingleOperator)) {
      if (isInconclusive) trial.reportFailure("pass", verdict);
    } else {
      ++ordinaryGraphCount;
      inconclusiveGraphCount += isInconclusive ? 1 : 0;
    }
  }
  table.printCounts();
  std::println("{} skipped cases clearly exceed the cap, and must fail", overCapCount);
  std::println("{} of {} graphs with ordinary data and float32 accumulators are inconclusive",
               inconclusiveGraphCount, ordinaryGraphCount);
  // A graph with a few outputs is ill-conditioned when they all lie at steps, which is rare.
  EXPECT_LE(inconclusiveGraphCount, 1 + ordinaryGraphCount / 50);
  EXPECT_LE(table.getSkippedCount(), 10 + std::ssize(seeds) / 20);
}

TEST(JudgeProperties, Float32AccumulatorsAndMatrixUnitsPassStrict) {
  const Profile profile = loadProfile("strict");
  StatusTable table;
  for (const std::uint64_t seed : getSeeds(0.25)) {
    const Problem problem = generateProblem(seed);
    Random random = makeTrialRandom(seed);
    Algorithm algorithm = drawStrictAlgorithm(random);
    if (std::ranges::any_of(problem.testCase.graph.nodes, isRecurrentNode)) {
      // The values inside a cell must not be rounded to float16.
      algorithm.keepsFloat32Intermediates = true;
      algorithm.matrixUnit.reset();
    }
    Trial trial(problem, algorithm, random.chance(0.5));
    const Verdict verdict = trial.judgeOutputs(profile);
    table.addCase(problem, verdict.status);
    const bool mustPass = isOrdinary(trial) && problem.family->hasTraits(Family::kSingleOperator);
    if (verdict.status == Status::Fail || (mustPass && verdict.status != Status::Pass)) {
      trial.reportFailure(mustPass ? "pass" : "no failure", verdict);
    }
  }
  table.printCounts();
}

/// A correct algorithm in which every fault takes effect: all its sums go through `Arithmetic`.
Algorithm drawUnfusedAlgorithm(Random& random) {
  Algorithm algorithm = drawStrictAlgorithm(random);
  algorithm.usesOnePass = false;
  algorithm.foldsConstants = false;
  algorithm.requantization = Requantization::None;
  return algorithm;
}

/// Reports `trial` if its error is too large to pass or to go undiagnosed. Returns whether it is.
bool reportIfDetectable(const Trial& trial, const Verdict& verdict, std::string_view expectation) {
  const auto ratio = findDetectableErrorRatio(trial.getProblem(), trial.getOutputs());
  if (!ratio) return false;
  trial.reportFailure(std::format("{} at {:.3g} times the serial error", expectation, *ratio),
                      verdict);
  return true;
}

/// Judges a faulty trial. A pass is counted as skipped if the error is within a serial sum's range.
Verdict checkFaultDoesNotPass(Trial& trial, const Profile& profile, StatusTable& table) {
  Verdict verdict = trial.judgeOutputs(profile);
  const bool isSkipped =
      verdict.status == Status::Pass && !reportIfDetectable(trial, verdict, "no pass");
  table.addCase(trial.getProblem(), isSkipped ? std::nullopt : std::optional(verdict.status));
  return verdict;
}

/// Faults are the hardest to detect in long sums, so their problems are larger.
constexpr double kMinFaultWork = 0x1p13;

TEST(JudgeProperties, WrongRegionsAndDroppedTermsNeverPass) {
  const Profile profile = loadProfile("default");
  StatusTable table;
  const auto seeds = getSeeds(0.25);
  for (const std::uint64_t seed : seeds) {
    const Problem problem = generateProblem(seed, {.minWork = kMinFaultWork});
    Random random = makeTrialRandom(seed);
    const Algorithm algorithm = drawUnfusedAlgorithm(random);
    const Fault fault = drawLocalFault(random, problem.termCount);
    Trial trial(problem, algorithm, random.chance(0.5), fault);
    checkFaultDoesNotPass(trial, profile, table);
  }
  table.printCounts();
  EXPECT_LE(table.getSkippedCount(), 10 + std::ssize(seeds) / 2);
}

TEST(JudgeProperties, ShortenedOperandsNeverPassAndAreDiagnosed) {
  const Profile profile = loadProfile("default");
  StatusTable table;
  const auto seeds = getSeeds(0.0625);
  for (const std::uint64_t seed : seeds) {
    // TF32 holds a float16 exactly, and bfloat16 has only 8 times its rounding error.
    const Problem problem =
        generateProblem(seed, {Family::kContraction, DataType::Float32, {}, kMinFaultWork});
    Random random = makeTrialRandom(seed);
    const Algorithm algorithm = drawUnfusedAlgorithm(random);
    const Fault fault = drawShorteningFault(random);
    Trial trial(problem, algorithm, random.chance(0.5), fault);
    const Verdict verdict = checkFaultDoesNotPass(trial, profile, table);
    const auto namesFault = [](const std::string& diagnosis) {
      return diagnosis.contains("shortens the operands");
    };
    if (verdict.status != Status::Pass && std::ranges::none_of(verdict.diagnoses, namesFault)) {
      reportIfDetectable(trial, verdict, "the diagnosis 'shortens the operands'");
    }
  }
  table.printCounts();
  EXPECT_LE(table.getSkippedCount(), 10 + std::ssize(seeds) / 2);
}

/// Whether no value of the trial is subnormal or within a factor of 4 of overflow.
bool isInNormalRange(const Trial& trial) {
  const bool isFloat16 = trial.getProblem().hasFloat16Operand();
  const Monitor& monitor = trial.getMonitor();
  return monitor.minMagnitude >= (isFloat16 ? kFloat16MinNormal : 0x1p-100) &&
         monitor.maxMagnitude <= (isFloat16 ? kFloat16Max / 4 : 0x1p100);
}

/// Whether `b` is `a` times one power of two. A subnormal partial sum can prevent that.
bool isScaledCopy(const Tensor& a, const Tensor& b) {
  Floats scaled = toArray(a).values;
  const Floats expected = toArray(b).values;
  const double maxMagnitude = findMaxMagnitude(scaled);
  if (maxMagnitude == 0) return scaled == expected;
  const double factor = findMaxMagnitude(expected) / maxMagnitude;
  for (float& value : scaled) value = static_cast<float>(value * factor);
  return factor == std::exp2(std::logb(factor)) && scaled == expected;
}

TEST(JudgeProperties, RescalingByPowersOfTwoKeepsTheStatus) {
  const Profile profile = loadProfile("default");
  StatusTable table;
  const auto seeds = getSeeds(0.25);
  for (const std::uint64_t seed : seeds) {
    Random random = makeTrialRandom(seed);
    const Problem problem = generateProblem(seed, {Family::kHomogeneous, {}, Scaling{}});
    const int maxExponent = problem.hasFloat16Operand() ? 3 : 14;
    const auto drawExponent = [&] {
      return static_cast<int>(
          random.between(problem.hasFloat16Operand() ? -1 : -maxExponent, maxExponent));
    };
    const Scaling scaling = {drawExponent(), drawExponent(), drawExponent()};
    Problem scaledProblem = generateProblem(seed, {Family::kHomogeneous, {}, scaling});
    scaledProblem.testCase.name += " scaled";

    const Algorithm algorithm = drawConformingAlgorithm(random);
    std::optional<Fault> fault;
    if (random.chance(0.7)) {
      fault = random.chance(0.2) ? drawShorteningFault(random)
                                 : drawLocalFault(random, problem.termCount);
    }
    const bool offersRerun = random.chance(0.5);
    Trial trial(problem, algorithm, offersRerun, fault);
    Trial scaledTrial(scaledProblem, algorithm, offersRerun, fault);
    if (!isInNormalRange(trial) || !isInNormalRange(scaledTrial) ||
        !isScaledCopy(trial.getOutputs().front(), scaledTrial.getOutputs().front())) {
      table.addCase(problem, std::nullopt);
      continue;
    }
    const Verdict verdict = trial.judgeOutputs(profile);
    const Verdict scaledVerdict = scaledTrial.judgeOutputs(profile);
    table.addCase(problem, verdict.status);
    if (verdict.status == scaledVerdict.status) continue;
    trial.reportFailure(std::format("{}, as when scaled", name(scaledVerdict.status)), verdict);
    scaledTrial.reportFailure(
        std::format("{} with inputs times 2^{}, weights times 2^{} and multipliers times 2^{}",
                    name(verdict.status), scaling.inputExponent, scaling.weightExponent,
                    scaling.multiplierExponent),
        scaledVerdict);
  }
  table.printCounts();
  EXPECT_LE(table.getSkippedCount(), 10 + std::ssize(seeds) / 4);
}

}  // namespace
}  // namespace nnconform::properties
