// Winograd and FFT convolution in float32. Both transform tiles of the input and the filters, sum
// the element-wise products over the channels, and transform back.

#include <algorithm>
#include <bit>
#include <complex>
#include <numbers>

#include "kernels.h"
#include "opset/operators/convolution.h"

namespace nnconform::properties {
namespace {

using Matrix = std::vector<Floats>;

/// M X M^T for a square row-major X.
Floats transformTile(const Matrix& matrix, Floats tile) {
  const std::size_t depth = matrix.front().size();
  for (int pass = 0; pass < 2; ++pass) {  // Each pass replaces X by M X^T.
    Floats product;
    product.reserve(depth * depth * 4);
    for (const Floats& row : matrix) {
      for (std::size_t start = 0; start < tile.size(); start += depth) {
        float sum = 0;
        for (std::size_t k = 0; k < depth; ++k) sum += row[k] * tile[start + k];
        product.push_back(sum);
      }
    }
    tile = std::move(product);
  }
  return tile;
}

/// The matrices B^T, G and A^T of Lavin and Gray, "Fast Algorithms for Convolutional Neural
/// Networks", 2016.
struct WinogradTransform {
  Matrix inputMatrix;
  Matrix filterMatrix;
  Matrix outputMatrix;

  std::int64_t getTileSize() const { return std::ssize(inputMatrix); }
  Floats transformInput(const Floats& tile) const { return transformTile(inputMatrix, tile); }
  Floats transformFilter(const Floats& taps) const { return transformTile(filterMatrix, taps); }
  Floats transformOutput(const Floats& tile) const { return transformTile(outputMatrix, tile); }
};

WinogradTransform makeWinogradTransform(ConvolutionMethod method) {
  if (method == ConvolutionMethod::Winograd2x2) {
    return {{{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, 0, -1}},
            {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}},
            {{1, 1, 1, 0}, {0, 1, -1, -1}}};
  }
  constexpr float kSixth = 1.0F / 6;
  return {{{4, 0, -5, 0, 1, 0},
           {0, -4, -4, 1, 1, 0},
           {0, 4, -4, -1, 1, 0},
           {0, -2, -1, 2, 1, 0},
           {0, 2, -1, -2, 1, 0},
           {0, 4, 0, -5, 0, 1}},
          {{0.25, 0, 0},
           {-kSixth, -kSixth, -kSixth},
           {-kSixth, kSixth, -kSixth},
           {kSixth / 4, kSixth / 2, kSixth},
           {kSixth / 4, -kSixth / 2, kSixth},
           {0, 0, 1}},
          {{1, 1, 1, 1, 1, 0}, {0, 1, -1, 2, -2, 0}, {0, 1, 1, 4, 4, 0}, {0, 1, -1, 8, -8, 1}}};
}

/// Overlap-save correlation with a two-dimensional radix-2 FFT.
class FourierTransform {
 public:
  using Spectrum = std::vector<std::complex<float>>;

  explicit FourierTransform(std::int64_t tileSize) : size_(tileSize) {
    for (std::int64_t i = 0; i < size_ / 2; ++i) {
      twiddles_.emplace_back(std::polar(1.0, -2 * std::numbers::pi * i / size_));
    }
  }

  std::int64_t getTileSize() const { return size_; }
  Spectrum transformInput(const Floats& tile) const {
    return computeFft({tile.begin(), tile.end()});
  }
  Spectrum transformFilter(const Floats& taps) const {
    Spectrum tile(size_ * size_);
    for (std::int64_t i = 0; i < 9; ++i) tile[i / 3 * size_ + i % 3] = taps[i];
    return conjugateSpectrum(computeFft(std::move(tile)));
  }
  Floats transformOutput(const Spectrum& spectrum) const {
    const Spectrum tile = computeFft(conjugateSpectrum(spectrum));
    Floats output;
    for (std::int64_t y = 0; y < size_ - 2; ++y) {
      for (std::int64_t x = 0; x < size_ - 2; ++x) {
        output.push_back(tile[y * size_ + x].real() / static_cast<float>(size_ * size_));
      }
    }
    return output;
  }

 private:
  static Spectrum conjugateSpectrum(Spectrum spectrum) {
    for (auto& value : spectrum) value = std::conj(value);
    return spectrum;
  }

  /// Transforms `length` values, `stride` apart, into consecutive elements of `output`.
  void transformRow(const std::complex<float>* input, std::int64_t length, std::int64_t stride,
                    std::complex<float>* output) const {
    if (length == 1) {
      *output = *input;
      return;
    }
    const std::int64_t half = length / 2;
    transformRow(input, half, 2 * stride, output);
    transformRow(input + stride, half, 2 * stride, output + half);
    for (std::int64_t i = 0; i < half; ++i) {
      const std::complex<float> odd = twiddles_[i * (size_ / length)] * output[half + i];
      output[half + i] = output[i] - odd;
      output[i] += odd;
    }
  }

