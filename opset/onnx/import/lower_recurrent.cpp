#include <algorithm>

#include "opset/onnx/counterparts.h"
#include "opset/onnx/import/lowerings.h"
#include "opset/operators/matrix.h"
#include "opset/operators/recurrent.h"

namespace nnconform::onnx {
namespace {

enum RecurrentInput : std::uint8_t { kX, kW, kR, kB, kLengths, kFirstState, kPeepholes = 7 };

/// What RNN, GRU and LSTM have in common, in WebNN's layout.
struct Recurrence {
  Operands inputs;  ///< The input, two weights and two biases.
  Operands states;  ///< Null for zeros.
  Direction direction = Direction::Forward;
  std::int64_t directions = 1;
  std::int64_t hiddenSize = 0;
  std::vector<Activation> activations;
  bool isBatchFirst = false;

  std::int64_t steps() const { return inputs[kX].shape()[0]; }
};

std::vector<Activation> readActivations(NodeReader& n, std::vector<Activation> activations) {
  const std::vector<std::string> names = n.texts("activations");
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto* const found = std::ranges::find(kOnnxActivations, names[i]);
    refuseUnless(found != kOnnxActivations.end(), "it has the activation {}", names[i]);
    const auto activation = static_cast<Activation>(found - kOnnxActivations.begin());
    if (i < activations.size()) activations[i] = activation;
    refuseUnless(activations[i % activations.size()] == activation,
                 "its two directions have different activations");
  }
  return activations;
}

Recurrence readRecurrence(NodeReader& n, std::size_t stateCount, std::vector<Activation> defaults) {
  n.ignore({"activation_alpha", "activation_beta"});  // No activation that we load reads them.
  expect(n[kX].rank() == 3 && n[kW].rank() == 3 && n[kR].rank() == 3,
         "X, W and R must have rank 3");
  Recurrence r;
  r.isBatchFirst = n.flag("layout");
  const auto timeFirst = [&](const Operand& x) {
    return x && r.isBatchFirst ? transpose(x, {1, 0, 2}) : x;
  };
  r.inputs = {timeFirst(n[kX]), n[kW], n[kR], {}, {}};
  if (const Operand biases = n.optional(kB)) {
    const std::int64_t rows = n[kW].shape()[1];
    expect(biases.shape() == Shape{n[kW].shape()[0], 2 * rows}, "B does not fit W");
    r.inputs[3] = sliceAxis(biases, 1, 0, rows);
    r.inputs[4] = sliceAxis(biases, 1, rows, rows);
  }
  for (std::size_t i = 0; i < stateCount; ++i) {
    r.states.push_back(timeFirst(n.optional(kFirstState + i)));
  }
  r.direction = static_cast<Direction>(n.choice("direction", kOnnxDirections));
  r.directions = r.direction == Direction::Both ? 2 : 1;
  r.hiddenSize = checkedSize("hidden_size", n.integer("hidden_size", n[kR].shape()[2]));
  r.activations = readActivations(n, std::move(defaults));
  for (const std::int64_t length : n.integers(kLengths)) {
    refuseUnless(length == r.steps(), "a sequence is shorter than the input");
  }
  return r;
}

/// From WebNN's outputs, the states and then the sequence, to ONNX's, which have the sequence
/// first.
Operands inOnnxOrder(const Recurrence& r, Operands outputs) {
  std::rotate(outputs.begin(), outputs.end() - 1, outputs.end());
  if (!r.isBatchFirst) return outputs;
  for (Operand& output : outputs) {
    output = transpose(output, output.rank() == 4 ? Ints{2, 0, 1, 3} : Ints{1, 0, 2});
  }
  return outputs;
}

/// Updates the states, the first of which is the hidden one, from the gates' weighted sums.
using Cell = std::function<void(const Operand& sums, std::int64_t direction, Operands& states)>;

/// Builds each step of a network that WebNN has no operator for.
Operands unrollSteps(const Recurrence& r, const Cell& cell) {
  refuseUnless(r.steps() * r.directions <= kMaxSequenceLength, "it has {} steps to unroll",
               r.steps());
  const Shape state = {r.inputs[kX].shape()[1], r.hiddenSize};
  std::vector<Operands> parts(r.states.size());
  Operands history(r.steps() * r.directions);
  for (std::int64_t direction = 0; direction < r.directions; ++direction) {
    Operands own;
    for (const Operand& input : std::span(r.inputs).subspan(1)) {
      own.push_back(unstack(input, direction));
    }
    Operands states;
    for (const Operand& given : r.states) {
      states.push_back(given ? unstack(given, direction) : expand(scalar(own[0], 0), state));
    }
    const bool isBackward = direction == 1 || r.direction == Direction::Backward;
    for (std::int64_t step = 0; step < r.steps(); ++step) {
      const std::int64_t time = isBackward ? r.steps() - 1 - step : step;
      const GemmOptions byRows = {.bTranspose = true};
      cell(apply("gemm", {unstack(r.inputs[kX], time), own[0], own[2]}, byRows) +
               apply("gemm", {states[0], own[1], own[3]}, byRows),
           direction, states);
      history[time * r.directions + direction] = states[0];
    }
    for (std::size_t i = 0; i < states.size(); ++i) parts[i].push_back(states[i]);
  }
  Operands outputs;
  for (const Operands& part : parts) {
    outputs.push_back(reshape(concat(part, 0), {r.directions, state[0], state[1]}));
  }
  outputs.push_back(reshape(concat(history, 0), {r.steps(), r.directions, state[0], state[1]}));
  return outputs;
}

Operands lowerRnn(NodeReader& n) {
  const Recurrence r = readRecurrence(n, 1, {Activation::Tanh});
  return inOnnxOrder(r, unrollSteps(r, [&](const Operand& sums, std::int64_t, Operands& states) {
                       states[0] = activated(r.activations[0], sums);
                     }));
}

Operands lowerGru(NodeReader& n) {
  const Recurrence r = readRecurrence(n, 1, GruCellOptions{}.activations);
  Operands inputs = r.inputs;
  inputs.push_back(r.states[0]);
  const GruCellOptions cell = {r.hiddenSize, n.flag("linear_before_reset"), GruLayout::Zrn,
                               r.activations};
  return inOnnxOrder(r, applyAll("gru", inputs, GruOptions{r.steps(), cell, true, r.direction}));
}

/// The output gate's peephole reads the new cell state in ONNX, and the old one in WebNN.
Operands unrollWithPeepholes(const Recurrence& r, const Operand& peepholes) {
  expect(peepholes.shape() == Shape{r.directions, 3 * r.hiddenSize}, "P does not fit R");
  return unrollSteps(r, [&](const Operand& sums, std::int64_t direction, Operands& states) {
    enum Gate : std::uint8_t { kInput, kOutput, kForget, kCell };
    Operand& cell = states[1];
    const auto part = [&](const Operand& all, Gate gate) {
      return sliceAxis(all, all.rank() - 1, gate * r.hiddenSize, r.hiddenSize);
    };
    const auto open = [&](Gate gate) {
      const Operand peephole = part(unstack(peepholes, direction), gate);
      return activated(r.activations[0], part(sums, gate) + peephole * cell);
    };
    cell = open(kForget) * cell + open(kInput) * activated(r.activations[1], part(sums, kCell));
    states[0] = open(kOutput) * activated(r.activations[2], cell);
  });
}

Operands lowerLstm(NodeReader& n) {
  refuseUnless(!n.flag("input_forget"), "its input and forget gates are coupled");
  const Recurrence r = readRecurrence(n, 2, LstmCellOptions{}.activations);
  if (n.optional(kPeepholes)) return inOnnxOrder(r, unrollWithPeepholes(r, n[kPeepholes]));
  Operands inputs = r.inputs;
  inputs.insert(inputs.end(), {Operand{}, r.states[0], r.states[1]});
  const LstmCellOptions cell = {r.hiddenSize, LstmLayout::Iofg, r.activations};
  return inOnnxOrder(r, applyAll("lstm", inputs, LstmOptions{r.steps(), cell, true, r.direction}));
}

}  // namespace

Lowerings recurrentLowerings() {
  return {{"GRU", lowerGru}, {"LSTM", lowerLstm}, {"RNN", lowerRnn}};
}

}  // namespace nnconform::onnx
