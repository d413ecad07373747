#include "opset/onnx/export/model_writer.h"

#include <algorithm>
#include <climits>

#include <onnx/onnx_pb.h>

#include "opset/onnx/element_type.h"
#include "opset/onnx/export.h"
#include "opset/require.h"

namespace nnconform::onnx {
namespace {

void writePort(const std::string& name, const Descriptor& descriptor, proto::ValueInfoProto& port) {
  port.set_name(name);
  auto& type = *port.mutable_type()->mutable_tensor_type();
  type.set_elem_type(elementType(descriptor.dataType));
  auto& shape = *type.mutable_shape();  // Even a scalar needs one: without it, any rank will do.
  for (const std::int64_t size : descriptor.shape) shape.add_dim()->set_dim_value(size);
}

void writeAttribute(const Attribute& attribute, proto::AttributeProto& message) {
  message.set_name(std::string(attribute.name));
  const Overloaded write = {[&](std::int64_t value) {
                              message.set_i(value);
                              return proto::AttributeProto::INT;
                            },
                            [&](float value) {
                              message.set_f(value);
                              return proto::AttributeProto::FLOAT;
                            },
                            [&](const std::string& value) {
                              message.set_s(value);
                              return proto::AttributeProto::STRING;
                            },
                            [&](const Ints& values) {
                              message.mutable_ints()->Assign(values.begin(), values.end());
                              return proto::AttributeProto::INTS;
                            },
                            [&](const Names& values) {
                              message.mutable_strings()->Assign(values.begin(), values.end());
                              return proto::AttributeProto::STRINGS;
                            }};
  message.set_type(std::visit(write, attribute.value));
}

}  // namespace

ModelWriter::ModelWriter() : model_(std::make_unique<proto::ModelProto>()) {
  model_->set_producer_name("nnconform");
  model_->mutable_graph()->set_name("webnn");
}

ModelWriter::~ModelWriter() = default;

std::string ModelWriter::claimName(std::string wanted) {
  std::ranges::replace(wanted, '\0', '_');  // Runtimes take names as C strings.
  std::string name = wanted;
  while (!claims_.emplace(name, 0).second) name = fmt::format("{}_{}", wanted, ++claims_[wanted]);
  return name;
}

void ModelWriter::addInput(const std::string& name, const Descriptor& descriptor) {
  writePort(name, descriptor, *model_->mutable_graph()->add_input());
}

void ModelWriter::addOutput(const std::string& name, const Descriptor& descriptor) {
  writePort(name, descriptor, *model_->mutable_graph()->add_output());
}

void ModelWriter::addConstant(const std::string& name, const Tensor& tensor, const Shape& shape) {
  writeTensor(tensor, shape, name, *model_->mutable_graph()->add_initializer());
}

void ModelWriter::addList(const std::string& name, const Ints& values) {
  proto::TensorProto& list = *model_->mutable_graph()->add_initializer();
  list.set_name(name);
  list.set_data_type(proto::TensorProto::INT64);
  list.add_dims(std::ssize(values));
  list.mutable_int64_data()->Assign(values.begin(), values.end());
}

void ModelWriter::addNode(std::string_view op, const Names& inputs, const Names& outputs,
                          const Attributes& attributes) {
  proto::NodeProto& node = *model_->mutable_graph()->add_node();
  node.set_op_type(std::string(op));
  auto end = inputs.end();
  while (end[-1].empty()) --end;
  node.mutable_input()->Assign(inputs.begin(), end);
  node.mutable_output()->Assign(outputs.begin(), outputs.end());
  for (const Attribute& attribute : attributes) writeAttribute(attribute, *node.add_attribute());
}

void ModelWriter::requireOpset(std::int64_t version) { opset_ = std::max(opset_, version); }

std::string ModelWriter::serialize() {
  // The file format that was released with each opset, from ONNX's docs/Versioning.md.
  model_->set_ir_version(opset_ >= 21 ? 10 : opset_ >= 19 ? 9 : 8);
  model_->add_opset_import()->set_version(opset_);
  if (const std::size_t size = model_->ByteSizeLong(); size > INT_MAX) {
    fail(ErrorKind::NotSupportedError, "the ONNX model would take {} bytes, and the limit is {}",
         size, INT_MAX);
  }
  return model_->SerializeAsString();
}

}  // namespace nnconform::onnx

namespace nnconform {

std::vector<OnnxTestFile> exportOnnxTest(const Graph& graph, std::span<const Tensor> inputs,
                                         std::span<const Tensor> outputs) {
  ExportedModel model = exportOnnx(graph);
  std::vector<OnnxTestFile> files;
  files.push_back({"model.onnx", std::move(model.bytes)});
  const auto add = [&](std::string_view kind, std::span<const Tensor> tensors,
                       const onnx::Names& names) {
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      ::onnx::TensorProto message;
      onnx::writeTensor(tensors[i], tensors[i].shape(), names.at(i), message);
      files.push_back(
          {fmt::format("test_data_set_0/{}_{}.pb", kind, i), message.SerializeAsString()});
    }
  };
  add("input", inputs, model.inputs);
  add("output", outputs, model.outputs);
  return files;
}

}  // namespace nnconform
