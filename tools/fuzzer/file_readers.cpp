#include <cstdlib>
#include <sstream>

#include "harness/run/baseline.h"
#include "harness/run/claim.h"
#include "harness/run/protocol.h"
#include "harness/run/temporary_folder.h"
#include "opset/defined/defined_operator.h"
#include "opset/file.h"
#include "opset/onnx/model.h"
#include "reference/profile.h"
#include "reports/diff.h"
#include "reports/html.h"
#include "reports/implementations.h"
#include "reports/junit.h"
#include "reports/markdown.h"
#include "reports/merge.h"
#include "reports/report_json.h"
#include "reports/terminal.h"
#include "testcases/case_file.h"
#include "testcases/generator.h"
#include "testcases/npy.h"
#include "tools/fuzzer/readers.h"

namespace nnconform::fuzzer {
namespace {

using Path = std::filesystem::path;

/// A folder with the other files that the seeds name.
struct Surroundings : TemporaryFolder {
  Surroundings() {
    writeNpy(path() / "x.npy", Tensor({DataType::Float32, {2, 3}}));
    writeFile(path() / "base.json", R"({"comparison": "ranges"})");
  }
};

Path inputPath() {
  static const Surroundings kFolder;
  return kFolder.path() / "input";
}

Path saved(std::string_view bytes) {
  std::ofstream(inputPath(), std::ios::binary) << bytes;
  return inputPath();
}

/// For a step that must work on whatever a reader has accepted.
template <class Step>
void mustWork(const Step& step) {
  try {
    step();
  } catch (const Error& error) {
    throw std::logic_error(error.what());
  }
}

/// An invalid graph goes back out as it came in, and a valid one must survive being written.
void writeBack(const CaseEntry& entry) {
  if (!entry.source.empty()) {
    std::ostringstream out;
    mustWork([&] { CaseWriter(out).addSource(entry.source); });
    return;
  }
  mustWork([&] {
    const Case original = entry.load();
    const Case copy = readCases(caseFileText(original), inputPath()).at(0).load();
    if (copy.inputs != original.inputs) throw std::logic_error("the inputs have changed");
  });
}

/// Values for each small input of integers, since a model may need them at build time.
ImportOptions optionsFor(const OnnxModel& model) {
  // The fuzzer's own limit on memory then finds whatever escapes these.
  ImportOptions options = {.maxNodes = 2000, .maxGeneratedBytes = 1 << 20};
  for (const ModelPort& port : model.summary().inputs) {
    if (port.type != "int64" || port.dimensions != std::vector<std::string>{"1"}) continue;
    options.inputs[port.name] =
        std::make_shared<Tensor>(Descriptor{DataType::Int64, {1}}, std::vector<Number>{1});
  }
  for (const std::string& symbol : model.unknownDimensions(options)) options.dimensions[symbol] = 2;
  return options;
}

/// A run with each status, to hold against another.
Report sampleRun(const CaseSet& cases) {
  Report report{.backends = {{"reference"}}, .absent = {{"simd", "it is not here"}}};
  cases.forEach([&](const SelectedCase& item) {
    const auto status = static_cast<Status>(item.index % kStatusNames.size());
    report.results.push_back({item.entry.name, item.entry.file, "reference", {status}});
  });
  return report;
}

}  // namespace

void readAsCases(std::string_view bytes) {
  constexpr std::int64_t kMostBytes = 1 << 12;
  constexpr std::size_t kMostLoaded = 4;
  const std::vector<CaseEntry> entries = readCases(bytes, inputPath());
  for (const CaseEntry& entry : std::span(entries).first(std::min(entries.size(), kMostLoaded))) {
    if (entry.bytes <= kMostBytes) writeBack(entry);
  }
}

void readAsNpy(std::string_view bytes) {
  const Tensor tensor = readNpy(saved(bytes));
  readNpy(inputPath(), {DataType::Int4, tensor.shape()});
}

void readAsModel(std::string_view bytes) {
  const OnnxModel model(saved(bytes));
  const Graph graph = model.toGraph(optionsFor(model));
  const PackedGraph packed = packGraph(graph);
  std::vector<std::byte> payload;
  for (const Bytes piece : packed.payload)
    payload.insert(payload.end(), piece.begin(), piece.end());
  mustWork([&] { unpackGraph(parseJson(jsonLine(packed.json)), payload); });
}

void readAsProfile(std::string_view bytes) { loadProfile(saved(bytes).string()); }

void readAsClaim(std::string_view bytes) {
  static const Graph kGraph = generateGraph(3, 1).graph;
  Claim::read(saved(bytes)).whyUnclaimed(kGraph);
}

void readAsDefinition(std::string_view bytes) {
  DefinedOperators definitions;
  definitions.read(bytes, "input");
  const Operator& op = *definitions.all().front().op;
  if (!isDraft(op)) {
    definitions.expand(generateCase(op, bytes.size(), {.maxElements = 8}).graph);
    return;
  }
  GraphBuilder builder;
  const Operand x = builder.input("x", {DataType::Float32, {2, 2}});
  const Operand y = builder.add({&op, Operands(op.inputs.size(), x)}).front();
  definitions.expand(builder.build({{"y", y}}));
}

void readAsResults(std::string_view bytes) {
  const std::array files = {saved(bytes)};
  const Report report = readReport(files[0]);
  std::ostringstream out;
  for (const auto write :
       {writeJson, writeHtml, writeJunit, writeMarkdown, writeImplementationReport}) {
    write(out, report);
  }
  writeTerminal(out, report, {});
  mergeShards(files);
}

void readAsBaseline(std::string_view bytes) {
  static const CaseSet kCases({.paths = {"suite:neg"}, .filters = {"* length [17]"}});
  static const Report kRun = sampleRun(kCases);
  const Report baseline = readReport(saved(bytes));
  Report run = kRun;
  applyBaseline(run, baseline, kCases);
  std::ostringstream out;
  writeTerminal(out, run, {});
  writeDifference(out, compareRuns(baseline, run), 3, false);
}

}  // namespace nnconform::fuzzer
