#pragma once

#include <stdexcept>

#include "reference/definitions/all.h"
#include "reference/exact/precisions.h"
#include "reference/interpreter.h"
#include "reference/movement/movement.h"
#include "reference/movement/sources.h"
#include "reference/numbers/unrounded.h"
#include "reference/rounding/bounds_pass.h"
#include "reference/tolerance/structure.h"

namespace nnconform::reference {

/// How unrounded numbers get through a node.
enum class Route : std::uint8_t {
  Formula,   ///< Its definition is evaluated on them.
  Copy,      ///< Each result is an element of an input, or a fill.
  Integers,  ///< It is integer arithmetic, which the ordinary reference does exactly.
};

inline Route routeOf(const Site& site) {
  if (site.node.op->name == "where") return Route::Formula;
  if (onlyCopies(site.node)) return Route::Copy;
  return isFloat(site.inputType()) || isFloat(site.outputType()) ? Route::Formula : Route::Integers;
}

/// As in movement/discrete.cpp: the first NaN, or else the first of the greatest.
template <class T>
T firstGreatest(const Row<T>& x, const T& sign) {
  T best = 0;
  T peak = sign * x[0];
  for (std::int64_t i = 1; i < x.size(); ++i) {
    const T item = sign * x[i];
    const Truth beats = !isNaN(peak) && (isNaN(item) || peak < item);
    best = select(beats, T(static_cast<double>(i)), best);
    peak = max(peak, item);
  }
  return best;
}

/// The definitions, and those that the ordinary reference takes on tensors.
template <class T>
void evaluateUnrounded(Pass<T>& pass) {
  const std::string_view name = pass.node.op->name;
  if (name == "where") {
    mapElements<3>(pass, broadcasting(pass), [](T c, T a, T b) { return select(isTrue(c), a, b); });
  } else if (name == "cast") {
    const bool truncates = !isFloat(pass.outputType());
    mapElements<1>(pass, broadcasting(pass), [truncates](T x) {
      return truncates ? select(isNaN(x), 0, select(x < 0, -floor(-x), floor(x)) + 0) : x;
    });
  } else if (name == "argMax" || name == "argMin") {
    reduceRows<T>(pass, {pass.template options<ArgMinMaxOptions>().axis},
                  [&](const Row<T>& x) { return firstGreatest<T>(x, name == "argMax" ? 1 : -1); });
  } else if (!evaluateDefinition(pass)) {
    throw std::logic_error("an operator has no definition");
  }
}

/// Carries unrounded numbers through a graph, node by node.
template <class Real>
class ExactWalk {
 public:
  ExactWalk(const Graph& graph, std::span<const Tensor> inputs, const Demand& demand)
      : graph_(graph), demand_(demand), operands_(graph.operands.size()) {
    const OperandTensors given(graph, pointersTo(inputs));
    for (OperandId id = 0; id < std::ssize(operands_); ++id) operands_[id].tensor = given[id].get();
  }

  void run(std::span<ExactTensor> outputs) {
    const auto visit = [&](std::size_t i) {
      const Node& node = graph_.nodes[i];
      evaluate({graph_, node, demand_[node.outputs.front()]});
    };
    forEachNode(graph_, visit, [&](OperandId id) { operands_[id] = {}; });
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      const OperandId id = graph_.outputs[k].operand;
      forEachNeeded(id, [&](std::int64_t i, const T& x) {
        outputs[k].values[i] = enclosureOf(x.ball, graph_.descriptor(id).dataType);
      });
    }
  }

 private:
  using T = Unrounded<Real>;

  /// An input or a constant, or else the elements that are needed.
  struct Values {
    const Tensor* tensor = nullptr;
    std::vector<T> elements;
    /// Each element's place, unless all have one. Those that are not needed share place 0.
    std::vector<std::int32_t> slots;

    std::int64_t slotOf(std::int64_t i) const { return slots.empty() ? i : slots[i]; }
    T operator[](std::int64_t i) const {
      return tensor ? exactly(tensor->get(i)) : elements[slotOf(i)];
    }
  };

  class FormulaPass final : public Pass<T> {
   public:
    FormulaPass(const Site& site, std::vector<Values>& operands)
        : Pass<T>(site), operands_(operands) {}

    void load(std::size_t input, Run run, T* elements) const override {
      const Values& values = operands_[this->node.inputs[input]];
      for (std::int64_t i = 0; i < run.count; ++i) elements[i] = values[run[i]];
    }
    void gather(std::size_t input, std::span<const std::int64_t> offsets,
                T* elements) const override {
      const Values& values = operands_[this->node.inputs[input]];
      for (const std::int64_t i : offsets) *elements++ = i == kPadding ? T(0) : values[i];
    }
    /// An integer saturates.
    void store(std::size_t output, Run run, const T* results) override {
      Values& values = operands_[this->node.outputs[output]];
      const DataType type = this->outputType();
      for (std::int64_t i = 0; i < run.count; ++i) {
        if (!this->wants(run[i])) continue;
        values.elements[values.slotOf(run[i])] =
            isFloat(type) ? results[i]
                          : min(max(results[i], exactly(lowest(type))), exactly(highest(type))) + 0;
      }
    }
    T option(Number value) const override { return exactly(castNumber(value, this->inputType())); }

