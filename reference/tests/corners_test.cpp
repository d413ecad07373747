// The canonical result in each corner that the specification leaves open, worked out by hand.

#include "opset/operators/activation.h"
#include "opset/operators/convolution.h"
#include "opset/operators/elementwise.h"
#include "opset/operators/matrix.h"
#include "opset/operators/movement.h"
#include "opset/operators/normalization.h"
#include "opset/operators/pooling.h"
#include "opset/operators/recurrent.h"
#include "opset/operators/reduction.h"
#include "opset/operators/resample.h"
#include "reference/tests/evaluating.h"

namespace nnconform {
namespace {

constexpr Number kInf = INFINITY;
constexpr Number kNan = NAN;

Tensor floats(const std::vector<Number>& values) { return listOf(kF32, values); }
Tensor ints(const std::vector<Number>& values) { return listOf(DataType::Int32, values); }
Tensor line(const std::vector<Number>& values, DataType type = kF32) {
  return {{type, {1, 1, 1, std::ssize(values)}}, values};
}

void expectValues(const Tensor& result, const std::vector<Number>& values) {
  const std::vector<Number> expected = listOf(result.dataType(), values).values();
  EXPECT_TRUE(std::ranges::equal(result.values(), expected, isSame))
      << testing::PrintToString(result.values()) << " is not " << testing::PrintToString(expected);
}

TEST(Corners, SignsOfZero) {
  expectValues(resultOf("max", {floats({-0.0, 0}), floats({0, -0.0})}), {0, 0});
  expectValues(resultOf("min", {floats({-0.0, 0}), floats({0, -0.0})}), {-0.0, -0.0});
  expectValues(resultOf("relu", {floats({-0.0})}), {0});
  expectValues(resultOf("sign", {floats({-0.0, kNan})}), {0, 0});
  expectValues(resultOf("reduceSum", {floats({-0.0, -0.0})}), {-0.0});
  expectValues(resultOf("reduceSum", {floats({-0.0, 0})}), {0});
  expectValues(resultOf("reduceSum", {floats({1, -1})}), {0});
  expectValues(resultOf("gelu", {floats({-1e30, -kInf})}), {-0.0, -0.0});
  const Tensor negative({kF32, {40, 40}}, {-1});
  expectValues(resultOf("reduceMax", {resultOf("matmul", {Tensor({kF32, {40, 40}}), negative})}),
               {-0.0});
}

TEST(Corners, NaNSpreadsAndIsPositive) {
  for (const char* op : {"reduceMax", "reduceMin"})
    expectValues(resultOf(op, {floats({1, kNan, 2})}), {kNan});
  for (const char* op : {"relu", "clamp", "hardSigmoid"})
    expectValues(resultOf(op, {floats({kNan})}), {kNan});
  EXPECT_EQ(resultOf("sub", {floats({kInf}), floats({kInf})}).elements<std::uint32_t>()[0],
            0x7fc00000U);
  expectValues(resultOf("argMin", {floats({5, 3, kNan, 1, kNan})}, ArgMinMaxOptions{}), {2});
  expectValues(resultOf("argMax", {floats({-0.0, 0})}, ArgMinMaxOptions{}), {0});
  expectValues(resultOf("notEqual", {floats({kNan}), floats({kNan})}), {1});
  expectValues(resultOf("greaterOrEqual", {floats({kNan}), floats({kNan})}), {0});
  expectValues(resultOf("clamp", {floats({-9, 9})}, ClampOptions{kNan, 1}), {-9, 1});
}

TEST(Corners, MovementKeepsANaNsPayload) {
  Tensor x({kF32, {1}});
  x.elements<std::uint32_t>()[0] = 0xff812345;
  EXPECT_TRUE(resultOf("reverse", {x}) == x);
  EXPECT_TRUE(resultOf("where", {listOf(DataType::Uint8, {2}), x, floats({kInf})}) == x);
}

TEST(Corners, InfinitiesGiveLimits) {
  expectValues(resultOf("softsign", {floats({-kInf, kInf})}), {-1, 1});
  expectValues(resultOf("hardSwish", {floats({-kInf, kInf})}), {-0.0, kInf});
  expectValues(resultOf("prelu", {floats({2, -2}), floats({kInf})}), {2, -kInf});
  expectValues(resultOf("softmax", {floats({-kInf, 7})}, SoftmaxOptions{}), {0, 1});
  expectValues(resultOf("softmax", {floats({kInf, 7})}, SoftmaxOptions{}), {kNan, kNan});
  expectValues(resultOf("reduceLogSumExp", {floats({-kInf, -kInf})}), {-kInf});
  expectValues(resultOf("reduceLogSumExp", {floats({kInf, 1})}), {kInf});
  expectValues(resultOf("pow", {floats({kNan, 1, -2, -2}), floats({0, kNan, 3, 0.5})}),
               {1, 1, -8, kNan});
  const Tensor one({kF32, {1, 1}}, {1});
  expectValues(resultOf("gemm", {one, one, floats({kInf})}, GemmOptions{.beta = 0}), {kNan});
  expectValues(
      resultOf("conv2d", {line({2}), line({kInf, 3})}, Conv2dOptions{.padding = {0, 0, 1, 0}}),
      {6});
}

TEST(Corners, NothingOverflowsInsideAFormula) {
  expectValues(resultOf("l2Pool2d", {line({300, 400}, kF16)}), {500});
  expectValues(resultOf("reduceLogSumExp", {floats({100})}), {100});
  expectValues(resultOf("reduceLogSum", {listOf(kF16, {65504, 65504, 65504, 65504})}),
               {12.4765625});
  expectValues(resultOf("reduceSum", {Tensor({kF16, {4096}}, {1})}), {4096});
  std::vector<Number> factors(40, 0x1p100);
  factors.resize(80, 0x1p-100);
  expectValues(resultOf("reduceProduct", {floats(factors)}), {1});
  expectValues(resultOf("hardSwish", {listOf(kF16, {11000})}), {11000});
}

TEST(Corners, IntegersWrapAndNeverTrap) {
  constexpr Number kMin = INT32_MIN;
  expectValues(resultOf("add", {ints({INT32_MAX}), ints({1})}), {kMin});
  expectValues(resultOf("abs", {ints({kMin})}), {kMin});
  expectValues(resultOf("div", {ints({kMin, 7, -7}), ints({-1, 0, 2})}), {kMin, 0, -3});
  expectValues(resultOf("pow", {ints({0, 2, 1, -1, 3}), ints({0, -1, -5, -5, 21})}),
               {1, 0, 1, -1, 1870418611});
  expectValues(resultOf("max", {ints({16777216}), ints({16777217})}), {16777217});
  const Tensor top = listOf(DataType::Uint64, {UINT64_MAX});
  expectValues(resultOf("mul", {top, top}), {1});
}

TEST(Corners, Casts) {
  expectValues(
      resultOf("cast", {floats({-0.9, 200.7, 1e9, -5, kNan})}, CastOptions{DataType::Uint8}),
      {0, 200, 255, 0, 0});
  expectValues(resultOf("cast", {floats({65519, 65520, 2049})}, CastOptions{kF16}),
               {65504, kInf, 2048});
  expectValues(resultOf("cast", {listOf(DataType::Int8, {-1})}, CastOptions{DataType::Uint32}),
               {UINT32_MAX});
  // Through a double this would land on a tie, and round down.
  expectValues(
      resultOf("cast", {listOf(DataType::Int64, {0x1p60L + 0x1p36L + 1})}, CastOptions{kF32}),
      {0x1p60 + 0x1p37});
}

TEST(Corners, OptionsAreCastToTheInputsType) {
  expectValues(resultOf("clamp", {ints({0})}, ClampOptions{3.9}), {4});
  const Tensor tiny({kF16, {1, 2}}, {0x1p-20, -0x1p-20});
  expectValues(resultOf("layerNormalization", {tiny}, LayerNormalizationOptions{.epsilon = 1e-8}),
               {1, -1});
}

TEST(Corners, Quantization) {
  expectValues(resultOf("quantizeLinear", {floats({0.5, 1.5, kNan, kInf, -kInf}), floats({1}),
                                           listOf(DataType::Int4, {1})}),
               {1, 3, 1, 7, -8});
  expectValues(resultOf("dequantizeLinear", {ints({16777217}), floats({1}), ints({16777216})}),
               {1});
}

TEST(Corners, IndicesAreClampedAndTheLastUpdateWins) {
  expectValues(resultOf("gather", {floats({1, 2}), ints({10, -10, -1})}), {2, 1, 2});
  expectValues(resultOf("gather", {floats({1, 2, 3}), listOf(DataType::Uint32, {UINT32_MAX - 1})}),
               {3});
  expectValues(resultOf("scatterElements", {floats({0, 0}), ints({1, -1, 9}), floats({1, 2, 3})}),
               {0, 3});
}

TEST(Corners, Windows) {
  Pool2dOptions options = {
      .windowDimensions = {{1, 2}}, .strides = {1, 2}, .outputShapeRounding = Rounding::Ceil};
  expectValues(resultOf("averagePool2d", {line({1, 2, 3, 4, 5})}, options), {1.5, 3.5, 5});
  options.padding = {0, 0, 3, 0};
  expectValues(resultOf("maxPool2d", {line({-3})}, options), {0, -3});
  expectValues(resultOf("maxPool2d", {line({-kInf})}, options), {0, -kInf});
  expectValues(resultOf("maxPool2d", {line({-3}, DataType::Int8)}, options), {0, -3});
  expectValues(resultOf("averagePool2d", {line({-3})}, options), {0, -3});
}

TEST(Corners, Resampling) {
  expectValues(resultOf("resample2d", {line({1, 2, 3, 4})}, Resample2dOptions{.sizes = {{1, 2}}}),
               {1, 3});
  const Tensor ramp = line({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13});
  EXPECT_EQ(resultOf("resample2d", {ramp}, Resample2dOptions{.sizes = {{1, 17}}}).get(8), 6);
  const Resample2dOptions halve = {.mode = Interpolation::Linear, .sizes = {{1, 2}}};
  expectValues(resultOf("resample2d", {line({0, 1, 1, 2}, DataType::Uint8)}, halve), {0, 2});
  expectValues(resultOf("resample2d", {line({1, kInf})}, halve), {1, kInf});
}

TEST(Corners, TheOutputPeepholeReadsTheOldCellState) {
  const Tensor zero({kF32, {1, 1}});
  const Tensor weights({kF32, {4, 1}});
  const Tensor biases({kF32, {4}});
  const Tensor hidden = resultOf("lstmCell",
                                 {zero, weights, weights, zero, Tensor({kF32, {1, 1}}, {1}), biases,
                                  biases, floats({0, 1, 0})},
                                 LstmCellOptions{1});
  EXPECT_NEAR(hidden.get(0), 0.33783, 1e-5);  // ONNX's equations give 0.28765.
}

}  // namespace
}  // namespace nnconform
