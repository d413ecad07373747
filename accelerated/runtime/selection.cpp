#include "accelerated/runtime/selection.h"

#include <algorithm>

#include "opset/require.h"

namespace nnconform::ml {
namespace {

std::optional<std::string> lackOf(const TensorLimits& limits, const TensorLimits& allowed,
                                  const SupportQuery& query) {
  for (const DataType type : (query.dataTypes & allowed.dataTypes).members()) {
    if (!limits.dataTypes.contains(type)) return fmt::format("in {}", name(type));
  }
  const std::int64_t rank = std::min(query.maximumRank, allowed.ranks.max);
  if (rank > limits.ranks.max) return fmt::format("of rank {}", rank);
  return std::nullopt;
}

std::optional<std::string> lackOfOperator(const SupportLimits& limits, const std::string& op,
                                          const SupportQuery& query) {
  const auto operands = limits.operators.find(op);
  if (operands == limits.operators.end()) return op;
  for (const auto& [operand, allowed] : allowedLimits().operators.at(op)) {
    const auto found = operands->second.find(operand);
    if (found == operands->second.end()) continue;
    if (const auto lack = lackOf(found->second, allowed, query)) {
      return fmt::format("{} with {} {}", op, operand, *lack);
    }
  }
  return std::nullopt;
}

bool isKind(std::string_view item) { return std::ranges::count(kDeviceKindNames, item) != 0; }

std::vector<std::string> parseList(const std::string& list, std::span<const DeviceEntry> devices) {
  std::vector<std::string_view> known(kDeviceKindNames.begin(), kDeviceKindNames.end());
  for (const DeviceEntry& entry : devices) known.push_back(entry.id);
  std::vector<std::string> items(1);
  for (const char c : list) {
    if (c == ',') {
      items.emplace_back();
    } else if (c != ' ') {
      items.back() += c;
    }
  }
  for (std::string& item : items) {
    if (item == "tpu") item = "npu";  // As wasi-nn calls it.
    // A numbered device may be absent here and present on the next machine.
    const bool isKnown = std::ranges::count(known, item) != 0 || item.find(':') != item.npos;
    if (!isKnown) throw Error(ErrorKind::TypeError, unknownName("device", item, known));
  }
  return items;
}

/// The first device that `item` names and that has what is required.
std::optional<DeviceEntry> firstFit(const std::string& item, const SupportQuery& required,
                                    std::span<const DeviceEntry> devices,
                                    std::vector<std::string>& explanation) {
  bool isPresent = false;
  for (const DeviceEntry& entry : devices) {
    if (item != entry.id && item != name(entry.device.kind)) continue;
    isPresent = true;
    const auto lack = whatIsLacking(entry.limits, required);
    explanation.push_back(fmt::format("{}: {} ({}) {}", item, entry.id, entry.device.name,
                                      lack ? "lacks " + *lack : "is chosen"));
    if (!lack) return entry;
  }
  if (!isPresent) explanation.push_back(item + ": there is none");
  return std::nullopt;
}

}  // namespace

std::optional<std::string> whatIsLacking(const SupportLimits& limits, const SupportQuery& query) {
  for (const std::string& op : query.operators) {
    try {
      findOperator(op);
    } catch (const Error& error) {
      throw Error(ErrorKind::TypeError, error.what());
    }
  }
  if (query.tensorByteLength > limits.maxTensorByteLength) {
    return fmt::format("tensors of {} bytes", query.tensorByteLength);
  }
  const TensorLimits anything = {kAnyType | kFourBitIntegers, {0, INT64_MAX}};
  if (const auto lack = lackOf(limits.input, anything, query)) return "inputs " + *lack;
  if (const auto lack = lackOf(limits.constant, anything, query)) return "constants " + *lack;
  if (const auto lack = lackOf(limits.output, anything, query)) return "outputs " + *lack;
  for (const std::string& op : query.operators) {
    if (auto lack = lackOfOperator(limits, op, query)) return lack;
  }
  return std::nullopt;
}

std::string wantedDevices(const ContextOptions& options) {
  if (!options.devices.empty()) return options.devices;
  if (options.powerPreference == PowerPreference::LowPower) return "npu,gpu";
  const bool wantsCpu = options.powerPreference == PowerPreference::Default && !options.accelerated;
  return wantsCpu ? "cpu" : "gpu,npu";
}

Selection selectDevice(const ContextOptions& options, std::span<const DeviceEntry> devices) {
  Selection selection;
  auto& [chosen, fallback, isStandIn, explanation] = selection;
  const std::string list = wantedDevices(options);
  if (options.devices.empty()) explanation.push_back("the hints ask for " + list);
  const std::vector<std::string> items = parseList(list, devices);
  for (auto item = items.begin(); item != items.end() && !chosen; ++item) {
    chosen = firstFit(*item, options.required, devices, explanation);
  }
  if (!chosen && isKind(items.back()) && std::ranges::count(items, "cpu") == 0) {
    explanation.emplace_back(options.allowFallback ? "falling back to the cpu"
                                                   : "falling back to the cpu is forbidden");
    if (options.allowFallback) chosen = firstFit("cpu", options.required, devices, explanation);
    isStandIn = chosen.has_value();
  }

  const auto cpu = std::ranges::find(devices, DeviceKind::Cpu,
                                     [](const DeviceEntry& entry) { return entry.device.kind; });
  if (chosen && options.allowFallback && cpu != devices.end() && cpu->id != chosen->id) {
    fallback = *cpu;
    explanation.push_back(fmt::format("{} runs what {} lacks", cpu->id, chosen->id));
  }
  return selection;
}

}  // namespace nnconform::ml
