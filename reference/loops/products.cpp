#include "reference/loops/products.h"

#include "opset/operators/convolution.h"
#include "opset/operators/matrix.h"

namespace nnconform::reference {
namespace {

/// Vectors that start at the positions of `starts`, and go on by `step`.
Vectors stridedVectors(std::size_t input, Walk starts, std::int64_t depth, std::int64_t step,
                       bool interleaved) {
  const auto locate = [starts = std::move(starts), step](std::int64_t index,
                                                         std::span<std::int64_t> offsets) {
    const Run run = {starts[index], std::ssize(offsets), step};
    for (std::int64_t k = 0; k < run.count; ++k) offsets[k] = run[k];
  };
  return {input, depth, locate, interleaved};
}

/// The rows or the columns of each matrix of an input, whose batches broadcast to the output's.
Vectors matrixVectors(const Site& site, std::size_t input, bool columns) {
  const Shape& shape = site.inputShape(input);
  const std::int64_t height = shape[shape.size() - 2];
  const std::int64_t width = shape.back();
  Shape starts(site.outputShape().begin(), site.outputShape().end() - 2);
  Ints strides = broadcastStrides({shape.begin(), shape.end() - 2}, starts);
  for (std::int64_t& stride : strides) stride *= height * width;
  starts.push_back(columns ? width : height);
  strides.push_back(columns ? 1 : width);
  return stridedVectors(input, Walk(starts, strides), columns ? height : width, columns ? width : 1,
                        columns);
}

Product matrixProduct(const Site& site, bool aTranspose, bool bTranspose) {
  const Shape& output = site.outputShape();
  const std::int64_t height = output[output.size() - 2];
  const std::int64_t width = output.back();
  return {elementCount(output) / (height * width),
          height,
          width,
          matrixVectors(site, 0, aTranspose),
          matrixVectors(site, 1, !bTranspose),
          [=](std::int64_t batch, std::int64_t row) {
            return Run{(batch * height + row) * width, width};
          }};
}

/// A tensor's sizes and strides, in a fixed order of its axes.
struct Arranged {
  Arranged(const Shape& shape, std::string_view layout, std::string_view order)
      : size(toLayout(shape, layout, order)), stride(toLayout(stridesOf(shape), layout, order)) {}

