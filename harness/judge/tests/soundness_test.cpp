// No sound evaluation may fail.

#include <numeric>

#include "harness/judge/tests/judging.h"
#include "opset/operators/reduction.h"
#include "testcases/case_file.h"

namespace nnconform {
namespace {

using reference::EmulationConfig;

/// A different conforming algorithm for each seed.
EmulationConfig chooseConfig(std::uint64_t seed, bool strict) {
  constexpr std::array kLanes = {1, 1, 2, 4, 5, 8, 32};
  constexpr std::array kErrors = {0.0, 0.8, -0.8};
  return {.order = {static_cast<reference::SummationOrder::Traversal>(seed % 3),
                    kLanes.at(seed % kLanes.size()), seed % 4 == 3 ? 5 : 1},
          .fused = seed % 5 < 2,
          .narrow = !strict && seed % 2 == 0,
          .scalesTerms = !strict && seed % 11 < 3,
          .flushing = !strict && seed % 3 == 0 ? EmulationConfig::kFlushesEveryStep
                                               : EmulationConfig::kNoFlushing,
          .functionError = strict ? 0 : kErrors.at(seed / 3 % 3),
          .maxSumError = profileNamed("default").cap.fraction / 2};
}

/// The decomposition's outputs, unless it overflows or underflows to zero where the operator need
/// not.
std::optional<std::vector<Tensor>> byDecomposition(const Case& test) {
  Graph parts = decompose(test.graph, [](const Node&) { return true; });
  const std::size_t outputs = parts.outputs.size();
  for (const Node& node : parts.nodes) parts.outputs.push_back({"", node.outputs.front()});
  std::vector<Tensor> results = reference::evaluate(parts, *test.inputs);
  const bool takesLogarithm = test.graph.nodes.front().op->name == "reduceLogSumExp";
  for (std::size_t i = outputs; i < results.size(); ++i) {
    const bool isSum = parts.nodes[i - outputs].op->name == "reduceSum";
    for (const Number value : results[i].values()) {
      if (!std::isfinite(value)) return std::nullopt;
      if (takesLogarithm && isSum && value < smallestNormal(results[i].dataType()) * 1024)
        return std::nullopt;
    }
  }
  results.erase(results.begin() + static_cast<std::ptrdiff_t>(outputs), results.end());
  return results;
}

/// Computes float16 operators in float32, and rounds only the outputs.
std::vector<Tensor> withWiderIntermediates(const Case& test) {
  std::map<OperandId, Operand> wide;
  const Graph graph = rewrite(test.graph, [&](const Node& node, Call call) {
    const bool isBarrier = node.op->name == "cast" || node.op->name == "quantizeLinear";
    bool widened = false;
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      if (isBarrier || !call[i] || call[i].dataType() != DataType::Float16) continue;
      const auto kept = wide.find(node.inputs[i]);
      call.inputs[i] = kept != wide.end() ? kept->second : cast(call[i], DataType::Float32);
      widened = true;
    }
    for (const Field& field : call.options.fields()) {
      auto* const* const number = std::get_if<Number*>(&field.value);
      if (number != nullptr && widened) **number = castNumber(**number, DataType::Float16);
    }
    std::vector<Operand> results = call[0].builder().add(call);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!widened || !isFloat(results[i].dataType())) continue;
      wide[node.outputs[i]] = results[i];
      results[i] = cast(results[i], DataType::Float16);
    }
    return results;
  });
  return reference::evaluate(graph, *test.inputs);
}

/// Gives the number of evaluations that failed.
int judgeSoundEvaluations(const Case& test, std::uint64_t seed) {
  int failures = 0;
  const auto expectSound = [&](const std::vector<Tensor>& outputs, const std::string& profile,
                               std::string_view how) {
    const Verdict verdict = verdictOn(test, outputs, profile);
    if (verdict.status != Status::Fail) return;
    ++failures;
    // The operators come last, after the data.
    const std::string text = caseFileText(test);
    ADD_FAILURE() << test.name << " by " << how << ", seed " << seed << ", under " << profile
                  << ": " << toString(verdict) << "\n"
                  << text.substr(text.find("\"operators\""), 3000);
  };
  for (const std::string profile : {"default", "strict"}) {
    // The emulation has no code of its own for the functions that strict holds to 4 ULP.
    const auto isHeldTight = [&](const Node& node) {
      const DataType type = test.graph.descriptor(node.inputs.front()).dataType;
      const Rule& rule = profileNamed(profile).rule(*node.op, type);
      return rule.exactSteps && rule.budget.ulps > 0;
    };
    if (std::ranges::any_of(test.graph.nodes, isHeldTight)) continue;
    expectSound(emulateCase(test, chooseConfig(seed, profile == "strict"), profile), profile,
                "emulation");
  }
  expectSound(withWiderIntermediates(test), "default", "wider intermediates");
  if (test.graph.nodes.size() == 1 && test.graph.nodes.front().op->decompose != nullptr) {
    if (const auto outputs = byDecomposition(test))
      expectSound(*outputs, "default", "decomposition");
  }
  return failures;
}

