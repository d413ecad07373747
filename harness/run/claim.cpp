#include "harness/run/claim.h"

#include <algorithm>
#include <sstream>

#include "harness/run/digest.h"
#include "opset/file.h"
#include "opset/require.h"
#include "reports/report_json.h"

namespace nnconform {
namespace {

using Bounds = Claim::Bounds;

Bounds readBounds(const Json& json, Bounds bounds) {
  readOptional(json, "dataTypes", bounds.dataTypes, [](const Json& list) {
    DataTypeSet types;
    for (const Json& type : asList(list))
      types = types | DataTypeSet{parseDataType(asString(type))};
    return types;
  });
  const auto readSize = [](const Json& size) { return readInteger(size, 0, INT64_MAX); };
  readOptional(json, "minRank", bounds.minRank, readSize);
  readOptional(json, "maxRank", bounds.maxRank, readSize);
  readOptional(json, "maxDimension", bounds.maxDimension, readSize);
  readOptional(json, "maxElements", bounds.maxElements, readSize);
  return bounds;
}

/// Reads a list of names, or an object that gives each name its own bounds.
std::map<std::string, Bounds> readClaimed(const Json& json, const Bounds& defaults) {
  std::map<std::string, Bounds> claimed;
  if (json.is_array()) {
    for (const Json& name : json) claimed[asString(name)] = defaults;
  } else {
    for (const auto& member : asObject(json)) {
      claimed[member.first] = readAt(member.first, [&] {
        rejectUnknownKeys(member.second,
                          {"dataTypes", "minRank", "maxRank", "maxDimension", "maxElements"});
        return readBounds(member.second, defaults);
      });
    }
  }
  for (const auto& item : claimed) {
    std::istringstream names(item.first);
    for (std::string op; std::getline(names, op, '+');) findOperator(op);
  }
  return claimed;
}

bool isQuantize(const Node& node) { return node.op->name == "quantizeLinear"; }
bool isDequantize(const Node& node) { return node.op->name == "dequantizeLinear"; }

/// Why a node's operands break the bounds on size. The least rank is that of its first operand,
/// since a bias or an index has fewer dimensions than the data.
std::optional<std::string> whyOutOfSize(const Bounds& bounds, const Graph& graph,
                                        const Node& node) {
  const auto complain = [&](OperandId id) {
    return fmt::format("{} with {}", node.op->name, toString(graph.descriptor(id)));
  };
  if (graph.descriptor(node.inputs[0]).rank() < bounds.minRank) return complain(node.inputs[0]);
  for (const auto* operands : {&node.inputs, &node.outputs}) {
    for (const OperandId id : *operands) {
      if (id == kAbsent) continue;
      const Descriptor& operand = graph.descriptor(id);
      if (operand.rank() > bounds.maxRank || operand.elementCount() > bounds.maxElements ||
          std::ranges::any_of(operand.shape,
                              [&](auto size) { return size > bounds.maxDimension; })) {
        return complain(id);
      }
    }
  }
  return std::nullopt;
}

/// The same for data types. Indices and conditions are free, being what their operator demands.
std::optional<std::string> whyOutOfType(const Bounds& bounds, const Graph& graph,
                                        const Node& node) {
  const auto breaks = [&](const OperandSpec& spec, OperandId id) {
    const bool holdsData = spec.allowed.dataTypes.contains(DataType::Float32) || isQuantize(node) ||
                           isDequantize(node);
    return id != kAbsent && holdsData && !bounds.dataTypes.contains(graph.descriptor(id).dataType);
  };
  const auto complain = [&](OperandId id) {
    return fmt::format("{} with {}", node.op->name, name(graph.descriptor(id).dataType));
  };
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (breaks(node.op->input(i), node.inputs[i])) return complain(node.inputs[i]);
  }
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    if (breaks(node.op->output(i), node.outputs[i])) return complain(node.outputs[i]);
  }
  return std::nullopt;
}

