#include <algorithm>

#include "opset/onnx/element_type.h"
#include "opset/onnx/import/lowerings.h"

namespace nnconform::onnx {
namespace {

/// Where a node has a tensor's scale, which its zero point follows.
struct Quantization {
  std::size_t scaleInput = 1;
  std::int64_t axis = 1;
  std::int64_t blockSize = 0;
};

/// An input under another shape. A four-bit one must be a constant, since `reshape` does not take
/// it.
Operand parameterAs(NodeReader& n, std::size_t input, const Shape& shape) {
  const Operand given = n[input];
  if (given.shape() == shape || !kFourBitIntegers.contains(given.dataType())) {
    return reshaped(given, shape);
  }
  const std::span values = n.constant(input).bytes();
  Tensor copy = n.filledTensor({given.dataType(), shape}, 0);
  expect(values.size() == copy.bytes().size(), "the zero point does not fit the scale");
  std::ranges::copy(values, copy.bytes().begin());
  return n.builder().constant(std::move(copy));
}

/// Applies `op` to `x` with a scale and a zero point of its rank. `type` is the zero point's, if
/// the node gives none.
Operand applyQuantization(NodeReader& n, std::string_view op, const Operand& x,
                          const Quantization& quantization, DataType type) {
  const auto [scaleInput, givenAxis, blockSize] = quantization;
  Shape shape(x.rank(), 1);
  const std::int64_t count = n[scaleInput].descriptor().elementCount();
  const std::int64_t axis = count > 1 ? fromFront(givenAxis, x.rank()) : 0;
  if (count > 1) shape[axis] = count;
  if (count > 1 && (blockSize > 0 || n[scaleInput].rank() == x.rank())) {
    shape = n[scaleInput].shape();
  }
  Operands parameters = {reshaped(n[scaleInput], shape),
                         n.optional(scaleInput + 1)
                             ? parameterAs(n, scaleInput + 1, shape)
                             : n.builder().constant(n.filledTensor({type, shape}, 0))};
  // WebNN's blocks divide the axis evenly, and ONNX's last one may be short.
  if (count > 1 && blockSize > 0 && x.shape()[axis] % blockSize != 0) {
    Ints blocks = n.tablePositions(x.shape()[axis]);
    for (std::int64_t& block : blocks) block /= blockSize;
    for (Operand& parameter : parameters) parameter = gathered(parameter, axis, blocks);
  }
  return apply(op, {x, parameters[0], parameters[1]});
}

Quantization readQuantization(NodeReader& n) {
  return {1, n.integer("axis", 1), checkedSize("block_size", n.integer("block_size", 0), 0)};
}

/// Newer opsets can name another type than the scale's for the arithmetic.
void refuseOtherPrecision(NodeReader& n, std::string_view attribute) {
  const std::int64_t type = n.integer(attribute, 0);
  refuseUnless(type == 0 || dataType(type) == n[1].dataType(), "{} is not the scale's type",
               attribute);
}

Operands lowerQuantizeLinear(NodeReader& n) {
  n.ignore({"saturate"});  // It is for eight-bit floats.
  refuseOtherPrecision(n, "precision");
  const std::int64_t type = n.integer("output_dtype", 0);
  return {applyQuantization(n, "quantizeLinear", converted(n[0], n[1].dataType()),
                            readQuantization(n), type == 0 ? DataType::Uint8 : dataType(type))};
}

Operands lowerDequantizeLinear(NodeReader& n) {
  refuseOtherPrecision(n, "output_dtype");
  return {applyQuantization(n, "dequantizeLinear", n[0], readQuantization(n), n[0].dataType())};
}

Operands lowerDynamicQuantizeLinear(NodeReader& n) {
  const Operand x = n[0];
  const Operand low = min(apply("reduceMin", {x}), scalar(x, 0));
  const Operand range = max(apply("reduceMax", {x}), scalar(x, 0)) - low;
  // ONNX's reference gives a tensor of zeros the range 1.
  const Operand one = scalar(x, 1);
  const Operand scale = select(apply("equal", {range, scalar(x, 0)}), one, range) / scalar(x, 255);
  const Operand zeroPoint = apply(
      "quantizeLinear", {apply("neg", {low}), scale, n.builder().constant(DataType::Uint8, 0)});
  const Shape ones(x.rank(), 1);
  return {apply("quantizeLinear", {x, reshaped(scale, ones), reshaped(zeroPoint, ones)}), scale,
          zeroPoint};
}

/// An input that its scale and zero point follow, in float32.
Operand dequantized(NodeReader& n, std::size_t input, std::int64_t axis) {
  refuseUnless(n[input + 1].dataType() == DataType::Float32, "a scale is not float32");
  return applyQuantization(n, "dequantizeLinear", n[input], {input + 1, axis}, n[input].dataType());
}

Operand requantized(NodeReader& n, const Operand& y) {
  constexpr std::size_t kOutputScale = 6;
  return applyQuantization(n, "quantizeLinear", y, {kOutputScale}, DataType::Uint8);
}

Operands lowerQLinearMatMul(NodeReader& n) {
  return {requantized(n, matrixProduct(dequantized(n, 0, -2), dequantized(n, 3, -1)))};
}

/// The bias is in units of the product of the two scales.
Operands lowerQLinearConv(NodeReader& n) {
  constexpr std::size_t kBias = 8;
  const Operand bias =
      n.optional(kBias) ? cast(n[kBias], DataType::Float32) * (n[1] * n[4]) : Operand{};
  return {requantized(n, convolve(n, dequantized(n, 0, 1), dequantized(n, 3, 0), bias))};
}

/// WebNN multiplies only floats. This many products of differences of bytes add up exactly in
/// float32: 256 * 255 * 255 is under 2^24.
constexpr std::int64_t kExactTerms = 256;

/// An input less its zero point, which is two inputs later, in float32.
Operand centred(NodeReader& n, std::size_t input, std::int64_t axis) {
  const Operand x = cast(n[input], DataType::Float32);
  if (!n.optional(input + 2)) return x;
  const Operand zero = cast(n[input + 2], DataType::Float32);
  const bool isList = zero.rank() == 1 && zero.shape()[0] > 1;
  return x - (isList ? alongAxis(zero, fromFront(axis, x.rank()), x.rank()) : zero);
}

/// The `int32` sum of `part(start, size)` over runs of at most `step` of `total` terms.
Operand sumInParts(std::int64_t total, std::int64_t step,
                   const std::function<Operand(std::int64_t, std::int64_t)>& part) {
  refuseUnless(total <= step * kMaxSequenceLength, "its sums have {} terms, and the limit is {}",
               total, step * kMaxSequenceLength);
  Operand sum;
  for (std::int64_t start = 0; start < total; start += step) {
    const Operand term = cast(part(start, std::min(step, total - start)), DataType::Int32);
    sum = sum ? sum + term : term;
  }
  return sum;
}

Operands lowerMatMulInteger(NodeReader& n) {
  const Operand a = centred(n, 0, -2);
  const Operand b = centred(n, 1, -1);
  const std::int64_t aAxis = fromFront(-1, a.rank());
  const std::int64_t bAxis = b.rank() == 1 ? 0 : fromFront(-2, b.rank());
  expect(a.shape()[aAxis] == b.shape()[bAxis], "the matrices do not fit together");
  return {sumInParts(a.shape()[aAxis], kExactTerms, [&](std::int64_t start, std::int64_t size) {
    return matrixProduct(sliceAxis(a, aAxis, start, size), sliceAxis(b, bAxis, start, size));
  })};
}

Operands lowerConvInteger(NodeReader& n) {
  const Operand x = centred(n, 0, 1);
  const Operand filter = centred(n, 1, 0);
  const Shape around = aroundAxis(filter.shape(), fromFront(1, filter.rank()));
  if (around[1] * around[2] <= kExactTerms) {
    return {cast(convolve(n, x, filter, {}), DataType::Int32)};
  }
  refuseUnless(n.integer("group", 1) == 1 && around[2] <= kExactTerms,
               "its sums are too long to be exact in float32");
  expect(x.rank() > 1 && x.shape()[1] == around[1], "the filter does not fit the input");
  return {
      sumInParts(around[1], kExactTerms / around[2], [&](std::int64_t start, std::int64_t size) {
        return convolve(n, sliceAxis(x, 1, start, size), sliceAxis(filter, 1, start, size), {});
      })};
}

}  // namespace

Lowerings quantizationLowerings() {
  return {
      {"ConvInteger", lowerConvInteger},
      {"DequantizeLinear", lowerDequantizeLinear},
      {"DynamicQuantizeLinear", lowerDynamicQuantizeLinear},
      {"MatMulInteger", lowerMatMulInteger},
      {"QLinearConv", lowerQLinearConv},
      {"QLinearMatMul", lowerQLinearMatMul},
      {"QuantizeLinear", lowerQuantizeLinear},
  };
}

}  // namespace nnconform::onnx
