#include <algorithm>
#include <cctype>
#include <deque>

#include "opset/defined/defined_operator.h"
#include "opset/defined/steps.h"
#include "opset/file.h"
#include "opset/graph_json.h"
#include "opset/require.h"

namespace nnconform {
namespace {

/// The options of a draft, each of the kind that its default has. `Draft` owns the names.
struct DraftOptions {
  struct Enumeration {
    std::vector<std::string_view> names;
    std::uint8_t index = 0;
  };
  using Value = std::variant<bool, Number, std::optional<Ints>, Enumeration>;

  std::vector<std::pair<std::string_view, Value>> values;

  std::vector<Field> fields() {
    std::vector<Field> all;
    for (auto& option : values) {
      std::visit(Overloaded{[&](Enumeration& choice) {
                              all.push_back({option.first, Choice(choice.index, choice.names)});
                            },
                            [&](auto& value) { all.push_back({option.first, &value}); }},
                 option.second);
    }
    return all;
  }
};

/// A draft's outputs are whatever its steps give.
struct Draft : Operator {
  std::deque<std::string> names;
  std::function<std::vector<Operand>(const Call&)> expand;

  /// Keeps a name, which formulas must be able to spell.
  std::string_view keep(const std::string& text) {
    const auto isLetter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    if (!std::ranges::all_of(text, isLetter) ||
        std::isalpha(static_cast<unsigned char>(text[0])) == 0) {
      fail(ErrorKind::BadFile, "found {}, and expected a letter, and then letters and digits",
           excerpt(text));
    }
    return names.emplace_back(text);
  }
};

std::vector<Descriptor> inferDraft(const Call& call) {
  GraphBuilder scratch;
  Call copy = call;
  for (std::size_t i = 0; i < copy.inputs.size(); ++i) {
    if (call[i]) copy.inputs[i] = scratch.input(fmt::to_string(i), call[i].descriptor());
  }
  std::vector<Descriptor> outputs;
  for (const Operand& output : static_cast<const Draft*>(call.op)->expand(copy)) {
    outputs.push_back(output.descriptor());
  }
  return outputs;
}

OperandSpec readDraftInput(const Json& json, Draft& draft) {
  const Json object = json.is_string() ? Json{{"name", json}} : json;
  rejectUnknownKeys(object, {"name", "description", "optional", "dataTypes", "ranks"});
  OperandSpec spec = {draft.keep(readMember(object, "name", asString)), {kFloats, {}}};
  readOptional(object, "optional", spec.presence, [](const Json& value) {
    return asBool(value) ? OperandSpec::kOptional : OperandSpec::kRequired;
  });
  readOptional(object, "dataTypes", spec.allowed.dataTypes, [](const Json& list) {
    DataTypeSet types;
    for (const Json& item : asList(list)) {
      types = types | DataTypeSet{parseDataType(asString(item))};
    }
    if (list.empty()) fail(ErrorKind::BadFile, "there are none");
    return types;
  });
  readOptional(object, "ranks", spec.allowed.ranks, [](const Json& pair) {
    if (asList(pair).size() != 2) {
      fail(ErrorKind::BadFile, "found {}, and expected the least and the greatest", excerpt(pair));
    }
    const std::int64_t least = readInteger(pair[0], 0, kMaxRank);
    return RankRange{least, readInteger(pair[1], least, kMaxRank)};
  });
  spec.required = spec.allowed;
  return spec;
}

DraftOptions::Value readDraftOption(const Json& json, Draft& draft) {
  if (json.is_boolean()) return asBool(json);
  if (json.is_null()) return std::optional<Ints>();
  if (!json.is_array()) return readNumber(json);
  if (json.empty() || !json[0].is_string()) {
    Ints list;
    for (const Json& item : json) list.push_back(readInteger(item, 0, UINT32_MAX));
    return list;
  }
  if (json.size() > UINT8_MAX) fail(ErrorKind::BadFile, "there are over {} choices", UINT8_MAX);
  DraftOptions::Enumeration choice;
  for (const Json& item : json) choice.names.emplace_back(draft.names.emplace_back(asString(item)));
  return choice;
}

std::shared_ptr<Draft> readDraft(const Json& json) {
  auto draft = std::make_shared<Draft>();
  draft->name =
      readMember(json, "name", [&](const Json& name) { return draft->keep(asString(name)); });
  draft->infer = inferDraft;
  std::set<std::string_view> taken = {"label", "options"};
  const auto claim = [&](std::string_view name) {
    if (!taken.insert(name).second) fail(ErrorKind::BadFile, "the name '{}' is taken", name);
    return name;
  };
  for (const Json& input : readMember(json, "inputs", asList)) {
    readAt(fmt::format("inputs[{}]", draft->inputs.size()),
           [&] { claim(draft->inputs.emplace_back(readDraftInput(input, *draft)).name); });
  }
  if (draft->inputs.empty() || draft->inputs[0].presence != OperandSpec::kRequired) {
    fail(ErrorKind::BadFile, "inputs: there must be a first one, which is not optional");
  }
  DraftOptions options;
  if (findMember(json, "options") != nullptr) {
    for (const auto& member : readMember(json, "options", asObject)) {
      readAt("options." + member.first, [&] {
        options.values.emplace_back(claim(draft->keep(member.first)),
                                    readDraftOption(member.second, *draft));
      });
    }
  }
  std::ranges::sort(options.values, {}, [](const auto& option) { return option.first; });
  draft->defaults = options;
  readMember(json, "outputs", [&](const Json& outputs) {
    for (const Json& name : outputs) {
      const TensorLimits any = {kAnyType, {}};
      draft->outputs.push_back({draft->names.emplace_back(asString(name)), any, any});
    }
  });
  return draft;
}

DefinedOperator readDefinition(const Json& json, const std::string& file,
                               const DefinedOperators& earlier) {
  if (findMember(json, "version") != nullptr) {
    requireVersion(json, "definition", kDefinitionVersion);
  }
  rejectUnknownKeys(json, {"$schema", "version", "name", "description", "inputs", "options",
                           "operators", "outputs"});
  const std::string& name = readMember(json, "name", asString);
  DefinedOperator definition = {.isDraft = findMember(json, "inputs") != nullptr, .file = file};
  definition.source = json.dump();
  readOptional(json, "description", definition.description, asString);

  const bool exists = earlier.find(name) != nullptr ||
                      std::ranges::count(allOperators(), name, &Operator::name) != 0;
  if (exists && (definition.isDraft || findMember(json, "options") != nullptr)) {
    fail(ErrorKind::BadFile,
         R"({} exists, and an override keeps its "inputs" and "options"; a draft needs a new name)",
         name);
  }
  const std::shared_ptr<Draft> draft = definition.isDraft ? readDraft(json) : nullptr;
  definition.op = draft ? draft.get()
                        : &readAt(R"(it has no "inputs", so it is an override)",
                                  [&]() -> const Operator& { return findOperator(name); });
  std::set<std::string_view> drafts;
  for (const DefinedOperator& other : earlier.all()) drafts.insert(other.op->name);
  definition.expand = [steps = DefinitionSteps(json, *definition.op, drafts),
                       file](const Call& call) {
    return readAt(file, [&] { return steps.build(call); });
  };
  if (draft) {
    draft->expand = definition.expand;
    declareDraft(draft);
  }
  return definition;
}

}  // namespace

void DefinedOperators::read(const std::filesystem::path& file) {
  read(readFile(file), file.string());
}

void DefinedOperators::read(std::string_view text, const std::string& file) {
  try {
    add(readDefinition(parseJson(text), file, *this));
  } catch (const Error& error) {
    fail(ErrorKind::BadFile, "{}: {}", file, error.what());
  }
}

}  // namespace nnconform