/// Finds the claimed groups: chains of operators that take dequantized operands and are quantized.
class GroupFinder {
 public:
  GroupFinder(const Graph& graph, const std::map<std::string, Bounds>& groups)
      : graph_(graph), producers_(graph.operands.size()), uses_(graph.operands.size()) {
    for (const Node& node : graph.nodes) {
      for (const OperandId id : node.outputs) producers_[id] = &node;
      for (const OperandId id : node.inputs) {
        if (id != kAbsent) ++uses_[id];
      }
    }
    for (const Port& port : graph.outputs) ++uses_[port.operand];
    groupedUses_.resize(uses_.size());
    for (const Node& node : graph.nodes) {
      if (isQuantize(node) && !groups.empty()) tryGroup(node, groups);
    }
  }

  /// A dequantizeLinear is covered only if nothing outside a group sees its floats.
  bool covers(const Node& node) const {
    const OperandId id = node.outputs[0];
    return groupedUses_[id] == uses_[id] && uses_[id] > 0;
  }

 private:
  void tryGroup(const Node& quantize, const std::map<std::string, Bounds>& groups) {
    std::vector<const Node*> chain;
    std::vector<OperandId> reads = {quantize.inputs[0]};
    std::vector<OperandId> integers = {quantize.outputs[0]};
    std::string key;
    for (const Node* next = producers_[reads[0]]; next != nullptr;) {
      const Node& node = *std::exchange(next, nullptr);
      if (isDequantize(node) || uses_[node.outputs[0]] != 1) return;
      chain.push_back(&node);
      key = key.empty() ? std::string(node.op->name) : fmt::format("{}+{}", node.op->name, key);
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        const OperandId id = node.inputs[i];
        if (id == kAbsent || !isFloat(graph_.descriptor(id).dataType)) continue;
        const Node* const producer = producers_[id];
        if (producer == nullptr || (next != nullptr && !isDequantize(*producer))) return;
        reads.push_back(id);
        if (!isDequantize(*producer)) {
          next = producer;
        } else if (node.op->input(i).presence != OperandSpec::kOptional) {  // A bias is int32.
          integers.push_back(producer->inputs[0]);
        }
      }
    }
    const auto found = groups.find(key);
    if (found == groups.end()) return;
    const Bounds& bounds = found->second;
    const auto isClaimed = [&](OperandId id) {
      return bounds.dataTypes.contains(graph_.descriptor(id).dataType);
    };
    const auto fits = [&](const Node* node) { return !whyOutOfSize(bounds, graph_, *node); };
    if (!std::ranges::all_of(integers, isClaimed) || !std::ranges::all_of(chain, fits)) return;
    for (const OperandId id : reads) ++groupedUses_[id];
    groupedUses_[quantize.outputs[0]] = uses_[quantize.outputs[0]];
  }

  const Graph& graph_;
  std::vector<const Node*> producers_;
  std::vector<int> uses_;
  std::vector<int> groupedUses_;
};

}  // namespace

Claim::Claim(const Json& json) : digest_(Digest().add(jsonLine(json)).shortHex()) {
  requireVersion(json, "claim", kClaimVersion);
  rejectUnknownKeys(json, {"$schema", "version", "description", "operators", "quantizedGroups",
                           "dataTypes", "minRank", "maxRank", "maxDimension", "maxElements"});
  const Bounds defaults = readBounds(json, {});
  const auto readSection = [&](const Json& section) { return readClaimed(section, defaults); };
  readOptional(json, "operators", operators_, readSection);
  readOptional(json, "quantizedGroups", groups_, readSection);
  if (operators_.empty() && groups_.empty()) {
    fail(ErrorKind::BadFile, R"(a claim needs "operators" or "quantizedGroups")");
  }
}

Claim Claim::read(const std::filesystem::path& file) {
  const std::string text = readFile(file);
  return readAt(file.string(), [&] { return Claim(parseJson(text)); });
}

std::optional<std::string> Claim::whyUnclaimed(const Graph& graph) const {
  const GroupFinder groups(graph, groups_);
  for (const Node& node : graph.nodes) {
    if (groups.covers(node)) continue;
    const auto found = operators_.find(std::string(node.op->name));
    if (found == operators_.end()) return std::string(node.op->name);
    if (auto reason = whyOutOfType(found->second, graph, node)) return reason;
    if (auto reason = whyOutOfSize(found->second, graph, node)) return reason;
  }
  return std::nullopt;
}

}  // namespace nnconform
