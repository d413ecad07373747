#include "opset/defined/steps.h"

#include <algorithm>
#include <cctype>

#include "opset/defined/formula.h"
#include "opset/expression.h"
#include "opset/graph_json.h"
#include "opset/require.h"

namespace nnconform {
namespace {

/// Loops within loops could otherwise take for ever.
constexpr std::int64_t kMostSteps = 100'000;
/// A larger constant of one value is expanded from a scalar, so that reading allocates nothing.
constexpr std::int64_t kLargestFill = 1 << 20;

bool isFormula(const Json& json) { return json.is_string() && asString(json).starts_with('$'); }

std::span<const Json> oneOrMany(const Json& json) {
  return json.is_array() ? std::span(asList(json)) : std::span(&json, 1);
}

/// `parseJson` keeps a long number as a string.
bool isScalarLiteral(const Json& json) {
  if (!json.is_string()) return json.is_number();
  const std::string& text = asString(json);
  return text == "NaN" || text == "Infinity" || text.starts_with('-') ||
         std::isdigit(static_cast<unsigned char>(text[0])) != 0;
}

const Operator& operatorOfStep(const Json& name, const std::set<std::string_view>& earlierDrafts) {
  const Operator& op = findOperator(asString(name));
  if (isDraft(op) && !earlierDrafts.contains(op.name)) {
    fail(ErrorKind::BadFile, "{} is not built in, and is not defined before this", op.name);
  }
  return op;
}

template <class Visit>
void forEachStep(const Json& steps, const Visit& visit) {
  const Json::array_t& list = readAt("operators", [&]() -> const auto& { return asList(steps); });
  for (std::size_t i = 0; i < list.size(); ++i) {
    readAt(fmt::format("operators[{}]", i), [&] { visit(list[i]); });
  }
}

/// Reads every formula with each name null, which finds its slips whichever branch it lies on.
void checkSteps(const Json& steps, Variables& names, const std::set<std::string_view>& drafts) {
  forEachStep(steps, [&](const Json& step) {
    if (const Json* const condition = findMember(step, "if")) {
      if (!isFormula(*condition)) {
        fail(ErrorKind::BadFile, "if: found {}, and expected a formula, which starts with $",
             excerpt(*condition));
      }
      withFormulasEvaluated(*condition, names);
    }
    if (const Json* const inner = findMember(step, "operators")) {
      rejectUnknownKeys(step, {"description", "if", "for", "in", "operators"});
      if (findMember(step, "for") != nullptr || findMember(step, "in") != nullptr) {
        withFormulasEvaluated(requireMember(step, "in"), names);
        names[readMember(step, "for", asString)];
      }
      return checkSteps(*inner, names, drafts);
    }
    rejectUnknownKeys(step, {"description", "if", "name", "arguments", "outputs"});
    withFormulasEvaluated(readMember(step, "arguments", asList), names);
    const Json name = withFormulasEvaluated(requireMember(step, "name"), names);
    if (!isFormula(step["name"])) operatorOfStep(name, drafts);
    readMember(step, "outputs", [&](const Json& outputs) {
      for (const Json& output : oneOrMany(outputs)) {
        if (isFormula(output) || isScalarLiteral(output) || asString(output).empty()) {
          fail(ErrorKind::BadFile, "found {}, and expected a name", excerpt(output));
        }
        names[asString(output)];
      }
    });
  });
}

/// The input that must have the same data type as this one, and is there.
Operand partnerOf(const Call& call, std::size_t input) {
  const auto leader = [&](std::size_t i) {
    const OperandSpec& spec = call.op->input(i);
    return spec.presence == OperandSpec::kSequence ? 0 : spec.sameTypeAs.value_or(i);
  };
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (call[i] && leader(i) == leader(input)) return call[i];
  }
  return {};
}

/// Takes the steps for one call. A name holds the last operand that it was given.
class Expansion {
 public:
  Expansion(const Call& call, const std::set<std::string_view>& earlierDrafts)
      : call_(call), builder_(call[0].builder()), earlierDrafts_(earlierDrafts) {
    Options options = call.options;
    for (const Field& field : options.fields()) {
      values_[std::string(field.name)] = writeField(field);
    }
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      const OperandSpec& spec = call.op->input(i);
      Json& value = values_[std::string(spec.name)];
      if (spec.presence == OperandSpec::kSequence) {
        value.push_back(valueOf(call[i]));
      } else if (call[i]) {
        value = valueOf(call[i]);
      }
    }
    givenInputs_ = operands_.size();
  }

  void take(const Json& steps) {
    forEachStep(steps, [&](const Json& step) {
      const Json* const condition = findMember(step, "if");
      if (condition != nullptr && !isTruthy(withFormulasEvaluated(*condition, values_))) {
        skip(step);
      } else if (findMember(step, "operators") == nullptr) {
        addCall(withFormulasEvaluated(step, values_));
      } else if (findMember(step, "for") == nullptr) {
        take(step["operators"]);
      } else {
        repeat(step);
      }
    });
  }