  Spectrum computeFft(Spectrum tile) const {
    Spectrum result(tile.size());
    for (int pass = 0; pass < 2; ++pass) {  // Each pass transforms the columns and transposes.
      for (std::int64_t i = 0; i < size_; ++i) {
        transformRow(&tile[i], size_, size_, &result[i * size_]);
      }
      tile.swap(result);
    }
    return tile;
  }

  std::int64_t size_;
  Spectrum twiddles_;
};

/// The square of `size` from (`top`, `left`) in one channel of an "nchw" array, padded with zeros.
Floats extractTile(const Array& array, std::int64_t channel, std::int64_t top, std::int64_t left,
                   std::int64_t size) {
  const std::int64_t height = array.shape[2];
  const std::int64_t width = array.shape[3];
  Floats tile(size * size);
  for (auto y = std::max<std::int64_t>(top, 0); y < std::min(top + size, height); ++y) {
    for (auto x = std::max<std::int64_t>(left, 0); x < std::min(left + size, width); ++x) {
      tile[(y - top) * size + x - left] = array.values[(channel * height + y) * width + x];
    }
  }
  return tile;
}

template <class Transform>
Array convolveTiles(const Array& input, const Array& filter, const Ints& padding,
                    const Shape& outputShape, const Transform& transform) {
  using Tile = decltype(transform.transformInput({}));
  const std::int64_t channelCount = filter.shape[1];
  const std::int64_t height = outputShape[2];
  const std::int64_t width = outputShape[3];
  const std::int64_t tileSize = transform.getTileSize();
  const std::int64_t step = tileSize - 2;

  std::vector<Tile> filterTiles(filter.shape[0] * channelCount);
  for (std::int64_t i = 0; i < std::ssize(filterTiles); ++i) {
    filterTiles[i] = transform.transformFilter(extractTile(filter, i, 0, 0, 3));
  }
  Array output = makeZeroArray(outputShape);
  std::vector<Tile> inputTiles(channelCount);
  for (std::int64_t top = 0; top < height; top += step) {
    for (std::int64_t left = 0; left < width; left += step) {
      for (std::int64_t c = 0; c < channelCount; ++c) {
        inputTiles[c] = transform.transformInput(
            extractTile(input, c, top - padding[0], left - padding[2], tileSize));
      }
      for (std::int64_t o = 0; o < filter.shape[0]; ++o) {
        Tile sum(tileSize * tileSize);
        for (std::int64_t c = 0; c < channelCount; ++c) {
          const Tile& filterTile = filterTiles[o * channelCount + c];
          for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += inputTiles[c][i] * filterTile[i];
        }
        const Floats tile = transform.transformOutput(sum);
        for (std::int64_t y = top; y < std::min(top + step, height); ++y) {
          std::copy_n(&tile[(y - top) * step], std::min(step, width - left),
                      &output.values[(o * height + y) * width + left]);
        }
      }
    }
  }
  return output;
}

}  // namespace

std::optional<Array> computeFastConvolution(const KernelCall& call, ConvolutionMethod method) {
  if (method == ConvolutionMethod::Direct || call.getName() != "conv2d") return std::nullopt;
  const auto& options = call.node.options.as<Conv2dOptions>();
  const Array filter =
      permuteAxes(call.inputs[1], layoutPermutation(name(options.filterLayout), "oihw"));
  if (filter.shape[2] != 3 || filter.shape[3] != 3 || options.groups != 1 ||
      options.strides != Ints{1, 1} || options.dilations != Ints{1, 1}) {
    return std::nullopt;
  }
  const std::string_view layout = name(options.inputLayout);
  const Array input = permuteAxes(call.inputs[0], layoutPermutation(layout, "nchw"));
  const Shape outputShape = toLayout(call.outputShape, layout, "nchw");
  if (method != ConvolutionMethod::Fft) {
    return convolveTiles(input, filter, options.padding, outputShape,
                         makeWinogradTransform(method));
  }
  constexpr std::int64_t kMaxFftSize = 32;  // cuDNN's FFT tile.
  const auto size = std::bit_ceil<std::uint64_t>(std::min(outputShape[3] + 2, kMaxFftSize));
  return convolveTiles(input, filter, options.padding, outputShape, FourierTransform(size));
}

}  // namespace nnconform::properties
