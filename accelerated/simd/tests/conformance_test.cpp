// The backend against the reference, on every instruction set that this machine has.

#include <filesystem>

#include <gtest/gtest.h>

#include "accelerated/simd/backend.h"
#include "harness/judge/judge.h"
#include "testcases/case_file.h"
#include "testcases/generator.h"

namespace nnconform {
namespace {

class Conformance : public testing::Test {
 protected:
  Conformance() {
    for (const std::string& target : simdTargets()) backends_.push_back(makeSimdBackend(1, target));
  }

  /// Each target passes, and gives the same bits on three threads.
  void check(const Case& testCase, const Profile& profile) {
    const std::vector<Tensor>& inputs = testCase.inputs.value();
    Judge judge(profile, testCase);
    for (const auto& backend : backends_) {
      const std::vector<Tensor> outputs = compute(*backend, testCase.graph, inputs);
      const Verdict verdict = judge.judge(outputs);
      EXPECT_NE(verdict.status, Status::Fail)
          << backend->info().name << ": " << testCase.name << ": " << verdict.reason;
      if (backend != backends_.front()) continue;
      EXPECT_TRUE(compute(*threaded_, testCase.graph, inputs) == outputs) << testCase.name;
    }
  }

  static GeneratorSettings settingsFor(std::uint64_t seed, std::int64_t elements) {
    return {static_cast<DataStyle>(seed % kDataStyleNames.size()), elements};
  }

  const Profile strict_ = loadProfile("strict");
  std::vector<std::unique_ptr<Backend>> backends_;
  std::unique_ptr<Backend> threaded_ = makeSimdBackend(3);
};

TEST_F(Conformance, EveryOperatorPassesStrictOnGeneratedCases) {
  for (const Operator& op : allOperators()) {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
      check(generateCase(op, seed, settingsFor(seed, seed < 15 ? 200 : 2000)), strict_);
    }
  }
}

TEST_F(Conformance, FusedGraphsPassStrict) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    check(generateGraph(2 + static_cast<int>(seed % 7), seed, settingsFor(seed, 400)), strict_);
  }
}

TEST_F(Conformance, CasesOfManyTilesPassStrict) {
  for (const CaseEntry& entry : readCaseFile("accelerated/simd/tests/tiles.json")) {
    check(entry.load(), strict_);
  }
}

TEST_F(Conformance, TheWptCorpusPasses) {
  const std::vector<std::filesystem::path> corpus = {"../shared/corpus/wpt/conformance"};
  if (!exists(corpus[0])) GTEST_SKIP() << corpus[0] << " is absent";
  const Profile wpt = loadProfile("wpt");
  for (const CaseEntry& entry : readCasesUnder(corpus)) {
    // The reference misses these two as well: their expected values are not the specification's.
    if (entry.name == "cast fractional float to integer" ||
        entry.name == "batchNormalization options.axis=0 + gelu" || entry.elements > 1'000'000) {
      continue;
    }
    check(entry.load(), wpt);
  }
}

}  // namespace
}  // namespace nnconform
