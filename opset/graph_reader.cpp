#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "opset/builder.h"
#include "opset/graph_json.h"
#include "opset/require.h"

namespace nnconform {
namespace {

// WebIDL's conversions. What they would reject is a `TypeError`.

const Json::array_t& readSequence(const Json& json) {
  require(json.is_array(), "found {}, and expected a list", excerpt(json));
  return asList(json);
}

/// `[EnforceRange]` drops a fraction before it checks the range.
std::int64_t readInRange(const Json& json, std::int64_t least, std::int64_t most) {
  const Number value = std::trunc(readNumber(json));
  if (!(value >= least && value <= most)) {
    fail(ErrorKind::TypeError, "{} is not between {} and {}", excerpt(json), least, most);
  }
  return static_cast<std::int64_t>(value);
}

std::int64_t readUnsignedLong(const Json& json) { return readInRange(json, 0, UINT32_MAX); }

template <class Read>
auto readEach(const Json& json, const Read& read) {
  std::vector<decltype(read(json))> items;
  for (const Json& item : readSequence(json)) items.push_back(read(item));
  return items;
}

Ints readUnsignedLongs(const Json& json) { return readEach(json, readUnsignedLong); }

std::uint8_t readChoice(const Json& json, std::span<const std::string_view> names) {
  const auto found = json.is_string() ? std::ranges::find(names, asString(json)) : names.end();
  if (found == names.end()) {
    fail(ErrorKind::TypeError, "found {}, and the choices are {}", excerpt(json),
         fmt::join(names, ", "));
  }
  return static_cast<std::uint8_t>(found - names.begin());
}

void readField(const Json& json, const Field& field) {
  const auto readFloat = [](const Json& item) { return static_cast<float>(readNumber(item)); };
  const auto readActivation = [](const Json& item) {
    return static_cast<Activation>(readChoice(item, kActivationNames));
  };
  std::visit(Overloaded{
                 [&](bool* value) { *value = asBool(json); },
                 [&](std::int64_t* value) { *value = readUnsignedLong(json); },
                 [&](std::int32_t* value) { *value = readInRange(json, INT32_MIN, INT32_MAX); },
                 [&](double* value) { *value = static_cast<double>(readNumber(json)); },
                 [&](Number* value) { *value = readNumber(json); },
                 [&](Ints* value) { *value = readUnsignedLongs(json); },
                 [&](std::optional<Ints>* value) { *value = readUnsignedLongs(json); },
                 [&](std::vector<float>* value) { *value = readEach(json, readFloat); },
                 [&](std::vector<Activation>* value) { *value = readEach(json, readActivation); },
                 [&](Splits* value) {
                   *value = json.is_array() ? Splits(readUnsignedLongs(json))
                                            : Splits(readUnsignedLong(json));
                 },
                 [&](Choice choice) { *choice.index = readChoice(json, choice.names); },
             },
             field.value);
}

/// The arguments of one call, by the names of the operator's parameters.
class Arguments {
 public:
  Arguments(const Operator& op, const std::vector<Field>& fields, const Json& list) {
    for (const OperandSpec& spec : op.inputs) {
      if (spec.presence != OperandSpec::kOptional) names_.push_back(spec.name);
    }
    for (const Field& field : fields) {
      if (field.place == Field::kParameter) names_.push_back(field.name);
    }
    names_.emplace_back("options");
    values_.resize(names_.size());

    // Keys that name a parameter bind first. The rest fill the gaps in order.
    std::vector<const Json::object_t::value_type*> positional;
    for (const Json& argument : asList(list)) {
      for (const auto& member : asObject(argument)) {
        const std::size_t index = indexOf(member.first);
        if (index == names_.size()) {
          positional.push_back(&member);
        } else if (std::exchange(values_[index], &member.second) != nullptr) {
          fail(ErrorKind::BadFile, "{} is given twice", member.first);
        }
      }
    }
    for (const auto* const member : positional) {
      const auto gap = std::ranges::find(values_, nullptr);
      if (gap == values_.end() || (gap + 1 == values_.end() && !member->second.is_object())) {
        fail(ErrorKind::BadFile, "{} is one argument too many; the parameters are {}",
             excerpt(member->first), fmt::join(names_, ", "));
      }
      *gap = &member->second;
    }
  }

  const Json& required(std::string_view name) const {
    const Json* const value = values_.at(indexOf(name));
    require(value != nullptr, "the argument is missing");
    return *value;
  }

  const Json& options() const {
    static const Json kNone = Json::object();
    return values_.back() == nullptr || values_.back()->is_null() ? kNone : *values_.back();
  }

  Json inOrder() const {
    Json list = Json::array();
    for (std::size_t i = 0; i < names_.size(); ++i) {
      const Json value = values_[i] != nullptr ? *values_[i] : Json();
      appendMember(list.emplace_back(), std::string(names_[i]), value);
    }
    if (options().empty()) list.erase(list.size() - 1);
    return list;
  }

 private:
  std::size_t indexOf(std::string_view name) const {
    return std::ranges::find(names_, name) - names_.begin();
  }

