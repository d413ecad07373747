// Resize and Upsample. ONNX has many coordinate rules and WebNN has one, so this works out which
// cells each output reads. Where that is what `resample2d` reads it is used, and elsewhere gathers.

#include <algorithm>
#include <cmath>

#include "opset/onnx/import/lowerings.h"
#include "opset/operators/resample.h"

namespace nnconform::onnx {
namespace {

enum class Filter : std::uint8_t { Nearest, Linear, Cubic };
constexpr std::array<std::string_view, 3> kFilters = {"nearest", "linear", "cubic"};

enum class Centres : std::uint8_t {
  HalfPixel,
  Symmetric,
  PyTorch,
  Corners,
  Asymmetric,
  TensorFlow
};
constexpr std::array<std::string_view, 6> kCentres = {"half_pixel",         "half_pixel_symmetric",
                                                      "pytorch_half_pixel", "align_corners",
                                                      "asymmetric",         "tf_half_pixel_for_nn"};

enum class Nearest : std::uint8_t { TiesDown, TiesUp, Floor, Ceil };
constexpr std::array<std::string_view, 4> kNearest = {"round_prefer_floor", "round_prefer_ceil",
                                                      "floor", "ceil"};

/// The defaults are WebNN's rule.
struct Sampling {
  Filter filter = Filter::Nearest;
  Centres centres = Centres::HalfPixel;
  Nearest nearest = Nearest::TiesDown;
  Number cubicCoefficient = -0.75;
  bool excludesOutside = false;
};

struct ResizedAxis {
  std::int64_t axis;
  std::int64_t from;
  std::int64_t to;
  /// The input's size times the scale, of which `to` is a rounding.
  Number scaled;
};

/// The input cell that each output reads, and its weight.
struct Tap {
  Ints cells;
  std::vector<Number> weights;

  friend bool operator==(const Tap&, const Tap&) = default;
};

/// Each formula divides last, so that a coordinate halfway between two cells is exact.
Number sourceCoordinate(Centres centres, const ResizedAxis& size, Number x) {
  const Number centre = (x + 0.5L) * size.from / size.scaled;
  switch (centres) {
    case Centres::Symmetric:
      return size.from * (1 - size.to / size.scaled) / 2 + centre - 0.5L;
    case Centres::PyTorch:
      return size.to > 1 ? centre - 0.5L : 0;
    case Centres::Corners:
      return size.to > 1 ? x * (size.from - 1) / (size.to - 1) : 0;
    case Centres::Asymmetric:
      return x * size.from / size.scaled;
    case Centres::TensorFlow:
      return centre;
    default:
      return centre - 0.5L;
  }
}

Number nearestCell(Nearest rule, Number x) {
  if (rule == Nearest::TiesDown) return std::ceil(x - 0.5L);
  if (rule == Nearest::TiesUp) return std::floor(x + 0.5L);
  return rule == Nearest::Floor ? std::floor(x) : std::ceil(x);
}

/// The cubic kernel is Keys's, "Cubic convolution interpolation for digital image processing".
Number kernelWeight(const Sampling& sampling, Number distance) {
  if (sampling.filter == Filter::Nearest) return 1;
  if (sampling.filter == Filter::Linear) return 1 - distance;
  const Number a = sampling.cubicCoefficient;
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return ((distance - 5) * distance + 8) * distance * a - 4 * a;
}

std::vector<Tap> tapsFor(const NodeReader& n, const Sampling& sampling, const ResizedAxis& size) {
  const int count = 1 << static_cast<int>(sampling.filter);
  std::vector<Tap> taps(count);
  for (const std::int64_t output : n.tablePositions(size.to)) {
    Number x = sourceCoordinate(sampling.centres, size, output);
    if (sampling.filter == Filter::Linear) x = std::clamp<Number>(x, 0, size.from - 1);
    Number cell =
        count == 1 ? nearestCell(sampling.nearest, x) : std::floor(x) - (count - 2) / 2.0L;
    Number total = 0;
    for (Tap& tap : taps) {
      const Number inside = std::clamp<Number>(cell, 0, size.from - 1);
      const bool counts = inside == cell || !sampling.excludesOutside || count == 1;
      tap.cells.push_back(static_cast<std::int64_t>(inside));
      total += tap.weights.emplace_back(counts ? kernelWeight(sampling, std::abs(x - cell)) : 0);
      cell += 1;
    }
    for (Tap& tap : taps) tap.weights.back() /= total;
  }
  return taps;
}

Operand applyTaps(const Operand& x, std::int64_t axis, const std::vector<Tap>& taps) {
  if (taps.size() == 1) return gathered(x, axis, taps[0].cells);
  refuseUnless(isFloat(x.dataType()), "ONNX does not say how interpolated integers round");
  Operand sum;
  for (const Tap& tap : taps) {
    const Tensor weights({x.dataType(), {std::ssize(tap.weights)}}, tap.weights);
    const Operand term =
        gathered(x, axis, tap.cells) * alongAxis(x.builder().constant(weights), axis, x.rank());
    sum = sum ? sum + term : term;
  }
  return sum;
}

Operand resize(const NodeReader& n, const Sampling& sampling, std::vector<ResizedAxis> sizes) {
  Operand x = n[0];
  std::erase_if(sizes, [](const ResizedAxis& size) { return size.scaled == size.from; });
  const auto isAsInWebnn = [&](const ResizedAxis& size) {
    const ResizedAxis whole = {size.axis, size.from, size.to, static_cast<Number>(size.to)};
    return tapsFor(n, sampling, size) == tapsFor(n, {sampling.filter}, whole);
  };
  if (x.rank() == 4 && isFloat(x.dataType()) && sampling.filter != Filter::Cubic &&
      (sizes.size() == 1 || sizes.size() == 2) && std::ranges::all_of(sizes, isAsInWebnn)) {
    Shape shape = x.shape();
    for (const ResizedAxis& size : sizes) shape[size.axis] = size.to;
    Ints axes = {sizes.front().axis, sizes.back().axis};
    if (sizes.size() == 1) axes = {axes[0] == 3 ? 2 : axes[0], 3};
    const auto mode =
        sampling.filter == Filter::Linear ? Interpolation::Linear : Interpolation::NearestNeighbor;
    return apply("resample2d", {x},
                 Resample2dOptions{.mode = mode, .sizes = pick(shape, axes), .axes = axes});
  }
  if (sampling.filter != Filter::Nearest && !sizes.empty()) x = widenFloat16(x);
  for (const ResizedAxis& size : sizes) x = applyTaps(x, size.axis, tapsFor(n, sampling, size));
  return converted(x, n[0].dataType());
}

/// ONNX's shape inference multiplies in float32, so 10 times 0.7 is 7.
std::vector<ResizedAxis> fromScales(const Shape& shape, const Ints& axes,
                                    const std::vector<Number>& scales) {
  expect(scales.size() == axes.size(), "there are {} scales for {} axes", scales.size(),
         axes.size());
  std::vector<ResizedAxis> sizes;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t from = shape[axes[i]];
    const Number size = std::floor(castNumber(from * scales[i], DataType::Float32));
    expect(size >= 1 && size <= kMaxDimension, "a scale of {} gives a size of {}", scales[i], size);
    sizes.push_back({axes[i], from, static_cast<std::int64_t>(size), from * scales[i]});
  }
  return sizes;
}

std::vector<ResizedAxis> fromSizes(NodeReader& n, const Ints& axes, const Ints& wanted) {
  constexpr std::array<std::string_view, 3> kPolicies = {"stretch", "not_larger", "not_smaller"};
  const std::size_t policy = n.choice("keep_aspect_ratio_policy", kPolicies);
  expect(wanted.size() == axes.size(), "there are {} sizes for {} axes", wanted.size(),
         axes.size());
  std::vector<ResizedAxis> sizes;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t to = checkedSize("sizes", wanted[i]);
    sizes.push_back({axes[i], n[0].shape()[axes[i]], to, static_cast<Number>(to)});
  }
  if (kPolicies[policy] == "stretch") return sizes;
  const auto [least, most] = std::ranges::minmax(
      sizes, {}, [](const ResizedAxis& size) { return size.scaled / size.from; });
  const ResizedAxis& leader = kPolicies[policy] == "not_larger" ? least : most;
  for (ResizedAxis& size : sizes) {
    size.scaled = leader.scaled * size.from / leader.from;
    size.to = std::llround(size.scaled);
  }
  return sizes;
}

