#include "reference/profile.h"

#include <filesystem>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "opset/error.h"
#include "opset/file.h"
#include "reference/tolerance/wpt.h"
#include "testcases/case_file.h"

namespace nnconform {
namespace {

using testing::HasSubstr;

std::string saveProfile(const std::string& name, std::string_view text) {
  const auto path = std::filesystem::path(testing::TempDir()) / "profiles" / name;
  writeFile(path, text);
  return path.string();
}

std::string errorOfProfile(std::string_view text) {
  try {
    loadProfile(saveProfile("bad.json", text));
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::BadFile);
    return error.what();
  }
  return "no error";
}

TEST(Profile, AUsersFileOverridesByOperatorAndDataType) {
  saveProfile("base.json",
              R"({"extends": "strict", "rules": [{"operators": ["exp"], "ulps": 9}]})");
  const Profile profile = loadProfile(saveProfile("npu.json", R"({"extends": "base.json", "rules": [
      {"operators": ["exp"], "dataTypes": ["float16"], "ulps": 20, "accept": ["flushedSubnormals"]}]})"));
  const Operator& exp = findOperator("exp");
  EXPECT_EQ(profile.name, "npu");
  EXPECT_EQ(profile.rule(exp, DataType::Float16).budget.ulps, 20);
  EXPECT_EQ(profile.rule(exp, DataType::Float32).budget.ulps, 9);
  EXPECT_EQ(profile.rule(findOperator("log"), DataType::Float16).budget.ulps, 4);
  EXPECT_TRUE(profile.rule(exp, DataType::Float16).accepted[reference::kFlushedSubnormals]);
  EXPECT_FALSE(profile.rule(exp, DataType::Float32).accepted[reference::kFlushedSubnormals]);
}

TEST(Profile, ItsVersionFollowsItsContentAndNotHowItWasSaved) {
  const auto version = [](std::string_view text) {
    return loadProfile(saveProfile("v.json", text)).version;
  };
  const std::string plain = version(R"({"extends": "default", "rules": [{"ulps": 1}]})");
  EXPECT_EQ(version("\xEF\xBB\xBF{\"rules\": [{\"ulps\": 1.0}],\r\n\"extends\": \"default\"}"),
            plain);
  EXPECT_NE(version(R"({"extends": "default", "rules": [{"ulps": 2}]})"), plain);
  EXPECT_NE(version(R"({"extends": "strict", "rules": [{"ulps": 1}]})"), plain);
}

TEST(Profile, AnErrorNamesTheFileAndThePlace) {
  EXPECT_THAT(
      errorOfProfile(R"({"extends": "default", "rules": [{}, {"operators": ["conv"]}]})"),
      testing::AllOf(HasSubstr("bad.json: rules[1]: operators"), HasSubstr("did you mean")));
  EXPECT_THAT(errorOfProfile(R"({"extends": "default", "rules": [{"ulp": 1}]})"),
              HasSubstr("'ulps'"));
  EXPECT_THAT(errorOfProfile(R"({"extends": "default", "rules": [{"ulps": -1}]})"),
              HasSubstr("found -1"));
  EXPECT_THAT(errorOfProfile(R"({"extends": "default", "rules": [{"accept": ["flush"]}]})"),
              HasSubstr("alternative"));
  EXPECT_THAT(errorOfProfile(R"({"rules": []})"), HasSubstr("extends"));
  EXPECT_THAT(errorOfProfile(R"({"extends": "bad.json"})"), HasSubstr("circle"));
  EXPECT_THAT(errorOfProfile(R"({"version": 2, "new": 1})"), HasSubstr("version 2"));
}

TEST(Profile, ExtendsOnlyWhatIsInItsFolder) {
  const std::filesystem::path base = saveProfile("../outer.json", R"({"extends": "default"})");
  const std::filesystem::path link = base.parent_path().parent_path() / "link.json";
  std::filesystem::remove(link);
  create_symlink(base, link);
  for (const std::string& name :
       {std::string("../outer.json"), std::string("link.json"), base.string()}) {
    EXPECT_THAT(errorOfProfile(R"({"extends": ")" + name + "\"}"), HasSubstr("lies outside"));
  }
}

TEST(Profile, EveryBudgetOfTheRangeProfilesHasAReason) {
  for (const char* name : {"default", "strict"}) {
    const Profile profile = loadProfile(name);
    for (const Rule& rule : profile.rules) {
      const Budget& budget = rule.budget;
      EXPECT_TRUE(budget.ulps + budget.absolute + budget.termUlps == 0 || !rule.reasons.empty());
    }
  }
}

TEST(Profile, TheTableOfAlternativesIsInOrder) {
  const auto all = reference::allAlternatives();
  ASSERT_EQ(all.size(), reference::kAlternativeCount);
  for (std::size_t i = 0; i < all.size(); ++i) {
    EXPECT_EQ(all[i].id, i);
    for (const std::string_view op : all[i].operators) EXPECT_EQ(findOperator(op).name, op);
  }
}

TEST(Profile, WptsRulesGiveTheTolerancesOfItsCases) {
  const std::vector<std::filesystem::path> corpus = {"../shared/corpus/wpt/conformance"};
  if (!exists(corpus[0])) GTEST_SKIP() << corpus[0] << " is not there";
  const Profile wpt = loadProfile("wpt");
  std::vector<std::string> others;
  for (const CaseEntry& entry : readCasesUnder(corpus)) {
    if (entry.elements > 100000) continue;
    const Case test = entry.load();
    if (!test.tolerance) continue;
    const Budget budget = reference::summedBudget(test.graph, wpt);
    const double ours = test.tolerance->metric == Tolerance::kUlp ? budget.ulps : budget.absolute;
    if (ours != test.tolerance->value) {
      others.push_back(test.name + ": " + std::to_string(ours) + " for " +
                       std::to_string(test.tolerance->value));
    }
  }
  // The files of these five cases set tolerances of their own, in place of the general rules.
  EXPECT_THAT(others,
              testing::AllOf(testing::SizeIs(5),
                             testing::Each(testing::ContainsRegex("uantize|instanceNorm"))));
}

}  // namespace
}  // namespace nnconform