  std::vector<std::string_view> names_;
  std::vector<const Json*> values_;
};

void rejectUnknownOptions(const Json& options, const Operator& op,
                          const std::vector<Field>& fields) {
  std::vector<std::string_view> known = {"label"};
  for (const OperandSpec& spec : op.inputs) {
    if (spec.presence == OperandSpec::kOptional) known.push_back(spec.name);
  }
  for (const Field& field : fields) {
    if (field.place == Field::kOption) known.push_back(field.name);
  }
  for (const auto& member : asObject(options)) findName("option", member.first, known);
}

void readArguments(const Json& json, Call& call, const OperandReader& readOperand) {
  const auto add = [&](const Json& argument) {
    call.inputs.push_back(readOperand(argument, call.inputs.size()));
  };
  const std::vector<Field> fields = call.options.fields();
  const Arguments arguments(*call.op, fields, requireMember(json, "arguments"));
  const Json& options = arguments.options();
  rejectUnknownOptions(options, *call.op, fields);
  readOptional(options, "label", call.label, asString);
  for (const OperandSpec& spec : call.op->inputs) {
    readAt(spec.name, [&] {
      if (spec.presence == OperandSpec::kOptional) {
        const Json* const name = findMember(options, spec.name);
        if (name != nullptr) {
          add(*name);
        } else {
          call.inputs.emplace_back();
        }
      } else if (spec.presence == OperandSpec::kSequence) {
        std::ranges::for_each(readSequence(arguments.required(spec.name)), add);
      } else {
        add(arguments.required(spec.name));
      }
    });
  }
  for (const Field& field : fields) {
    readAt(field.name, [&] {
      const Json* const value = field.place == Field::kParameter ? &arguments.required(field.name)
                                                                 : findMember(options, field.name);
      if (value != nullptr) readField(*value, field);
    });
  }
}

class GraphReader {
 public:
  Graph read(const Json& json, const ConstantReader& readConstant) {
    rejectMisspeltKeys(json, {"inputs", "operators", "expectedOutputs"});
    for (const auto& member : readMember(json, "inputs", asObject)) {
      readAt("inputs." + member.first,
             [&] { readInput(member.first, member.second, readConstant); });
    }
    const Json::array_t& operators = readMember(json, "operators", asList);
    for (std::size_t i = 0; i < operators.size(); ++i) {
      readAt(fmt::format("operators[{}]", i), [&] { readOperator(operators[i]); });
    }
    if (findMember(json, "expectedOutputs") == nullptr) return builder_.build(unconsumedResults());
    NamedOperands outputs;
    for (const auto& member : readMember(json, "expectedOutputs", asObject)) {
      readAt("expectedOutputs." + member.first, [&] {
        const Json* const alias = findMember(member.second, "operand");
        outputs.emplace_back(member.first, use(alias != nullptr ? *alias : Json(member.first)));
      });
    }
    return builder_.build(outputs);
  }

 private:
  struct Named {
    Operand operand;
    bool consumed = false;
  };

  void define(const std::string& name, const Operand& operand) {
    if (!operands_.emplace(name, Named{operand}).second) {
      fail(ErrorKind::BadFile, "there is already an operand named {}", excerpt(name));
    }
    builder_.setName(operand, name);
  }

  Operand use(const Json& name) {
    if (!name.is_string()) {
      fail(ErrorKind::TypeError, "found {}, and expected the name of an operand", excerpt(name));
    }
    Named& named = findNamed("operand", asString(name), operands_);
    named.consumed = true;
    return named.operand;
  }

  void readInput(const std::string& name, const Json& json, const ConstantReader& readConstant) {
    rejectMisspeltKeys(json, {"data", "descriptor", "constant"});
    Descriptor descriptor = readMember(json, "descriptor", readDescriptor);
    bool isConstant = false;
    readOptional(json, "constant", isConstant, asBool);
    auto values = isConstant && readConstant ? readConstant(json, descriptor) : nullptr;
    const Operand operand =
        values ? builder_.constant(std::move(values)) : builder_.input(name, std::move(descriptor));
    define(name, operand);
  }

  void readOperator(const Json& json) {
    rejectMisspeltKeys(json, {"name", "arguments", "outputs"});
    const Operator& op = findOperator(readMember(json, "name", asString));
    Call call = readCall(op, json, [&](const Json& name, std::size_t) { return use(name); });
    const std::vector<Operand> results = builder_.add(std::move(call));
    readMember(json, "outputs", [&](const Json& outputs) {
      const std::span names = outputs.is_array() ? asList(outputs) : std::span(&outputs, 1);
      if (names.size() != results.size()) {
        fail(ErrorKind::BadFile, "there are {} names for the {} outputs of {}", names.size(),
             results.size(), op.name);
      }
      for (std::size_t i = 0; i < names.size(); ++i) {
        define(asString(names[i]), results[i]);
        results_.emplace_back(asString(names[i]), results[i]);
      }
    });
  }

  NamedOperands unconsumedResults() {
    std::erase_if(results_, [&](const auto& result) { return operands_[result.first].consumed; });
    return results_;
  }

  GraphBuilder builder_;
  std::unordered_map<std::string, Named> operands_;
  NamedOperands results_;
};

}  // namespace

Descriptor readDescriptor(const Json& json) {
  rejectMisspeltKeys(json, {"dataType", "shape"});
  Descriptor descriptor = {parseDataType(readMember(json, "dataType", asString)),
                           readMember(json, "shape", readUnsignedLongs)};
  validate(descriptor);
  return descriptor;
}

Call readCall(const Operator& op, const Json& json, const OperandReader& readOperand) {
  Call call{&op, {}, op.defaults};
  try {
    readArguments(json, call, readOperand);
  } catch (const Error& error) {
    throw error.within(call.title());
  }
  return call;
}

Json orderedArguments(const Json& call) {
  const Operator& op = findOperator(readMember(call, "name", asString));
  Options options = op.defaults;
  return Arguments(op, options.fields(), requireMember(call, "arguments")).inOrder();
}

Graph readGraph(const Json& json, const ConstantReader& readConstant) {
  return GraphReader().read(json, readConstant);
}

}  // namespace nnconform
