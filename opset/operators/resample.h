#pragma once

#include "opset/options.h"

namespace nnconform {

enum class Interpolation : std::uint8_t { NearestNeighbor, Linear };
inline constexpr std::array<std::string_view, 2> kInterpolationNames = {"nearest-neighbor",
                                                                        "linear"};

struct Resample2dOptions {
  Interpolation mode = Interpolation::NearestNeighbor;
  std::vector<float> scales = {1, 1};
  std::optional<Ints> sizes = std::nullopt;
  Ints axes = {2, 3};

  std::vector<Field> fields() {
    return {{"mode", Choice(mode, kInterpolationNames)},
            {"scales", &scales},
            {"sizes", &sizes},
            {"axes", &axes}};
  }
};

}  // namespace nnconform
