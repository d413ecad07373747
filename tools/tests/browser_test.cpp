#include "harness/adapters/chromium/browser.h"

#include "tools/tests/program_test.h"

namespace nnconform {
namespace {

class BrowserTest : public ProgramTest {
 protected:
  void SetUp() override {
    if (program_ == nullptr)
      GTEST_SKIP() << "NNCONFORM_CHROMIUM does not name a browser with WebNN";
  }

  Browser& open(const std::string& file, std::string_view query = {}) {
    browser_.emplace(program_, std::vector<std::string>{"--allow-file-access-from-files"},
                     INT64_MAX);
    browser_->process().allow(120, "the test");
    browser_->open(path(file), query);
    return *browser_;
  }

  void press(const std::string& key, int code) {
    for (const char* type : {"keyDown", "keyUp"}) {
      browser_->call("Input.dispatchKeyEvent", {{"type", type},
                                                {"key", key},
                                                {"windowsVirtualKeyCode", code},
                                                {"text", key == "Enter" ? "\r" : ""}});
    }
  }

  static inline const std::string kChromium = R"( --backend "chromium:$NNCONFORM_CHROMIUM" )";

 private:
  const char* program_ = std::getenv("NNCONFORM_CHROMIUM");
  std::optional<Browser> browser_;
};

TEST_F(BrowserTest, RunsValuesOfEveryWidthAndValidatesWithItsOwnBuilder) {
  write("cases.json", R"({"tests": [
    {"name": "four bits, an odd count", "graph": {"inputs": {
      "__proto__": {"data": [-8, 7, -1], "descriptor": {"shape": [3], "dataType": "int4"}, "constant": true},
      "s": {"data": 2, "descriptor": {"shape": [1], "dataType": "float32"}, "constant": true},
      "z": {"data": 0, "descriptor": {"shape": [1], "dataType": "int4"}, "constant": true}},
      "operators": [{"name": "dequantizeLinear", "outputs": "y",
                     "arguments": [{"input": "__proto__"}, {"scale": "s"}, {"zeroPoint": "z"}]}]}},
    {"name": "a BigInt, and an operand named like a choice", "graph": {"inputs": {
      "constant": {"data": ["9007199254740993"], "descriptor": {"shape": [1], "dataType": "int64"}}},
      "operators": [{"name": "pad", "outputs": "y", "arguments": [{"input": "constant"},
        {"beginningPadding": [1]}, {"endingPadding": [0]}, {"options": {"value": "-5"}}]}]}},
    {"name": "several pieces", "graph": {"inputs": {
      "x": {"data": {"recipe": "uniform"}, "descriptor": {"shape": [1000003], "dataType": "float32"}}},
      "operators": [{"name": "neg", "outputs": "y", "arguments": [{"input": "x"}]}]}},
    {"name": "invalid", "expectedError": "TypeError", "graph": {"inputs": {
      "x": {"descriptor": {"shape": [2], "dataType": "float32"}}},
      "operators": [{"name": "softmax", "outputs": "y", "arguments": [{"axis": 1, "input": "x"}]}]}},
    {"name": "valid after all", "expectedError": "TypeError", "graph": {"inputs": {
      "x": {"descriptor": {"shape": [2], "dataType": "float32"}}},
      "operators": [{"name": "softmax", "outputs": "y", "arguments": [{"axis": 0, "input": "x"}]}]}}]})");
  const std::string text =
      expectExit(1, "nnconform run cases.json --json out.json --jobs 1" + kChromium);
  EXPECT_EQ(statuses(), "pass pass pass pass fail") << text;
}

TEST_F(BrowserTest, PassesASampleOfWpt) {
  if (!std::filesystem::exists("../shared/corpus")) GTEST_SKIP() << "there is no corpus";
  expectExit(0,
             "cd \"$SOURCE/../shared/corpus/wpt\"; nnconform run --profile wpt --jobs 1 "
             "*/lstm.json */split.json */clamp.json --operator lstm,split" +
                 kChromium);
}

