#include "opset/onnx/model.h"

#include <fstream>
#include <set>

#include <onnx/onnx_pb.h>

#include "opset/file.h"
#include "opset/onnx/element_type.h"
#include "opset/onnx/import/graph_reader.h"
#include "opset/onnx/import/lowerings.h"
#include "opset/onnx/import/ports.h"

namespace nnconform {
namespace onnx {
namespace {

void parseFile(const std::filesystem::path& file, std::string_view kind,
               google::protobuf::MessageLite& message) {
  // Opening a pipe could block.
  std::error_code error;
  expect(is_regular_file(file, error), "cannot read the file: {}",
         error ? error.message() : "it is not a regular file");
  expect(file_size(file) <= INT32_MAX, "it is over 2 GiB, which is Protobuf's limit");
  std::ifstream stream = openFile(file);
  expect(message.ParseFromIstream(&stream),
         "this is not a whole ONNX {}: it is cut off, corrupted or in another format", kind);
}

ModelPort describePort(const proto::ValueInfoProto& info) {
  if (!info.type().has_tensor_type()) return {info.name(), std::string(kNotATensor), {}};
  const auto& type = info.type().tensor_type();
  ModelPort port{info.name(), elementTypeName(type.elem_type()), {}};
  for (int axis = 0; axis < type.shape().dim_size(); ++axis) {
    const std::string symbol = symbolOf(info, axis);
    port.dimensions.push_back(symbol.empty() ? std::to_string(type.shape().dim(axis).dim_value())
                                             : symbol);
  }
  return port;
}

void addLocation(const proto::TensorProto& tensor, std::set<std::string>& locations) {
  if (tensor.data_location() != proto::TensorProto::EXTERNAL) return;
  for (const auto& entry : tensor.external_data()) {
    if (entry.key() == "location") locations.insert(entry.value());
  }
}

/// `body` is a graph or a function. The parser has bounded how deep they nest.
template <class Body>
void addLocations(const Body& body, std::set<std::string>& locations) {
  if constexpr (std::is_same_v<Body, proto::GraphProto>) {
    for (const auto& tensor : body.initializer()) addLocation(tensor, locations);
  }
  for (const auto& node : body.node()) {
    for (const auto& attribute : node.attribute()) {
      addLocation(attribute.t(), locations);
      addLocations(attribute.g(), locations);
    }
  }
}

}  // namespace
}  // namespace onnx

OnnxModel::OnnxModel(std::filesystem::path file)
    : file_(std::move(file)), model_(std::make_unique<::onnx::ModelProto>()) {
  readAt(file_.string(), [&] {
    onnx::parseFile(file_, "model", *model_);
    // A file that is cut off between two fields still parses.
    onnx::expect(model_->graph().output_size() > 0 && model_->opset_import_size() > 0,
                 "this is not a whole ONNX model: it has no {}",
                 model_->graph().output_size() > 0 ? "opset" : "graph with outputs");
  });
}

OnnxModel::~OnnxModel() = default;

ModelSummary OnnxModel::summary() const {
  const ::onnx::GraphProto& graph = model_->graph();
  ModelSummary summary{graph.name(), model_->producer_name(), model_->ir_version(),
                       model_->model_version()};
  if (!model_->producer_version().empty()) summary.producer += " " + model_->producer_version();
  for (const auto& opset : model_->opset_import()) {
    summary.opsets[opset.domain().empty() ? "ai.onnx" : opset.domain()] = opset.version();
  }
  for (const auto* input : onnx::freeInputs(graph)) {
    summary.inputs.push_back(onnx::describePort(*input));
  }
  for (const auto& output : graph.output()) summary.outputs.push_back(onnx::describePort(output));
  for (const auto& node : graph.node()) ++summary.operators[onnx::operatorName(node)];
  return summary;
}

std::vector<std::filesystem::path> OnnxModel::externalFiles() const {
  std::set<std::string> locations;
  onnx::addLocations(model_->graph(), locations);
  for (const auto& function : model_->functions()) onnx::addLocations(function, locations);
  std::vector<std::filesystem::path> files;
  for (const std::string& location : locations) {
    auto file = readAt(file_.string(), [&] { return fileWithin(file_.parent_path(), location); });
    if (is_regular_file(file)) files.push_back(std::move(file));
  }
  return files;
}

std::vector<std::string> OnnxModel::unknownDimensions(const ImportOptions& options) const {
  return readAt(file_.string(), [&] {
    return onnx::unboundSymbols(model_->graph(), onnx::bindSymbols(model_->graph(), options));
  });
}

Graph OnnxModel::toGraph(const ImportOptions& options) const {
  auto stored = static_cast<std::int64_t>(model_->ByteSizeLong());
  for (const auto& file : externalFiles()) stored += static_cast<std::int64_t>(file_size(file));
  return readAt(file_.string(),
                [&] { return onnx::readModel(*model_, file_.parent_path(), stored, options); });
}

Tensor readOnnxTensor(const std::filesystem::path& file) {
  return readAt(file.string(), [&] {
    ::onnx::TensorProto message;
    onnx::parseFile(file, "tensor", message);
    std::optional<Tensor> tensor = onnx::readTensor(message, file.parent_path());
    onnx::refuseUnless(tensor.has_value(), "WebNN has no empty tensors");
    return std::move(*tensor);
  });
}

std::vector<std::string> loadableOnnxOperators() {
  std::set<std::string> names = {"If"};
  for (const auto& entry : onnx::allLowerings()) names.emplace(entry.first);
  for (const auto& entry : onnx::allGenerators()) names.emplace(entry.first);
  return {names.begin(), names.end()};
}

}  // namespace nnconform