/// Upsample, and Resize in opset 10. Neither defines its coordinates, so these are the ones that
/// ONNX's tests and ONNX Runtime use.
Operands lowerUpsample(NodeReader& n) {
  const std::vector<Number> scales =
      n.hasAttribute("scales") ? n.reals("scales") : n.constant(1).values();
  const auto filter = static_cast<Filter>(n.choice("mode", std::span(kFilters).first(2)));
  refuseUnless(filter == Filter::Linear ||
                   std::ranges::all_of(scales, [](Number scale) { return scale >= 1; }),
               "before opset 11, ONNX does not say which cells a smaller image keeps");
  return {resize(n, {filter, Centres::Asymmetric, Nearest::Floor},
                 fromScales(n[0].shape(), axisRange(0, n[0].rank()), scales))};
}

Operands lowerResize(NodeReader& n) {
  if (n.opset() < 11) return lowerUpsample(n);
  n.ignore({"extrapolation_value"});  // It is for "tf_crop_and_resize", as the second input is.
  const Sampling sampling = {
      static_cast<Filter>(n.choice("mode", kFilters)),
      static_cast<Centres>(n.choice("coordinate_transformation_mode", kCentres)),
      static_cast<Nearest>(n.choice("nearest_mode", kNearest)), n.real("cubic_coeff_a", -0.75),
      n.flag("exclude_outside")};
  const Operand x = n[0];
  const Ints axes =
      n.hasAttribute("axes") ? fromFront(n.list("axes"), x.rank()) : axisRange(0, x.rank());
  const std::vector<ResizedAxis> sizes = n.optional(3)
                                             ? fromSizes(n, axes, n.integers(3))
                                             : fromScales(x.shape(), axes, n.constant(2).values());
  n.ignore({"keep_aspect_ratio_policy"});
  const bool antialiases = n.flag("antialias") && sampling.filter != Filter::Nearest;
  for (const ResizedAxis& size : sizes) {
    refuseUnless(!antialiases || size.scaled >= size.from, "it is antialiased");
    // ONNX's text aligns to the whole size, and its tests to the fractional one.
    refuseUnless(sampling.centres != Centres::Corners ||
                     castNumber(size.scaled, DataType::Float32) == size.to,
                 "align_corners is ambiguous when size times scale is not whole");
  }
  return {resize(n, sampling, sizes)};
}

}  // namespace

Lowerings resizeLowerings() { return {{"Resize", lowerResize}, {"Upsample", lowerUpsample}}; }

}  // namespace nnconform::onnx
