#include "testcases/generator.h"

#include <gmock/gmock.h>

#include "testcases/case_file.h"
#include "testcases/random.h"
#include "testcases/tests/coverage.h"

namespace nnconform {
namespace {

TEST(Generator, ReachesEveryDataTypeRankAndOption) {
  for (const Operator& op : allOperators()) {
    Coverage coverage;
    for (std::uint64_t seed = 0; seed < 2000 && (seed % 50 != 0 || !coverage.gaps(op).empty());
         ++seed) {
      coverage.add(generateCase(op, seed, {.maxElements = 64}).graph);
    }
    EXPECT_THAT(coverage.gaps(op), ::testing::IsEmpty());
  }
}

TEST(Generator, KeepsGraphsWithinTheLimitsAndTheSize) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const GeneratorSettings settings = {
        .style = static_cast<DataStyle>(seed % 5), .maxElements = 100, .limits = &requiredLimits()};
    const Case generated = generateGraph(12, seed, settings);
    EXPECT_EQ(generated.graph.nodes.size(), 12);
    EXPECT_EQ(whyUnsupported(requiredLimits(), generated.graph), std::nullopt);
    CaseEntry entry;
    describeGraph(entry, generated.graph);
    EXPECT_LE(entry.elements, 400);
  }
}

TEST(Generator, RefusesAnOperatorThatTheLimitsLack) {
  const SupportLimits none;
  EXPECT_THROW(generateCase(findOperator("add"), 1, {.limits = &none}), Error);
}

TEST(Generator, CasesOfEveryOperatorSurviveBeingWritten) {
  for (const Operator& op : allOperators()) {
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
      const Case original = generateCase(op, seed, {.style = static_cast<DataStyle>(seed % 5)});
      const std::string text = caseFileText(original);
      const Case copy = readCases(text, "copy.json").at(0).load();
      EXPECT_TRUE(copy.inputs == original.inputs) << text;
      EXPECT_EQ(caseFileText(copy), text);
    }
  }
}

}  // namespace
}  // namespace nnconform
