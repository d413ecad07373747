#include "testcases/advertised_limits.h"

#include <algorithm>
#include <map>

#include "opset/require.h"
#include "testcases/generator.h"

namespace nnconform {
namespace {

using SamplesByRank = std::map<std::int64_t, std::vector<Graph>>;

/// The graphs that the generator makes of one operator in one data type, of the least and the
/// greatest rank. There are none if the limits leave no way to use the operator.
SamplesByRank samplesAtExtremeRanks(const Operator& op, DataType type,
                                    const SupportLimits& limits) {
  // Enough to reach each of nine ranks, most times.
  constexpr std::uint64_t kSeeds = 24;
  SamplesByRank samples;
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    Graph graph;
    try {
      graph =
          generateCase(op, seed, {.maxElements = 16, .dataTypes = {type}, .limits = &limits}).graph;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::NotSupportedError) throw;
      return {};
    }
    const std::vector<OperandId>& ids = graph.nodes.back().inputs;
    const auto typed = std::ranges::find_if(
        ids, [&](OperandId id) { return id != kAbsent && graph.descriptor(id).dataType == type; });
    if (typed != ids.end()) samples[graph.descriptor(*typed).rank()].push_back(std::move(graph));
  }
  if (samples.size() > 2) samples.erase(std::next(samples.begin()), std::prev(samples.end()));
  return samples;
}

/// The last refusal, unless one of the graphs compiles.
std::optional<std::string> refusalOfAll(const std::vector<Graph>& graphs,
                                        const CompileAttempt& tryToCompile) {
  std::optional<std::string> refusal;
  for (const Graph& graph : graphs) {
    refusal = tryToCompile(graph);
    if (!refusal) break;
  }
  return refusal;
}

}  // namespace

std::vector<std::string> untrueLimits(const SupportLimits& limits,
                                      const CompileAttempt& tryToCompile) {
  std::vector<std::string> untrue;
  for (const Operator& op : allOperators()) {
    const auto operands = limits.operators.find(op.name);
    if (operands == limits.operators.end()) continue;
    DataTypeSet types;
    for (const OperandSpec& spec : op.inputs) {
      const auto given = operands->second.find(spec.name);
      types = types | (given == operands->second.end() ? spec.allowed : given->second).dataTypes;
    }
    for (const DataType type : types.members()) {
      for (const auto& [rank, graphs] : samplesAtExtremeRanks(op, type, limits)) {
        const std::optional<std::string> refusal = refusalOfAll(graphs, tryToCompile);
        if (!refusal) continue;
        untrue.push_back(
            fmt::format("{} in {} at rank {}: {}", op.name, name(type), rank, *refusal));
      }
    }
  }
  return untrue;
}

}  // namespace nnconform
