#pragma once

#include "opset/options.h"

namespace nnconform {

struct ConcatOptions {
  std::int64_t axis = 0;

  std::vector<Field> fields() { return {{"axis", &axis, Field::kParameter}}; }
};

/// For `expand` and `reshape`.
struct NewShapeOptions {
  Shape newShape;

  std::vector<Field> fields() { return {{"newShape", &newShape, Field::kParameter}}; }
};

enum class PaddingMode : std::uint8_t { Constant, Edge, Reflection };
inline constexpr std::array<std::string_view, 3> kPaddingModeNames = {"constant", "edge",
                                                                      "reflection"};

struct PadOptions {
  Ints beginningPadding;
  Ints endingPadding;
  PaddingMode mode = PaddingMode::Constant;
  Number value = 0;

  std::vector<Field> fields() {
    return {{"beginningPadding", &beginningPadding, Field::kParameter},
            {"endingPadding", &endingPadding, Field::kParameter},
            {"mode", Choice(mode, kPaddingModeNames)},
            {"value", &value}};
  }
};

struct ReverseOptions {
  std::optional<Ints> axes = std::nullopt;

  /// The axes to reverse, which default to all.
  Ints axesFor(std::int64_t rank) const { return axes.value_or(axisRange(0, rank)); }

  std::vector<Field> fields() { return {{"axes", &axes}}; }
};

struct SliceOptions {
  Ints starts;
  Ints sizes;  ///< Extents in the input, before striding.
  std::optional<Ints> strides = std::nullopt;

  Ints stridesFor(std::int64_t rank) const { return strides.value_or(Ints(rank, 1)); }

  std::vector<Field> fields() {
    return {{"starts", &starts, Field::kParameter},
            {"sizes", &sizes, Field::kParameter},
            {"strides", &strides}};
  }
};

struct SplitOptions {
  Splits splits;
  std::int64_t axis = 0;

  std::vector<Field> fields() { return {{"splits", &splits, Field::kParameter}, {"axis", &axis}}; }
};

struct TileOptions {
  Ints repetitions;

  std::vector<Field> fields() { return {{"repetitions", &repetitions, Field::kParameter}}; }
};

struct TransposeOptions {
  std::optional<Ints> permutation = std::nullopt;

  /// For each output axis, the input axis. By default their order is reversed.
  Ints permutationFor(std::int64_t rank) const {
    const Ints axes = axisRange(0, rank);
    return permutation.value_or(Ints(axes.rbegin(), axes.rend()));
  }

  std::vector<Field> fields() { return {{"permutation", &permutation}}; }
};

struct TriangularOptions {
  bool upper = true;
  std::int32_t diagonal = 0;

  std::vector<Field> fields() { return {{"upper", &upper}, {"diagonal", &diagonal}}; }
};

}  // namespace nnconform
