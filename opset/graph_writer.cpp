#include <unordered_set>

#include <fmt/format.h>

#include "opset/graph_json.h"

namespace nnconform {
namespace {

/// A distinct name for each operand. Inputs choose first, and then outputs.
std::vector<std::string> distinctNames(const Graph& graph) {
  std::vector<std::string> names(graph.operands.size());
  std::unordered_set<std::string> taken = {""};
  const auto offer = [&](std::size_t id, const std::string& name) {
    if (names[id].empty() && taken.insert(name).second) names[id] = name;
  };
  for (const Port& port : graph.inputs) offer(port.operand, port.name);
  for (const Port& port : graph.outputs) offer(port.operand, port.name);
  for (std::size_t id = 0; id < names.size(); ++id) offer(id, graph.operands[id].name);
  std::size_t counter = 0;
  for (std::size_t id = 0; id < names.size(); ++id) {
    while (names[id].empty()) offer(id, fmt::format("t{}", ++counter));
  }
  return names;
}

Json writeNode(const Node& node, const std::vector<std::string>& names) {
  const auto nameEach = [&](const std::vector<OperandId>& ids) {
    Json list = Json::array();
    for (const OperandId id : ids) list.push_back(names[id]);
    return list;
  };
  Json arguments = Json::array();
  Json options = Json::object();
  const auto addArgument = [&](std::string_view key, Json value) {
    appendMember(arguments.emplace_back(), std::string(key), std::move(value));
  };
  for (std::size_t i = 0; i < node.op->inputs.size(); ++i) {
    const OperandSpec& spec = node.op->inputs[i];
    if (spec.presence == OperandSpec::kSequence) {
      addArgument(spec.name, nameEach(node.inputs));
    } else if (spec.presence == OperandSpec::kRequired) {
      addArgument(spec.name, names[node.inputs[i]]);
    } else if (node.has(i)) {
      appendMember(options, std::string(spec.name), names[node.inputs[i]]);
    }
  }
  Options given = node.options;
  Options defaults = node.op->defaults;
  const std::vector<Field> fields = given.fields();
  const std::vector<Field> defaultFields = defaults.fields();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].place == Field::kParameter) {
      addArgument(fields[i].name, writeField(fields[i]));
    } else if (!sameValue(fields[i], defaultFields[i])) {
      appendMember(options, std::string(fields[i].name), writeField(fields[i]));
    }
  }
  if (!node.label.empty()) appendMember(options, "label", node.label);
  if (!options.empty()) addArgument("options", std::move(options));

  const bool returnsList =
      node.op->outputs.size() > 1 || node.op->outputs.front().presence == OperandSpec::kSequence;
  Json json;
  appendMember(json, "name", node.op->name);
  appendMember(json, "arguments", std::move(arguments));
  appendMember(json, "outputs",
               returnsList ? nameEach(node.outputs) : Json(names[node.outputs[0]]));
  return json;
}

}  // namespace

Json writeDescriptor(const Descriptor& descriptor) {
  Json json;
  appendMember(json, "shape", descriptor.shape);
  appendMember(json, "dataType", name(descriptor.dataType));
  return json;
}

Json writeField(const Field& field) {
  const auto writeEach = [](const auto& items, const auto& write) {
    Json list = Json::array();
    for (const auto item : items) list.push_back(write(item));
    return list;
  };
  return std::visit(Overloaded{
                        [](double* value) { return writeNumber(*value); },
                        [](Number* value) { return writeNumber(*value); },
                        [](std::optional<Ints>* value) { return *value ? Json(**value) : Json(); },
                        [&](std::vector<float>* values) { return writeEach(*values, writeNumber); },
                        [&](std::vector<Activation>* values) {
                          return writeEach(*values, [](Activation activation) {
                            return kActivationNames.at(static_cast<std::size_t>(activation));
                          });
                        },
                        [](Splits* splits) {
                          return std::visit([](auto& value) { return Json(value); }, *splits);
                        },
                        [](Choice choice) { return Json(choice.names[*choice.index]); },
                        [](auto* value) { return Json(*value); },
                    },
                    field.value);
}

Json writeGraph(const Graph& graph, const DataWriter& writeData) {
  const std::vector<std::string> names = distinctNames(graph);
  Json inputs = Json::object();
  const auto addInput = [&](OperandId id) {
    Json member;
    appendMember(member, "descriptor", writeDescriptor(graph.descriptor(id)));
    if (graph.operands[id].constant) appendMember(member, "constant", true);
    Json data = writeData ? writeData(id) : Json();
    if (!data.is_null()) appendMember(member, "data", std::move(data));
    appendMember(inputs, names[id], std::move(member));
  };
  for (const Port& port : graph.inputs) addInput(port.operand);
  for (OperandId id = 0; id < std::ssize(graph.operands); ++id) {
    if (graph.operands[id].constant) addInput(id);
  }
  Json operators = Json::array();
  for (const Node& node : graph.nodes) operators.push_back(writeNode(node, names));
  Json outputs = Json::object();
  for (const Port& port : graph.outputs) {
    Json member;
    appendMember(member, "descriptor", writeDescriptor(graph.descriptor(port.operand)));
    if (names[port.operand] != port.name) appendMember(member, "operand", names[port.operand]);
    appendMember(outputs, port.name, std::move(member));
  }
  Json json;
  appendMember(json, "inputs", std::move(inputs));
  appendMember(json, "operators", std::move(operators));
  appendMember(json, "expectedOutputs", std::move(outputs));
  return json;
}

}  // namespace nnconform
