#include "opset/file.h"
#include "testcases/npy.h"
#include "tools/cli/output_guard.h"
#include "tools/cli/selection_options.h"

namespace nnconform::cli {
namespace {

struct ConvertOptions {
  std::filesystem::path model;
  ModelSettings settings;
  std::filesystem::path output;
};

int convertModel(const ConvertOptions& options) {
  declareOutputs({options.output});
  const std::vector<CaseEntry> entries = readModelCases(options.model, options.settings);
  writeFile(options.output, [&](std::ostream& out) {
    CaseWriter writer(out, npyStoreBeside(options.output));
    for (const CaseEntry& entry : entries) writer.add(entry.load());
    writer.finish();
  });
  return kSuccess;
}

Action defineConvert(CLI::App& app) {
  const auto options = std::make_shared<ConvertOptions>();
  app.add_option("MODEL", options->model, "An .onnx file or an ONNX test folder")
      ->required()
      ->type_name("");
  app.add_option("-o,--output", options->output,
                 "The case file. Large tensors go in a folder beside it")
      ->required()
      ->type_name("FILE");
  addModelOptions(app, options->settings);
  return [=] { return convertModel(*options); };
}

const Command kConvert{"convert", "Write a model as a case file with .npy weights",
                       "nnconform convert resnet50.onnx --dim batch=1 -o resnet50.json",
                       defineConvert};

}  // namespace
}  // namespace nnconform::cli
