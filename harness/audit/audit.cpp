#include "harness/audit/audit.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "harness/audit/comparison.h"
#include "harness/audit/trial_calls.h"
#include "harness/probe/shrink.h"
#include "testcases/random.h"

namespace nnconform {
namespace {

/// Four-bit types are an extension, and only the quantization pair takes them.
bool usesFourBits(const Graph& graph) {
  return std::ranges::any_of(graph.operands, [](const OperandInfo& operand) {
    return kFourBitIntegers.contains(operand.descriptor.dataType);
  });
}

/// The type that a call computes in.
DataType workingType(const Graph& graph) {
  const Node& node = graph.nodes.front();
  const DataType input = graph.descriptor(node.inputs.front()).dataType;
  return isFloat(input) ? input : graph.descriptor(node.outputs.front()).dataType;
}

/// One counterexample is shown for each of these. Exact arithmetic is alike in both float types.
std::pair<Flaw, DataType> topicOf(Flaw flaw, const Graph& graph) {
  if (flaw >= Flaw::Overflows) return {flaw, workingType(graph)};
  const DataType output = graph.descriptor(graph.outputs.front().operand).dataType;
  return {flaw, flaw == Flaw::Differs && !isFloat(output) ? output : DataType::Float32};
}

/// Moves one value as near to ±1 as the flaw allows, which shows where it sets in.
void findThreshold(Case& call, Tensor& input, std::int64_t element, const StillFails& shows) {
  const Number start = input.get(element);
  if (!std::isfinite(start) || start == 0 || std::abs(start) == 1) return;
  Number failing = start;
  const auto attempt = [&](Number value) {
    input.set(element, value);
    const bool fails = shows(call);
    if (fails) failing = input.get(element);
    input.set(element, failing);
    return fails;
  };
  Number sound = std::copysign(1, start);
  // From 277 binades down to a thousandth of one.
  constexpr int kHalvings = 18;
  for (int i = 0; i < kHalvings; ++i) {
    const Number middle = std::copysign(std::sqrt(sound * failing), start);
    if (!attempt(middle)) sound = middle;
  }
  // Two digits, away from 1. An error comes and goes with the last bits, so it may take a few
  // tries.
  const Number unit = std::pow(10.0L, std::floor(std::log10(std::abs(failing))) - 1);
  const Number units = std::abs(failing) / unit;
  constexpr int kTries = 9;
  for (int i = 0; i < kTries; ++i) {
    const Number whole = std::abs(failing) > 1 ? std::ceil(units) + i : std::floor(units) - i;
    if (attempt(std::copysign(whole * unit, start))) return;
  }
}

Case minimized(Case call, const StillFails& shows) {
  constexpr std::int64_t kFewElements = 4;
  call = shrink(std::move(call), shows).best;
  for (Tensor& input : call.inputs.value()) {
    for (std::int64_t i = 0; input.size() <= kFewElements && i < input.size(); ++i) {
      findThreshold(call, input, i, shows);
    }
  }
  return call;
}

}  // namespace

Audit audit(const DefinedOperator& definition, const DefinedOperators& earlier,
            const AuditSettings& settings) {
  DefinedOperators all = earlier;
  all.add(definition);
  Audit result;
  std::map<std::pair<Flaw, DataType>, Case> firsts;
  // Halved, so that counting on from it does not wrap.
  for (std::uint64_t number = Random(settings.seed).bits() / 2; result.calls < settings.calls;) {
    const Case call = trialCall(*definition.op, number++);
    if (!definition.isDraft && usesFourBits(call.graph)) continue;
    const Comparison comparison = compareOn(call, earlier, all);
    ++result.calls;
    result.results += comparison.results;
    result.undecided += comparison.undecided;
    for (const auto& flaw : comparison.flaws) {
      // Decimals read better in float32.
      Case& first = firsts.try_emplace(topicOf(flaw.first, call.graph), call).first->second;
      if (workingType(call.graph) < workingType(first.graph)) first = call;
    }
    if (comparison.flaws.contains(Flaw::DoesNotBuild)) continue;
    double& worst = result.worstUlps[workingType(call.graph)];
    worst = std::max(worst, comparison.worstUlps);
  }

  for (auto& [topic, first] : firsts) {
    const Flaw flaw = topic.first;
    // Finite values that differ would differ beside an infinity too.
    if (flaw == Flaw::SpecialValues &&
        std::ranges::count(result.counterexamples, Flaw::Differs, &Counterexample::flaw) != 0) {
      continue;
    }
    const Case small = minimized(std::move(first), [&](const Case& call) {
      return compareOn(call, earlier, all).flaws.contains(flaw);
    });
    result.counterexamples.push_back(compareOn(small, earlier, all).flaws.at(flaw));
  }
  return result;
}

std::vector<DefinedOperator> builtInDecompositions(const Operator& op) {
  constexpr std::array kTranscriptions = {
#include "embedded/specification-quantizeLinear.json.inc"
      ,
#include "embedded/specification-where.json.inc"
  };
  std::vector<DefinedOperator> decompositions;
  for (const std::string_view text : kTranscriptions) {
    DefinedOperators one;
    one.read(text, "the specification's decomposition");
    if (one.find(op.name) != nullptr) decompositions.push_back(one.all().front());
  }
  if (op.decompose != nullptr) {
    decompositions.push_back(
        {.op = &op, .file = "the built-in decomposition", .expand = op.decompose});
  }
  return decompositions;
}

}  // namespace nnconform
