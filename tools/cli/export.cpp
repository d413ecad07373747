#include "opset/onnx/export.h"

#include <cctype>
#include <iostream>

#include "harness/adapters/wpt/wpt_export.h"
#include "harness/judge/judge.h"
#include "harness/run/claim.h"
#include "harness/run/recording.h"
#include "opset/file.h"
#include "opset/require.h"
#include "reference/reference.h"
#include "reports/escape.h"
#include "reports/summary.h"
#include "tools/cli/output_guard.h"
#include "tools/cli/selection_options.h"

namespace nnconform::cli {
namespace {

struct ExportOptions {
  Selection selection = {.use = CaseUse::Computing};
  std::string format = "raw";
  std::filesystem::path folder;
  std::string claim;
};

/// Gives names that any file system takes, and no two alike.
class FileNamer {
 public:
  std::string operator()(std::string text) {
    constexpr std::size_t kLongest = 100;
    text.resize(std::min(text.size(), kLongest));
    for (char& letter : text) {
      if (std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '-') letter = '_';
    }
    const int count = ++uses_[CLI::detail::to_lower(text)];
    return count == 1 && !text.empty() ? text : fmt::format("{}.{}", text, count);
  }

 private:
  std::map<std::string, int> uses_;
};

class Exporter {
 public:
  explicit Exporter(const ExportOptions& options) : options_(options) {
    if (!options.claim.empty()) claim_ = Claim::read(options.claim);
    if (options.format != "raw") return;
    allowUpdate(options.folder / "manifest.json");  // An earlier export's is read, then replaced.
    recording_.emplace(options.folder);
  }

  void add(const SelectedCase& item) {
    if (item.entry.file != file_) finishFile();
    file_ = item.entry.file;
    try {
      if (!item.entry.source.empty()) fail(ErrorKind::NotSupportedError, "the graph is invalid");
      Case testCase = item.entry.load();
      if (!testCase.inputs) fail(ErrorKind::NotSupportedError, "the case has no data");
      if (claim_ && claim_->whyUnclaimed(testCase.graph)) {
        fail(ErrorKind::NotSupportedError, "the claim leaves it out");
      }
      if (item.occurrence > 0 && !recording_)
        testCase.name += fmt::format(" ({})", item.occurrence + 1);
      write(testCase);
      ++written_;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::NotSupportedError) throw;
      ++skipped_[error.what()];
    }
  }

  int finish() {
    finishFile();
    if (recording_) recording_->finish();
    for (const auto& [reason, count] : skipped_) {
      std::cout << fmt::format("Left out {}: {}.\n", counted(count, "case"), printable(reason));
    }
    std::cout << fmt::format("Wrote {} to {}.\n", counted(written_, "case"),
                             options_.folder.string());
    return written_ > 0 ? kSuccess : kFailure;
  }

 private:
  void write(Case& testCase) {
    if (recording_) return recording_->add(testCase, file_);
    std::vector<Tensor> outputs = reference::evaluate(testCase.graph, *testCase.inputs);
    if (options_.format == "onnx") {
      const std::filesystem::path folder = options_.folder / ("test_" + namer_(testCase.name));
      for (const OnnxTestFile& file : exportOnnxTest(testCase.graph, *testCase.inputs, outputs)) {
        writeFile(folder / file.path, file.bytes);
      }
      return;
    }
    testCase.expected.clear();
    for (Tensor& output : outputs)
      testCase.expected.push_back({output.descriptor(), std::move(output)});
    if (!testCase.tolerance) testCase.tolerance = wptTolerance(testCase.graph);
    wptTests_.push_back(wptTest(testCase));
  }

  void finishFile() {
    if (wptTests_.empty()) return;
    const std::string stem = std::filesystem::path(file_).stem();
    writeFile(options_.folder / (namer_(stem) + ".https.any.js"),
              wptFile(stem, std::exchange(wptTests_, {})));
  }

  const ExportOptions& options_;
  std::optional<Claim> claim_;
  std::optional<RecordingWriter> recording_;
  FileNamer namer_;
  std::string file_;
  std::vector<std::string> wptTests_;
  std::int64_t written_ = 0;
  std::map<std::string, std::int64_t> skipped_;
};

Action defineExport(CLI::App& app) {
  const auto options = std::make_shared<ExportOptions>();
  app.add_option("-o,--output", options->folder, "Where the files go")
      ->type_name("FOLDER")
      ->required();
  app.add_option("--format", options->format,
                 "raw (default): graphs and inputs, for --backend recorded:FOLDER; "
                 "onnx: ONNX test folders; wpt: .any.js files")
      ->type_name("FORMAT")
      ->check(CLI::IsMember({"raw", "onnx", "wpt"}).description(""));
  app.add_option("--claim", options->claim, "Leave out what this claim does")->type_name("FILE");
  addSelectionOptions(app, options->selection);
  return [=] {
    declareOutputDirectory(options->folder);
    const CaseSet cases(options->selection);
    Exporter exporter(*options);
    cases.forEach([&](const SelectedCase& item) { exporter.add(item); });
    return exporter.finish();
  };
}

const Command kExport{"export", "Write cases for a device with no link, for ONNX tools, or for WPT",
                      "nnconform export --smoke --output to-board\n"
                      "nnconform export suite:gelu --format wpt --output wpt/webnn/nnconform_tests",
                      defineExport};

}  // namespace
}  // namespace nnconform::cli
