#include "opset/onnx/import/functions.h"

#include <google/protobuf/unknown_field_set.h>

#include "opset/onnx/checks.h"

namespace nnconform::onnx {
namespace {

// Fields that IR versions 9 and 10 added, by their numbers in onnx.proto.
constexpr int kFunctionDefaults = 11;
constexpr int kFunctionOverload = 13;
constexpr int kNodeOverload = 8;

/// The values of a string or message field that ONNX 1.12's classes do not know. It is found in the
/// serialized message, so that newer classes give the same.
std::vector<std::string> newerField(const google::protobuf::MessageLite& message, int number) {
  google::protobuf::UnknownFieldSet fields;
  expect(fields.ParseFromString(message.SerializeAsString()), "its groups nest too deeply");
  std::vector<std::string> values;
  for (int i = 0; i < fields.field_count(); ++i) {
    const auto& field = fields.field(i);
    if (field.number() == number && field.type() == field.TYPE_LENGTH_DELIMITED) {
      values.emplace_back(field.length_delimited());
    }
  }
  return values;
}

std::string overloadOf(const google::protobuf::MessageLite& message, int number) {
  const std::vector<std::string> values = newerField(message, number);
  return values.empty() ? "" : values.back();
}

}  // namespace

FunctionTable::FunctionTable(const proto::ModelProto& model) {
  for (const proto::FunctionProto& definition : model.functions()) {
    Function& function = functions_[{definition.domain(), definition.name(),
                                     overloadOf(definition, kFunctionOverload)}];
    function.definition = &definition;
    for (const std::string& bytes : newerField(definition, kFunctionDefaults)) {
      expect(function.defaults.emplace_back().ParseFromString(bytes),
             "function '{}' has a corrupted default", definition.name());
    }
  }
}

const Function* FunctionTable::find(const proto::NodeProto& node) const {
  if (functions_.empty()) return nullptr;
  const auto found =
      functions_.find({node.domain(), node.op_type(), overloadOf(node, kNodeOverload)});
  return found == functions_.end() ? nullptr : &found->second;
}

AttributeMap resolveAttributes(const proto::NodeProto& node, const AttributeMap& outer) {
  AttributeMap attributes;
  for (const proto::AttributeProto& attribute : node.attribute()) {
    if (attribute.ref_attr_name().empty()) {
      attributes[attribute.name()] = &attribute;
    } else if (const auto given = outer.find(attribute.ref_attr_name()); given != outer.end()) {
      attributes[attribute.name()] = given->second;
    }
  }
  return attributes;
}

}  // namespace nnconform::onnx
