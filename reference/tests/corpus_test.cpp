#include <filesystem>

#include <gtest/gtest.h>

#include "reference/interpreter.h"
#include "reference/reference.h"
#include "testcases/case_file.h"

namespace nnconform::reference {
namespace {

void expectCorpusBits(const NodeEvaluator& evaluator) {
  const std::filesystem::path file = "../shared/corpus/exact/correctly_rounded.json";
  if (!exists(file)) GTEST_SKIP() << file << " is not there";
  const auto entries = readCaseFile(file);
  ASSERT_FALSE(entries.empty());
  for (const CaseEntry& entry : entries) {
    const Case test = entry.load();
    const auto outputs = interpret(test.graph, *test.inputs, evaluator);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      EXPECT_TRUE(outputs[i] == test.expected[i].values) << test.name;
    }
  }
}

TEST(ExactCorpus, HasTheBitsOfMpmath) { expectCorpusBits(evaluateNode); }
TEST(ExactCorpus, HasThemInMultiprecisionToo) { expectCorpusBits(evaluateNodePrecisely); }

}  // namespace
}  // namespace nnconform::reference
