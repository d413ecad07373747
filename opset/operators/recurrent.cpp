#include "opset/operators/recurrent.h"

#include <algorithm>

#include "opset/operators/family.h"

namespace nnconform {
namespace {

constexpr std::int64_t kGruGates = 3;
constexpr std::int64_t kLstmGates = 4;

/// Checks the options, and every input after the first. Gives the descriptor of a state.
template <class CellOptions>
Descriptor checkRecurrent(const Call& call, const CellOptions& options, const Shape& leading) {
  constexpr std::int64_t kGates =
      std::is_same_v<CellOptions, GruCellOptions> ? kGruGates : kLstmGates;
  const std::int64_t hidden = options.hiddenSize;
  require(hidden >= 1 && 2 * kGates * hidden <= kMaxDimension,
          "hiddenSize is {}, and {} times it must be between 1 and {}", hidden, 2 * kGates,
          kMaxDimension);
  require(std::ssize(options.activations) == kGates - 1,
          "activations has {} items, and must have {}", options.activations.size(), kGates - 1);

  const auto shapeOf = [&](std::string_view name) {
    return recurrentOperandShape(name, call[0].shape(), leading, kGates, hidden);
  };
  for (std::size_t i = 1; i < call.inputs.size(); ++i) {
    requireShape(call, i, shapeOf(call.op->input(i).name));
  }
  return {call[0].dataType(), shapeOf("hiddenState")};
}

template <class CellOptions, std::size_t States>
Descriptors inferCell(const Call& call) {
  return Descriptors(States, checkRecurrent(call, call.options.as<CellOptions>(), {}));
}

template <class CellOptions, std::size_t States>
Descriptors inferSequence(const Call& call) {
  const auto& options = call.options.as<SequenceOptions<CellOptions>>();
  require(options.steps == call[0].shape()[0], "steps is {}, and the input has {}", options.steps,
          call[0].shape()[0]);
  Descriptors outputs(States, checkRecurrent(call, options.cell, {options.directionCount()}));
  if (options.returnSequence) {
    Descriptor sequence = outputs.front();
    sequence.shape.insert(sequence.shape.begin(), options.steps);
    outputs.push_back(sequence);
  }
  return outputs;
}

/// x times one gate's rows of `weight`, plus its part of `bias` if there is one.
template <class CellOptions>
Operand project(const CellOptions& options, char gate, const Operand& x, const Operand& weight,
                const Operand& bias) {
  const auto rows = [&](const Operand& all) {
    return sliceAxis(all, 0, options.firstRow(gate), options.hiddenSize);
  };
  const Operand product = apply("matmul", {x, transpose(rows(weight), {1, 0})});
  return bias ? product + rows(bias) : product;
}

Operands decomposeGruCell(const Call& call) {
  using In = GruCellInput;
  const auto& options = call.options.as<GruCellOptions>();
  const Operand& hidden = call[In::kHidden];
  const auto fromInput = [&](char gate) {
    return project(options, gate, call[In::kInput], call[In::kWeight], call[In::kBias]);
  };
  const auto fromState = [&](char gate, const Operand& state) {
    return project(options, gate, state, call[In::kRecurrentWeight], call[In::kRecurrentBias]);
  };
  const Operand z = activated(options.activations[0], fromInput('z') + fromState('z', hidden));
  const Operand r = activated(options.activations[0], fromInput('r') + fromState('r', hidden));
  const Operand reset =
      options.resetAfter ? r * fromState('n', hidden) : fromState('n', r * hidden);
  const Operand n = activated(options.activations[1], fromInput('n') + reset);
  return {z * hidden + n * (scalar(z, 1) - z)};
}

Operands decomposeLstmCell(const Call& call) {
  using In = LstmCellInput;
  const auto& options = call.options.as<LstmCellOptions>();
  const Operand& cell = call[In::kCell];
  const auto gate = [&](char name, Activation activation) {
    Operand sum = project(options, name, call[In::kInput], call[In::kWeight], call[In::kBias]) +
                  project(options, name, call[In::kHidden], call[In::kRecurrentWeight],
                          call[In::kRecurrentBias]);
    if (call[In::kPeephole] && name != 'g') {
      const auto first = static_cast<std::int64_t>(std::string_view("iof").find(name));
      sum = sum + cell * sliceAxis(call[In::kPeephole], 0, first * options.hiddenSize,
                                   options.hiddenSize);
    }
    return activated(activation, sum);
  };
  const Operand i = gate('i', options.activations[0]);
  const Operand f = gate('f', options.activations[0]);
  const Operand g = gate('g', options.activations[1]);
  const Operand o = gate('o', options.activations[0]);
  const Operand newCell = f * cell + i * g;
  return {o * activated(options.activations[2], newCell), newCell};
}

/// Joins operands along their first axis, in batches that `concat` accepts.
Operand join(const Operands& parts) {
  if (std::ssize(parts) <= kMaxSequenceLength) return concat(parts, 0);
  const auto middle = parts.begin() + std::ssize(parts) / 2;
  return concat({join({parts.begin(), middle}), join({middle, parts.end()})}, 0);
}

/// A sequence's inputs are the input, two weights, the biases and then the states. A cell takes
/// its states before the biases.
template <class CellOptions, std::size_t States>
Operands unroll(const Call& call) {
  constexpr std::size_t kFirstBias = 3;
  const auto& options = call.options.as<SequenceOptions<CellOptions>>();
  const Descriptors results = inferSequence<CellOptions, States>(call);
  const std::int64_t directions = options.directionCount();
  const Shape stateShape(results[0].shape.begin() + 1, results[0].shape.end());

  std::vector<Operands> parts(States, Operands(directions));
  Operands& history = parts.emplace_back(options.steps * directions);
  for (std::int64_t direction = 0; direction < directions; ++direction) {
    Operands inputs = {Operand{}};
    for (std::size_t i = 1; i < call.inputs.size(); ++i) {
      inputs.push_back(unstack(call[i], direction));
    }
    std::rotate(inputs.begin() + kFirstBias, inputs.end() - States, inputs.end());
    const std::span states = std::span(inputs).subspan(kFirstBias, States);
    for (Operand& state : states) {
      if (!state) state = call[0].builder().constant(Tensor({call[0].dataType(), stateShape}));
    }
    const bool backward = direction == 1 || options.direction == Direction::Backward;
    for (std::int64_t step = 0; step < options.steps; ++step) {
      const std::int64_t time = backward ? options.steps - 1 - step : step;
      inputs[0] = unstack(call[0], time);
      std::ranges::copy(applyAll(States == 1 ? "gruCell" : "lstmCell", inputs, options.cell),
                        states.begin());
      history[time * directions + direction] = states[0];
    }
    for (std::size_t i = 0; i < States; ++i) parts[i][direction] = states[i];
  }
  Operands outputs;
  for (std::size_t i = 0; i < results.size(); ++i) {
    outputs.push_back(reshape(join(parts[i]), results[i].shape));
  }
  return outputs;
}

OperandSpec tensor(std::string_view name, std::int64_t only) {
  return sameType(operand(name, kFloatTypes, rank(only)));
}

OperandSpec option(std::string_view name, std::int64_t only) {
  return optionalFloat(name, rank(only));
}

}  // namespace

Shape recurrentOperandShape(std::string_view name, const Shape& input, Shape leading,
                            std::int64_t gates, std::int64_t hiddenSize) {
  const Shape rest = name == "weight"            ? Shape{gates * hiddenSize, input.back()}
                     : name == "recurrentWeight" ? Shape{gates * hiddenSize, hiddenSize}
                     : name == "peepholeWeight"  ? Shape{3 * hiddenSize}
                     : name.ends_with("State")   ? Shape{input[input.size() - 2], hiddenSize}
                                                 : Shape{gates * hiddenSize};
  leading.insert(leading.end(), rest.begin(), rest.end());
  return leading;
}

std::vector<Operator> recurrentOperators() {
  return {
      {"gru",
       {tensor("input", 3), tensor("weight", 3), tensor("recurrentWeight", 3), option("bias", 2),
        option("recurrentBias", 2), option("initialHiddenState", 3)},
       {tensor("output0", 3), option("output1", 4)},
       GruOptions{},
       inferSequence<GruCellOptions, 1>,
       unroll<GruCellOptions, 1>},
      {"gruCell",
       {tensor("input", 2), tensor("weight", 2), tensor("recurrentWeight", 2),
        tensor("hiddenState", 2), option("bias", 1), option("recurrentBias", 1)},
       {tensor("output", 2)},
       GruCellOptions{},
       inferCell<GruCellOptions, 1>,
       decomposeGruCell},
      {"lstm",
       {tensor("input", 3), tensor("weight", 3), tensor("recurrentWeight", 3), option("bias", 2),
        option("recurrentBias", 2), option("peepholeWeight", 2), option("initialHiddenState", 3),
        option("initialCellState", 3)},
       {tensor("output0", 3), tensor("output1", 3), option("output2", 4)},
       LstmOptions{},
       inferSequence<LstmCellOptions, 2>,
       unroll<LstmCellOptions, 2>},
      {"lstmCell",
       {tensor("input", 2), tensor("weight", 2), tensor("recurrentWeight", 2),
        tensor("hiddenState", 2), tensor("cellState", 2), option("bias", 1),
        option("recurrentBias", 1), option("peepholeWeight", 1)},
       {tensor("output0", 2), tensor("output1", 2)},
       LstmCellOptions{},
       inferCell<LstmCellOptions, 2>,
       decomposeLstmCell},
  };
}

}  // namespace nnconform