  /// Those that no step has given are left out.
  std::vector<Operand> outputs(const Json& names) {
    std::vector<Operand> results;
    for (const Json& name : oneOrMany(names)) {
      const Json& value = lookUp(name);
      if (value.is_null()) continue;
      const Operand result = operandOf(value);
      // An input or a constant cannot be a graph's output.
      const bool isComputed = value.contains("operand") && value["operand"] >= givenInputs_;
      results.push_back(isComputed ? result : apply("identity", {result}));
    }
    return results;
  }

 private:
  /// What formulas see of an operand.
  Json valueOf(const Operand& operand) {
    Json value = writeDescriptor(operand.descriptor());
    appendMember(value, "operand", operands_.size());
    operands_.push_back(operand);
    return value;
  }

  const Json& lookUp(const Json& json) const {
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): no caller passes a temporary.
    if (!json.is_string() || isScalarLiteral(json)) return json;
    return findNamed("operand", asString(json), values_);
  }

  Operand operandOf(const Json& value) {
    if (value.is_object() && value.contains("operand")) {
      return operands_[readInteger(value["operand"], 0, std::ssize(operands_) - 1)];
    }
    if (!value.is_object()) {
      fail(ErrorKind::BadFile, "found {}, and expected an operand", excerpt(value));
    }
    rejectUnknownKeys(value, {"data", "descriptor"});
    Descriptor descriptor = readMember(value, "descriptor", readDescriptor);
    std::vector<Number> data;
    for (const Json& item : oneOrMany(requireMember(value, "data"))) {
      data.push_back(readNumber(item));
    }
    if (data.size() == 1 && descriptor.elementCount() > kLargestFill) {
      return expand(builder_.constant(descriptor.dataType, data[0]), descriptor.shape);
    }
    return builder_.constant(Tensor(std::move(descriptor), data));
  }

  void count() {
    if (++taken_ <= kMostSteps) return;
    fail(ErrorKind::BadFile, "the definition takes over {} steps", kMostSteps);
  }

  void skip(const Json& step) {
    count();
    if (const Json* const inner = findMember(step, "operators")) {
      for (const Json& skipped : *inner) skip(skipped);
    } else {
      for (const Json& name : oneOrMany(step["outputs"])) values_[asString(name)];
    }
  }

  void repeat(const Json& step) {
    skip(step);
    const Json list = withFormulasEvaluated(step["in"], values_);
    for (const Json& item : readAt("in", [&]() -> const auto& { return asList(list); })) {
      count();
      values_[asString(step["for"])] = item;
      take(step["operators"]);
    }
  }

  void addCall(const Json& step) {
    count();
    const Operator& op = operatorOfStep(step["name"], earlierDrafts_);
    std::map<std::size_t, Number> scalars;
    Call call = readCall(op, step, [&](const Json& argument, std::size_t input) {
      const Json& value = lookUp(argument);
      if (isScalarLiteral(value)) scalars[input] = readNumber(value);
      return value.is_null() || scalars.contains(input) ? Operand{} : operandOf(value);
    });
    for (const auto& [input, number] : scalars) {
      const Operand partner = partnerOf(call, input);
      call.inputs[input] = builder_.constant((partner ? partner : call_[0]).dataType(), number);
    }
    if (call.label.empty()) call.label = call_.label;
    const std::vector<Operand> results = builder_.add(std::move(call));
    const std::span<const Json> names = oneOrMany(step["outputs"]);
    require(names.size() == results.size(), "there are {} names for the {} outputs of {}",
            names.size(), results.size(), op.name);
    for (std::size_t i = 0; i < names.size(); ++i) {
      builder_.setName(results[i], asString(names[i]));
      values_[asString(names[i])] = valueOf(results[i]);
    }
  }

  const Call& call_;
  GraphBuilder& builder_;
  const std::set<std::string_view>& earlierDrafts_;
  Variables values_;
  std::vector<Operand> operands_;  ///< The call's inputs come first.
  std::size_t givenInputs_ = 0;
  std::int64_t taken_ = 0;
};

}  // namespace

DefinitionSteps::DefinitionSteps(const Json& definition, const Operator& op,
                                 std::set<std::string_view> earlierDrafts)
    : steps_(requireMember(definition, "operators")),
      outputs_(requireMember(definition, "outputs")),
      earlierDrafts_(std::move(earlierDrafts)) {
  Variables names;
  Options options = op.defaults;
  for (const Field& field : options.fields()) names[std::string(field.name)];
  for (const OperandSpec& spec : op.inputs) names[std::string(spec.name)];
  checkSteps(steps_, names, earlierDrafts_);
  readAt("outputs", [&] {
    if (outputs_.empty()) fail(ErrorKind::BadFile, "there are none");
    for (const Json& name : oneOrMany(outputs_)) findNamed("operand", asString(name), names);
  });
}

std::vector<Operand> DefinitionSteps::build(const Call& call) const {
  Expansion expansion(call, earlierDrafts_);
  expansion.take(steps_);
  std::vector<Operand> results = readAt("outputs", [&] { return expansion.outputs(outputs_); });
  require(!results.empty(), "no step gives an output");
  return results;
}

}  // namespace nnconform
