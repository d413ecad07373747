#pragma once

// Tallies which of an operator's data types, ranks and options some graphs use.

#include <set>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "opset/graph_json.h"

namespace nnconform {

class Coverage {
 public:
  void add(const Graph& graph) {
    for (const Node& node : graph.nodes) {
      const Operator& op = *node.op;
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        const std::string_view input = op.input(i).name;
        if (!node.has(i)) {
          seen_.insert(fact(op, input, "absent"));
          continue;
        }
        const OperandInfo& operand = graph.operands[node.inputs[i]];
        seen_.insert(fact(op, input, name(operand.descriptor.dataType)));
        seen_.insert(fact(op, input, fmt::format("rank {}", operand.descriptor.rank())));
        seen_.insert(fact(op, input, operand.constant ? "constant" : "runtime"));
      }
      for (std::size_t i = 0; i < node.outputs.size(); ++i) {
        seen_.insert(fact(op, op.output(i).name, name(graph.descriptor(node.outputs[i]).dataType)));
      }
      Options given = node.options;
      Options defaults = op.defaults;
      const std::vector<Field> defaultFields = defaults.fields();
      for (std::size_t i = 0; const Field& field : given.fields()) {
        seen_.insert(
            fact(op, field.name, sameValue(field, defaultFields[i++]) ? "default" : "set"));
        if (const auto* const choice = std::get_if<Choice>(&field.value)) {
          seen_.insert(fact(op, field.name, choice->names[*choice->index]));
        }
      }
    }
  }

  /// What the operator allows and no graph had, such as "conv2d filterLayout ihwo".
  std::vector<std::string> gaps(const Operator& op) const {
    std::vector<std::string> missing;
    const auto need = [&](std::string_view part, std::string_view what) {
      if (!seen_.contains(fact(op, part, what))) missing.push_back(fact(op, part, what));
    };
    for (const OperandSpec& spec : op.inputs) {
      for (const std::string_view type : spec.allowed.dataTypes.names()) need(spec.name, type);
      need(spec.name, "constant");
      need(spec.name, "runtime");
      if (spec.presence == OperandSpec::kOptional) need(spec.name, "absent");
    }
    const OperandSpec& main = op.inputs[op.name == "where" ? 1 : 0];
    for (std::int64_t rank = main.allowed.ranks.min; rank <= main.allowed.ranks.max; ++rank) {
      need(main.name, fmt::format("rank {}", rank));
    }
    for (const OperandSpec& spec : op.outputs) {
      for (const std::string_view type : spec.allowed.dataTypes.names()) need(spec.name, type);
    }
    Options defaults = op.defaults;
    for (const Field& field : defaults.fields()) {
      need(field.name, "set");
      if (field.place == Field::kOption) need(field.name, "default");
      // The outputs' data types stand for the options that choose them.
      const auto* const choice = std::get_if<Choice>(&field.value);
      if (choice == nullptr || choice->names.data() == kDataTypeNames.data()) continue;
      for (const std::string_view value : choice->names) need(field.name, value);
    }
    return missing;
  }

 private:
  static std::string fact(const Operator& op, std::string_view part, std::string_view what) {
    return std::string(op.name).append(" ").append(part).append(" ").append(what);
  }

  std::set<std::string> seen_;
};

}  // namespace nnconform
