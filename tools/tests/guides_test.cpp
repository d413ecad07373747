// Runs the commands that the guides and --help show.

#include <sstream>

#include "opset/builder.h"
#include "opset/onnx/export.h"
#include "tools/tests/program_test.h"

namespace nnconform {
namespace {

class GuideTest : public ProgramTest {
 protected:
  /// The folder looks like the root of the source tree, as far as the guides can tell.
  void SetUp() override { expectExit(0, R"(ln -s "$SOURCE/harness" "$SOURCE/tools" .)"); }

  struct Block {
    std::string caption;  ///< The text since the block before.
    std::string language;
    std::string text;
  };

  static std::vector<Block> blocksOf(const std::string& page) {
    std::vector<Block> blocks(1);
    std::istringstream lines(readFile("docs/" + page));
    bool inside = false;
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with("```")) {
        (inside ? blocks.back().text : blocks.back().caption) += line + '\n';
      } else if (std::exchange(inside, !inside)) {
        blocks.emplace_back();
      } else {
        blocks.back().language = line.substr(3);
      }
    }
    return blocks;
  }

  /// Each line that starts with "$ " must print the lines after it. "..." stands for any lines, or
  /// for the rest of one.
  void expectTranscript(const std::string& transcript) const {
    std::istringstream lines(transcript);
    std::string printed;
    std::string context;
    bool skips = false;
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("$ ")) {
        EXPECT_TRUE(skips || printed.empty()) << context;
        printed = shell(line.substr(2)).text;
        context = line + '\n';
        context += printed;
      } else if (line != "...") {
        const std::string start =
            line.ends_with("...") ? line.substr(0, line.size() - 3) : line + '\n';
        const std::size_t at = skips ? printed.find(start) : 0;
        ASSERT_TRUE(at != std::string::npos && printed.substr(at).starts_with(start))
            << "no line '" << line << "' from " << context;
        printed.erase(0, printed.find('\n', at) + 1);
      }
      skips = line == "...";
    }
    EXPECT_TRUE(skips || printed.empty()) << context;
  }

  /// Stands in for what a reader has: a board behind ssh, a browser, a GPU and earlier results.
  /// Each run is narrowed to a few cases, and may find failures, but must not be misused.
  void prepareStandIns() const {
    write("build/nnconform", R"(#!/bin/sh
        for word; do
          shift
          case $word in gpu) set -- "$@" cpu ;; *=vulkan) ;; *) set -- "$@" "$word" ;; esac
        done
        case $1 in
          run | export | mutate) set -- "$@" --max-elements 40 --operator relu,gelu ;;
          bench) set -- "$@" cases --seconds 0.001 ;;
          fuzz) set -- "$@" --count 2 --operator relu ;;
          sweep) case $2 in -*) set -- "$@" relu ;; *) set -- "$@" --stride 4099 ;; esac ;;
        esac
        "$BUILD/nnconform" "$@" || [ $? -eq 1 ])");
    write("build/ssh", "#!/bin/sh\nexec python3 harness/adapters/examples/worker.py");
    write("build/google-chrome", "#!/bin/sh\nexec \"$NNCONFORM_CHROMIUM\" \"$@\"");
    writeCases({reluCase("a"), reluCase("b"), reluCase("c"), reluCase("d")}, "cases/relu.json");
    expectExit(0, R"(chmod +x build/* && cp harness/adapters/examples/claim.json . &&
        nnconform run cases --backend simd --write-baseline known.json &&
        nnconform run cases --backend chrome=simd --json chrome.json &&
        nnconform run cases --backend npu=reference --json npu.json &&
        if [ -n "$NNCONFORM_WPT" ]; then mkdir wpt && cp -rL "$NNCONFORM_WPT/webnn" wpt; fi)");
  }

  /// Whether a script needs something that is not here.
  bool lacksMeansFor(const std::string& script) const {
    const auto lacks = [&](const char* word, const char* test) {
      return script.find(word) != std::string::npos && shell(test).status != 0;
    };
    return lacks("chromium:", R"(test -n "$NNCONFORM_CHROMIUM")") ||
           lacks("onnxruntime", R"(test -n "$NNCONFORM_ONNXRUNTIME")") ||
           lacks("import-wpt", "test -d wpt") || lacks("parallel ", "command -v parallel");
  }

  void follow(const std::string& script) const {
    expectExit(0, "set -e; export HOME=$PWD PATH=$PWD/build:$PATH BACKEND=simd\n" + script);
  }

  void followGuide(const std::string& page) const {
    int followed = 0;
    for (const auto& [caption, language, text] : blocksOf(page)) {
      if (language == "json" && caption.ends_with(".json`:\n\n")) {
        const std::size_t end = caption.rfind('`');
        const std::size_t start = caption.rfind('`', end - 1) + 1;
        write(caption.substr(start, end - start), text);
      } else if (language == "console") {
        expectTranscript(text);
        ++followed;
      } else if (language == "sh" && !lacksMeansFor(text)) {
        follow(text);
        ++followed;
      }
    }
    EXPECT_GT(followed, 0);
  }
};

TEST_F(GuideTest, ForSpecificationAuthors) {
  prepareStandIns();
  followGuide("specification-authors.md");
}

TEST_F(GuideTest, ForCi) {
  prepareStandIns();
  followGuide("ci.md");
}

TEST_F(GuideTest, ForVendors) {
  prepareStandIns();
  followGuide("vendors.md");
}

TEST_F(GuideTest, EveryHelpHasAnExampleThatWorks) {
  prepareStandIns();
  GraphBuilder builder;
  const Operand y = apply("abs", {builder.input("x", {DataType::Float32, {1, 3}})});
  write("model.onnx", exportOnnx(builder.build({{"y", y}})).bytes);
  write("swish.json", R"({"name": "swish", "inputs": ["input"], "outputs": ["y"], "operators": [
      {"name": "sigmoid", "arguments": [{"input": "input"}], "outputs": "y"},
      {"name": "mul", "arguments": [{"a": "input", "b": "y"}], "outputs": "y"}]})");
  write("my-profile.json", R"({"extends": "strict"})");
  expectExit(0, R"(cp model.onnx resnet50.onnx && nnconform convert model.onnx -o model.json &&
      cp "$BUILD/example_plugin.so" libnpu.so && cp swish.json my-gelu.json &&
      mkdir -p wpt/conformance && cp cases/relu.json wpt/conformance &&
      cp cases/relu.json my-cases.json &&
      for name in main branch results shard-1; do cp npu.json $name.json; done)");

  std::istringstream commands(expectExit(
      0,
      R"(nnconform --help | sed -n '/^Subcommands:/I,/^Example:/s/^  \([a-z][a-z]*\) .*/\1/p')"));
  int count = 0;
  for (std::string command; commands >> command; ++count) {
    const std::string help = expectExit(0, "nnconform " + command + " --help");
    ASSERT_THAT(help, HasSubstr("Example:\n  nnconform"));
    std::istringstream examples(help.substr(help.find("Example:\n") + 9));
    for (std::string example; std::getline(examples, example);) {
      if (!lacksMeansFor(example)) follow(example);
    }
  }
  EXPECT_GE(count, 17);
}

}  // namespace
}  // namespace nnconform
