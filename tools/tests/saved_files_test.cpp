// Files as people's editors and tools save them, and disks that fill up.

#include <cmath>
#include <regex>

#include "tools/tests/program_test.h"

namespace nnconform {
namespace {

/// The parameter says whether whole numbers are saved as 1.0, or else as 1.
class ResavedTest : public ProgramTest, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    writeCases({reluCase("déjà vu"), reluCase("ça ne va pas", 3), reluCase("half", 2, "float16")},
               "mes données/cas é.json");
  }

  /// With a byte-order mark, CRLF, sorted keys and \u escapes.
  void resave(const std::filesystem::path& file) const {
    nlohmann::json sorted = nlohmann::json::parse(read(file));
    respell(sorted);
    write(file, "\xef\xbb\xbf" +
                    std::regex_replace(sorted.dump(1, '\t', true), std::regex("\n"), "\r\n"));
  }

  /// The command must print and exit alike once the files are saved anew.
  void expectSame(int status, const std::string& command,
                  const std::vector<std::filesystem::path>& files) const {
    const auto printed = [&] {
      return std::regex_replace(expectExit(status, command), std::regex(R"([\d.]+ s\n)"), "");
    };
    const std::string before = printed();
    for (const std::filesystem::path& file : files) resave(file);
    EXPECT_EQ(printed(), before);
  }

  static inline const std::string kRun = "nnconform run 'mes données' ";

 private:
  static void respell(nlohmann::json& json) {
    if (json.is_structured()) std::ranges::for_each(json, respell);
    if (!json.is_number() || std::trunc(json.get<double>()) != json.get<double>()) return;
    json = GetParam() ? nlohmann::json(json.get<double>()) : nlohmann::json(json.get<int>());
  }
};

TEST_P(ResavedTest, CasesProfilesAndClaims) {
  write("sévère.json", R"({"version": 1, "name": "sévère", "extends": "strict",
      "rules": [{"operators": ["relu"], "ulps": 2.0, "reason": "Très large."}]})");
  write("puce à moi.json",
        R"({"version": 1, "operators": {"relu": {"maxRank": 4}}, "dataTypes": ["float32"]})");
  expectSame(1,
             kRun + "--backend recorded --profile sévère.json --claim 'puce à moi.json' " +
                 "--write-baseline -",
             {"mes données/cas é.json", "sévère.json", "puce à moi.json"});
}

TEST_P(ResavedTest, TablesAndRecipes) {
  write("table.json", readFile("testcases/suite/split.json"));
  const std::string values =
      "nnconform eval table.json --data-type int8 | "
      R"(grep -o -e '"name": "[^"]*"' -e '"data": [^}]*' | sort)";
  expectSame(0, values, {"table.json"});
}

TEST_P(ResavedTest, Definitions) {
  write("œil.json", readFile("harness/audit/definitions/rmsNormalization.json"));
  expectSame(1, "nnconform audit œil.json --calls 60", {"œil.json"});
}

TEST_P(ResavedTest, BaselinesAndResults) {
  shell(kRun + "--backend recorded --write-baseline 'base é.json' --json tout.json; " +
        "for i in 1 2; do " + kRun + "--backend recorded --shard $i/2 --json é$i.json; done");
  expectSame(0, kRun + "--backend recorded --baseline 'base é.json'", {"base é.json"});
  expectSame(1, "nnconform merge é1.json é2.json --json -", {"é1.json", "é2.json"});
  expectExit(0, "cp tout.json avant.json");
  expectSame(0, "nnconform diff avant.json tout.json && nnconform report tout.json --junit -",
             {"tout.json"});
  markUnfinished("avant.json");
  expectSame(1,
             "cp avant.json suite.json; " + kRun + "--backend recorded --json suite.json --resume",
             {"avant.json"});
}

