#include <algorithm>
#include <type_traits>

#include "kernels.h"
#include "opset/operators/convolution.h"
#include "opset/operators/matrix.h"

namespace nnconform::properties {
namespace {

/// Both operands have rank 2, or rank 3 with equal batch sizes.
Array mapMatrixDotProducts(const KernelCall& call, const DotFunction& computeDot) {
  const bool isGemm = call.getName() == "gemm";
  const GemmOptions options = isGemm ? call.node.options.as<GemmOptions>() : GemmOptions{};
  const Ints transposition = call.outputShape.size() == 2 ? Ints{1, 0} : Ints{0, 2, 1};
  const Array a = options.aTranspose ? permuteAxes(call.inputs[0], transposition) : call.inputs[0];
  const Array b = options.bTranspose ? call.inputs[1] : permuteAxes(call.inputs[1], transposition);
  const std::int64_t depth = a.shape.back();
  const std::int64_t columnCount = call.outputShape.back();
  const std::int64_t rowCount = call.outputShape[call.outputShape.size() - 2];

  Array output = makeZeroArray(call.outputShape);
  for (std::int64_t i = 0; i < std::ssize(output.values); ++i) {
    const std::int64_t row = i / columnCount;
    const std::int64_t column = row / rowCount * columnCount + i % columnCount;
    const float bias = !isGemm && call.hasInput(2) ? call.inputs[2].values[i % columnCount] : 0;
    output.values[i] = computeDot({FloatSpan(a.values).subspan(row * depth, depth),
                                   FloatSpan(b.values).subspan(column * depth, depth), bias, 0, i});
  }
  return output;
}

/// One filter position, with the input position that it reads, or -1 for padding.
struct Tap {
  std::int64_t filterOffset;
  std::int64_t inputOffset;
};

template <class Options>
constexpr bool kIsTransposed = std::is_same_v<Options, ConvTranspose2dOptions>;

/// The input coordinate that filter coordinate `tap` reads for `position`, or -1 if there is none.
template <class Options>
std::int64_t findInputCoordinate(const Options& options, std::size_t axis, std::int64_t position,
                                 std::int64_t tap, std::int64_t inputSize) {
  const std::int64_t stride = options.strides[axis];
  const std::int64_t shift = tap * options.dilations[axis] - options.padding[2 * axis];
  if (kIsTransposed<Options> && (position - shift) % stride != 0) return -1;
  const std::int64_t coordinate =
      kIsTransposed<Options> ? (position - shift) / stride : position * stride + shift;
  return coordinate >= 0 && coordinate < inputSize ? coordinate : -1;
}

template <class Options>
std::vector<Tap> findTaps(const Options& options, const Shape& input, const Shape& filter,
                          std::int64_t y, std::int64_t x, bool skipsPadding) {
  std::vector<Tap> taps;
  for (std::int64_t tap = 0; tap < filter[2] * filter[3]; ++tap) {
    const std::int64_t row = findInputCoordinate(options, 0, y, tap / filter[3], input[2]);
    const std::int64_t column = findInputCoordinate(options, 1, x, tap % filter[3], input[3]);
    const bool isPadding = row < 0 || column < 0;
    if (!isPadding || !skipsPadding)
      taps.push_back({tap, isPadding ? -1 : row * input[3] + column});
  }
  return taps;
}

/// An im2col convolution. The batch size is 1, and a transposed convolution has one group.
template <class Options>
Array mapConvolutionDotProducts(const KernelCall& call, const Algorithm& algorithm,
                                const DotFunction& computeDot) {
  const auto& options = call.node.options.as<Options>();
  const std::string_view layout = name(options.inputLayout);
  const Array input = permuteAxes(call.inputs[0], layoutPermutation(layout, "nchw"));
  const Array filter =
      permuteAxes(call.inputs[1], layoutPermutation(name(options.filterLayout), "oihw"));
  Array output = makeZeroArray(toLayout(call.outputShape, layout, "nchw"));
  const std::int64_t channelCount = filter.shape[1];
  const std::int64_t inputArea = input.shape[2] * input.shape[3];
  const std::int64_t filterArea = filter.shape[2] * filter.shape[3];
  const std::int64_t outputArea = output.shape[2] * output.shape[3];
  const bool isTapMajor = algorithm.isTapMajor || algorithm.order == SumOrder::PerTap;

  Floats patch;
  Floats weights;
  for (std::int64_t pixel = 0; pixel < outputArea; ++pixel) {
    const std::vector<Tap> taps =
        findTaps(options, input.shape, filter.shape, pixel / output.shape[3],
                 pixel % output.shape[3], algorithm.skipsPadding);
    const std::int64_t tapCount = std::ssize(taps);
    patch.resize(tapCount * channelCount);
    weights.resize(patch.size());
    for (std::int64_t o = 0; o < filter.shape[0]; ++o) {
      const std::int64_t firstChannel = o / (filter.shape[0] / options.groups) * channelCount;
      for (std::int64_t t = 0; t < tapCount; ++t) {
        const auto [filterOffset, inputOffset] = taps[t];
        for (std::int64_t c = 0; c < channelCount; ++c) {
          const std::int64_t term = isTapMajor ? t * channelCount + c : c * tapCount + t;
          patch[term] =
              inputOffset < 0 ? 0 : input.values[(firstChannel + c) * inputArea + inputOffset];
          weights[term] = filter.values[(o * channelCount + c) * filterArea + filterOffset];
        }
      }
      const float bias = call.hasInput(2) ? call.inputs[2].values[o] : 0;
      const std::int64_t index = o * outputArea + pixel;
      output.values[index] =
          computeDot({patch, weights, bias, static_cast<std::size_t>(channelCount), index});
    }
  }
  return permuteAxes(output, layoutPermutation("nchw", layout));
}

Array computeGemm(const KernelCall& call, Arithmetic& arithmetic) {
  const auto& options = call.node.options.as<GemmOptions>();
  const float alpha = call.castOption(options.alpha);
  const float beta = call.castOption(options.beta);
  const Array c = call.hasInput(2) ? broadcastArray(call.inputs[2], call.outputShape)
                                   : makeZeroArray(call.outputShape);
  return mapDotProducts(call, arithmetic.getAlgorithm(), [&](const DotProduct& dot) {
    const float bias = arithmetic.multiply(beta, c.values[dot.outputIndex]);
    if (alpha == 1) return arithmetic.computeContraction(dot.inputs, dot.weights, bias, 0);
    const float product = arithmetic.computeContraction(dot.inputs, dot.weights, 0, 0);
    const float result = arithmetic.multiplyAdd(alpha, product, bias);
    arithmetic.observeDot(result / alpha, dot.inputs, dot.weights, bias / alpha);
    return result;
  });
}

}  // namespace

bool isContraction(std::string_view operatorName) {
  return operatorName == "matmul" || operatorName == "gemm" || operatorName.starts_with("conv");
}

Array mapDotProducts(const KernelCall& call, const Algorithm& algorithm,
                     const DotFunction& computeDot) {
  if (call.getName() == "conv2d") {
    return mapConvolutionDotProducts<Conv2dOptions>(call, algorithm, computeDot);
  }
  if (call.getName() == "convTranspose2d") {
    return mapConvolutionDotProducts<ConvTranspose2dOptions>(call, algorithm, computeDot);
  }
  return mapMatrixDotProducts(call, computeDot);
}

Array computeContraction(KernelCall call, Arithmetic& arithmetic) {
  if (arithmetic.usesMatrixUnit() || arithmetic.hasFloat16Accumulator()) {
    for (Array& operand : std::span(call.inputs).first(2)) {
      std::ranges::transform(operand.values, operand.values.begin(), roundToFloat16);
    }
  }
  if (call.getName() == "gemm") return computeGemm(call, arithmetic);
  const Algorithm& algorithm = arithmetic.getAlgorithm();
  const std::optional<Array> fastOutput = computeFastConvolution(call, algorithm.convolutionMethod);
  return mapDotProducts(call, algorithm, [&](const DotProduct& dot) {
    if (!fastOutput) {
      return arithmetic.computeContraction(dot.inputs, dot.weights, dot.bias, dot.tapLength);
    }
    const float result = fastOutput->values[dot.outputIndex] + dot.bias;
    arithmetic.observeDot(result, dot.inputs, dot.weights, dot.bias);
    return result;
  });
}

}  // namespace nnconform::properties
