#include "testcases/model_case.h"

#include <algorithm>
#include <set>

#include "opset/file.h"
#include "opset/require.h"
#include "testcases/npy.h"
#include "testcases/random.h"
#include "testcases/recipe.h"

namespace nnconform {
namespace {

constexpr std::string_view kModelName = "model.onnx";

std::string dataSetName(std::size_t index) { return fmt::format("test_data_set_{}", index); }

/// A file of an ONNX test, which must not be a link that leads out of it.
std::filesystem::path memberOfTest(const std::filesystem::path& test, const std::string& name) {
  readAt(test.string(), [&] { fileWithin(test, name); });
  return test / name;
}

/// Floats lie within ±1. Wide integers are most often tokens or masks, for which 0 and 1 are safe.
Tensor seededInput(const Descriptor& descriptor, bool isBoolean, std::uint64_t seed) {
  Recipe recipe{.seed = seed};
  if (isBoolean || kWideIntegers.contains(descriptor.dataType)) {
    recipe.kind = Recipe::kChoice;
    recipe.values = {0, 1};
  }
  return generate(recipe, descriptor);
}

CaseEntry entryFor(const std::string& name, const std::filesystem::path& path,
                   const OnnxModel& model, ImportOptions options, std::uint64_t seed,
                   std::vector<ExpectedOutput> expected) {
  const auto skeleton = std::make_shared<Case>(Case{name, model.toGraph(options)});
  skeleton->expected = std::move(expected);
  CaseEntry entry{name, path.string()};
  describeGraph(entry, skeleton->graph);
  entry.dataFiles = model.externalFiles();
  std::set<std::string> booleans;
  for (const ModelPort& port : model.summary().inputs) {
    if (port.type == "bool") booleans.insert(port.name);
  }
  entry.load = [skeleton, booleans, given = std::move(options.inputs), seed] {
    Case loaded = *skeleton;
    std::vector<Tensor>& inputs = loaded.inputs.emplace();
    for (const Port& input : loaded.graph.inputs) {
      const auto found = given.find(input.name);
      inputs.push_back(found != given.end() ? *found->second
                                            : seededInput(loaded.graph.descriptor(input.operand),
                                                          booleans.contains(input.name),
                                                          seedFrom(input.name, seed)));
    }
    return loaded;
  };
  return entry;
}

/// The tensor of one port in a data set, unless WebNN has nothing like it. Then loading the model
/// says so, if it matters.
std::optional<Tensor> readPortData(const ModelPort& port, const std::filesystem::path& file) {
  if (port.type == kNotATensor) return std::nullopt;
  try {
    return readOnnxTensor(file);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::NotSupportedError) throw;
    return std::nullopt;
  }
}

CaseEntry readDataSet(const std::string& name, const std::filesystem::path& test,
                      const OnnxModel& model, const std::string& dataSet) {
  const ModelSummary summary = model.summary();
  ImportOptions options{.checksInputs = false};
  std::vector<std::filesystem::path> files = {test / kModelName};
  for (std::size_t i = 0; i < summary.inputs.size(); ++i) {
    const ModelPort& port = summary.inputs[i];
    const std::filesystem::path file =
        memberOfTest(test, fmt::format("{}/input_{}.pb", dataSet, i));
    if (auto tensor = readPortData(port, file)) {
      files.push_back(file);
      options.inputs[port.name] = std::make_shared<const Tensor>(std::move(*tensor));
    }
  }
  // The data gives each input its shape, unless WebNN cannot hold it. Then no size is valid.
  for (const std::string& symbol : model.unknownDimensions(options)) {
    options.dimensions[symbol] = -1;
  }
  std::vector<ExpectedOutput> expected;
  for (std::size_t i = 0; i < summary.outputs.size(); ++i) {
    const std::filesystem::path file =
        memberOfTest(test, fmt::format("{}/output_{}.pb", dataSet, i));
    if (!exists(file)) continue;
    if (auto tensor = readPortData(summary.outputs[i], file)) {
      files.push_back(file);
      expected.push_back({tensor->descriptor(), std::move(tensor)});
    }
  }
  if (expected.size() != summary.outputs.size()) expected.clear();
  try {
    CaseEntry entry = entryFor(name, test, model, std::move(options), 0, std::move(expected));
    entry.dataFiles.insert(entry.dataFiles.end(), files.begin(), files.end());
    return entry;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::NotSupportedError) throw;
    return {.name = name, .file = test.string(), .load = [error]() -> Case { throw Error(error); }};
  }
}

std::vector<CaseEntry> readTestFolder(const std::filesystem::path& test) {
  const OnnxModel model(memberOfTest(test, std::string(kModelName)));
  const std::string name = canonical(test).filename().string();
  const bool hasSeveral = exists(test / dataSetName(1));
  std::vector<CaseEntry> entries;
  for (std::size_t i = 0; exists(test / dataSetName(i)); ++i) {
    entries.push_back(readDataSet(hasSeveral ? fmt::format("{} data set {}", name, i) : name, test,
                                  model, dataSetName(i)));
  }
  return entries;
}

}  // namespace

ImportOptions importOptions(const ModelSummary& model, const ModelSettings& settings) {
  std::vector<std::string_view> names;
  names.reserve(model.inputs.size());
  for (const ModelPort& port : model.inputs) names.push_back(port.name);
  ImportOptions options{settings.dimensions};
  for (const auto& [given, file] : settings.inputs) {
    const std::string name(given.empty() && names.size() == 1 ? names.front() : given);
    if (std::ranges::count(names, name) == 0) {
      fail(ErrorKind::BadFile, "{}: the model has no input '{}'; its inputs are {}", file.string(),
           name, names);
    }
    options.inputs[name] = std::make_shared<const Tensor>(readNpy(file));
  }
  return options;
}

bool isOnnxTestFolder(const std::filesystem::path& path) {
  return is_directory(path / dataSetName(0)) && is_regular_file(path / kModelName);
}

bool isModel(const std::filesystem::path& path) {
  return isOnnxTestFolder(path) || (path.extension() == ".onnx" && !is_directory(path));
}

std::vector<CaseEntry> readModelCases(const std::filesystem::path& path,
                                      const ModelSettings& settings) {
  if (is_directory(path)) return readTestFolder(path);
  const OnnxModel model(path);
  return {entryFor(path.stem().string(), path, model, importOptions(model.summary(), settings),
                   settings.seed, {})};
}

}  // namespace nnconform