TEST_P(ResavedTest, RecordedFolders) {
  expectExit(0, R"(nnconform export 'mes données' --filter 'déjà*' -o 'la boîte' &&
                   cd 'la boîte'/*/ && printf '\0\0\0\0\0\0\0\100' > output0.bin)");
  const Json manifest = parseJson(read("la boîte/manifest.json"));
  const std::string graph = "la boîte/" + asString(manifest["cases"][0]["folder"]) + "/graph.json";
  const std::string judge = kRun + "--filter 'déjà*' --backend 'recorded:la boîte'";
  expectSame(0, judge, {"la boîte/manifest.json", graph, "mes données/cas é.json"});
  write(graph, std::regex_replace(read(graph), std::regex("relu"), "abs"));
  EXPECT_THAT(expectExit(1, judge), HasSubstr("stale"));
}

INSTANTIATE_TEST_SUITE_P(Numbers, ResavedTest, testing::Bool());

class FullDiskTest : public ProgramTest {
 protected:
  void SetUp() override {
    std::vector<Json> tests;
    while (tests.size() < 40) tests.push_back(reluCase(fmt::format("case {}", tests.size()), 3));
    writeCases(tests);
  }

  /// No file may pass 1,024 bytes. What is printed goes through a pipe, which has no such limit.
  void expectNoRoom(const std::string& command) const {
    const std::string text =
        expectExit(0, "(ulimit -f 2; " + command + "; echo status $?) 2>&1 | cat");
    EXPECT_THAT(text, AllOf(HasSubstr("cannot write"), HasSubstr("status 2"))) << command;
    EXPECT_THAT(expectExit(0, "ls -A"), Not(HasSubstr(".tmp"))) << command;
  }

  static inline const std::string kRun = "nnconform run cases.json --backend recorded ";
};

TEST_F(FullDiskTest, LeavesAnEarlierFileWhole) {
  expectExit(1, kRun + "--json results.json");
  for (const std::string& command :
       {kRun + "--json", kRun + "--write-baseline", kRun + "--junit", kRun + "--html",
        kRun + "--markdown", std::string("nnconform merge results.json --json"),
        std::string("nnconform eval cases.json -o"),
        std::string("nnconform list cases.json --json"),
        std::string("nnconform mutate cases.json --json")}) {
    write("earlier", "precious");
    expectNoRoom(command + " earlier");
    EXPECT_EQ(read("earlier"), "precious") << command;
  }
}

TEST_F(FullDiskTest, LeavesAJournalThatResumes) {
  expectNoRoom("nnconform run cases.json --backend reference --json out.json");
  const auto saved = [&] { return std::ranges::count(read("out.json.partial"), '\n') - 1; };
  const auto first = saved();
  EXPECT_GT(first, 0);
  expectNoRoom("nnconform run cases.json --backend reference --json out.json --resume");
  EXPECT_GE(saved(), first);
  expectExit(0, "nnconform run cases.json --backend reference --json out.json --resume");
  EXPECT_EQ(results().size(), 40);
}

TEST_F(FullDiskTest, IsNeverASuccessOnStandardOutput) {
  expectExit(0, "nnconform run cases.json --backend reference --json out.json");
  for (const char* arguments :
       {"--help", "--version", "run cases.json --backend reference", "eval cases.json",
        "list cases.json", "explain relu", "explain all", "report out.json", "merge out.json",
        "report out.json --junit -", "diff out.json out.json", "devices --backend reference",
        "export cases.json -o box", "fuzz --count 1 --backend reference", "mutate cases.json",
        "audit relu --calls 1"}) {
    expectExit(2, fmt::format("nnconform {} > /dev/full", arguments));
  }
}

TEST_F(ProgramTest, AnOutputNeverReplacesAnInputOfAnotherKind) {
  writeReluCases({"a"});
  write("claim.json", R"({"version": 1, "operators": ["relu"]})");
  expectExit(0, "nnconform run cases.json --backend recorded --json out.json");
  for (const char* arguments :
       {"run cases.json --claim claim.json --json ./claim.json",
        "list cases.json --json cases.json", "run cases.json --baseline out.json --junit out.json",
        "report out.json --html out.json", "mutate cases.json --cover cases.json",
        "report out.json --json - --junit /dev/stdout"}) {
    EXPECT_THAT(expectExit(2, std::string("nnconform ") + arguments), HasSubstr("would overwrite"));
  }
}

}  // namespace
}  // namespace nnconform
