#pragma once

// A cell is one operator, and rounds only its outputs. `gru` and `lstm` are sequences of cells.

#include "reference/definitions/activation.h"
#include "reference/loops/cells.h"

namespace nnconform::reference {

template <class T>
T activate(Activation activation, const T& x) {
  if (activation == Activation::Relu) return relu(x);
  return activation == Activation::Sigmoid ? sigmoid(x) : tanh(x);
}

template <class T>
void gruCell(Pass<T>& pass) {
  const auto& options = pass.template options<GruCellOptions>();
  mapCells<1, T>(pass, GruCellInput::kBias, [&](const CellItem<T>& item) {
    const auto gate = [&](char name, std::int64_t unit) {
      const std::int64_t row = options.firstRow(name) + unit;
      return activate<T>(options.activations[0], item.fromInput(row) + item.fromHidden(row));
    };
    const Terms reset = {options.resetAfter ? 0 : options.hiddenSize,
                         [&](std::int64_t unit) { return gate('r', unit) * item.hidden[unit]; }};
    return [&, gate, resetHidden = collect(reset)](std::int64_t unit) {
      const std::int64_t row = options.firstRow('n') + unit;
      const Sum<T> recurrent = options.resetAfter ? gate('r', unit) * item.fromHidden(row)
                                                  : item.fromState(row, resetHidden);
      const T n = activate<T>(options.activations[1], item.fromInput(row) + recurrent);
      const T z = gate('z', unit);
      return std::array{z * item.hidden[unit] + (1 - z) * n};
    };
  });
}

/// All three peepholes read the old cell state. In ONNX the output gate's reads the new one.
template <class T>
void lstmCell(Pass<T>& pass) {
  using In = LstmCellInput;
  const auto& options = pass.template options<LstmCellOptions>();
  const std::int64_t units = options.hiddenSize;
  const WholeInput cells(pass, In::kCell);
  const WholeInput peepholes(pass, In::kPeephole);
  mapCells<2, T>(pass, In::kBias, [&](const CellItem<T>& item) {
    return [&](std::int64_t unit) {
      const T cell = cells[item.number * units + unit];
      const auto gate = [&](char name, Activation activation) {
        const std::int64_t row = options.firstRow(name) + unit;
        const Sum<T> total = item.fromInput(row) + item.fromHidden(row);
        if (name == 'g' || !pass.node.has(In::kPeephole)) return activate<T>(activation, total);
        const T peephole = peepholes[std::string_view("iof").find(name) * units + unit];
        return activate<T>(activation, total + peephole * cell);
      };
      const T i = gate('i', options.activations[0]);
      const T f = gate('f', options.activations[0]);
      const T g = gate('g', options.activations[1]);
      const T o = gate('o', options.activations[0]);
      const T newCell = f * cell + i * g;
      return std::array{o * activate(options.activations[2], newCell), newCell};
    };
  });
}

template <class T>
void defineCells(Definitions<T>& all) {
  if constexpr (kIsFloat<T> && kIsComposable<T>) {
    all["gruCell"] = gruCell<T>;
    all["lstmCell"] = lstmCell<T>;
  }
}

}  // namespace nnconform::reference
