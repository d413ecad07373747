#include "opset/onnx/import/graph_reader.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "opset/json.h"
#include "opset/onnx/element_type.h"
#include "opset/onnx/import/fold.h"
#include "opset/onnx/import/functions.h"
#include "opset/onnx/import/lowerings.h"
#include "opset/onnx/import/ports.h"

namespace nnconform::onnx {
namespace {

/// Of functions that call functions, and of branches.
constexpr int kMaxNesting = 64;

using Values = std::vector<Value>;
using NodeList = google::protobuf::RepeatedPtrField<proto::NodeProto>;

bool isOnnxDomain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

/// Names go into JSON, where two that differ only in bytes that are not UTF-8 would become one.
bool isUtf8(const std::string& text) {
  const auto written = [&](Json::error_handler_t mend) {
    return Json(text).dump(-1, ' ', false, mend);
  };
  return written(Json::error_handler_t::ignore) == written(Json::error_handler_t::replace);
}

template <class Importer>
std::int64_t opsetOf(const Importer& importer, std::int64_t fallback) {
  for (const auto& opset : importer.opset_import()) {
    if (!isOnnxDomain(opset.domain())) continue;
    refuseUnless(opset.version() <= kNewestOnnxOpset,
                 "it is of opset {}, and the newest that can be loaded is {}", opset.version(),
                 kNewestOnnxOpset);
    return opset.version();
  }
  return fallback;
}

/// The main graph, a function's body or a branch, with the values that it has defined so far.
struct Scope {
  std::int64_t opset = 0;
  int depth = 0;
  const Scope* enclosing = nullptr;
  AttributeMap attributes;
  std::unordered_map<std::string_view, Value> values;

  const Value& find(const std::string& name) const {
    if (const auto found = values.find(name); found != values.end()) return found->second;
    if (enclosing != nullptr) return enclosing->find(name);
    fail(ErrorKind::BadFile, "the value '{}' is used before anything defines it", name);
  }
};

/// One attempt to load a model, with some of its inputs as constants.
class GraphReader {
 public:
  GraphReader(const proto::ModelProto& model, const std::filesystem::path& folder,
              std::int64_t storedBytes, const ImportOptions& options, std::set<std::string>& pinned)
      : model_(model),
        folder_(folder),
        options_(options),
        pinned_(pinned),
        functions_(model),
        allowance_(storedBytes, options.maxGeneratedBytes) {}

  /// Nothing if it has pinned more inputs, so that another attempt will get further.
  std::optional<Graph> read() {
    const proto::GraphProto& graph = model_.graph();
    const std::size_t pinnedBefore = pinned_.size();
    Scope scope{opsetOf(model_, kNewestOnnxOpset)};
    readInputs(scope);
    const Values results = readGraph(graph, scope);
    if (pinned_.size() > pinnedBefore) return std::nullopt;

    NamedOperands outputs;
    std::set<std::string_view> names;
    for (int i = 0; i < graph.output_size(); ++i) {
      const std::string& name = graph.output(i).name();
      expect(names.insert(name).second, "two outputs are named '{}'", name);
      if (results[i].operand) {
        outputs.emplace_back(name, asOutput(name, results[i].operand));
      } else if (!results[i].isLost) {
        const std::string& obstacle = results[i].obstacle;
        note("output " + name, obstacle.empty() ? "WebNN has no empty tensors" : obstacle);
      }
    }
    refuseUnless(outputs.size() == results.size(), "WebNN cannot express {}", listProblems());
    // In reverse, so that a value that passes through an Identity keeps its first name.
    std::for_each(names_.rbegin(), names_.rend(),
                  [&](const auto& named) { builder_.setName(named.second, named.first); });
    return foldConstants(builder_.build(outputs), options_.maxGeneratedBytes);
  }

 private:
  /// An output may be an input or a constant in ONNX. Folding removes the copies that are needless.
  Operand asOutput(const std::string& name, const Operand& operand) {
    if (kFourBitIntegers.contains(operand.dataType())) return operand;  // `identity` lacks these.
    return names_.emplace_back(name, apply("identity", {operand})).second;
  }

  void note(const std::string& what, const std::string& why) { problems_.emplace(what, why); }

  std::string listProblems() const {
    std::vector<std::string> items;
    items.reserve(problems_.size());
    for (const auto& [what, why] : problems_) {
      items.push_back(why.empty() ? what : fmt::format("{} ({})", what, why));
    }
    return fmt::to_string(fmt::join(items, "; "));
  }

  Value constantValue(std::optional<Tensor> tensor) {
    if (!tensor) return {};
    auto shared = std::make_shared<const Tensor>(std::move(*tensor));
    return {builder_.constant(shared), shared};
  }

