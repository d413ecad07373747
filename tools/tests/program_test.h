#pragma once

// A fixture that runs the real program in an empty folder, as a user would.

#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include "harness/run/temporary_folder.h"
#include "opset/file.h"
#include "opset/json.h"
#include "reports/escape.h"

namespace nnconform {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class ProgramTest : public testing::Test {
 protected:
  struct Outcome {
    int status;
    std::string text;  ///< Standard output and standard error.
  };

  /// The script finds nnconform on its PATH, and the source tree in $SOURCE.
  Outcome shell(const std::string& script) const {
    const std::string command = fmt::format(
        "export SOURCE=\"$PWD\" BUILD={0} PATH={0}:\"$PATH\"; cd {1} && ({2}) >.output 2>&1",
        shellQuote(NNCONFORM_BUILD_FOLDER), shellQuote(folder_.path().string()), script);
    // NOLINTNEXTLINE(bugprone-command-processor): the tests are shell commands.
    const int status = std::system(command.c_str());
    return {WEXITSTATUS(status), read(".output")};
  }

  /// Checks the exit status, and gives what was printed.
  std::string expectExit(int status, const std::string& script) const {
    const Outcome outcome = shell(script);
    EXPECT_EQ(outcome.status, status) << script << '\n' << outcome.text;
    return outcome.text;
  }

  std::filesystem::path path(const std::string& name) const { return folder_.path() / name; }
  std::string read(const std::string& name) const { return readFile(path(name)); }
  void write(const std::string& name, std::string_view text) const { writeFile(path(name), text); }

  /// A relu of [-1, 2]. Its name is also its label, which faulty_worker.py obeys.
  static Json reluCase(const std::string& name, double expected = 2, const char* type = "float32") {
    return parseJson(fmt::format(
        R"({{"name": {0}, "graph": {{
          "inputs": {{"x": {{"data": [-1, 2], "descriptor": {{"shape": [2], "dataType": "{2}"}}}}}},
          "operators": [{{"name": "relu", "outputs": "y",
                          "arguments": [{{"input": "x"}}, {{"options": {{"label": {0}}}}}]}}],
          "expectedOutputs": {{"y": {{"data": [0, {1}],
                                      "descriptor": {{"shape": [2], "dataType": "{2}"}}}}}}}},
          "tolerance": {{"metricType": "ULP", "value": 0}}}})",
        Json(name).dump(), expected, type));
  }

  void writeCases(const std::vector<Json>& tests, const std::string& file = "cases.json") const {
    write(file, Json{{"tests", tests}}.dump());
  }

  void writeReluCases(const std::vector<std::string>& names) const {
    std::vector<Json> tests(names.size());
    for (std::size_t i = 0; i < names.size(); ++i) tests[i] = reluCase(names[i]);
    writeCases(tests);
  }

  Json results(const std::string& file = "out.json") const {
    return requireMember(parseJson(read(file)), "results");
  }

  /// Makes a results file one that --resume accepts.
  void markUnfinished(const std::string& file) const {
    Json report = parseJson(read(file));
    report["complete"] = false;
    write(file, report.dump());
  }

  /// In order, with spaces between.
  std::string statuses(const std::string& file = "out.json") const {
    std::vector<std::string> list;
    for (const Json& result : results(file)) list.push_back(result["status"]);
    return fmt::to_string(fmt::join(list, " "));
  }

  static inline const std::string kFaulty =
      R"( --backend 'faulty=exec:python3 "$SOURCE/tools/tests/faulty_worker.py"' )";

 private:
  TemporaryFolder folder_;
};

}  // namespace nnconform
