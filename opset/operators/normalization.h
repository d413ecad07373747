#pragma once

#include "opset/operators/layout.h"
#include "opset/options.h"

namespace nnconform {

/// The inputs are input, mean, variance, scale and bias.
struct BatchNormalizationOptions {
  std::int64_t axis = 1;
  double epsilon = 1e-5;

  std::vector<Field> fields() { return {{"axis", &axis}, {"epsilon", &epsilon}}; }
};

/// The inputs are input, scale and bias.
struct InstanceNormalizationOptions {
  double epsilon = 1e-5;
  InputLayout layout = InputLayout::Nchw;

  std::int64_t channelAxis() const { return layoutPermutation(name(layout), "c").front(); }
  Ints spatialAxes() const { return layoutPermutation(name(layout), "hw"); }

  std::vector<Field> fields() {
    return {{"epsilon", &epsilon}, {"layout", Choice(layout, kInputLayoutNames)}};
  }
};

/// The inputs are input, scale and bias. The dimensions of the last two follow the order of `axes`.
struct LayerNormalizationOptions {
  std::optional<Ints> axes = std::nullopt;
  double epsilon = 1e-5;

  /// The axes to normalize over, which default to all but the first.
  Ints axesFor(std::int64_t rank) const { return axes.value_or(axisRange(1, rank)); }

  std::vector<Field> fields() { return {{"axes", &axes}, {"epsilon", &epsilon}}; }
};

struct SoftmaxOptions {
  std::int64_t axis = 0;

  std::vector<Field> fields() { return {{"axis", &axis, Field::kParameter}}; }
};

}  // namespace nnconform