  void define(Scope& scope, const std::string& name, Value value) {
    if (name.empty()) return;
    expect(isUtf8(name), "the name '{}' is not UTF-8", name);
    if (value.operand && scope.depth == 0) names_.emplace_back(name, value.operand);
    expect(scope.values.emplace(name, std::move(value)).second, "the value '{}' is defined twice",
           name);
  }

  /// Defines an input or an initializer. One that WebNN cannot hold matters only if it is used.
  template <class Make>
  void defineSource(Scope& scope, const std::string& name, const Make& make) {
    Value value;
    try {
      value = make();
    } catch (const Error& error) {
      const Error named = error.within(fmt::format("'{}'", name));
      if (error.kind() == ErrorKind::BadFile) throw Error(named);
      value.obstacle = named.what();
    }
    define(scope, name, std::move(value));
  }

  void readInputs(Scope& scope) {
    const Symbols symbols = bindSymbols(model_.graph(), options_);
    const std::vector<std::string> unbound = unboundSymbols(model_.graph(), symbols);
    expect(unbound.empty(), "WebNN needs a size for each symbolic dimension, as in --dim {}=1",
           fmt::join(unbound, "=1 --dim "));
    for (const auto* input : freeInputs(model_.graph())) {
      const std::string& name = input->name();
      defineSource(scope, name, [&]() -> Value {
        if (pinned_.contains(name)) return constantValue(*options_.inputs.at(name));
        const Descriptor descriptor = inputDescriptor(*input, symbols, options_);
        if (std::ranges::count(descriptor.shape, 0) != 0) return {.emptyInput = descriptor};
        return {builder_.input(name, descriptor), nullptr, &name};
      });
    }
  }

  Values readGraph(const proto::GraphProto& graph, Scope& scope) {
    for (const auto& tensor : graph.initializer()) {
      defineSource(scope, tensor.name(), [&] {
        std::optional<Tensor> values = readTensor(tensor, folder_);
        if (values) allowance_.spend(packedLength(values->descriptor()));
        return constantValue(std::move(values));
      });
    }
    for (const auto& tensor : graph.sparse_initializer()) {
      define(scope, tensor.values().name(), {.obstacle = "WebNN has no sparse tensors"});
    }
    readNodes(graph.node(), scope);
    Values results;
    for (const auto& output : graph.output()) results.push_back(scope.find(output.name()));
    return results;
  }

  void readNodes(const NodeList& nodes, Scope& scope) {
    expect(scope.depth <= kMaxNesting, "functions and branches nest over {} deep", kMaxNesting);
    for (const proto::NodeProto& node : nodes) {
      expect(++nodeCount_ <= options_.maxNodes, "there are over {} nodes", options_.maxNodes);
      // A function's nodes are read anew for each call, whatever their size.
      if (scope.depth > 0) allowance_.spend(static_cast<std::int64_t>(node.ByteSizeLong()));
      Values results = readNodeOrNoteWhyNot(node, scope);
      expect(builder_.operatorCount() <= options_.maxNodes, "the nodes make over {} operators",
             options_.maxNodes);
      for (int i = 0; i < node.output_size(); ++i) {
        if (i == std::ssize(results)) {
          results.push_back(
              {.obstacle = fmt::format("it uses output {} of {}", i, node.op_type())});
        }
        define(scope, node.output(i), std::move(results[i]));
      }
    }
  }

  Values readNodeOrNoteWhyNot(const proto::NodeProto& node, const Scope& scope) {
    try {
      if (std::optional<Values> results = readNode(node, scope)) return std::move(*results);
    } catch (const NeedsValue& need) {
      if (need.source != nullptr && options_.inputs.contains(*need.source)) {
        pinned_.insert(*need.source);
      }
      note(operatorName(node), need.what());
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::BadFile) {
        note(operatorName(node), error.what());
      } else if (scope.depth > 0) {
        throw;  // The main graph's node names the place.
      } else {
        throw error.within(fmt::format("the {} that gives '{}'", operatorName(node),
                                       node.output().empty() ? "" : node.output(0)));
      }
    }
    return Values(node.output_size(), {.isLost = true});
  }