  Ints size;
  Ints stride;
};

/// Gives the input position that a filter tap reads for an output position, along spatial axis 0
/// or 1. It may lie outside the input.
using TapSource = std::function<std::int64_t(int axis, std::int64_t position, std::int64_t tap)>;

/// A batch is a group, a row an output pixel, and a column an output channel. A vector's elements
/// go by filter row, filter column and input channel. `filters` gives each column's start.
Product convolutionProduct(const Site& site, InputLayout layout, std::int64_t groups,
                           const Arranged& filter, const Walk& filters, const TapSource& source) {
  const Arranged input(site.inputShape(0), name(layout), "nchw");
  const Arranged output(site.outputShape(), name(layout), "nchw");
  const std::int64_t inChannels = input.size[1] / groups;
  const std::int64_t outChannels = output.size[1] / groups;
  const std::int64_t pixelCount = output.size[0] * output.size[2] * output.size[3];
  const Walk pixels(pick(output.size, {0, 2, 3}), pick(output.stride, {0, 2, 3}));
  const Walk taps({filter.size[2], filter.size[3], inChannels}, pick(filter.stride, {2, 3, 1}));

  const auto locatePatch = [=](std::int64_t index, std::span<std::int64_t> offsets) {
    const std::int64_t x = index % output.size[3];
    const std::int64_t y = index / output.size[3] % output.size[2];
    const std::int64_t image = index % pixelCount / (output.size[2] * output.size[3]);
    const std::int64_t channelStride = input.stride[1];
    const std::int64_t base =
        image * input.stride[0] + index / pixelCount * inChannels * channelStride;
    std::int64_t* next = offsets.data();
    for (std::int64_t i = 0; i < filter.size[2]; ++i) {
      const std::int64_t row = source(0, y, i);
      for (std::int64_t j = 0; j < filter.size[3]; ++j, next += inChannels) {
        const std::int64_t column = source(1, x, j);
        const bool inside =
            row >= 0 && row < input.size[2] && column >= 0 && column < input.size[3];
        const Run run = inside ? Run{base + row * input.stride[2] + column * input.stride[3],
                                     inChannels, channelStride}
                               : Run{kPadding, inChannels, 0};
        for (std::int64_t channel = 0; channel < run.count; ++channel) next[channel] = run[channel];
      }
    }
  };
  const auto locateFilter = [=](std::int64_t index, std::span<std::int64_t> offsets) {
    taps.forEachRun(filters[index], 0, taps.size(), [&](std::int64_t done, Run run) {
      for (std::int64_t k = 0; k < run.count; ++k) offsets[done + k] = run[k];
    });
  };
  return {groups,
          pixelCount,
          outChannels,
          {0, taps.size(), locatePatch},
          {1, taps.size(), locateFilter},
          [=, stride = output.stride[1]](std::int64_t group, std::int64_t pixel) {
            return Run{pixels[pixel] + group * outChannels * stride, outChannels, stride};
          },
          [=](std::int64_t group, std::int64_t /*pixel*/) {
            return Run{group * outChannels, outChannels};
          }};
}

Product matmulProduct(const Site& site) { return matrixProduct(site, false, false); }

Product gemmProduct(const Site& site) {
  const auto& options = site.options<GemmOptions>();
  Product product = matrixProduct(site, options.aTranspose, options.bTranspose);
  if (site.node.has(2)) {
    product.addends = [strides = broadcastStrides(site.inputShape(2), site.outputShape()),
                       width = product.columnCount](std::int64_t /*batch*/, std::int64_t row) {
      return Run{row * strides[0], width, strides[1]};
    };
  }
  return product;
}

/// A cross-correlation: the filter is not flipped.
Product conv2dProduct(const Site& site) {
  const auto& options = site.options<Conv2dOptions>();
  const Arranged filter(site.inputShape(1), name(options.filterLayout), "oihw");
  return convolutionProduct(site, options.inputLayout, options.groups, filter,
                            Walk({filter.size[0]}, {filter.stride[0]}),
                            [&options](int axis, std::int64_t position, std::int64_t tap) {
                              return position * options.strides[axis] - options.padding[2L * axis] +
                                     tap * options.dilations[axis];
                            });
}

/// The adjoint of `conv2d`: an output reads the inputs whose windows would cover it.
Product convTranspose2dProduct(const Site& site) {
  const auto& options = site.options<ConvTranspose2dOptions>();
  const Arranged filter(site.inputShape(1), name(options.filterLayout), "oihw");
  const std::int64_t groupStride = filter.size[1] / options.groups * filter.stride[1];
  return convolutionProduct(
      site, options.inputLayout, options.groups, filter,
      Walk({options.groups, filter.size[0]}, {groupStride, filter.stride[0]}),
      [&options](int axis, std::int64_t position, std::int64_t tap) {
        const std::int64_t start =
            position + options.padding[2L * axis] - tap * options.dilations[axis];
        return start % options.strides[axis] == 0 ? start / options.strides[axis] : kPadding;
      });
}

const std::map<std::string_view, Product (*)(const Site&)>& products() {
  static const std::map<std::string_view, Product (*)(const Site&)> kAll = {
      {"matmul", matmulProduct},
      {"gemm", gemmProduct},
      {"conv2d", conv2dProduct},
      {"convTranspose2d", convTranspose2dProduct}};
  return kAll;
}

}  // namespace

Vectors Vectors::rowsOf(std::size_t input, std::int64_t depth) {
  return stridedVectors(input, Walk({kMaxDimension}, {depth}), depth, 1, false);
}

bool isProduct(const Node& node) { return products().contains(node.op->name); }

Product productOf(const Site& site) { return products().at(site.node.op->name)(site); }

}  // namespace nnconform::reference
