#include "testcases/suite.h"

#include <map>

#include <gmock/gmock.h>

#include "testcases/random.h"
#include "testcases/tests/coverage.h"

namespace nnconform {
namespace {

using ::testing::IsEmpty;

const std::vector<CaseEntry>& builtInCases() {
  static const std::vector<CaseEntry> kCases = builtInSuite();
  return kCases;
}

TEST(Suite, CoversEveryOperatorOptionDataTypeAndRank) {
  Coverage coverage;
  std::set<std::string> names;
  std::set<std::string> rejected;
  for (const CaseEntry& entry : builtInCases()) {
    EXPECT_TRUE(names.insert(entry.name).second) << "two cases are named " << entry.name;
    if (entry.expectedError) {
      EXPECT_THROW(entry.load(), Error) << entry.name;
      rejected.insert(entry.operators.front());
    } else if (entry.elements < 10'000) {
      EXPECT_NO_THROW(coverage.add(entry.load().graph)) << entry.name;
    }
  }
  EXPECT_GE(names.size(), 10'000);
  for (const Operator& op : allOperators()) {
    EXPECT_THAT(coverage.gaps(op), IsEmpty());
    EXPECT_TRUE(rejected.contains(std::string(op.name))) << op.name;
  }
}

TEST(Suite, APrefixFindsTheSameCasesAsReadingAll) {
  for (const SuiteFile& file : suiteFiles()) {
    std::map<std::string, std::size_t> counts;
    for (const CaseEntry& entry : builtInCases()) {
      if (entry.file.ends_with("/" + std::string(file.name)))
        ++counts[entry.name.substr(0, entry.name.find(' ') + 1)];
    }
    // A name that strayed from its operator's would sort before or after all the others.
    for (const auto& [prefix, count] : {*counts.begin(), *counts.rbegin()}) {
      EXPECT_EQ(file.read(prefix).size(), count) << file.name << ": " << prefix;
    }
  }
}

/// Baselines rest on names, so a case's data must never change.
TEST(Suite, KeepsTheBitsOfItsSmokeTier) {
  std::uint64_t digest = 0;
  const auto add = [&](const Tensor& tensor) {
    digest += seedFrom({tensor.elements<char>().data(), tensor.bytes().size()});
  };
  int cases = 0;
  for (const CaseEntry& entry : builtInCases()) {
    if (!isInSmokeTier(entry.name)) continue;
    const Case loaded = entry.load();
    for (const Tensor& input : loaded.inputs.value()) add(input);
    for (const OperandInfo& operand : loaded.graph.operands) {
      if (operand.constant) add(*operand.constant);
    }
    ++cases;
  }
  EXPECT_EQ(cases, 300);
  EXPECT_EQ(digest, 9703816286984429607U);
}

}  // namespace
}  // namespace nnconform
