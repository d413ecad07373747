#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "opset/onnx/tensor_proto.h"

namespace nnconform::onnx {

using Names = std::vector<std::string>;

struct Attribute {
  std::string_view name;
  std::variant<std::int64_t, float, std::string, Ints, Names> value;
};
using Attributes = std::vector<Attribute>;

/// Assembles an ONNX model, and keeps protobuf out of the code that decides what goes in it.
class ModelWriter {
 public:
  ModelWriter();
  ~ModelWriter();

  /// A name that no other value has: `wanted`, if it is still free.
  std::string claimName(std::string wanted);

  void addInput(const std::string& name, const Descriptor& descriptor);
  void addOutput(const std::string& name, const Descriptor& descriptor);
  void addConstant(const std::string& name, const Tensor& tensor, const Shape& shape);
  /// A constant of `int64`, which unlike a tensor may be empty.
  void addList(const std::string& name, const Ints& values);
  /// An empty name stands for an optional input or output that is left out.
  void addNode(std::string_view op, const Names& inputs, const Names& outputs,
               const Attributes& attributes);

  /// Raises the model's opset. No operator that we write changes its form between 18 and 21.
  void requireOpset(std::int64_t version);

  std::string serialize();

 private:
  std::unique_ptr<proto::ModelProto> model_;
  std::map<std::string, std::int64_t> claims_;
  std::int64_t opset_ = 18;
};

}  // namespace nnconform::onnx
