#pragma once

#include "opset/operators/layout.h"
#include "opset/options.h"

namespace nnconform {

enum class Rounding : std::uint8_t { Floor, Ceil };
inline constexpr std::array<std::string_view, 2> kRoundingNames = {"floor", "ceil"};

struct Pool2dOptions {
  std::optional<Ints> windowDimensions = std::nullopt;
  Ints padding = {0, 0, 0, 0};  ///< Top, bottom, left, right.
  Ints strides = {1, 1};
  Ints dilations = {1, 1};
  InputLayout layout = InputLayout::Nchw;
  Rounding outputShapeRounding = Rounding::Floor;
  std::optional<Ints> outputSizes = std::nullopt;

  /// The window's height and width, which default to the input's.
  Ints windowFor(const Shape& input) const {
    return windowDimensions.value_or(toLayout(input, name(layout), "hw"));
  }

  std::vector<Field> fields() {
    return {{"windowDimensions", &windowDimensions},
            {"padding", &padding},
            {"strides", &strides},
            {"dilations", &dilations},
            {"layout", Choice(layout, kInputLayoutNames)},
            {"outputShapeRounding", Choice(outputShapeRounding, kRoundingNames)},
            {"outputSizes", &outputSizes}};
  }
};

}  // namespace nnconform
