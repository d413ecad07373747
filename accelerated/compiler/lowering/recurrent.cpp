// A sequence is one product for all its inputs, then for each step a product and a map. A cell is a
// sequence of one step. Only the states are rounded to the operator's type.

#include "opset/operators/recurrent.h"

#include "accelerated/compiler/lowering/rules.h"

namespace nnconform::compiler {
namespace {

using MaybeView = std::optional<View>;

/// The operands of one direction.
struct Layer {
  View weight;
  View recurrentWeight;
  MaybeView bias;
  MaybeView recurrentBias;
  MaybeView peephole;
  Views states;  ///< The hidden state, and for an LSTM the cell state.
};

View item(const View& all, std::int64_t index) {
  return all.sliced(0, index, 1).split({all.shape.begin() + 1, all.shape.end()});
}

/// `In` names the positions of the inputs. `select` takes one direction's part of an operand.
template <class In, class Select>
Layer layerOf(const Site& site, Select select) {
  const auto optional = [&](std::size_t input) {
    return site.has(input) ? MaybeView(select(site[input])) : std::nullopt;
  };
  const auto state = [&](std::size_t input) {
    if (site.has(input)) return select(site[input]);
    return select(site.emitter.constant(Tensor(site.outputs.front())));
  };
  Layer layer = {select(site[In::kWeight]),
                 select(site[In::kRecurrentWeight]),
                 optional(In::kBias),
                 optional(In::kRecurrentBias),
                 std::nullopt,
                 {state(In::kHidden)}};
  if constexpr (requires { In::kCell; }) {
    layer.peephole = optional(In::kPeephole);
    layer.states.push_back(state(In::kCell));
  }
  return layer;
}

/// x times the transpose of `weight`, in float32.
View project(Emitter& emitter, const View& x, const View& weight) {
  return multiply(emitter, x, weight.permuted({1, 0}));
}

/// Loads one gate's columns of a projection, and adds its part of the bias if there is one.
template <class CellOptions>
Term loadGate(Formula& formula, const CellOptions& options, char gate, const View& projection,
              const MaybeView& bias) {
  const std::int64_t first = options.firstRow(gate);
  const Term sum = formula.load(projection.sliced(1, first, options.hiddenSize));
  return bias ? sum + formula.load(bias->sliced(0, first, options.hiddenSize)) : sum;
}

Views advance(const Site& site, const LstmCellOptions& options, const Layer& layer,
              const View& fromInput) {
  Formula total(site.emitter);
  Term sum = total.load(project(site.emitter, layer.states[0], layer.recurrentWeight));
  if (layer.recurrentBias) sum = sum + total.load(*layer.recurrentBias);
  const View sums = total.store(sum + total.load(fromInput), DataType::Float32);

  Formula formula(site.emitter);
  const Term cell = formula.load(layer.states[1]);
  const auto gate = [&](char name, Activation activation) {
    Term x = loadGate(formula, options, name, sums, std::nullopt);
    if (layer.peephole && name != 'g') {
      const auto index = static_cast<std::int64_t>(std::string_view("iof").find(name));
      const View weights =
          layer.peephole->sliced(0, index * options.hiddenSize, options.hiddenSize);
      x = mulAdd(cell, formula.load(weights), x);
    }
    return activate(activation, x);
  };
  const Term added = gate('i', options.activations[0]) * gate('g', options.activations[1]);
  const Term newCell = mulAdd(gate('f', options.activations[0]), cell, added);
  const Term hidden = gate('o', options.activations[0]) * activate(options.activations[2], newCell);
  return formula.store({hidden, newCell}, site.type());
}

Views advance(const Site& site, const GruCellOptions& options, const Layer& layer,
              const View& fromInput) {
  const View& hidden = layer.states[0];
  const std::int64_t size = options.hiddenSize;
  // In every layout the new gate's rows come last.
  const View fromState =
      project(site.emitter, hidden,
              layer.recurrentWeight.sliced(0, 0, (options.resetAfter ? 3 : 2) * size));
  const auto gate = [&](Formula& formula, char name) {
    const Term x = loadGate(formula, options, name, fromInput, std::nullopt);
    return activate(options.activations[0],
                    x + loadGate(formula, options, name, fromState, layer.recurrentBias));
  };
  Formula formula(site.emitter);
  Term reset;
  if (options.resetAfter) {
    reset = gate(formula, 'r') * loadGate(formula, options, 'n', fromState, layer.recurrentBias);
  } else {
    Formula early(site.emitter);
    const View kept = early.store(gate(early, 'r') * early.load(hidden), DataType::Float32);
    reset =
        formula.load(project(site.emitter, kept, layer.recurrentWeight.sliced(0, 2 * size, size)));
    if (layer.recurrentBias) {
      reset = reset + formula.load(layer.recurrentBias->sliced(0, 2 * size, size));
    }
  }
  const Term z = gate(formula, 'z');
  const Term fresh = activate(options.activations[1],
                              loadGate(formula, options, 'n', fromInput, std::nullopt) + reset);
  return {formula.store(mulAdd(z, formula.load(hidden), fresh * (literal(z, 1) - z)), site.type())};
}

/// The input's share of every gate, with the bias.
View projectInput(const Site& site, const Layer& layer, const View& input) {
  View product = project(site.emitter, input, layer.weight);
  if (!layer.bias) return product;
  Formula formula(site.emitter);
  const Term sum = formula.load(product);
  return formula.store(sum + formula.load(*layer.bias), DataType::Float32);
}

template <class CellOptions, class In>
Views lowerCell(const Site& site) {
  const Layer layer = layerOf<In>(site, std::identity());
  return advance(site, site.options<CellOptions>(), layer, projectInput(site, layer, site[0]));
}

template <class CellOptions, class In>
Views lowerSequence(const Site& site) {
  const auto& options = site.options<SequenceOptions<CellOptions>>();
  Emitter& emitter = site.emitter;
  Views outputs;
  for (const Descriptor& output : site.outputs) {
    outputs.push_back(emitter.allocate(output.dataType, output.shape));
  }
  for (std::int64_t direction = 0; direction < options.directionCount(); ++direction) {
    Layer layer = layerOf<In>(site, [&](const View& all) { return item(all, direction); });
    if (!emitter.storageOf(layer.recurrentWeight).isConstant()) {
      // Transposed once here, and not at every step.
      layer.recurrentWeight =
          emitter.dense(layer.recurrentWeight.permuted({1, 0})).permuted({1, 0});
    }
    // If the projections of all steps would not fit in one buffer, each step makes its own.
    const std::int64_t projectionCount = options.steps * site[0].shape[1] * layer.weight.shape[0];
    const MaybeView projections = emitter.target().canAllocate(DataType::Float32, projectionCount)
                                      ? MaybeView(projectInput(site, layer, site[0]))
                                      : std::nullopt;
    const bool backward = direction == 1 || options.direction == Direction::Backward;
    for (std::int64_t step = 0; step < options.steps; ++step) {
      const std::int64_t time = backward ? options.steps - 1 - step : step;
      const View fromInput =
          projections ? item(*projections, time) : projectInput(site, layer, item(site[0], time));
      layer.states = advance(site, options.cell, layer, fromInput);
      if (options.returnSequence) {
        emitter.copy(layer.states[0], item(item(outputs.back(), time), direction));
      }
    }
    for (std::size_t i = 0; i < layer.states.size(); ++i) {
      emitter.copy(layer.states[i], item(outputs[i], direction));
    }
  }
  return outputs;
}

}  // namespace

Rules recurrentRules() {
  return {{"gru", lowerSequence<GruCellOptions, GruInput>},
          {"gruCell", lowerCell<GruCellOptions, GruCellInput>},
          {"lstm", lowerSequence<LstmCellOptions, LstmInput>},
          {"lstmCell", lowerCell<LstmCellOptions, LstmCellInput>}};
}

}  // namespace nnconform::compiler
