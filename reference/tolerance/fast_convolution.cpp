#include "reference/tolerance/fast_convolution.h"

#include "opset/operators/convolution.h"
#include "reference/loops/products.h"
#include "reference/loops/windows.h"
#include "reference/numbers/format.h"

namespace nnconform::reference {
namespace {

/// What the two convolutions have in common when their strides are 1.
struct ConvolutionGeometry {
  std::string_view layout;
  Ints strides;
  Ints windowSizes;  ///< With dilation.
  Ints offsets;      ///< From an output position to the first input position that it reads.
  std::int64_t tapCount;
};

template <class ConvolutionOptions>
ConvolutionGeometry makeGeometry(const Site& site, bool isTransposed) {
  const auto& options = site.options<ConvolutionOptions>();
  const Ints taps = toLayout(site.inputShape(1), name(options.filterLayout), "hw");
  ConvolutionGeometry geometry = {
      name(options.inputLayout), options.strides, {}, {}, taps[0] * taps[1]};
  for (const std::size_t axis : {0, 1}) {
    const std::int64_t reach = (taps[axis] - 1) * options.dilations[axis];
    const std::int64_t padding = options.padding[2 * axis];
    geometry.windowSizes.push_back(reach + 1);
    geometry.offsets.push_back(isTransposed ? padding - reach : -padding);
  }
  return geometry;
}

std::optional<ConvolutionGeometry> findGeometry(const Site& site) {
  const std::type_info& type = site.node.options.type();
  if (type == typeid(Conv2dOptions)) return makeGeometry<Conv2dOptions>(site, false);
  if (type == typeid(ConvTranspose2dOptions))
    return makeGeometry<ConvTranspose2dOptions>(site, true);
  return std::nullopt;
}

double squareIfFinite(double x) { return std::isfinite(x) ? x * x : 0; }

/// For each column of a `height` x `width` matrix, the means over the rows that the tiles of each
/// of `outputSize` positions read. The result is transposed, so a second call does the other axis.
std::vector<double> averageOverTiles(const std::vector<double>& values, std::int64_t height,
                                     std::int64_t outputSize, std::int64_t offset,
                                     std::int64_t windowSize) {
  constexpr std::int64_t kMargin = 3;  // A 4 x 4 tile also reads its other outputs' windows.
  const std::int64_t width = std::ssize(values) / height;
  std::vector<double> means(width * outputSize);
  for (std::int64_t i = 0; i < outputSize; ++i) {
    const Run rows = clipWindow(i + offset - kMargin, windowSize + 2 * kMargin, 1, height);
    const double weight = 1 / static_cast<double>(std::min(windowSize + kMargin, height));
    for (std::int64_t k = 0; k < rows.count; ++k) {
      for (std::int64_t j = 0; j < width; ++j) {
        means[j * outputSize + i] += weight * values[rows[k] * width + j];
      }
    }
  }
  return means;
}

/// The variance of Winograd's F(4x4, 3x3) in the last element of a tile, where it is largest, over
/// the sum of each channel's squared filter norm times its input's mean square. Measured in
/// float32, it is about (1000 + 150 channels) u², with heavy tails for few channels. F(2x2, 3x3)
/// and the FFT have less.
///
/// Channels that repeat the one before have the same rounding errors, which add up: measured, to
/// about 0.35 u times their count to the power 1.5 in the first element of a tile.
double computeRelativeVariance(std::int64_t channelCount, double repeatCount,
                               const Ints& outputSizes) {
  const double unit = kFloat32Format.epsilon() / 2;
  double variance =
      (2000 + 100 * static_cast<double>(channelCount) + std::pow(repeatCount, 3)) * unit * unit;
  // The first two rows or columns of a tile have a tenth of the variance of the last, and the third
  // a fifth.
  for (const std::int64_t size : outputSizes) variance *= size < 3 ? 0.15 : size == 3 ? 0.3 : 1;
  return variance;
}

}  // namespace

bool hasFastAlgorithm(const Site& site) {
  constexpr std::int64_t kMinTapCount = 3;  // Winograd's smallest filter is 1 x 3.
  const std::optional<ConvolutionGeometry> geometry = findGeometry(site);
  constexpr std::int64_t kMinTermCount = 9;
  return geometry && geometry->strides == Ints{1, 1} && geometry->tapCount >= kMinTapCount &&
         productOf(site).rows.depth >= kMinTermCount;
}

std::vector<double> computeTransformVariances(const Site& site, std::span<const double> input,
                                              std::span<const double> filter) {
  const ConvolutionGeometry geometry = findGeometry(site).value();
  const Product product = productOf(site);
  const Ints inputSizes = toLayout(site.inputShape(0), geometry.layout, "nchw");
  const Ints inputStrides = toLayout(stridesOf(site.inputShape(0)), geometry.layout, "nchw");
  const Ints outputSizes = toLayout(site.outputShape(), geometry.layout, "hw");
  const std::int64_t channelCount = inputSizes[1] / product.batches;
  const std::int64_t pixelCount = inputSizes[2] * inputSizes[3];

  std::vector<double> variances(elementCount(site.outputShape()));
  Ints offsets(product.columns.depth);
  for (std::int64_t group = 0; group < product.batches; ++group) {
    std::vector<double> filterSquares(product.columnCount * channelCount);
    std::vector<double> filterSums(channelCount);
    for (std::int64_t j = 0; j < product.columnCount; ++j) {
      product.columns.locate(group * product.columnCount + j, offsets);
      for (std::int64_t k = 0; k < std::ssize(offsets); k += channelCount) {
        for (std::int64_t c = 0; c < channelCount; ++c) {
          filterSquares[j * channelCount + c] += squareIfFinite(filter[offsets[k + c]]);
          filterSums[c] += filter[offsets[k + c]];
        }
      }
    }
    for (std::int64_t image = 0; image < inputSizes[0]; ++image) {
      std::vector<double> columnVariances(product.columnCount);
      std::vector<double> energy(pixelCount);  // Of each pixel, relative to the image's mean.
      std::array<double, 3> lastSignature = {};
      double repeatCount = 0;
      for (std::int64_t c = 0; c < channelCount; ++c) {
        const Run plane = {image * inputStrides[0] + (group * channelCount + c) * inputStrides[1],
                           pixelCount, inputStrides[3]};
        double meanSquare = 0;
        for (std::int64_t i = 0; i < pixelCount; ++i) meanSquare += squareIfFinite(input[plane[i]]);
        if (meanSquare == 0) continue;
        const std::array signature = {meanSquare, input[plane[0]], filterSums[c]};
        repeatCount += std::exchange(lastSignature, signature) == signature ? 1 : 0;
        meanSquare /= static_cast<double>(pixelCount);
        const double weight = 1 / (meanSquare * static_cast<double>(channelCount));
        for (std::int64_t i = 0; i < pixelCount; ++i) {
          energy[i] += weight * squareIfFinite(input[plane[i]]);
        }
        for (std::int64_t j = 0; j < product.columnCount; ++j) {
          columnVariances[j] += meanSquare * filterSquares[j * channelCount + c];
        }
      }
      for (const std::size_t axis : {0, 1}) {
        energy = averageOverTiles(energy, inputSizes[2 + axis], outputSizes[axis],
                                  geometry.offsets[axis], geometry.windowSizes[axis]);
      }
      const double relativeVariance =
          computeRelativeVariance(channelCount, repeatCount, outputSizes);
      for (std::int64_t pixel = 0; pixel < std::ssize(energy); ++pixel) {
        const Run results = product.results(group, image * std::ssize(energy) + pixel);
        // An FFT spreads its error over the whole image.
        const double factor = relativeVariance * std::max(energy[pixel], 1.0);
        for (std::int64_t j = 0; j < results.count; ++j) {
          variances[results[j]] = factor * columnVariances[j];
        }
      }
    }
  }
  return variances;
}

}  // namespace nnconform::reference
