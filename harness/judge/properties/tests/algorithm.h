#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "matrix_unit.h"
#include "testcases/random.h"

namespace nnconform::properties {

enum class SumOrder : std::uint8_t {
  Serial,
  Reversed,
  Lanes,     ///< `orderSize` interleaved accumulators, combined by a tree.
  Blocked,   ///< Blocks of `orderSize` terms, each added to the total.
  SplitK,    ///< `orderSize` contiguous partitions, combined serially.
  Pairwise,  ///< Recursive halving down to `orderSize` terms.
  PerTap,    ///< One block for each filter tap, as in col2im. Serial outside convolutions.
};

/// The method for a conv2d with a 3x3 filter, one group, and strides and dilations of 1.
enum class ConvolutionMethod : std::uint8_t { Direct, Winograd2x2, Winograd4x4, Fft };

/// How a quantized group is computed. All but `None` use an int32 accumulator.
enum class Requantization : std::uint8_t { None, FloatMultiplier, FixedPoint31, FixedPoint15 };

/// The choices of one implementation. The defaults are the serial float32 kernels.
struct Algorithm {
  SumOrder order = SumOrder::Serial;
  std::size_t orderSize = 1;
  bool usesFma = false;
  bool accumulatesInFloat16 = false;  ///< In operators on float16 tensors.
  bool addsBiasFirst = false;
  bool isTapMajor = false;  ///< The im2col order: channels vary fastest.
  bool skipsPadding = false;
  bool multipliesByReciprocal = false;
  bool usesOnePass = false;  ///< Welford's variance and the online softmax.
  bool keepsFloat32Intermediates = false;
  bool foldsConstants = false;  ///< Folds scales, biases and batchNormalization into weights.
  bool flushesSubnormals = false;
  std::optional<MatrixUnit> matrixUnit;  ///< For contractions of float16 tensors.
  ConvolutionMethod convolutionMethod = ConvolutionMethod::Direct;
  Requantization requantization = Requantization::None;
  /// If set, arithmetic rounds stochastically, which samples the distribution of rounding errors.
  std::optional<std::uint64_t> stochasticRoundingSeed;
};

/// Serial sums without FMA, with every step rounded to the tensor's data type.
inline constexpr Algorithm kSerialAlgorithm = {.accumulatesInFloat16 = true};

/// A direct algorithm that accumulates in float32 or in a matrix unit, and keeps subnormals.
Algorithm drawStrictAlgorithm(Random& random);
/// Any algorithm that the `default` profile accepts.
Algorithm drawConformingAlgorithm(Random& random);

std::string describeAlgorithm(const Algorithm& algorithm);

}  // namespace nnconform::properties
