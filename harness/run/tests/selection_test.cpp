#include "harness/run/selection.h"

#include <atomic>
#include <thread>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "harness/run/scheduler.h"
#include "harness/run/temporary_folder.h"
#include "opset/builder.h"
#include "opset/expression.h"
#include "opset/file.h"
#include "opset/onnx/export.h"
#include "testcases/npy.h"

namespace nnconform {
namespace {

std::string digestOf(const std::filesystem::path& path) {
  return CaseSet({.paths = {path.string()}}).suite().version;
}

TEST(CaseSet, ItsDigestCoversNpyFiles) {
  const TemporaryFolder folder;
  writeFile(folder.path() / "a.json", R"({"tests": [{"name": "a", "graph": {
    "inputs": {"x": {"data": {"npy": "x.npy"}, "descriptor": {"shape": [1], "dataType": "int32"}}},
    "operators": [{"name": "neg", "arguments": [{"input": "x"}], "outputs": "y"}]}}]})");
  const auto digestWith = [&](Number value) {
    writeNpy(folder.path() / "x.npy", Tensor({DataType::Int32, {1}}, {value}));
    return digestOf(folder.path());
  };
  const std::string first = digestWith(1);
  EXPECT_NE(digestWith(2), first);
  EXPECT_EQ(digestWith(1), first);
}

TEST(CaseSet, ItsDigestCoversTheDataOfAnOnnxTest) {
  const TemporaryFolder folder;
  const Descriptor one = {DataType::Float32, {1}};
  GraphBuilder builder;
  const Graph graph = builder.build({{"y", apply("abs", {builder.input("x", one)})}});
  const auto digestWith = [&](Number input, Number output) {
    for (const OnnxTestFile& file : exportOnnxTest(graph, std::vector{Tensor(one, {input})},
                                                   std::vector{Tensor(one, {output})})) {
      writeFile(folder.path() / file.path, file.bytes);
    }
    return digestOf(folder.path());
  };
  EXPECT_EQ(
      (std::set{digestWith(1, 1), digestWith(-1, 1), digestWith(1, 2), digestWith(1, 1)}.size()),
      3);
}

TEST(Scheduler, RunsSideBySideOnlyWhatFitsInMemoryTogether) {
  Selection selection = {.paths = {"suite:relu"}};
  std::int64_t largest = 0;
  CaseSet(selection).forEach(
      [&](const SelectedCase& item) { largest = std::max(largest, estimateMemory(item.entry)); });
  selection.memory = largest;
  const CaseSet cases(selection);

  std::atomic<std::int64_t> held = 0;
  std::atomic<std::int64_t> visited = 0;
  forEachInParallel(cases, 8, [&](const SelectedCase& item) {
    EXPECT_LE(held += estimateMemory(item.entry), largest) << item.entry.name;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    held -= estimateMemory(item.entry);
    ++visited;
  });
  EXPECT_EQ(visited, cases.size());
}

TEST(CaseSet, RefusesAFileThatLosesCasesBetweenTwoReadings) {
  const TemporaryFolder folder;
  const auto writeTable = [&](int count) {
    writeFile(folder.path() / "a.json", fmt::format(R"({{"tests": [{{"name": "a", "graph": {{
      "inputs": {{"x": {{"data": 1, "descriptor": {{"shape": [], "dataType": "int32"}}}}}},
      "operators": [{{"name": "neg", "arguments": [{{"input": "x"}}], "outputs": "y"}}]}},
      "with": {{"each i": [{}]}}}}]}})",
                                                    fmt::join(std::vector<int>(count), ",")));
  };
  writeTable(5000);
  const CaseSet cases({.paths = {folder.path().string()}});
  writeTable(4999);
  EXPECT_THROW(cases.forEach([](const SelectedCase&) {}), Error);
}

TEST(CaseSet, FiltersWithACommonStartFindTheirCasesInEveryFile) {
  const auto count = [](std::vector<std::string> filters) {
    return CaseSet({.paths = {"suite:gelu", "suite:gemm", "suite:graphs-fusion"},
                    .filters = std::move(filters)})
        .size();
  };
  EXPECT_EQ(count({"gelu *", "gem[m]*"}), count({"[g]elu *", "[g]emm*"}));
}

}  // namespace
}  // namespace nnconform
