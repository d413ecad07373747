#pragma once

// Model-local functions.

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include <onnx/onnx_pb.h>

#include "opset/onnx/import/node_reader.h"

namespace nnconform::onnx {

struct Function {
  const proto::FunctionProto* definition = nullptr;
  std::vector<proto::AttributeProto> defaults;
};

class FunctionTable {
 public:
  explicit FunctionTable(const proto::ModelProto& model);

  /// Null unless the node calls one of the model's functions.
  const Function* find(const proto::NodeProto& node) const;

 private:
  /// By domain, name and overload.
  std::map<std::tuple<std::string, std::string, std::string>, Function> functions_;
};

/// A node's attributes. Inside a function, some refer to `outer`, those of its call.
AttributeMap resolveAttributes(const proto::NodeProto& node, const AttributeMap& outer);

}  // namespace nnconform::onnx
