#include "reference/tolerance/brackets.h"

#include "reference/definitions/all.h"
#include "reference/loops/nodes.h"
#include "reference/movement/movement.h"
#include "reference/rounding/narrow.h"
#include "reference/tolerance/discrete_ranges.h"
#include "reference/tolerance/tallied_dots.h"

namespace nnconform::reference {
namespace {

template <class E>
NNCONFORM_WIDE_LOOP void loadEnds(const E* low, const E* high, Run run, Bracket* elements) {
  if (run.stride == 1 && low == high) {
    for (std::int64_t i = 0; i < run.count; ++i) elements[i] = widen<double>(low[run.offset + i]);
    return;
  }
  for (std::int64_t i = 0; i < run.count; ++i) {
    elements[i] = {widen<double>(low[run[i]]), widen<double>(high[run[i]])};
  }
}

template <class E, class Finish>
NNCONFORM_WIDE_LOOP void storeEnds(const Bracket* results, Run run, Finish finish, Narrow<E> narrow,
                                   E* __restrict low, E* __restrict high) {
  for (std::int64_t i = 0; i < run.count; ++i) {
    const Bracket ends = finish(results[i]);
    low[run[i]] = narrow(ends.low);
    high[run[i]] = narrow(ends.high);
  }
}

/// Works out one node's brackets, from the lower and the upper ends of its inputs'.
class BracketPass final : public Pass<Bracket> {
 public:
  /// `isFinal` says that a result may be an output as it is, so it is rounded to nearest.
  BracketPass(const Site& site, const Profile& profile, bool allowsFloat16Steps,
              const NodeTensors& low, const NodeTensors& high, bool isFinal)
      : Pass(site), low_(low), high_(high), isFinal_(isFinal) {
    const Rule& rule = profile.rule(*node.op, inputType());
    const Alternatives accepted =
        rule.accepted & Alternatives().set(kFloat16Arithmetic, allowsFloat16Steps);
    arithmetic_ = arithmeticOf(profile, rule, outputType(), accepted);
    if (arithmetic_.exact) arithmetic_.budgets = {};
    budget_ = budgetBeyondSteps(*node.op, rule, arithmetic_);
  }

  void run() {
    const Arithmetic::Scope scope(arithmetic_);
    evaluateDefinition<Bracket>(*this);
  }

  void load(std::size_t input, Run run, Bracket* elements) const override {
    withEnds(input, [&](auto* low, auto* high) { loadEnds(low, high, run, elements); });
  }
  void gather(std::size_t input, std::span<const std::int64_t> offsets,
              Bracket* elements) const override {
    withEnds(input, [&](auto* low, auto* high) {
      for (const std::int64_t at : offsets) {
        *elements++ = at == kPadding ? 0 : Bracket(widen<double>(low[at]), widen<double>(high[at]));
      }
    });
  }
  void store(std::size_t output, Run run, const Bracket* results) override {
    const DataType type = outputType();
    const auto spend = [budget = budget_, format = formatOf(type)](Bracket x) {
      return x.widened(budget, format);
    };
    // The next node may read a value that was rounded to its type, or kept wider.
    const auto passOn = [=, format = formatOf(type)](Bracket x) {
      const Bracket wide = spend(x);
      const Bracket ends = {format.down(wide.low), format.up(wide.high)};
      const bool fits = (ends.low >= -format.greatest) & (ends.high <= format.greatest);
      const double otherwise = x.isPoint() && std::isinf(x.low) ? x.low : kNaN;
      return Bracket(choose(fits, ends.low, otherwise), choose(fits, ends.high, otherwise));
    };
    const auto storeAs = [&]<class E>(E) {
      E* const low = low_.outputs[output]->elements<E>().data();
      E* const high = high_.outputs[output]->elements<E>().data();
      if (isFinal_) return storeEnds(results, run, spend, Narrow<E>(type), low, high);
      storeEnds(results, run, passOn, Narrow<E>(type), low, high);
    };
    type == DataType::Float32 ? storeAs(0.0F) : storeAs(Float16());
  }
  Bracket option(Number value) const override {
    return static_cast<double>(castNumber(value, inputType()));
  }
  void divide(std::int64_t count, std::int64_t cost, const Task& task) const override {
    inParallel(count, cost, [&](std::int64_t first, std::int64_t end) {
      const Arithmetic::Scope scope(arithmetic_);
      task(first, end);
    });
  }

 private:
  template <class Use>
  void withEnds(std::size_t input, Use use) const {
    withElementType(low_.inputs[input]->dataType(), [&]<class E>(E) {
      use(low_.inputs[input]->elements<E>().data(), high_.inputs[input]->elements<E>().data());
    });
  }

  const NodeTensors& low_;
  const NodeTensors& high_;
  bool isFinal_;
  Arithmetic arithmetic_;
  Budget budget_;
};

bool hasBrackets(const Graph& graph) {
  return std::ranges::all_of(graph.nodes, [&](const Node& node) {
    const Site site = {graph, node};
    return isFloat(site.outputType()) && (onlyCopies(node) || !isDiscrete(site));
  });
}

/// For each node, whether a result of it is an output, or is copied into one.
std::vector<bool> finalNodes(const Graph& graph) {
  std::vector<bool> shown(graph.operands.size());
  for (const Port& port : graph.outputs) shown[port.operand] = true;
  std::vector<bool> isFinal(graph.nodes.size());
  for (std::size_t i = graph.nodes.size(); i-- > 0;) {
    const Node& node = graph.nodes[i];
    isFinal[i] = std::ranges::any_of(node.outputs, [&](OperandId id) -> bool { return shown[id]; });
    if (!isFinal[i] || !onlyCopies(node)) continue;
    for (const OperandId id : node.inputs) shown[id] = true;
  }
  return isFinal;
}

}  // namespace

std::vector<Brackets> bracketOutputs(const Graph& graph, std::span<const Tensor> inputs,
                                     const Profile& profile, bool allowsFloat16Steps,
                                     const Masks& wanted) {
  if (!hasBrackets(graph)) return {};
  const StandardFloats standard;
  const std::shared_ptr<const Graph> cells = unrolled(graph);
  const Masks masks = propagateDemand(*cells, wanted);
  const std::vector<bool> isFinal = finalNodes(*cells);
  OperandTensors lows(*cells, pointersTo(inputs));
  OperandTensors highs = lows;
  const auto bracketNode = [&](std::size_t i) {
    const Site site = {*cells, cells->nodes[i], masks[i]};
    const NodeTensors low = lows.prepare(site.node);
    const NodeTensors high = highs.prepare(site.node);
    if (!onlyCopies(site.node))
      return BracketPass(site, profile, allowsFloat16Steps, low, high, isFinal[i]).run();
    evaluateMovement(site, low);
    evaluateMovement(site, high);
  };
  forEachNode(*cells, bracketNode, [&](OperandId id) {
    lows.drop(id);
    highs.drop(id);
  });
  std::vector<Brackets> outputs;
  for (const Port& port : cells->outputs)
    outputs.push_back({lows[port.operand], highs[port.operand]});
  return outputs;
}

}  // namespace nnconform::reference