TEST_F(BrowserTest, SaysPlainlyThatThereIsNoWebnn) {
  EXPECT_THAT(expectExit(2,
                         "nnconform devices --browser-flag=--disable-features="
                         "WebMachineLearningNeuralNetwork" +
                             kChromium),
              HasSubstr("has no WebNN"));
}

TEST_F(BrowserTest, TheReportFiltersAndOpensAFailureByKeyboard) {
  const std::string markup = "</script><img src=x onerror=\"document.title=1\"><!--";
  writeCases({reluCase("good"), reluCase(markup, 3), reluCase("half", 3, "float16")});
  expectExit(1, "nnconform run cases.json --backend '<b>=recorded' --html report.html");
  Browser& page = open("report.html");
  const auto textAt = [&](const std::string& selector) -> std::string {
    return page.evaluate("document.querySelector('" + selector + "').innerText");
  };
  EXPECT_EQ(textAt("#count"), "2 of 3 results");

  page.evaluate("document.querySelector('#matrix [tabindex=\"0\"]').focus()");
  press("ArrowRight", 39);
  press("Enter", 13);
  EXPECT_EQ(textAt("#count"), "1 of 3 results");
  page.evaluate("document.querySelector('summary').focus()");
  press("Enter", 13);
  page.evaluate("new Promise(f => setTimeout(f, 0))");
  EXPECT_THAT(
      textAt("details"),
      AllOf(HasSubstr(markup + " on <b>"), HasSubstr("[1]\t3\t2"), HasSubstr("Elements by error"),
            HasSubstr("Where y[2] is wrong"), HasSubstr("nnconform run cases.json")));
  EXPECT_EQ(page.evaluate("document.querySelectorAll('img, summary b').length"), 0);

  page.evaluate("setFilters(''); document.querySelector('input').focus()");
  page.call("Input.insertText", {{"text", "GOO"}});
  EXPECT_EQ(textAt("#cases"), "pass good on <b>");
}

TEST_F(BrowserTest, ExportedTestsRunUnderWptsHarnessAndImportBack) {
  if (std::getenv("NNCONFORM_WPT") == nullptr)
    GTEST_SKIP() << "NNCONFORM_WPT is not a WPT checkout";
  Json wrong = reluCase("a wrong value in the file", 3);
  Json special = reluCase("special </script> \"\xc3\xa9\"");
  special["graph"]["inputs"]["x"]["data"] = {"-Infinity", -0.0};
  Json predicate = reluCase("a predicate");
  predicate["graph"]["operators"][0]["name"] = "isNaN";
  predicate["graph"].erase("expectedOutputs");
  writeCases(
      {wrong, special, predicate, reluCase("half", 2, "float16"), reluCase("wide", 2, "int64")});
  expectExit(0, R"(ln -s "$NNCONFORM_WPT" wpt && nnconform export cases.json --format wpt -o out &&
      "$SOURCE/tools/import-wpt" wpt back out/cases.https.any.js &&
      nnconform eval cases.json -o before.json && nnconform eval back/cases.json -o after.json &&
      cmp before.json after.json && nnconform run back --backend reference --profile wpt)");
  // WPT's server would make this page, and answer the absolute path.
  write("test.html", R"(<!doctype html><meta charset=utf-8>
      <script src="wpt/resources/testharness.js"></script>
      <script>
        fetch = ((real) => (path) => real("wpt" + path))(fetch);
        outcome = new Promise((f) => add_completion_callback((all) => f(all.map((t) => [t.name, t.status]))));
      </script>
      <script src="wpt/webnn/resources/utils.js"></script>
      <script src="out/cases.https.any.js"></script>)");
  const Json outcome = open("test.html", "?cpu").evaluate("outcome");
  EXPECT_GE(outcome.size(), 5);  // The table's own test, and the four required cases.
  for (const Json& test : outcome) EXPECT_EQ(test[1], 0) << test[0];
}

}  // namespace
}  // namespace nnconform
