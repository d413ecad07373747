#include "reference/tolerance/wpt.h"

#include <cmath>
#include <map>

#include "opset/operators/matrix.h"
#include "reference/movement/movement.h"
#include "reference/tolerance/structure.h"

namespace nnconform::reference {
namespace {

const Profile& wptProfile() {
  static const Profile kWpt = loadProfile("wpt");
  return kWpt;
}

/// How `getPrecisionTolerance` of WPT's utils.js treats an operator of a graph. It looks every
/// tolerance up by the data type of the graph's first output, whatever the operator's own type.
enum class HarnessLookup : std::uint8_t {
  kTable,      ///< Adds the entry for that type, or 0 if there is none.
  kFloatOnly,  ///< The same for a float type. For an integer type the whole sum becomes NaN.
  kAnyType,    ///< Adds the same tolerance for every type.
  kResample,   ///< Adds the entry for a float type, or one entry for all integer types.
  kOmitted,    ///< Adds 0. Only the operator's own test file has a tolerance for it.
};

HarnessLookup getHarnessLookup(const Operator& op) {
  static const auto kLookups = [] {
    std::map<std::string_view, HarnessLookup> lookups;
    const auto add = [&](HarnessLookup lookup, std::initializer_list<std::string_view> names) {
      for (const std::string_view name : names) lookups.emplace(name, lookup);
    };
    add(HarnessLookup::kTable,
        {"add", "batchNormalization", "elu", "gelu", "hardSigmoid", "hardSwish", "leakyRelu",
         "linear", "mul", "prelu", "sigmoid", "softplus", "softsign", "sub", "tanh"});
    add(HarnessLookup::kFloatOnly, {"averagePool2d", "conv2d", "convTranspose2d", "gemm",
                                    "l2Pool2d", "matmul", "maxPool2d", "softmax"});
    add(HarnessLookup::kAnyType, {"reduceL1", "reduceL2", "reduceLogSum", "reduceLogSumExp",
                                  "reduceMean", "reduceProduct", "reduceSum", "reduceSumSquare"});
    add(HarnessLookup::kResample, {"resample2d"});
    return lookups;
  }();
  const auto found = kLookups.find(op.name);
  return found == kLookups.end() ? HarnessLookup::kOmitted : found->second;
}

/// The distance that `budget` allows one node under WPT's rules, with the parts that depend on its
/// shapes and options.
Budget applyWptRule(const Site& site, const Budget& budget) {
  const std::string_view name = site.node.op->name;
  if (onlyCopies(site.node)) return {};
  if ((name == "cast" || name == "cumulativeSum") && !isFloat(site.outputType())) return {};
  if (name == "quantizeLinear" && site.outputType() == DataType::Uint32) return {};
  const auto terms = static_cast<double>(termCount(site) - (name == "cumulativeSum" ? 1 : 0));
  double ulps = budget.ulps + budget.ulpsPerTerm * terms;
  if (name == "gemm") {
    const auto& options = site.options<GemmOptions>();
    const bool adds = site.node.has(2) && options.beta != 0;
    ulps += (options.alpha != 1 ? 1 : 0) + (adds ? 1 : 0) + (adds && options.beta != 1 ? 1 : 0);
  }
  return {.ulps = ulps, .absolute = budget.absolute};
}

/// The ULP that WPT's harness adds for one node of a graph whose first output has `outputType`.
/// It is NaN where the harness adds `undefined`.
double computeHarnessUlps(const Site& site, DataType outputType) {
  const auto lookUp = [&](DataType type) {
    return applyWptRule(site, wptProfile().rule(*site.node.op, type).budget).ulps;
  };
  switch (getHarnessLookup(*site.node.op)) {
    case HarnessLookup::kTable:
      return lookUp(outputType);
    case HarnessLookup::kFloatOnly:
      return isFloat(outputType) ? lookUp(outputType) : kNaN;
    case HarnessLookup::kAnyType:
      return lookUp(site.inputType());
    case HarnessLookup::kResample:
      return lookUp(isFloat(outputType) ? outputType : DataType::Int8);
    case HarnessLookup::kOmitted:
      break;
  }
  return 0;
}

/// Whether a profile that extends `wpt` has replaced WPT's budget for a node.
bool isOverridden(const Site& site, const Budget& budget) {
  const Budget& original = wptProfile().rule(*site.node.op, site.inputType()).budget;
  return budget.ulps != original.ulps || budget.ulpsPerTerm != original.ulpsPerTerm ||
         budget.absolute != original.absolute;
}

}  // namespace

Budget summedBudget(const Graph& graph, const Profile& profile) {
  const DataType outputType = graph.descriptor(graph.outputs.front().operand).dataType;
  Budget total;
  double harnessUlps = 0;
  for (const Node& node : graph.nodes) {
    const Site site = {graph, node};
    const Budget& budget = profile.rule(*node.op, site.inputType()).budget;
    if (profile.comparison != Profile::kWpt) {
      total.ulps += budget.ulps + budget.ulpsPerTerm * static_cast<double>(termCount(site));
      total.absolute += budget.absolute;
    } else if (graph.nodes.size() == 1 || isOverridden(site, budget)) {
      const Budget distance = applyWptRule(site, budget);
      total.ulps += distance.ulps;
      total.absolute += distance.absolute;
    } else {
      harnessUlps += computeHarnessUlps(site, outputType);
    }
  }
  // Under a tolerance of NaN, WPT accepts only equal values.
  if (!std::isnan(harnessUlps)) total.ulps += harnessUlps;
  return total;
}

Budget wptBudget(const Graph& graph) { return summedBudget(graph, wptProfile()); }

bool isExactInWpt(const Operator& op, DataType type) {
  const Budget& budget = wptProfile().rule(op, type).budget;
  return budget.ulps + budget.ulpsPerTerm + budget.absolute == 0;
}

}  // namespace nnconform::reference
