#pragma once

#include "opset/options.h"

namespace nnconform {

enum class Direction : std::uint8_t { Forward, Backward, Both };
inline constexpr std::array<std::string_view, 3> kDirectionNames = {"forward", "backward", "both"};

/// The order of the update (z), reset (r) and new (n) gates in the weights.
enum class GruLayout : std::uint8_t { Zrn, Rzn };
inline constexpr std::array<std::string_view, 2> kGruLayoutNames = {"zrn", "rzn"};

/// The order of the input (i), output (o), forget (f) and cell (g) gates in the weights.
enum class LstmLayout : std::uint8_t { Iofg, Ifgo };
inline constexpr std::array<std::string_view, 2> kLstmLayoutNames = {"iofg", "ifgo"};

/// Positions among the inputs. A cell's states are required, so they come before its biases.
struct GruCellInput {
  enum : std::size_t { kInput, kWeight, kRecurrentWeight, kHidden, kBias, kRecurrentBias };
};
struct GruInput {
  enum : std::size_t { kInput, kWeight, kRecurrentWeight, kBias, kRecurrentBias, kHidden };
};
struct LstmCellInput {
  enum : std::size_t {
    kInput,
    kWeight,
    kRecurrentWeight,
    kHidden,
    kCell,
    kBias,
    kRecurrentBias,
    kPeephole,  ///< For the gates i, o and f, in that order under every layout.
  };
};
struct LstmInput {
  enum : std::size_t {
    kInput,
    kWeight,
    kRecurrentWeight,
    kBias,
    kRecurrentBias,
    kPeephole,
    kHidden,
    kCell,
  };
};

struct GruCellOptions {
  std::int64_t hiddenSize = 0;
  bool resetAfter = true;
  GruLayout layout = GruLayout::Zrn;
  std::vector<Activation> activations = {Activation::Sigmoid, Activation::Tanh};

  /// The first row of gate 'z', 'r' or 'n' in the weights and biases.
  std::int64_t firstRow(char gate) const {
    const std::string_view order = kGruLayoutNames.at(static_cast<std::size_t>(layout));
    return static_cast<std::int64_t>(order.find(gate)) * hiddenSize;
  }

  std::vector<Field> fields() {
    return {{"hiddenSize", &hiddenSize, Field::kParameter},
            {"resetAfter", &resetAfter},
            {"layout", Choice(layout, kGruLayoutNames)},
            {"activations", &activations}};
  }
};

struct LstmCellOptions {
  std::int64_t hiddenSize = 0;
  LstmLayout layout = LstmLayout::Iofg;
  std::vector<Activation> activations = {Activation::Sigmoid, Activation::Tanh, Activation::Tanh};

  /// The first row of gate 'i', 'o', 'f' or 'g' in the weights and biases.
  std::int64_t firstRow(char gate) const {
    const std::string_view order = kLstmLayoutNames.at(static_cast<std::size_t>(layout));
    return static_cast<std::int64_t>(order.find(gate)) * hiddenSize;
  }

  std::vector<Field> fields() {
    return {{"hiddenSize", &hiddenSize, Field::kParameter},
            {"layout", Choice(layout, kLstmLayoutNames)},
            {"activations", &activations}};
  }
};

template <class CellOptions>
struct SequenceOptions {
  std::int64_t steps = 0;
  CellOptions cell = {};
  bool returnSequence = false;
  Direction direction = Direction::Forward;

  std::int64_t directionCount() const { return direction == Direction::Both ? 2 : 1; }

  std::vector<Field> fields() {
    std::vector<Field> all = cell.fields();
    all.insert(all.begin(), {"steps", &steps, Field::kParameter});
    all.push_back({"returnSequence", &returnSequence});
    all.push_back({"direction", Choice(direction, kDirectionNames)});
    return all;
  }
};

using GruOptions = SequenceOptions<GruCellOptions>;
using LstmOptions = SequenceOptions<LstmCellOptions>;

/// The shape of a weight, bias or state, by the name that the four operators give it. `leading` is
/// the number of directions for a sequence, and empty for a cell.
Shape recurrentOperandShape(std::string_view name, const Shape& input, Shape leading,
                            std::int64_t gates, std::int64_t hiddenSize);

}  // namespace nnconform
