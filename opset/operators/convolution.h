#pragma once

#include "opset/operators/layout.h"
#include "opset/options.h"

namespace nnconform {

enum class FilterLayout : std::uint8_t { Oihw, Hwio, Ohwi, Ihwo };
inline constexpr std::array<std::string_view, 4> kFilterLayoutNames = {"oihw", "hwio", "ohwi",
                                                                       "ihwo"};
constexpr std::string_view name(FilterLayout layout) {
  return kFilterLayoutNames.at(static_cast<std::size_t>(layout));
}

enum class TransposedFilterLayout : std::uint8_t { Iohw, Hwoi, Ohwi };
inline constexpr std::array<std::string_view, 3> kTransposedFilterLayoutNames = {"iohw", "hwoi",
                                                                                 "ohwi"};
constexpr std::string_view name(TransposedFilterLayout layout) {
  return kTransposedFilterLayoutNames.at(static_cast<std::size_t>(layout));
}

/// The inputs of both convolutions are input, filter and bias.
struct Conv2dOptions {
  Ints padding = {0, 0, 0, 0};  ///< Top, bottom, left, right.
  Ints strides = {1, 1};
  Ints dilations = {1, 1};
  std::int64_t groups = 1;
  InputLayout inputLayout = InputLayout::Nchw;
  FilterLayout filterLayout = FilterLayout::Oihw;

  std::vector<Field> fields() {
    return {{"padding", &padding},
            {"strides", &strides},
            {"dilations", &dilations},
            {"groups", &groups},
            {"inputLayout", Choice(inputLayout, kInputLayoutNames)},
            {"filterLayout", Choice(filterLayout, kFilterLayoutNames)}};
  }
};

/// Here the filter's "i" counts every input channel, and its "o" one group's output channels.
struct ConvTranspose2dOptions {
  Ints padding = {0, 0, 0, 0};  ///< Cropped from the output: top, bottom, left, right.
  Ints strides = {1, 1};
  Ints dilations = {1, 1};
  Ints outputPadding = {0, 0};
  std::optional<Ints> outputSizes = std::nullopt;
  std::int64_t groups = 1;
  InputLayout inputLayout = InputLayout::Nchw;
  TransposedFilterLayout filterLayout = TransposedFilterLayout::Iohw;

  /// The output's height (axis 0) or width (1), before `outputPadding` or `outputSizes` add to it.
  std::int64_t leastSize(int axis, std::int64_t inputSize, std::int64_t filterSize) const;

  std::vector<Field> fields() {
    return {{"padding", &padding},
            {"strides", &strides},
            {"dilations", &dilations},
            {"outputPadding", &outputPadding},
            {"outputSizes", &outputSizes},
            {"groups", &groups},
            {"inputLayout", Choice(inputLayout, kInputLayoutNames)},
            {"filterLayout", Choice(filterLayout, kTransposedFilterLayoutNames)}};
  }
};

}  // namespace nnconform
