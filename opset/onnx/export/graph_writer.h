#pragma once

#include <functional>
#include <string>
#include <vector>

#include "opset/onnx/export.h"
#include "opset/onnx/export/model_writer.h"

namespace nnconform::onnx {

/// Walks a graph, and lets a callback write each node in turn. Values are known by their ONNX
/// names.
class GraphWriter {
 public:
  explicit GraphWriter(const Graph& graph);

  ExportedModel write(const std::function<void(GraphWriter&)>& writeNode);

  // The rest concerns the node that is being written.

  const Node& node() const { return *node_; }
  template <class Struct>
  const Struct& options() const {
    return node_->options.as<Struct>();
  }
  const OperandInfo& operand(std::size_t input) const {
    return graph_.operands[node_->inputs[input]];
  }
  const Shape& shape(std::size_t input = 0) const { return operand(input).descriptor.shape; }
  std::int64_t rank() const { return std::ssize(shape()); }
  DataType dataType(std::size_t input = 0) const { return operand(input).descriptor.dataType; }
  const Descriptor& result(std::size_t output = 0) const {
    return graph_.descriptor(node_->outputs[output]);
  }

  /// The name of an input, which is empty if it is left out.
  std::string input(std::size_t index) { return value(node_->inputs[index]); }
  Names inputs();
  /// An input as ONNX's `bool`, where WebNN has `uint8`.
  std::string condition(std::size_t index);
  /// The names under which to write the outputs.
  Names outputs();

  std::string constant(const Tensor& tensor, const Shape& shape);
  std::string list(const Ints& values);
  /// A scalar of the first input's data type.
  std::string scalar(Number value);
  /// An option as WebNN uses it: rounded to the first input's data type.
  float rounded(double option) const;

  /// Adds a node that gives an intermediate value.
  std::string step(std::string_view op, const Names& inputs, const Attributes& attributes = {});
  std::string cast(const std::string& name, DataType type);
  /// Adds the node that gives the outputs.
  void finish(std::string_view op, const Names& inputs, const Attributes& attributes = {});
  /// Takes a `bool` value as the output. It is cast to `uint8` only if something needs that.
  void finishWithCondition(std::string name);

  ModelWriter& model() { return model_; }

 private:
  struct Value {
    std::string name;
    bool isWritten = false;
    std::string condition;  ///< The name of its `bool` form, if there is one yet.
  };

  std::string value(OperandId id);

  const Graph& graph_;
  const Node* node_ = nullptr;
  std::vector<Value> values_;
  ModelWriter model_;
};

}  // namespace nnconform::onnx
