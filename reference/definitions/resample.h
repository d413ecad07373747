#pragma once

#include "opset/operators/resample.h"
#include "reference/definitions/levels.h"
#include "reference/loops/windows.h"

namespace nnconform::reference {

/// Where an output position falls in the input, as an exact fraction. Pixels are centred on
/// halves, so it is (position + 1/2) inputSize / outputSize - 1/2, kept within the input.
struct Coordinate {
  Coordinate(std::int64_t position, std::int64_t inputSize, std::int64_t outputSize)
      : denominator(2 * outputSize) {
    const std::int64_t numerator = std::clamp<std::int64_t>(
        (2 * position + 1) * inputSize - outputSize, 0, (inputSize - 1) * denominator);
    whole = numerator / denominator;
    remainder = numerator % denominator;
  }

  bool isTie() const { return 2 * remainder == denominator; }
  /// A tie goes down.
  std::int64_t nearest() const { return whole + (2 * remainder > denominator ? 1 : 0); }
  /// The samples whose weights are not 0.
  Run neighbours() const { return {whole, remainder == 0 ? 1 : 2}; }
  /// The weight of neighbour 0 or 1, times the denominator.
  std::int64_t weight(std::int64_t neighbour) const {
    return neighbour == 0 ? denominator - remainder : remainder;
  }

  std::int64_t denominator;
  std::int64_t whole;
  std::int64_t remainder;
};

/// The coordinate of each output position along resampled axis 0 or 1.
inline std::vector<Coordinate> coordinatesAlong(const Site& site, int axis) {
  const std::int64_t tensorAxis = site.options<Resample2dOptions>().axes[axis];
  const std::int64_t outputSize = site.outputShape()[tensorAxis];
  std::vector<Coordinate> coordinates;
  coordinates.reserve(outputSize);
  for (std::int64_t position = 0; position < outputSize; ++position) {
    coordinates.emplace_back(position, site.inputShape(0)[tensorAxis], outputSize);
  }
  return coordinates;
}

/// `samples` are the neighbours of y and x, by rows.
template <class T>
T bilinear(const Coordinate& y, const Coordinate& x, const Row<T>& samples) {
  const bool twoColumns = x.neighbours().count == 2;
  const Terms weights = {
      samples.size(), [&](std::int64_t i) {
        return T(static_cast<double>(twoColumns ? y.weight(i / 2) * x.weight(i % 2)
                                                : y.weight(i) * x.weight(0)));
      }};
  return dot(weights, samples) / (y.denominator * x.denominator);
}

/// The linear mode. The nearest-neighbour mode only moves elements.
template <class T>
void resampleLinear(Pass<T>& pass) {
  const std::array along = {coordinatesAlong(pass, 0), coordinatesAlong(pass, 1)};
  mapPatches<T>(
      pass, pass.template options<Resample2dOptions>().axes,
      [&](int axis, std::int64_t position) { return along[axis][position].neighbours(); },
      [&](std::array<std::int64_t, 2> at, const Row<T>& samples) {
        return bilinear(along[0][at[0]], along[1][at[1]], samples);
      });
}

template <class T>
void defineResample(Definitions<T>& all) {
  if constexpr (kIsFloat<T> && kIsComposable<T>) all["resample2d"] = resampleLinear<T>;
}

}  // namespace nnconform::reference
