#include <gmock/gmock.h>

#include "opset/error.h"
#include "testcases/case_file.h"

namespace nnconform {
namespace {

using ::testing::HasSubstr;

class Corpus : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(root_)) GTEST_SKIP() << root_ << " is absent";
  }

  std::vector<CaseEntry> read(const char* folder) const {
    return readCasesUnder(std::vector{root_ / folder});
  }

 private:
  std::filesystem::path root_ = "../shared/corpus";
};

void expectInferredDescriptors(const Case& testCase) {
  ASSERT_EQ(testCase.expected.size(), testCase.graph.outputs.size());
  for (std::size_t i = 0; i < testCase.expected.size(); ++i) {
    EXPECT_EQ(toString(testCase.graph.descriptor(testCase.graph.outputs[i].operand)),
              toString(testCase.expected[i].descriptor));
  }
}

TEST_F(Corpus, ValidationAgreesWithWpt) {
  std::vector<std::string> disagreements;
  for (const CaseEntry& entry : read("wpt/validation")) {
    SCOPED_TRACE(entry.name);
    try {
      const Case testCase = entry.load();
      if (entry.expectedError) {
        disagreements.push_back(entry.name);
        continue;
      }
      EXPECT_FALSE(testCase.inputs);
      expectInferredDescriptors(testCase);
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::TypeError);
      if (!entry.expectedError) disagreements.push_back(entry.name + error.what());
    }
  }
  // These rest on one browser's limits, or on a rule that it lacks.
  EXPECT_THAT(disagreements,
              ::testing::Each(::testing::AnyOf(HasSubstr("padded tensor is too large"),
                                               HasSubstr("window dimensions is too large"),
                                               HasSubstr("padding=1, groups=3"))));
}

TEST_F(Corpus, ConformanceCasesBuildAndSurviveBeingWritten) {
  const std::vector<CaseEntry> entries = read("wpt/conformance");
  EXPECT_EQ(entries.size(), 2367);
  for (const CaseEntry& entry : entries) {
    if (entry.elements > 1'000'000) continue;
    SCOPED_TRACE(entry.name);
    const Case original = entry.load();
    expectInferredDescriptors(original);
    const std::string text = caseFileText(original);
    const Case copy = readCases(text, "copy.json").at(0).load();
    EXPECT_TRUE(copy.inputs && copy.inputs == original.inputs);
    EXPECT_TRUE(copy.expected.at(0).values == original.expected.at(0).values);
    EXPECT_EQ(caseFileText(copy), text);
  }
}

}  // namespace
}  // namespace nnconform
