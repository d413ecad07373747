// Results that an overflow or a multiplied padding would spoil, on each variant of both backends.
// The data is exact in any order of evaluation, so each element has one correct value.

#include <cmath>
#include <memory>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "accelerated/opencl/backend.h"
#include "accelerated/simd/backend.h"
#include "opset/builder.h"
#include "opset/operators/convolution.h"
#include "opset/operators/reduction.h"
#include "reference/reference.h"

namespace nnconform {
namespace {

class ExtremeValues : public testing::Test {
 protected:
  ExtremeValues() {
    for (const std::string& target : simdTargets()) {
      backends_.emplace_back(target, makeSimdBackend(2, target));
    }
    if (openClDevices().empty()) return;
    OpenClOptions options = OpenClOptions::fromEnvironment();
    for (const KernelShape shape : {KernelShape::Cpu, KernelShape::Gpu}) {
      for (const Specialization policy : {Specialization::Never, Specialization::Always}) {
        options.shape = shape;
        options.specialization = policy;
        backends_.emplace_back(
            fmt::format("opencl, {} shape, {}", shape == KernelShape::Cpu ? "CPU" : "GPU",
                        policy == Specialization::Never ? "generic" : "specialized"),
            makeOpenClBackend(options));
      }
    }
  }

  void expectOutput(const Graph& graph, const std::vector<Tensor>& inputs, const Tensor& expected) {
    for (const auto& [label, backend] : backends_) {
      const Tensor actual = compute(*backend, graph, inputs).front();
      for (std::int64_t i = 0; i < expected.size(); ++i) {
        if (std::isnan(actual.get(i)) && std::isnan(expected.get(i))) continue;
        EXPECT_EQ(actual.get(i), expected.get(i)) << label << ", element " << i;
        if (actual.get(i) != expected.get(i)) break;
      }
    }
  }

  /// Small integers, with an infinity or NaN at the first and the last tap of two filters.
  static Tensor makeFilter(const Descriptor& descriptor, bool hasSpecialValues) {
    Tensor filter(descriptor);
    for (std::int64_t i = 0; i < filter.size(); ++i) filter.set(i, i % 5 - 2);
    if (hasSpecialValues) {
      filter.set(0, INFINITY);
      filter.set(filter.size() - 1, NAN);
    }
    return filter;
  }

  /// Compares a padded convolution with the reference, with a constant filter and a runtime one.
  void checkConvolution(std::string_view op, const Options& options, const Descriptor& image,
                        const Shape& filterShape) {
    Tensor input(image);
    for (std::int64_t i = 0; i < input.size(); ++i) input.set(i, 1 + i % 3);
    const Descriptor descriptor = {image.dataType, filterShape};
    for (const bool isConstant : {true, false}) {
      SCOPED_TRACE(fmt::format("{} of {} by a {} {}", op, toString(image),
                               isConstant ? "constant" : "runtime", toString(descriptor)));
      const Tensor filter = makeFilter(descriptor, true);
      GraphBuilder builder;
      const Operand x = builder.input("x", image);
      const Operand w = isConstant ? builder.constant(filter) : builder.input("w", descriptor);
      const Graph graph = builder.build({{"y", apply(op, {x, w}, options)}});
      const std::vector inputs = isConstant ? std::vector{input} : std::vector{input, filter};
      expectOutput(graph, inputs, reference::evaluate(graph, inputs).front());
      if (isConstant) continue;
      const std::vector finiteInputs = {input, makeFilter(descriptor, false)};
      expectOutput(graph, finiteInputs, reference::evaluate(graph, finiteInputs).front());
    }
  }

  std::vector<std::pair<std::string, std::unique_ptr<Backend>>> backends_;
};

TEST_F(ExtremeValues, Conv2dSkipsPaddingUnderNonFiniteWeights) {
  const auto check = [&](DataType type, const Shape& image, const Shape& filter,
                         InputLayout layout = InputLayout::Nchw) {
    const std::int64_t channelCount = image[layout == InputLayout::Nchw ? 1 : 3];
    const Conv2dOptions options = {
        .padding = {1, 2, 2, 1}, .groups = channelCount / filter[1], .inputLayout = layout};
    checkConvolution("conv2d", options, {type, image}, filter);
  };
  check(DataType::Float32, {2, 3, 9, 37}, {9, 3, 3, 3});
  check(DataType::Float32, {1, 4, 9, 37}, {6, 2, 3, 3});
  check(DataType::Float32, {1, 3, 9, 37}, {3, 1, 3, 3});
  check(DataType::Float32, {1, 1, 9, 37}, {1, 1, 3, 3});
  check(DataType::Float16, {1, 7, 5, 24}, {40, 24, 3, 3}, InputLayout::Nhwc);
  check(DataType::Float32, {1, 96, 3, 3}, {8, 96, 3, 3});  // The GPU shape splits its channels.
}

TEST_F(ExtremeValues, ConvTranspose2dSkipsPaddingUnderNonFiniteWeights) {
  checkConvolution("convTranspose2d", ConvTranspose2dOptions{.strides = {2, 2}},
                   {DataType::Float32, {1, 3, 5, 37}}, {3, 9, 4, 4});
  checkConvolution("convTranspose2d", ConvTranspose2dOptions{.groups = 2},
                   {DataType::Float16, {1, 2, 5, 37}}, {2, 1, 3, 3});
}

TEST_F(ExtremeValues, ReduceProductHasNoIntermediateOverflow) {
  struct Row {
    Number even;  ///< The factor at even indices,
    Number odd;   ///< at odd indices,
    Number last;  ///< and at the last index.
    Number expected;
  };
  const std::vector<Row> rows = {{2, 0.5, 3, 3},
                                 {-0x1p100, 0x1p-100, -5, -5},
                                 {0x1p-140, 0x1p127, 1, 0},
                                 {0x1p100, 0x1p-100, 0x3p-149, 0x3p-149},
                                 {2, 2, -1, -INFINITY},
                                 {2, 2, 0, 0},
                                 {0.5, 0.5, INFINITY, INFINITY},
                                 {0, 1, INFINITY, NAN},
                                 {1, 1, NAN, NAN}};
  constexpr std::int64_t kLength = 40'001;
  const std::int64_t rowCount = std::ssize(rows);
  for (const std::int64_t axis : {0, 1}) {
    Tensor input(
        {DataType::Float32, axis == 1 ? Shape{rowCount, kLength} : Shape{kLength, rowCount}});
    Tensor expected({DataType::Float32, {rowCount}});
    for (std::int64_t r = 0; r < rowCount; ++r) {
      const Row& row = rows[r];
      expected.set(r, row.expected);
      for (std::int64_t i = 0; i < kLength; ++i) {
        input.set(axis == 1 ? r * kLength + i : i * rowCount + r,
                  i + 1 == kLength ? row.last : (i % 2 == 0 ? row.even : row.odd));
      }
    }
    GraphBuilder builder;
    const Operand x = builder.input("x", input.descriptor());
    const Operand y = apply("reduceProduct", {x}, ReduceOptions{.axes = Ints{axis}});
    expectOutput(builder.build({{"y", y}}), {input}, expected);
  }
}

}  // namespace
}  // namespace nnconform
