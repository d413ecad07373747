#include "problem.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "problem_builder.h"

namespace nnconform::properties {
namespace {

struct ProblemSize {
  std::int64_t termCount;
  std::int64_t outputCount;
};

ProblemSize drawProblemSize(Random& random, double minWork) {
  // The ends of the ranges, which log-uniform draws seldom reach: 1 problem in 512 by default.
  if (random.chance(minWork / 0x1p20)) {
    return random.pick<ProblemSize>({{kMaxTermCount, 4}, {8, kMaxOutputCount}, {2048, 400}});
  }
  constexpr double kMaxWork = 0x1p24;
  const auto work = static_cast<std::int64_t>(std::min(minWork / (1 - random.unit()), kMaxWork));
  std::int64_t termCount = drawLogUniform(random, 8, std::min(work, kMaxTermCount));
  if (random.chance(0.25)) termCount = std::int64_t{1} << std::ilogb(termCount);
  return {termCount, drawLogUniform(random, 1, std::min(work / termCount, kMaxOutputCount))};
}

const Family& selectFamily(std::uint64_t seed, unsigned requiredTraits) {
  std::vector<const Family*> candidates;
  for (const auto families : {getOperatorFamilies(), getGraphFamilies()}) {
    for (const Family& family : families) {
      if (family.hasTraits(requiredTraits)) candidates.push_back(&family);
    }
  }
  return *candidates[seed % candidates.size()];
}

}  // namespace

std::int64_t drawLogUniform(Random& random, std::int64_t minValue, std::int64_t maxValue) {
  const double ratio = static_cast<double>(maxValue + 1) / static_cast<double>(minValue);
  const double value = static_cast<double>(minValue) * std::pow(ratio, random.unit());
  return std::clamp(static_cast<std::int64_t>(value), minValue, maxValue);
}

std::int64_t Problem::getOutputCount() const {
  return testCase.graph.descriptor(testCase.graph.outputs.front().operand).elementCount();
}

bool Problem::hasFloat16Operand() const {
  return std::ranges::any_of(testCase.graph.operands, [](const OperandInfo& operand) {
    return operand.descriptor.dataType == DataType::Float16;
  });
}

Problem generateProblem(std::uint64_t seed, const ProblemOptions& options) {
  Random random(seed);
  const ProblemSize size = drawProblemSize(random, options.minWork);
  Problem problem = {
      .seed = seed,
      .family = &selectFamily(seed, options.requiredTraits),
      .dataType = options.dataType.value_or(random.pick({DataType::Float32, DataType::Float16})),
      .dataKind = static_cast<DataKind>(random.between(0, std::ssize(kDataKindNames) - 1)),
      .termCount = size.termCount};
  ProblemBuilder builder(problem, random, size.outputCount, options.scaling);
  problem.family->buildGraph(builder);
  builder.finishProblem();
  return problem;
}

std::string describeProblem(const Problem& problem) {
  return std::format("seed={} family={} type={} K={} outputs={} data={}", problem.seed,
                     problem.family->name, name(problem.dataType), problem.termCount,
                     problem.getOutputCount(),
                     kDataKindNames.at(std::to_underlying(problem.dataKind)));
}

}  // namespace nnconform::properties
