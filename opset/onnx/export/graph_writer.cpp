#include "opset/onnx/export/graph_writer.h"

#include "opset/onnx/element_type.h"

namespace nnconform::onnx {

GraphWriter::GraphWriter(const Graph& graph) : graph_(graph), values_(graph.operands.size()) {}

ExportedModel GraphWriter::write(const std::function<void(GraphWriter&)>& writeNode) {
  ExportedModel exported;
  for (const auto& [name, id] : graph_.inputs) {
    values_[id] = {exported.inputs.emplace_back(model_.claimName(name)), true};
    model_.addInput(values_[id].name, graph_.descriptor(id));
  }
  for (const auto& [name, id] : graph_.outputs) {
    values_[id].name = exported.outputs.emplace_back(model_.claimName(name));
    model_.addOutput(values_[id].name, graph_.descriptor(id));
  }
  for (std::size_t id = 0; id < values_.size(); ++id) {
    const std::string& name = graph_.operands[id].name;
    if (values_[id].name.empty()) values_[id].name = model_.claimName(name.empty() ? "t" : name);
  }
  for (const Node& node : graph_.nodes) {
    node_ = &node;
    writeNode(*this);
  }
  for (std::size_t i = 0; i < graph_.outputs.size(); ++i) {
    const std::string name = value(graph_.outputs[i].operand);
    if (name != exported.outputs[i]) model_.addNode("Identity", {name}, {exported.outputs[i]}, {});
  }
  exported.bytes = model_.serialize();
  return exported;
}

std::string GraphWriter::value(OperandId id) {
  if (id == kAbsent) return "";
  auto& [name, isWritten, condition] = values_[id];
  if (std::exchange(isWritten, true)) return name;
  if (const auto& tensor = graph_.operands[id].constant) {
    model_.addConstant(name, *tensor, tensor->shape());
  } else {
    model_.addNode("Cast", {condition}, {name}, {{"to", elementType(DataType::Uint8)}});
  }
  return name;
}

Names GraphWriter::inputs() {
  Names names;
  for (const OperandId id : node_->inputs) names.push_back(value(id));
  return names;
}

std::string GraphWriter::condition(std::size_t index) {
  std::string& name = values_[node_->inputs[index]].condition;
  if (name.empty()) name = step("Cast", {input(index)}, {{"to", kBool}});
  return name;
}

Names GraphWriter::outputs() {
  Names names;
  for (const OperandId id : node_->outputs) {
    values_[id].isWritten = true;
    names.push_back(values_[id].name);
  }
  return names;
}

std::string GraphWriter::constant(const Tensor& tensor, const Shape& shape) {
  std::string name = model_.claimName("constant");
  model_.addConstant(name, tensor, shape);
  return name;
}

std::string GraphWriter::list(const Ints& values) {
  std::string name = model_.claimName("list");
  model_.addList(name, values);
  return name;
}

std::string GraphWriter::scalar(Number value) {
  return constant(Tensor({dataType(), {}}, {value}), {});
}

float GraphWriter::rounded(double option) const {
  return static_cast<float>(castNumber(option, dataType()));
}

std::string GraphWriter::step(std::string_view op, const Names& inputs,
                              const Attributes& attributes) {
  std::string name = model_.claimName(std::string(op));
  model_.addNode(op, inputs, {name}, attributes);
  return name;
}

std::string GraphWriter::cast(const std::string& name, DataType type) {
  return step("Cast", {name}, {{"to", elementType(type)}});
}

void GraphWriter::finish(std::string_view op, const Names& inputs, const Attributes& attributes) {
  model_.addNode(op, inputs, outputs(), attributes);
}

void GraphWriter::finishWithCondition(std::string name) {
  values_[node_->outputs.front()].condition = std::move(name);
}

}  // namespace nnconform::onnx