   private:
    std::vector<Values>& operands_;
  };

  /// Boost takes a `double` far more quickly, and keeps the sign of its zero.
  static T exactly(Number value) {
    const auto nearest = static_cast<double>(value);
    return nearest < value || nearest > value ? T(Ball<Real>(Real(value), Real(0))) : T(nearest);
  }

  static Enclosure enclosureOf(const Ball<Real>& x, DataType type) {
    const double kind = x.kind();
    if (std::isinf(kind) && !x.isKnown()) {
      constexpr Number kOverflowed = 0x1p400;  // Below `huge()` at any precision.
      return kind > 0 ? Enclosure{kOverflowed, kind} : Enclosure{kind, -kOverflowed};
    }
    if (!x.isKnown()) return {};
    if (!std::isfinite(kind)) return {kind, kind};
    // A double would not hold every 64-bit integer.
    if (x.isExact() && !isFloat(type))
      return {static_cast<Number>(x.value), static_cast<Number>(x.value)};
    const auto [low, high] = boundsOf(x);
    return {low, high};
  }

  template <class Visit>
  void forEachNeeded(OperandId id, Visit visit) {
    Values& values = operands_[id];
    const std::int64_t count = graph_.descriptor(id).elementCount();
    for (std::int64_t i = 0; i < count; ++i) {
      if (demand_[id].empty() || demand_[id][i] != 0) visit(i, values.elements[values.slotOf(i)]);
    }
  }

  void evaluate(const Site& site) {
    for (const OperandId id : site.node.outputs) {
      Values& values = operands_[id];
      std::int32_t count = 0;
      for (const std::uint8_t needed : demand_[id])
        values.slots.push_back(needed != 0 ? ++count : 0);
      values.elements.resize(demand_[id].empty() ? graph_.descriptor(id).elementCount()
                                                 : count + 1L);
    }
    const Route route = routeOf(site);
    if (route == Route::Copy) return copy(site);
    if (route == Route::Integers) return computeIntegers(site);
    FormulaPass pass(site, operands_);
    evaluateUnrounded(pass);
  }

  /// An integer operand. `known` becomes false if one of its elements is in doubt.
  Tensor integersOf(OperandId id, bool& known) const {
    Tensor tensor(graph_.descriptor(id));
    for (std::int64_t i = 0; i < tensor.size(); ++i) {
      const Ball<Real> x = operands_[id][i].ball;
      if (x.isExact()) tensor.set(i, static_cast<Number>(x.value));
      known &= x.isExact();
    }
    return tensor;
  }

  void copy(const Site& site) {
    bool known = true;
    std::optional<Tensor> indices;
    if (takesIndices(site.node)) indices = integersOf(site.node.inputs[1], known);
    const Sources sources(site, indices ? &*indices : nullptr);
    for (std::size_t k = 0; k < site.node.outputs.size(); ++k) {
      forEachNeeded(site.node.outputs[k], [&](std::int64_t i, T& result) {
        const auto source = sources.of(k, i);
        result = !known   ? T(Ball<Real>::unknown())
                 : source ? operands_[site.node.inputs[source->input]][source->element]
                          : exactly(castNumber(sources.fill(), site.inputType()));
      });
    }
  }

  void computeIntegers(const Site& site) {
    bool known = true;
    std::vector<Tensor> inputs;
    inputs.reserve(site.node.inputs.size());
    for (const OperandId id : site.node.inputs) inputs.push_back(integersOf(id, known));
    Tensor output(graph_.descriptor(site.node.outputs.front()));
    evaluateNode({graph_, site.node}, {pointersTo(std::as_const(inputs)), {&output}});

    const Readings readings = isPointwise(site) ? pointwiseReadings(site) : Readings();
    forEachNeeded(site.node.outputs.front(), [&](std::int64_t i, T& result) {
      bool sure = known || !readings.empty();
      for (std::size_t k = 0; !known && k < readings.size(); ++k) {
        sure &= operands_[site.node.inputs[k]][readings[k].walk[i]].ball.isExact();
      }
      result = sure ? exactly(output.get(i)) : T(Ball<Real>::unknown());
    });
  }

  const Graph& graph_;
  const Demand& demand_;
  std::vector<Values> operands_;
};

}  // namespace nnconform::reference
