#pragma once

// Seeded data. A recipe gives the same bits on every platform and in every release, so it uses
// only integer and correctly rounded arithmetic.

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "opset/tensor.h"

namespace nnconform {

struct Recipe {
  enum Kind : std::uint8_t {
    kUniform,     ///< From `min` to `max`: by default ±1 for floats and ±100 for integers.
    kIntegers,    ///< A whole number from `min` to `max` (±4), times `step`.
    kMagnitudes,  ///< Each power of two from `min` to `max` (all) is as likely as another.
    kCancelling,  ///< Pairs of size up to `max` (1000) that add up to at most `min` (1).
    kChoice,      ///< Any of `values`.
    kCycle,       ///< `values` in turn.
    kRamp,        ///< `min` (0), `min + step` and so on, starting again after `max`.
    kShuffle,     ///< The values of the ramp in random order, with none again until all are used.
    kPatterns,    ///< The ramp's values are the elements' bits. NaNs become the canonical one.
  };
  static constexpr std::array<std::string_view, 9> kKindNames = {
      "uniform", "integers", "magnitudes", "cancelling", "choice",
      "cycle",   "ramp",     "shuffle",    "patterns"};

  /// Values that overwrite, in turn, the elements `first`, `first + every` and so on.
  struct Plant {
    std::vector<Number> values;
    std::int64_t first = 0;  ///< If negative, it counts from the end.
    std::int64_t every = 1;
  };

  Kind kind = kUniform;
  std::optional<Number> min;
  std::optional<Number> max;
  std::vector<Number> values;
  double step = 1;
  /// How far apart the neighbours of a pair, cycle, ramp or shuffle lie.
  std::int64_t stride = 1;
  /// The share of elements whose sign is flipped. For magnitudes, the default is a half.
  std::optional<double> negated;
  /// The share of elements that are kept. The others become `background`.
  double density = 1;
  Number background = 0;
  Plant plant = {};
  std::uint64_t seed = 0;
};

/// Throws `BadFile` if the recipe cannot make such a tensor.
void validate(const Recipe& recipe, const Descriptor& descriptor);

/// Values are cast to the data type as `castNumber` does, so integers saturate.
Tensor generate(const Recipe& recipe, const Descriptor& descriptor);

/// The values of a type at which implementations go wrong: 16 for floats, and 8 to 16 for integers.
std::vector<Number> specialValues(DataType type);

/// The least positive value of a type, and the least that is not subnormal.
Number smallest(DataType type);
Number smallestNormal(DataType type);

}  // namespace nnconform
