#include "testcases/generator.h"

#include <algorithm>

#include "opset/require.h"
#include "testcases/generator/drafter.h"

namespace nnconform {
namespace generator {
namespace {

/// Most drafts are good, so this many bad ones mean that the limits allow none.
constexpr int kMostDrafts = 2000;
/// How far past `maxElements` a result or a second operand may go.
constexpr std::int64_t kSizeSlack = 4;
/// Room for the smallest recurrent weights.
constexpr std::int64_t kAlwaysAllowedElements = 32;

TensorLimits limitsOf(const SupportLimits& limits, const Operator& op, const OperandSpec& spec) {
  const auto operands = limits.operators.find(op.name);
  if (operands == limits.operators.end()) return {};
  const auto found = operands->second.find(spec.name);
  if (found == operands->second.end()) return spec.allowed;
  const auto& [types, ranks] = found->second;
  return {
      types & spec.allowed.dataTypes,
      {std::max(ranks.min, spec.allowed.ranks.min), std::min(ranks.max, spec.allowed.ranks.max)}};
}

/// Grows a graph one operator at a time. A draft that is refused leaves only dead operands.
class Grower {
 public:
  Grower(std::uint64_t seed, const GeneratorSettings& settings)
      : drafter_(seed, settings), limits_(*settings.limits) {}

  Random& random() { return drafter_.random; }

  bool tryToAdd(const Operator& op) {
    const TensorLimits limits = limitsOf(limits_, op, op.inputs[mainInput(op)]);
    try {
      const Operand x = results_.empty() ? firstOperand(op, limits) : earlierOperand(limits);
      if (!x) return false;
      const Call call = draftCall(drafter_, op, x);
      const std::vector<Operand> outputs = drafter_.builder().add(call);
      if (!fits(call, outputs)) return false;
      if (results_.empty()) drafter_.offer(x);
      keep(outputs);
      return true;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::TypeError) throw;
      return false;
    }
  }

  /// The outputs are the results that nothing consumes, and a few that something does.
  Case finish(std::string name) {
    const Graph whole = drafter_.builder().build(results_);
    std::vector<bool> consumed(whole.operands.size());
    for (const Node& node : whole.nodes) {
      for (const OperandId id : node.inputs) {
        if (id != kAbsent) consumed[id] = true;
      }
    }
    NamedOperands outputs;
    for (std::size_t i = 0; i < results_.size(); ++i) {
      if (consumed[whole.outputs[i].operand] && random().chance(0.9)) continue;
      outputs.push_back(results_[i]);
    }
    return drafter_.finish(std::move(name), outputs);
  }

 private:
  Operand firstOperand(const Operator& op, const TensorLimits& limits) {
    std::vector<DataType> types = (limits.dataTypes & drafter_.settings().dataTypes).members();
    if (types.empty()) types = limits.dataTypes.members();
    if (types.empty() || limits.ranks.min > limits.ranks.max) return {};
    // Floats and the usual ranks have the most code behind them, so they are drawn more often.
    DataType type = random().pick(types);
    if (!isFloat(type)) type = random().pick(types);
    const std::int64_t rank =
        random().chance(0.5)
            ? random().between(limits.ranks.min, limits.ranks.max)
            : std::clamp(random().between(1, 4), limits.ranks.min, limits.ranks.max);
    return drafter_.operand({type, drafter_.shape(rank, drafter_.settings().maxElements)},
                            mainRole(op));
  }

  /// Mostly the latest that fits, since compilers rewrite chains.
  Operand earlierOperand(const TensorLimits& limits) {
    std::vector<Operand> fitting;
    for (const Operand& operand : drafter_.offered()) {
      if (limits.admits(operand.descriptor())) fitting.push_back(operand);
    }
    if (fitting.empty()) return {};
    return random().chance(0.75) ? fitting.back() : random().pick(fitting);
  }

  /// Any operand may become an input, a constant or an output, so it must suit all three.
  bool fits(const Call& call, const std::vector<Operand>& outputs) const {
    const std::int64_t mostElements =
        std::max(kSizeSlack * drafter_.settings().maxElements, kAlwaysAllowedElements);
    const auto suits = [&](const OperandSpec& spec, const Operand& operand) {
      const Descriptor& descriptor = operand.descriptor();
      return descriptor.elementCount() <= mostElements &&
             descriptor.byteLength() <= limits_.maxTensorByteLength &&
             limitsOf(limits_, *call.op, spec).admits(descriptor) &&
             limits_.input.admits(descriptor) && limits_.constant.admits(descriptor) &&
             limits_.output.admits(descriptor);
    };
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      if (call[i] && !suits(call.op->input(i), call[i])) return false;
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!suits(call.op->output(i), outputs[i])) return false;
    }
    return true;
  }

  void keep(const std::vector<Operand>& outputs) {
    for (const Operand& output : outputs) {
      results_.emplace_back(fmt::format("y{}", results_.size()), output);
      drafter_.builder().setName(output, results_.back().first);
      drafter_.offer(output);
    }
  }

  Drafter drafter_;
  const SupportLimits& limits_;
  NamedOperands results_;
};

Case growGraph(std::string name, int operatorCount, std::uint64_t seed,
               const GeneratorSettings& settings, const std::vector<const Operator*>& operators) {
  Random seeds(seed);
  // A graph can reach a dead end, such as integers where every operator wants floats.
  constexpr int kMostGraphs = 20;
  for (int graphs = 0; graphs < kMostGraphs && !operators.empty(); ++graphs) {
    Grower grower(seeds.bits(), settings);
    int added = 0;
    for (int drafts = 0; added < operatorCount && drafts < kMostDrafts; ++drafts) {
      if (!grower.tryToAdd(*grower.random().pick(operators))) continue;
      ++added;
      drafts = 0;
    }
    if (added == operatorCount) return grower.finish(std::move(name));
  }
  fail(ErrorKind::NotSupportedError, "{}: no such graph lies within the limits", name);
}

}  // namespace
}  // namespace generator

Case generateCase(const Operator& op, std::uint64_t seed, const GeneratorSettings& settings) {
  const std::string_view style = kDataStyleNames.at(static_cast<std::size_t>(settings.style));
  return generator::growGraph(fmt::format("{} {} seed {}", op.name, style, seed), 1,
                              seedFrom(op.name) + seed, settings, {&op});
}

Case generateGraph(int operatorCount, std::uint64_t seed, const GeneratorSettings& settings,
                   const std::vector<const Operator*>& operators) {
  std::vector<const Operator*> candidates = operators;
  if (candidates.empty()) {
    for (const Operator& op : allOperators()) {
      if (settings.limits->operators.contains(op.name)) candidates.push_back(&op);
    }
  }
  const std::string_view style = kDataStyleNames.at(static_cast<std::size_t>(settings.style));
  return generator::growGraph(fmt::format("graph of {} {} seed {}", operatorCount, style, seed),
                              operatorCount, seed, settings, candidates);
}

}  // namespace nnconform
