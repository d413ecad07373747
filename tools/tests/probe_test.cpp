#include "tools/tests/program_test.h"

namespace nnconform {
namespace {

using ProbeCommands = ProgramTest;

constexpr std::string_view kFaultyCeil = " --backend 'mutant:ceil: is floor plus one' ";

TEST_F(ProbeCommands, FuzzWritesACaseThatFailsOnlyOnTheFaultyBackend) {
  const std::string fuzz = "nnconform fuzz --operator ceil,neg --style exact --count 20 --jobs 1";
  EXPECT_THAT(expectExit(1, fuzz + std::string(kFaultyCeil)),
              HasSubstr("shrunk to 1 operator and 1 element"));
  expectExit(1, "nnconform run fuzz-failures.json" + std::string(kFaultyCeil));
  expectExit(0, "nnconform run fuzz-failures.json --backend recorded --profile exact");
}

TEST_F(ProbeCommands, ShrinkSaysWhenNothingFails) {
  const std::string shrink = "nnconform shrink suite:ceil --filter 'ceil float32 whole numbers*'";
  EXPECT_THAT(expectExit(0, shrink + std::string(kFaultyCeil) + "-o small.json"),
              HasSubstr("257 elements to 1 operator and 1 element"));
  EXPECT_THAT(expectExit(2, "nnconform shrink small.json --backend reference"),
              HasSubstr("nothing to shrink"));
}

TEST_F(ProbeCommands, SweepJudgesEveryFloat16) {
  EXPECT_THAT(expectExit(1, "nnconform sweep ceil --jobs 1" + std::string(kFaultyCeil)),
              HasSubstr("65536 inputs"));
}

TEST_F(ProbeCommands, ListAndMutateTakeASelection) {
  EXPECT_EQ(expectExit(0, "nnconform list suite:relu --data-type int8 --filter '*constant'"),
            "relu int8 constant\n");
  expectExit(0, "nnconform mutate suite:ceil --max-elements 300 --json mutants.json");
  EXPECT_THAT(read("mutants.json"),
              AllOf(HasSubstr(R"("ceil: is floor plus one","caught":true)"),
                    HasSubstr(R"("floor: goes through int32","caught":false)")));
}

TEST_F(ProbeCommands, FuzzKeepsTheGraphThatPutADeviceOutOfAction) {
  write("board.sh", R"(test -e gone && exit; touch gone; read -r hello
      echo '{"id": 1, "protocol": 1, "name": "board", "version": "1"}'; read -r compile)");
  EXPECT_THAT(expectExit(2, "nnconform fuzz --backend 'exec:sh board.sh'"),
              HasSubstr("does not start again"));
  EXPECT_THAT(expectExit(0, "nnconform list fuzz-failures.json"), HasSubstr("crash: "));
}

}  // namespace
}  // namespace nnconform