  /// Nothing if the operator is unknown or an input is lost.
  std::optional<Values> readNode(const proto::NodeProto& node, const Scope& scope) {
    Values inputs;
    for (const auto& name : node.input()) {
      inputs.push_back(name.empty() ? Value{} : scope.find(name));
    }
    AttributeMap attributes = resolveAttributes(node, scope.attributes);
    if (const Function* function = functions_.find(node)) {
      return readCall(*function, std::move(inputs), std::move(attributes), scope);
    }

    const std::string op = operatorName(node);
    const auto lowering = allLowerings().find(op);
    const auto generator = allGenerators().find(op);
    if (lowering == allLowerings().end() && generator == allGenerators().end() && op != "If") {
      note(op, "");
      return std::nullopt;
    }
    if (std::ranges::any_of(inputs, &Value::isLost)) return std::nullopt;
    const NodeReader::Setting setting = {scope.opset, folder_, allowance_, attributes,
                                         static_cast<std::size_t>(node.output_size())};
    if (lowering != allLowerings().end()) return lower(lowering->second, inputs, setting);
    NodeReader reader(builder_, std::move(inputs), setting);
    if (generator != allGenerators().end()) return Values{generate(generator->second, reader)};
    Scope branch{scope.opset, scope.depth + 1, &scope, scope.attributes};
    return readGraph(reader.graph(reader.number(0) != 0 ? "then_branch" : "else_branch"), branch);
  }

  Values readCall(const Function& function, Values inputs, AttributeMap attributes,
                  const Scope& caller) {
    const proto::FunctionProto& definition = *function.definition;
    for (const auto& fallback : function.defaults) attributes.emplace(fallback.name(), &fallback);
    Scope body{opsetOf(definition, caller.opset), caller.depth + 1, nullptr, std::move(attributes)};
    inputs.resize(definition.input_size());
    for (int i = 0; i < definition.input_size(); ++i) define(body, definition.input(i), inputs[i]);
    readNodes(definition.node(), body);
    Values results;
    for (const std::string& output : definition.output()) results.push_back(body.find(output));
    return results;
  }

  Value generate(Generator generator, NodeReader& reader) {
    std::optional<Tensor> tensor = generator(reader);
    reader.refuseUnreadAttributes();
    return constantValue(std::move(tensor));
  }

  Values lower(const Lowering& lowering, const Values& inputs, const NodeReader::Setting& setting) {
    NodeReader reader(builder_, inputs, setting);
    const Operands operands = lowering(reader);
    reader.refuseUnreadAttributes();
    const auto varying = std::ranges::find_if(inputs, &Value::source);
    Values results;
    for (const Operand& operand : operands) {
      results.push_back({operand, nullptr, varying == inputs.end() ? nullptr : varying->source});
    }
    if (std::ranges::all_of(inputs, isShapeArithmetic)) foldNow(lowering, inputs, setting, results);
    return results;
  }

  static bool isShapeArithmetic(const Value& value) {
    return !value.operand || (value.constant && value.constant->size() <= kMaxFoldedElements &&
                              !kFourBitIntegers.contains(value.constant->dataType()));
  }

  /// Works out the results of a node whose inputs are all known, by lowering it again on its own.
  void foldNow(const Lowering& lowering, Values inputs, const NodeReader::Setting& setting,
               Values& results) {
    GraphBuilder alone;
    for (Value& input : inputs) {
      if (input.constant) input.operand = alone.constant(input.constant);
    }
    NodeReader reader(alone, std::move(inputs), setting);
    const Operands operands = lowering(reader);
    NamedOperands outputs;
    std::vector<Value*> targets;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (!operands[i] || kFourBitIntegers.contains(operands[i].dataType())) continue;
      outputs.emplace_back(fmt::to_string(i), apply("identity", {operands[i]}));
      targets.push_back(&results[i]);
    }
    if (outputs.empty()) return;
    const std::vector tensors = constantOutputs(alone.build(outputs), options_.maxGeneratedBytes);
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      if (!tensors[i]) continue;
      allowance_.spend(tensors[i]->descriptor().byteLength());
      *targets[i] = {builder_.constant(tensors[i]), tensors[i]};
    }
  }

  const proto::ModelProto& model_;
  const std::filesystem::path& folder_;
  const ImportOptions& options_;
  std::set<std::string>& pinned_;
  FunctionTable functions_;
  Allowance allowance_;
  GraphBuilder builder_;
  NamedOperands names_;
  std::map<std::string, std::string> problems_;  ///< The first reason for each operator.
  std::size_t nodeCount_ = 0;
};

}  // namespace

std::string operatorName(const proto::NodeProto& node) {
  return isOnnxDomain(node.domain()) ? node.op_type() : node.domain() + "." + node.op_type();
}

Graph readModel(const proto::ModelProto& model, const std::filesystem::path& folder,
                std::int64_t storedBytes, const ImportOptions& options) {
  std::set<std::string> pinned;
  while (true) {
    try {
      std::optional<Graph> graph = GraphReader(model, folder, storedBytes, options, pinned).read();
      if (graph) return std::move(*graph);
    } catch (const Error& error) {
      refuseUnless(error.kind() != ErrorKind::TypeError, "WebNN rejects it: {}", error.what());
      throw;
    }
  }
}

}  // namespace nnconform::onnx
