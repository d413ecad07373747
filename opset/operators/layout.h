#pragma once

#include <array>
#include <string_view>

#include "opset/descriptor.h"

namespace nnconform {

enum class InputLayout : std::uint8_t { Nchw, Nhwc };
inline constexpr std::array<std::string_view, 2> kInputLayoutNames = {"nchw", "nhwc"};

constexpr std::string_view name(InputLayout layout) {
  return kInputLayoutNames.at(static_cast<std::size_t>(layout));
}

/// The permutation that turns the layout `from` into the layout `to`, such as "nhwc" into "nchw".
inline Ints layoutPermutation(std::string_view from, std::string_view to) {
  Ints permutation;
  for (const char axis : to) permutation.push_back(static_cast<std::int64_t>(from.find(axis)));
  return permutation;
}

inline Shape toLayout(const Shape& shape, std::string_view from, std::string_view to) {
  return pick(shape, layoutPermutation(from, to));
}

}  // namespace nnconform