TEST(Soundness, NoOperatorAccusesASoundEvaluation) {
  for (const Operator& op : allOperators()) {
    int failures = 0;
    for (std::uint64_t seed = 0; seed < seedCount() * kDataStyleNames.size() && failures < 2;
         ++seed) {
      failures += judgeSoundEvaluations(generateCase(op, seed, settingsFor(seed)), seed / 5 + seed);
    }
  }
}

TEST(Soundness, AProductMayBeTakenInAnotherOrder) {
  const auto backwardsAndInPairs = [](const Tensor& x, std::int64_t depth) {
    const Case test = caseOf("reduceProduct", {x}, ReduceOptions{.axes = {{1}}});
    std::vector<Tensor> backwards = referenceOn(test);
    std::vector<Tensor> paired = backwards;
    for (std::int64_t row = 0; row < backwards[0].size(); ++row) {
      const auto factors = x.elements<float>().subspan(row * depth, depth);
      backwards[0].set(row,
                       std::accumulate(factors.rbegin(), factors.rend(), 1.0F, std::multiplies{}));
      std::array<float, 2> lanes = {1, 1};
      for (std::int64_t i = 0; i < depth; ++i) lanes.at(i % 2) *= factors[i];
      paired[0].set(row, lanes[0] * lanes[1]);
    }
    for (const std::string profile : {"default", "strict"}) {
      EXPECT_EQ(verdictOn(test, backwards, profile).status, Status::Pass) << depth;
      EXPECT_EQ(verdictOn(test, paired, profile).status, Status::Pass) << depth;
    }
  };
  for (const std::int64_t depth : {3, 4, 8}) {
    backwardsAndInPairs(randomTensor(DataType::Float32, {2000, depth}, depth, 0.5, 2), depth);
  }
  // Only the other orders underflow.
  backwardsAndInPairs(Tensor({DataType::Float32, {1, 4}}, {1e30, 1.3e-30, 1, 1.7e-14}), 4);
  // And a sorted order would, which is no excuse.
  const Case ordinary =
      caseOf("reduceProduct", {randomTensor(DataType::Float32, {2000}, 1, 0.55, 1.52)});
  EXPECT_EQ(verdictOn(ordinary, {Tensor({DataType::Float32, {}})}).status, Status::Fail);
}

TEST(Soundness, ARecurrenceThatBlowsUpATraceOfAnUnderflowIsNotAccused) {
  constexpr std::uint64_t kSeed =
      6874;  // A sound evaluation ends at 1e22, and the true one at 312.
  const Case test = generateCase(findOperator("lstm"), kSeed, settingsFor(kSeed));
  EXPECT_EQ(judgeSoundEvaluations(test, 8248), 0);
}

TEST(Soundness, AVarianceWhoseScaledTermsAreFlushedIsNotAccused) {
  constexpr std::uint64_t kSeed = 44075;  // In float16, that makes the results 12% too large.
  EXPECT_EQ(judgeSoundEvaluations(generateGraph(5, kSeed, settingsFor(kSeed)), 52890), 0);
}

TEST(Soundness, NoShortGraphAccusesASoundEvaluation) {
  int failures = 0;
  for (std::uint64_t seed = 0; seed < 50 * seedCount() && failures < 10; ++seed) {
    const int operators = 2 + static_cast<int>(seed % 7);
    failures +=
        judgeSoundEvaluations(generateGraph(operators, seed, settingsFor(seed)), seed / 5 + seed);
  }
}

}  // namespace
}  // namespace nnconform
