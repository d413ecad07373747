#include <iostream>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/run/isolated_backend.h"
#include "reports/escape.h"
#include "tools/cli/backends.h"
#include "tools/cli/selection_options.h"

namespace nnconform::cli {
namespace {

struct InspectOptions {
  std::filesystem::path file;
  ModelSettings model;
  std::vector<std::string> backends;
  BackendOptions backendOptions;
};

void printField(std::string_view heading, const std::string& text) {
  if (!text.empty()) std::cout << fmt::format("{:<12} {}\n", heading, printable(text));
}

/// Such as "Conv 53, Relu 49".
std::string listCounts(const std::map<std::string, std::int64_t>& counts) {
  std::vector<std::string> items;
  items.reserve(counts.size());
  for (const auto& [name, count] : counts) items.push_back(fmt::format("{} {}", name, count));
  return fmt::to_string(fmt::join(items, ", "));
}

void printModel(const ModelSummary& model) {
  printField("name", model.name);
  printField("format", fmt::format("ONNX, IR version {}", model.irVersion));
  printField("opsets", listCounts(model.opsets));
  printField("version", fmt::to_string(model.modelVersion));
  printField("producer", model.producer);
  for (const auto* ports : {&model.inputs, &model.outputs}) {
    for (const auto& [name, type, dimensions] : *ports) {
      printField(ports == &model.inputs ? "input" : "output",
                 fmt::format("{}: {}[{}]", name, type, fmt::join(dimensions, ", ")));
    }
  }
  printField("operators", listCounts(model.operators));
}

void printLoadedGraph(const Graph& graph) {
  std::map<std::string, std::int64_t> operators;
  for (const Node& node : graph.nodes) ++operators[std::string(node.op->name)];
  std::int64_t bytes = 0;
  for (const OperandInfo& operand : graph.operands) {
    if (operand.constant) bytes += operand.descriptor.byteLength();
  }
  printField("as WebNN", listCounts(operators));
  printField("constants", fmt::format("{} bytes", bytes));
  for (const auto& [name, id] : graph.outputs) {
    printField("result", fmt::format("{}: {}", name, toString(graph.descriptor(id))));
  }
}

void printSupport(const Graph& graph, const InspectOptions& options) {
  std::vector<std::string> names = options.backends;
  if (names.empty()) names.assign(defaultBackends().begin(), defaultBackends().end());
  for (const std::string& name : names) {
    try {
      const auto backend = makeIsolatedBackend(name, options.backendOptions);
      const auto lack = whyUnsupported(backend->info().limits, graph);
      printField("backend", fmt::format("{} {}", name, lack ? "has " + *lack : "supports it"));
    } catch (const BackendUnavailable& error) {
      if (!options.backends.empty()) throw;
      printField("backend", error.what());
    }
  }
}

int inspectModel(const InspectOptions& options) {
  const OnnxModel model(isOnnxTestFolder(options.file) ? options.file / "model.onnx"
                                                       : options.file);
  const ModelSummary summary = model.summary();
  printModel(summary);
  const ImportOptions import = importOptions(summary, options.model);
  if (const auto unknown = model.unknownDimensions(import); !unknown.empty()) {
    printField("as WebNN", fmt::format("needs a --dim for each of {}", fmt::join(unknown, ", ")));
    return kSuccess;
  }
  std::cout.flush();
  const Graph graph = model.toGraph(import);
  printLoadedGraph(graph);
  printSupport(graph, options);
  return kSuccess;
}

Action defineInspect(CLI::App& app) {
  const auto options = std::make_shared<InspectOptions>();
  app.add_option("MODEL", options->file, "An .onnx file")->required()->type_name("");
  addRepeatable(app, "--backend", options->backends, backendChoices())->type_name("B");
  addModelOptions(app, options->model);
  addBackendOptions(app, options->backendOptions);
  return [=] { return inspectModel(*options); };
}

const Command kInspect{"inspect", "Show what a model holds, and which backends support it",
                       "nnconform inspect resnet50.onnx --dim batch=1", defineInspect};

}  // namespace
}  // namespace nnconform::cli
