// The outside corpus, and the docs that the program writes.

#include <set>

#include "tools/tests/program_test.h"

namespace nnconform {
namespace {

class WptCorpus : public ProgramTest {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists("../shared/corpus")) GTEST_SKIP() << "there is no corpus";
  }

  /// The cases under `folder` that do not pass.
  std::set<std::string> missesOf(const std::string& folder, const std::string& options) const {
    shell(fmt::format("nnconform run \"$SOURCE/../shared/corpus/wpt/{}\" {} --json out.json",
                      folder, options));
    std::set<std::string> misses;
    const Json all = results();
    EXPECT_GT(all.size(), 600U);
    for (const Json& result : all) {
      if (result["status"] != "pass") misses.insert(result["case"].get<std::string>());
    }
    return misses;
  }
};

TEST_F(WptCorpus, TheReferenceMissesOnlyTwoCasesWhoseValuesAreWrong) {
  EXPECT_THAT(missesOf("conformance", "--backend reference --profile wpt"),
              testing::ElementsAre("batchNormalization options.axis=0 + gelu",
                                   "cast fractional float to integer"));
}

TEST_F(WptCorpus, ValidationDiffersOnlyOnOneBrowsersLimitsAndOneMissingCheck) {
  EXPECT_THAT(missesOf("validation", "--backend reference"),
              AllOf(testing::SizeIs(5),
                    testing::Each(testing::ContainsRegex("is too large|padding=1, groups=3"))));
}

TEST_F(WptCorpus, TheDefaultProfileAcceptsWhatWptExpects) {
  EXPECT_THAT(missesOf("conformance", "--backend recorded"), testing::IsEmpty());
}

using Explain = ProgramTest;

TEST_F(Explain, TheOperatorReferenceIsNotStale) {
  expectExit(0, "nnconform explain all | diff - \"$SOURCE/docs/operators.md\"");
}

TEST_F(Explain, ShowsAUsersProfileAndSuggestsAName) {
  write(
      "npu.json",
      R"({"extends": "strict", "rules": [{"operators": ["exp"], "ulps": 77, "reason": "A table."}]})");
  EXPECT_THAT(expectExit(0, "nnconform explain exp --profile npu.json"),
              AllOf(HasSubstr("`npu`: 77 ULP"), HasSubstr("A table.")));
  EXPECT_THAT(expectExit(2, "nnconform explain softMax"), HasSubstr("did you mean 'softmax'"));
}

}  // namespace
}  // namespace nnconform
