#include <array>
#include <cmath>

#include <onnx/onnx_pb.h>

#include "opset/onnx/model.h"
#include "tools/fuzzer/mutators.h"

namespace nnconform::fuzzer {
namespace {

namespace proto = ::onnx;

template <class List>
auto& anyOf(List& list, Random& random) {
  return list[random.between(0, list.size() - 1)];
}

template <class List>
void eraseAny(List& list, Random& random) {
  if (!list.empty()) list.erase(list.begin() + random.between(0, list.size() - 1));
}

std::int64_t awkwardInteger(Random& random) {
  if (random.chance(0.75)) return random.between(-2, 5);
  return random.pick<std::int64_t>(
      {9, 300, 65536, 1 << 30, INT32_MAX, INT32_MIN, 1LL << 32, INT64_MAX, INT64_MIN});
}

float awkwardFloat(Random& random) {
  return random.pick<float>({0, 1, -1, 0.3, 0.5, 2, 1e-30, 1e9, 1e38, INFINITY, NAN});
}

/// Most are types that WebNN has.
int anyElementType(Random& random) {
  return random.pick({1, 1, 2, 3, 6, 7, 7, 9, 10, 11, 12, 13, 21, 22});
}

template <class List, class Make>
void changeList(List& list, Random& random, const Make& make) {
  if (list.empty() || random.chance(0.2)) {
    list.Add(make(random));
  } else if (random.chance(0.25)) {
    eraseAny(list, random);
  } else {
    anyOf(list, random) = make(random);
  }
}

/// Makes a small tensor's data as long as its shape and type demand.
void refit(proto::TensorProto& tensor) {
  constexpr std::array kBitsByType = {0, 32, 8, 8, 16, 16, 32, 64, 0, 8, 16, 64, 32, 64};
  const auto type = static_cast<std::size_t>(tensor.data_type());
  double bytes = (type < kBitsByType.size() ? kBitsByType[type] : 4) / 8.0;
  for (const std::int64_t size : tensor.dims()) bytes *= static_cast<double>(size);
  if (bytes >= 0 && bytes <= 1024) tensor.mutable_raw_data()->resize(std::ceil(bytes));
}

void changeTensor(proto::TensorProto& tensor, Random& random) {
  const auto overwrite = [&](auto value) {
    std::string& raw = *tensor.mutable_raw_data();
    const std::int64_t index = random.between(0, (raw.size() - 1) / sizeof value);
    raw.replace(index * sizeof value, sizeof value, reinterpret_cast<const char*>(&value),
                sizeof value);
  };
  if (tensor.raw_data().empty() || random.chance(0.35)) {
    changeList(*tensor.mutable_dims(), random, awkwardInteger);
  } else if (random.chance(0.15)) {
    tensor.set_data_type(anyElementType(random));
  } else if (tensor.data_type() == proto::TensorProto::FLOAT) {
    overwrite(awkwardFloat(random));
  } else {
    overwrite(awkwardInteger(random));
  }
  if (random.chance(0.95)) refit(tensor);
}

void changeInput(proto::ValueInfoProto& input, Random& random) {
  auto& type = *input.mutable_type()->mutable_tensor_type();
  if (random.chance(0.15)) return type.set_elem_type(anyElementType(random));
  if (random.chance(0.1)) return type.mutable_shape()->clear_dim();
  changeList(*type.mutable_shape()->mutable_dim(), random, [](Random& from) {
    proto::TensorShapeProto::Dimension dimension;
    dimension.set_dim_value(awkwardInteger(from));
    return dimension;
  });
}

void changeAttribute(proto::AttributeProto& attribute, Random& random) {
  switch (attribute.type()) {
    case proto::AttributeProto::INT:
      return attribute.set_i(awkwardInteger(random));
    case proto::AttributeProto::FLOAT:
      return attribute.set_f(awkwardFloat(random));
    case proto::AttributeProto::INTS:
      return changeList(*attribute.mutable_ints(), random, awkwardInteger);
    case proto::AttributeProto::FLOATS:
      return changeList(*attribute.mutable_floats(), random, awkwardFloat);
    case proto::AttributeProto::TENSOR:
      return changeTensor(*attribute.mutable_t(), random);
    default: {
      // This much suits the equation of an Einsum.
      std::string& text = *attribute.mutable_s();
      text.replace(random.between(0, std::ssize(text)), random.between(0, 1),
                   random.pick({"", "i", "j", ",", "...", "->"}));
    }
  }
}

/// The name of something that the graph has, or none, as for an input that is left out.
std::string anyValue(const proto::GraphProto& graph, Random& random) {
  std::vector<std::string> names = {""};
  for (const auto& input : graph.input()) names.push_back(input.name());
  for (const auto& tensor : graph.initializer()) names.push_back(tensor.name());
  for (const auto& node : graph.node())
    names.insert(names.end(), node.output().begin(), node.output().end());
  return random.pick(names);
}

void changeNode(proto::GraphProto& graph, const proto::NodeProto& borrowed, Random& random) {
  static const std::vector<std::string> kOperators = loadableOnnxOperators();
  proto::NodeProto& node = anyOf(*graph.mutable_node(), random);
  const auto value = [&](Random& from) { return anyValue(graph, from); };
  if (node.attribute_size() > 0 && random.chance(0.45)) {
    if (random.chance(0.2)) return eraseAny(*node.mutable_attribute(), random);
    changeAttribute(anyOf(*node.mutable_attribute(), random), random);
  } else if (borrowed.op_type() == node.op_type() && borrowed.attribute_size() > 0 &&
             random.chance(0.5)) {
    *node.add_attribute() = anyOf(borrowed.attribute(), random);
  } else if (random.chance(0.5)) {
    changeList(*node.mutable_input(), random, value);
  } else if (random.chance(0.15)) {
    changeList(*node.mutable_output(), random,
               [](Random& from) { return std::to_string(from.bits()); });
  } else if (random.chance(0.5)) {
    node.set_op_type(random.pick(kOperators));
    node.clear_attribute();
  } else {
    node.set_op_type(borrowed.op_type());
    *node.mutable_attribute() = borrowed.attribute();
  }
}

/// Adds a node that reads values of the graph, and gives its first output.
void appendNode(proto::GraphProto& graph, proto::NodeProto node, Random& random) {
  for (std::string& input : *node.mutable_input()) input = anyValue(graph, random);
  node.clear_output();
  node.add_output(std::to_string(random.bits()));
  graph.mutable_output(0)->set_name(node.output(0));
  *graph.add_node() = std::move(node);
}

}  // namespace

std::optional<std::string> mutateModel(std::string_view file, std::string_view donor,
                                       Random& random) {
  const auto parse = [](proto::ModelProto& model, std::string_view bytes) {
    return model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) &&
           model.graph().node_size() > 0 && model.graph().output_size() > 0 &&
           model.opset_import_size() > 0;
  };
  proto::ModelProto model;
  proto::ModelProto other;
  if (!parse(model, file) || !parse(other, donor)) return std::nullopt;
  proto::GraphProto& graph = *model.mutable_graph();
  const proto::NodeProto& borrowed = anyOf(other.graph().node(), random);
  if (graph.initializer_size() > 0 && random.chance(0.3)) {
    changeTensor(anyOf(*graph.mutable_initializer(), random), random);
  } else if (graph.input_size() > 0 && random.chance(0.35)) {
    changeInput(anyOf(*graph.mutable_input(), random), random);
  } else if (random.chance(0.05)) {
    model.mutable_opset_import(0)->set_version(random.between(1, kNewestOnnxOpset + 1));
  } else if (random.chance(0.1)) {
    appendNode(graph, borrowed, random);
  } else {
    changeNode(graph, borrowed, random);
  }
  return model.SerializeAsString();
}

}  // namespace nnconform::fuzzer
