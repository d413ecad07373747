#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <onnx/defs/parser.h>

#include "harness/run/temporary_folder.h"
#include "opset/file.h"
#include "opset/onnx/model.h"
#include "reference/reference.h"

namespace nnconform {

/// Writes models to a folder of its own, and loads them from there.
class ModelFile : public testing::Test {
 protected:
  /// `graph` is in ONNX's text syntax, and may be followed by functions.
  static ::onnx::ModelProto parse(const std::string& graph, int opset = 17) {
    const std::string text =
        fmt::format(R"(<ir_version: 8, opset_import: ["" : {}, "local" : 1]> {})", opset, graph);
    ::onnx::ModelProto model;
    const auto status = ::onnx::OnnxParser::Parse(model, text.c_str());
    EXPECT_TRUE(status.IsOK()) << status.ErrorMessage();
    return model;
  }

  Graph loadBytes(std::string_view bytes, const ImportOptions& options = {}) const {
    std::ofstream(file, std::ios::binary) << bytes;
    return OnnxModel(file).toGraph(options);
  }

  Graph load(const ::onnx::ModelProto& model, const ImportOptions& options = {}) const {
    return loadBytes(model.SerializeAsString(), options);
  }

  /// The first output, where every input has the values `x`.
  static std::vector<Number> run(const Graph& graph, const std::vector<Number>& x) {
    std::vector<Tensor> inputs;
    inputs.reserve(graph.inputs.size());
    for (const Port& port : graph.inputs) inputs.emplace_back(graph.descriptor(port.operand), x);
    return reference::evaluate(graph, inputs).front().values();
  }

  /// The kind and the message of the error that loading gives.
  std::string errorOf(const ::onnx::ModelProto& model, const ImportOptions& options = {}) const {
    try {
      load(model, options);
      return "it loaded";
    } catch (const Error& error) {
      return fmt::format("{}: {}", name(error.kind()), error.what());
    }
  }

  TemporaryFolder folder;
  std::filesystem::path file = folder.path() / "model.onnx";
};

inline std::vector<std::string_view> operatorsOf(const Graph& graph) {
  std::vector<std::string_view> names;
  names.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) names.push_back(node.op->name);
  return names;
}

}  // namespace nnconform
