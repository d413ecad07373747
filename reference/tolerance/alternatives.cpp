#include "reference/tolerance/alternatives.h"

#include "reference/definitions/all.h"
#include "reference/movement/movement.h"
#include "reference/tolerance/discrete_ranges.h"
#include "reference/tolerance/structure.h"

namespace nnconform::reference {
namespace {

const Range kNothing;

bool mayBeInfinite(const Range& x) { return x.above || x.below; }
Range anythingIf(bool open) { return open ? Range::anything() : kNothing; }
Range nanIf(bool open) { return open ? Range(kNaN) : kNothing; }

template <std::size_t Inputs, class Formula>
void allowEach(RangePass& pass, Formula formula) {
  mapElements<Inputs, Range>(pass, broadcasting(pass), formula);
}

/// The definition again, with some of its operands changed.
void allowWith(RangePass pass, std::function<Range(std::size_t, const Range&)> change) {
  pass.onLoad = std::move(change);
  allowDefinition(pass);
}

// Other forms.

template <int Precision>
void shortenOperands(RangePass& pass) {
  allowWith(pass, [&](std::size_t input, const Range& x) {
    return isFactorInput(pass.node, input) ? x.roundedOut(makeShortFormat(Precision)) : x;
  });
}

void scaledOperand(RangePass& pass) {
  const auto& options = pass.options<GemmOptions>();
  if (options.alpha == 1) return;
  RangePass form = pass.form();
  const Range alpha = form.option(options.alpha);
  const Range beta = pass.node.has(2) ? form.option(options.beta) : 1;
  form.onLoad = [&](std::size_t input, const Range& x) { return input == 0 ? alpha * x : x; };
  mapDots<Range>(form,
                 [&](const Sum<Range>& product, const Range& c) { return product + beta * c; });
}

Range reordered(const Range& x, const Range& centre, const Range& spread, const Range& scale,
                const Range& bias) {
  const Range deviation = x - centre;
  const Range factor = (scale / spread) | (1 / spread * scale);
  // Folded, it has two more products that may underflow.
  const double underflow = 2 * Arithmetic::current().format.leastSubnormal();
  const double flush = Arithmetic::current().accepted[kFlushedSubnormals]
                           ? 3 * Arithmetic::current().format.leastNormal
                           : 0;
  return ((deviation * factor) | (deviation * scale / spread)).widened(underflow + flush) + bias;
}

void reorderedNormalization(RangePass& pass) {
  RangePass form = pass.form();
  const Arithmetic::Scope scope(form.arithmetic);
  const std::string_view name = pass.node.op->name;
  if (name == "batchNormalization") batchNormalization<Range, reordered>(form);
  if (name == "instanceNormalization") instanceNormalization<Range, reordered>(form);
  if (name == "layerNormalization") layerNormalization<Range, reordered>(form);
}

void powerByLogarithm(RangePass& pass) {
  if (!isFloat(pass.inputType())) return;
  RangePass form = pass.form();
  allowEach<2>(form, [](const Range& x, const Range& y) {
    if (x.nearest() == 0 || (x.low < 0 && !(y.isPoint() && quantumOf(y.low) >= 1))) return kNothing;
    const Range power = exp(y * log(abs(x)));
    return x.low < 0 && quantumOf(y.low) == 1 ? -power : power;
  });
}

/// Widens each linear interpolation by `error` of its coordinates and the samples within `margin`.
template <class Error>
void allowInterpolation(RangePass& pass, std::int64_t margin, Error error) {
  if (onlyCopies(pass.node)) return;
  const Ints& axes = pass.options<Resample2dOptions>().axes;
  const std::array along = {coordinatesAlong(pass, 0), coordinatesAlong(pass, 1)};
  const auto reach = [&](int axis, std::int64_t position) {
    const Run samples = along[axis][position].neighbours();
    const std::int64_t more = samples.count == 1 ? margin : 0;
    return clipWindow(samples.offset - more, samples.count + 2 * more, 1,
                      pass.inputShape(0)[axes[axis]]);
  };
  mapPatches<Range>(
      pass, axes, reach, [&](std::array<std::int64_t, 2> at, const Row<Range>& patch) {
        const Coordinate& y = along[0][at[0]];
        const Coordinate& x = along[1][at[1]];
        const Run rows = reach(0, at[0]);
        const Run columns = reach(1, at[1]);
        std::vector<Range> samples;
        for (std::int64_t i = 0; i < y.neighbours().count; ++i) {
          for (std::int64_t j = 0; j < x.neighbours().count; ++j) {
            samples.push_back(
                patch[(y.whole + i - rows.offset) * columns.count + x.whole + j - columns.offset]);
          }
        }
        const Range result = bilinear(y, x, Row<Range>{samples.data(), std::ssize(samples)});
        return error(result, y.whole + x.whole + 2, fold(patch, std::bit_or{}));
      });
}

void differenceInterpolation(RangePass& pass) {
  if (!isFloat(pass.inputType())) return;
  allowInterpolation(pass, 0, [](const Range& result, std::int64_t /*size*/, const Range& samples) {
    // Each of two stages rounds a difference of up to twice a sample, a product and a sum.
    const double error = 5 * Arithmetic::current().format.epsilon() * samples.farthest();
    return result.finitePart().widened(error);
  });
}

void floatCoordinates(RangePass& pass) {
  // Scaling small integers by powers of two is exact in any float.
  const auto halves = [&](std::int64_t axis) {
    const double scale = static_cast<double>(pass.outputShape()[axis]) /
                         static_cast<double>(pass.inputShape(0)[axis]);
    return quantumOf(scale) == scale;
  };
  const Ints& axes = pass.options<Resample2dOptions>().axes;
  if (!isFloat(pass.inputType()) && std::ranges::all_of(axes, halves)) return;
  allowInterpolation(pass, 1, [](const Range& result, std::int64_t size, const Range& samples) {
    // A coordinate takes four roundings, each relative to its size.
    const double shift = 2 * kFloat32Format.epsilon() * static_cast<double>(size);
    const double error =
        (shift + 5 * Arithmetic::current().format.epsilon()) * 2 * samples.farthest();
    Range widened = result.widened(error) | nanIf(samples.hasSpecial());
    widened.above |= samples.above;
    widened.below |= samples.below;
    return widened;
  });
}

/// Quantizes a quotient that may be off by `error` of its value and its scale.
template <class Error>
void allowQuotients(RangePass& pass, Error error) {
  mapElements<3, Range>(pass, blockwise(pass), [&](Range x, Range scale, Range zeroPoint) {
    const Range quotient = x / scale;
    return quantizeLinear<Range>(quotient.widened(error(quotient, scale)), 1, zeroPoint);
  });
}

void roundedQuotient(RangePass& pass) {
  const double error = (pass.arithmetic.budgets[kDiv].ulps + 1) * pass.arithmetic.format.epsilon();
  allowQuotients(pass, [=](const Range& quotient, const Range& scale) {
    const bool halves = scale.isPoint() && quantumOf(scale.low) == std::abs(scale.low);
    return halves ? 0 : quotient.farthest() * error;
  });
}

void integerInference(RangePass& pass) {
  if (!endsQuantizedGroup(pass)) return;
  const double multiplier = std::exp2(1 - pass.profile.multiplierBits);
  // Rounding to halves and then to steps moves a boundary by a quarter of a step.
  const double slack = pass.profile.anyTies ? 0.25 : 0;
  const bool sums = termCount({pass.graph, *producerOf(pass.graph, pass.node.inputs[0])}) > 0;
  allowQuotients(pass, [=](const Range& quotient, const Range& /*scale*/) {
    // A sum has one multiplier. Other operators have one for each operand.
    return (sums ? quotient.farthest() : quotient.magnitude) * multiplier + slack;
  });
}

// Open corners.

void powerOfOne(RangePass& pass) {
  allowEach<2>(pass, [](Range x, Range y) { return nanIf(abs(x).contains(1) && y.hasSpecial()); });
}

void nanBound(RangePass& pass) {
  const auto& options = pass.options<ClampOptions>();
  if (isFloat(pass.inputType()) && (std::isnan(options.minValue) || std::isnan(options.maxValue))) {
    allowEach<1>(pass, [](Range /*x*/) { return Range::anything(); });
  }
}

void nanAtInfinity(RangePass& pass) {
  const bool both = pass.node.op->name == "softsign";
  allowEach<1>(pass, [=](Range x) { return nanIf(x.below || (both && x.above)); });
}

void blendedSlope(RangePass& pass) {
  if (!isFloat(pass.inputType())) return;
  const auto blend = [](Range x, Range slope) {
    return x.nan || slope.hasSpecial() ? max(0, x) + slope * min(0, x) : kNothing;
  };
  const std::string_view name = pass.node.op->name;
  if (name == "prelu") return allowEach<2>(pass, blend);
  const Range alpha = pass.option(name == "elu" ? pass.options<EluOptions>().alpha
                                                : pass.options<LeakyReluOptions>().alpha);
  allowEach<1>(pass, [&](Range x) { return blend(x, alpha); });
}

bool hasInfinitePeak(const Row<Range>& x) { return mayBeInfinite(maximum(x)); }

void infinitePeak(RangePass& pass) {
  if (pass.node.op->name == "softmax") {
    mapRows<Range>(pass, {pass.options<SoftmaxOptions>().axis},
                   [](std::int64_t /*number*/, const Row<Range>& x) {
                     const Range result = anythingIf(hasInfinitePeak(x));
                     return Terms{x.size(), [=](std::int64_t /*i*/) { return result; }};
                   });
  } else {
    reduction<Range>([](const Row<Range>& x) { return anythingIf(hasInfinitePeak(x)); })(pass);
  }
}

void skippedTerm(RangePass& pass) {
  const auto& options = pass.options<GemmOptions>();
  const bool noProduct = pass.option(options.alpha).nearest() == 0;
  const bool noAddend = pass.option(options.beta).nearest() == 0;
  const auto skip = [&](bool product, bool addend) {
    allowWith(pass, [=](std::size_t input, const Range& x) {
      return (input < 2 ? product : addend) ? Range(0) : x;
    });
  };
  if (noProduct) skip(true, false);
  if (noAddend) skip(false, true);
  if (noProduct && noAddend) skip(true, true);
}

void multipliedPadding(RangePass& pass) {
  const Product product = productOf(pass);
  const std::int64_t weights = elementCount(pass.inputShape(1));
  bool finite = true;
  for (std::int64_t i = 0; i < weights && finite; ++i) finite = !pass.at(1, i).hasSpecial();
  if (finite) return;
  Panel<Range> patch;
  Panel<Range> filters;
  for (std::int64_t group = 0; group < product.batches; ++group) {
    filters.load(pass, product.columns, group * product.columnCount, product.columnCount);
    for (std::int64_t pixel = 0; pixel < product.rowCount; ++pixel) {
      patch.load(pass, product.rows, group * product.rowCount + pixel, 1);
      for (std::int64_t k = 0; k < patch.depth; ++k) {
        for (std::int64_t j = 0; j < filters.count && patch.pads(0, k); ++j) {
          pass.outputs[0]->allow(product.results(group, pixel)[j],
                                 nanIf(filters[j][k].hasSpecial()));
        }
      }
    }
  }
}

void emptyWindow(RangePass& pass) {
  const DataType type = pass.inputType();
  const bool isMax = pass.node.op->name == "maxPool2d";
  const Range lowestValues = rangeOf(lowest(type)) | (isFloat(type) ? Range(-kInfinity) : kNothing);
  const Range choices = isMax ? lowestValues : Range(kNaN);
  pool<Range>(pass, choices, [](const Row<Range>& /*cells*/) { return kNothing; });
}

void undefinedInteger(RangePass& pass) {
  if (pass.node.op->name == "quantizeLinear") {
    mapElements<2, Range>(pass, blockwise(pass),
                          [](Range x, Range scale) { return anythingIf((x / scale).nan); });
  } else if (pass.node.op->name == "pow" && !isFloat(pass.inputType())) {
    allowEach<2>(pass, [](Range /*x*/, Range y) { return anythingIf(y.low < 0); });
  }
}

void nonPositiveScale(RangePass& pass) {
  RangePass unflushed = pass;
  unflushed.arithmetic.accepted.reset(kFlushedSubnormals);
  mapElements<2, Range>(unflushed, blockwise(pass),
                        [](Range /*x*/, Range scale) { return anythingIf((0 < scale).mayFail); });
}

}  // namespace

Alternatives makeAlternatives(std::initializer_list<Alternative> members) {
  Alternatives alternatives;
  for (const Alternative member : members) alternatives.set(member);
  return alternatives;
}

Alternatives getUnspecifiedBehaviours() {
  return (Alternatives().set() << kPowerOfOne).set(kNumberBeatsNaN).set(kInnerOverflow);
}

std::span<const AlternativeInfo> allAlternatives() {
  constexpr bool kNoted = true;
  constexpr bool kQuiet = false;
  // clang-format off
  static const std::vector<std::string_view> kContractions =
    {"matmul", "gemm", "conv2d", "convTranspose2d", "gruCell", "lstmCell", "gru", "lstm"};
  static const std::vector<AlternativeInfo> kAll = {
    {kFlushedSubnormals, "flushedSubnormals", {}, kNoted,
     "flushes subnormals to zero"},
    {kFloat16Arithmetic, "float16Arithmetic", {}, kNoted,
     "accumulates in float16, or rounds other steps to it"},
    {kEitherZero, "eitherZero", {}, kQuiet,
     "gives a zero of the other sign"},
    {kNumberBeatsNaN, "numberBeatsNaN",
     {"max", "min", "relu", "clamp", "hardSigmoid", "hardSwish", "reduceMax", "reduceMin", "maxPool2d", "argMax", "argMin"}, kNoted,
     "lets a number win against NaN in a minimum or maximum"},
    {kUnroundedOptions, "unroundedOptions",
     {"batchNormalization", "instanceNormalization", "layerNormalization", "elu", "gemm", "hardSigmoid", "leakyRelu", "linear"}, kNoted,
     "does not round alpha, beta or epsilon to the tensor's type"},
    {kTruncatedOptions, "truncatedOptions", {"clamp", "pad"}, kQuiet,
     "truncates a fractional option for an integer tensor, where the specification rounds"},
    {kInnerOverflow, "innerOverflow", {}, kNoted,
     "lets a float16 square or partial result overflow"},
    {kTruncatedSums, "truncatedSums", kContractions, kNoted,
     "truncates its float32 sums of 11-bit operands, as a matrix unit does"},
    {kTf32Operands, "tf32Operands", kContractions, kNoted,
     "shortens the operands of products to 11 bits", shortenOperands<kTf32Precision>},
    {kBfloat16Operands, "bfloat16Operands", kContractions, kNoted,
     "shortens the operands of products to 8 bits", shortenOperands<kBfloat16Precision>},

    {kReciprocal, "reciprocal", {}, kQuiet,
     "multiplies by a reciprocal that is subnormal"},
    {kScaledTerms, "scaledTerms", {"reduceMean", "averagePool2d", "resample2d"}, kQuiet,
     "divides the terms of a mean before it adds them"},
    {kRunningMean, "runningMean", {"instanceNormalization", "layerNormalization"}, kQuiet,
     "updates a mean term by term"},
    {kFoldedIntoProduct, "foldedIntoProduct", {"matmul", "gemm", "conv2d", "convTranspose2d"}, kQuiet,
     "folds a following bias, scale or batchNormalization into the sum"},
    {kScaledOperand, "scaledOperand", {"gemm"}, kQuiet,
     "multiplies a by alpha first, as the decomposition does", scaledOperand},
    {kReorderedNormalization, "reorderedNormalization",
     {"batchNormalization", "instanceNormalization", "layerNormalization"}, kQuiet,
     "applies the scale and the spread in another order, or as one factor", reorderedNormalization},
    {kPowerByLogarithm, "powerByLogarithm", {"pow"}, kQuiet,
     "computes exp(y log x), as WGSL allows", powerByLogarithm},
    {kDifferenceInterpolation, "differenceInterpolation", {"resample2d"}, kQuiet,
     "interpolates as a + (b - a) t", differenceInterpolation},
    {kFloatCoordinates, "floatCoordinates", {"resample2d"}, kQuiet,
     "computes coordinates in float32, and multiplies samples by weights of 0", floatCoordinates},
    {kRoundedQuotient, "roundedQuotient", {"quantizeLinear"}, kQuiet,
     "rounds the quotient, which may then cross a tie, unless the scale is a power of two", roundedQuotient},
    {kIntegerInference, "integerInference", {"quantizeLinear"}, kNoted,
     "runs a quantized group in integers, with a fixed-point multiplier", integerInference},
    {kFastConvolution, "fastConvolution", {"conv2d", "convTranspose2d"}, kNoted,
     "has the errors of a Winograd or FFT convolution"},
    {kFusedDecomposition, "fusedDecomposition", {}, kNoted,
     "runs one operator in place of its decomposition"},

    {kPowerOfOne, "powerOfOne", {"pow"}, kQuiet,
     "gives NaN for 1 to a power that is not finite", powerOfOne},
    {kNaNBound, "nanBound", {"clamp"}, kNoted,
     "does not take a bound of NaN as no bound", nanBound},
    {kNaNAtInfinity, "nanAtInfinity", {"gelu", "hardSwish", "softsign"}, kQuiet,
     "gives the formula's NaN at an infinity, in place of the limit", nanAtInfinity},
    {kBlendedSlope, "blendedSlope", {"elu", "leakyRelu", "prelu"}, kQuiet,
     "adds max(0, x) to a slope times min(0, x), for a NaN or a slope that is not finite", blendedSlope},
    {kInfinitePeak, "infinitePeak", {"softmax", "reduceLogSumExp"}, kNoted,
     "gives other results where the greatest element is infinite", infinitePeak},
    {kSkippedTerm, "skippedTerm", {"gemm"}, kQuiet,
     "does not read the operands that an alpha or beta of 0 multiplies", skippedTerm},
    {kMultipliedPadding, "multipliedPadding", {"conv2d", "convTranspose2d"}, kQuiet,
     "multiplies padding by a weight that is not finite, which gives NaN", multipliedPadding},
    {kEmptyWindow, "emptyWindow", {"averagePool2d", "maxPool2d"}, kQuiet,
     "gives NaN for an average, or -Infinity or the lowest finite value for a maximum, for a window of padding alone", emptyWindow},
    {kUpperNeighbour, "upperNeighbour", {"resample2d"}, kNoted,
     "takes the upper sample at a tie that floating point cannot represent", allowUpperNeighbours},
    {kTiedIndex, "tiedIndex", {"argMax", "argMin"}, kQuiet,
     "gives another index that holds the extreme, or a NaN", allowTiedIndices},
    {kAnyUpdate, "anyUpdate", {"scatterElements", "scatterND"}, kQuiet,
     "keeps any of the updates to one element, and drops those with an index out of range", allowAnyUpdate},
    {kSaturation, "saturation",
     {"add", "sub", "mul", "abs", "neg", "prelu", "cumulativeSum", "reduceL1", "reduceProduct", "reduceSum", "reduceSumSquare"}, kNoted,
     "saturates an integer result that overflows"},
    {kUndefinedInteger, "undefinedInteger", {"div", "pow", "cast", "quantizeLinear"}, kQuiet,
     "gives any integer for a division by 0, a quotient, power or cast out of range, a negative power, or NaN", undefinedInteger},
    {kNonPositiveScale, "nonPositiveScale", {"quantizeLinear", "dequantizeLinear"}, kQuiet,
     "gives anything for a scale that is not above 0", nonPositiveScale},
  };
  // clang-format on
  return kAll;
}

}  // namespace nnconform::reference
