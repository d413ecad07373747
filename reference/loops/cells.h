#pragma once

// The loop for recurrent cells. Their first four inputs are the input, the weight, the recurrent
// weight and the hidden state.

#include <array>

#include "opset/operators/recurrent.h"
#include "reference/loops/dots.h"
#include "reference/loops/rows.h"

namespace nnconform::reference {

/// What a cell's definition reads for one item of the batch. A gate's part of a weight or a bias
/// is given by row.
template <class T>
struct CellItem {
  std::int64_t number;  ///< Within the batch.
  Row<T> hidden;
  /// A row of the weight times the input, plus its bias.
  std::function<Sum<T>(std::int64_t row)> fromInput;
  /// A row of the recurrent weight times the hidden state, plus its bias.
  std::function<Sum<T>(std::int64_t row)> fromHidden;
  /// The same, with another state in place of the hidden one.
  std::function<Sum<T>(std::int64_t row, const std::vector<T>& state)> fromState;
};

/// Gives each output at one hidden unit.
template <class T, std::size_t Outputs>
using UnitFormula = std::function<std::array<T, Outputs>(std::int64_t unit)>;

/// `bias` is the position of the bias among the inputs. The recurrent bias follows it.
template <std::size_t Outputs, class T>
void mapCells(Pass<T>& pass, std::size_t bias,
              const std::function<UnitFormula<T, Outputs>(const CellItem<T>&)>& formulaFor) {
  using In = GruCellInput;
  const auto loadRows = [&](std::size_t input, std::int64_t first, std::int64_t count) {
    Panel<T> panel;
    panel.load(pass, Vectors::rowsOf(input, pass.inputShape(input)[1]), first, count);
    return panel;
  };
  const std::int64_t batch = pass.outputShape()[0];
  const std::int64_t units = pass.outputShape()[1];
  const std::int64_t rows = pass.inputShape(In::kWeight)[0];
  const std::int64_t height = panelSize(rows);
  const Panel<T> weight = loadRows(In::kWeight, 0, rows);
  const Panel<T> recurrentWeight = loadRows(In::kRecurrentWeight, 0, rows);
  const WholeInput biases(pass, bias, kNoBias);
  const WholeInput recurrentBiases(pass, bias + 1, kNoBias);

  const auto computeItems = [&](std::int64_t first, std::int64_t count) {
    const std::int64_t wanted = pass.countWanted({first * units, count * units});
    if (wanted == 0) return;
    const bool bulk = pass.allowsBulk() && count > 1 && 10 * wanted >= count * units;
    const Panel<T> input = loadRows(In::kInput, first, count);
    const Panel<T> hidden = loadRows(In::kHidden, first, count);
    const Dots<T> inputDots(input, weight, bulk);
    const Dots<T> hiddenDots(hidden, recurrentWeight, bulk);
    for (std::int64_t i = 0; i < count; ++i) {
      const Run run = {(first + i) * units, units};
      if (!pass.wantsAny(run)) continue;
      const CellItem<T> item = {
          first + i, hidden[i], [&](std::int64_t row) { return inputDots(i, row) + biases[row]; },
          [&](std::int64_t row) { return hiddenDots(i, row) + recurrentBiases[row]; },
          [&](std::int64_t row, const std::vector<T>& state) {
            return dot(state, recurrentWeight[row]) + recurrentBiases[row];
          }};
      const UnitFormula<T, Outputs> formula = formulaFor(item);
      for (std::int64_t unit = 0; unit < units; ++unit) {
        if (!pass.wants(run[unit])) continue;
        const std::array<T, Outputs> results = formula(unit);
        for (std::size_t k = 0; k < Outputs; ++k) pass.store(k, {run[unit], 1}, &results[k]);
      }
    }
  };
  pass.divide((batch + height - 1) / height, height * weight.count * weight.depth,
              [&](std::int64_t first, std::int64_t end) {
                for (; first < end; ++first) {
                  computeItems(first * height, std::min(height, batch - first * height));
                }
              });
}

}  // namespace nnconform::reference
