#include "harness/probe/fault.h"

#include <set>

#include <gmock/gmock.h>

#include "harness/probe/mutation.h"
#include "harness/run/temporary_folder.h"
#include "harness/run/trial.h"
#include "opset/file.h"
#include "reference/reference.h"

namespace nnconform {
namespace {

TEST(Faults, CoverEveryOperatorAndKind) {
  std::set<std::string> names;
  std::set<void (*)(faults::Site&)> mechanisms;
  std::set<const Operator*> operators;
  std::set<FaultKind> kinds;
  for (const Fault& fault : allFaults()) {
    EXPECT_TRUE(names.insert(fault.name).second) << fault.name;
    mechanisms.insert(fault.spoil);
    operators.insert(fault.op);
    kinds.insert(fault.kind);
  }
  EXPECT_GE(mechanisms.size(), 200);
  EXPECT_EQ(operators.size(), allOperators().size());
  EXPECT_EQ(kinds.size(), kFaultKindNames.size());
}

TEST(Faults, EachHasAWitnessThatBreaksItsProfileAndNoLooserOne) {
  const Profile loose = loadProfile("default");
  const Profile strict = loadProfile("strict");
  const auto reference = makeReferenceBackend(1);
  const std::vector<CaseEntry> witnesses = readCaseFile("harness/probe/witnesses.json");
  for (const Fault& fault : allFaults()) {
    SCOPED_TRACE(fault.name);
    const auto witness = std::ranges::find(witnesses, fault.name, &CaseEntry::name);
    ASSERT_TRUE(witness != witnesses.end());
    const auto mutant = makeMutantBackend(fault);
    EXPECT_EQ(Trial(strict, *witness).run(*reference).status(), Status::Pass);
    EXPECT_EQ(Trial(strict, *witness).run(*mutant).status(), Status::Fail);
    EXPECT_EQ(Trial(loose, *witness).run(*mutant).status() == Status::Fail,
              fault.profile == "default");
  }
}

std::set<std::string> caughtBy(const Selection& selection, std::optional<Profile> profile = {}) {
  const CaseSet cases(selection);
  std::set<std::string> names;
  for (const MutantScore& score : scoreMutants({cases, std::move(profile)})) {
    if (!score.catchers.empty()) names.insert(score.fault->name);
  }
  return names;
}

TEST(Mutation, CountsOnlyFaultsThatACaseShows) {
  const TemporaryFolder folder;
  const auto floorOf = [&](const std::string& input, const std::string& output) {
    const std::string file = folder.path() / "floor.json";
    writeFile(file, R"({"tests": [{"name": "t", "tolerance": {"value": 0}, "graph": {
        "inputs": {"x": {"descriptor": {"shape": [1], "dataType": "float32"}, "data": )" +
                        input + R"(}},
        "operators": [{"name": "floor", "arguments": [{"input": "x"}], "outputs": "y"}],
        "expectedOutputs": {"y": {"data": )" +
                        output + "}}}}]}");
    return caughtBy({.paths = {file}}, loadProfile("wpt"));
  };
  EXPECT_THAT(floorOf("1.5", "1"), ::testing::IsEmpty());
  EXPECT_THAT(floorOf("-2", "-2"),
              ::testing::ElementsAre("floor: is one too low for negative whole numbers"));
  // A wrong expected value fails the reference too.
  EXPECT_THAT(floorOf("1.5", "7"), ::testing::IsEmpty());
}

TEST(Mutation, TheSmokeTierIsSmallAndCatchesMostFaults) {
  const Selection smoke = {.smoke = true};
  EXPECT_LE(CaseSet(smoke).size(), 300);
  EXPECT_GE(caughtBy(smoke).size(), allFaults().size() * 8 / 10);
}

}  // namespace
}  // namespace nnconform
