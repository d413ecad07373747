// Convolutions and pools.

#include <algorithm>

#include "opset/onnx/import/lowerings.h"
#include "opset/operators/convolution.h"
#include "opset/operators/pooling.h"

namespace nnconform::onnx {
namespace {

enum AutoPad : std::uint8_t { kExplicit, kValid, kSameUpper, kSameLower };

/// A window along one spatial axis.
struct WindowAxis {
  std::int64_t inputSize = 1;
  std::int64_t size = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t before = 0;
  std::int64_t after = 0;

  std::int64_t span() const { return (size - 1) * dilation + 1; }

  /// An odd cell goes at the end only for SAME_UPPER.
  void sharePadding(std::int64_t total, AutoPad mode) {
    total = std::max<std::int64_t>(total, 0);
    before = mode == kSameUpper ? total / 2 : total - total / 2;
    after = total - before;
  }
};
using Window = std::vector<WindowAxis>;

AutoPad autoPad(NodeReader& n) {
  constexpr std::array<std::string_view, 4> kModes = {"NOTSET", "VALID", "SAME_UPPER",
                                                      "SAME_LOWER"};
  // Some exporters write an empty string for the default.
  if (n.text("auto_pad", "").empty()) return kExplicit;
  return static_cast<AutoPad>(n.choice("auto_pad", kModes));
}

/// A list attribute of `count` sizes, whose least value is also its default.
Ints sizeList(NodeReader& n, std::string_view name, std::int64_t count, std::int64_t least) {
  Ints sizes = n.list(name);
  if (sizes.empty()) sizes.assign(count, least);
  expect(std::ssize(sizes) == count, "{} has {} items, and must have {}", name, sizes.size(),
         count);
  for (const std::int64_t size : sizes) checkedSize(name, size, least);
  return sizes;
}

/// With the padding that `pads` gives. A filter, if there is one, gives the window's size.
Window readWindow(NodeReader& n, const Operand& input, const Operand& filter) {
  const std::int64_t count = input.rank() - 2;
  expect(count > 0 && (!filter || filter.rank() == input.rank()),
         "the input has rank {}, which must be at least 3 and that of any filter", input.rank());
  Ints sizes = sizeList(n, "kernel_shape", count, 1);
  if (filter) sizes = pick(filter.shape(), axisRange(2, filter.rank()));
  const Ints strides = sizeList(n, "strides", count, 1);
  const Ints dilations = sizeList(n, "dilations", count, 1);
  const Ints pads = sizeList(n, "pads", 2 * count, 0);
  Window window;
  for (std::int64_t i = 0; i < count; ++i) {
    window.push_back(
        {input.shape()[2 + i], sizes[i], strides[i], dilations[i], pads[i], pads[count + i]});
  }
  return window;
}

Window readPaddedWindow(NodeReader& n, const Operand& input, const Operand& filter) {
  Window window = readWindow(n, input, filter);
  if (const AutoPad mode = autoPad(n); mode >= kSameUpper) {
    for (WindowAxis& axis : window) {
      const std::int64_t lastStart = (axis.inputSize - 1) / axis.stride * axis.stride;
      axis.sharePadding(lastStart + axis.span() - axis.inputSize, mode);
    }
  }
  return window;
}

/// A sequence is an image of height 1.
Operand asImage(const Operand& x) { return x.rank() == 3 ? unsqueezed(x, 2) : x; }

Operand fromImage(const Operand& image, std::int64_t rank) {
  return rank == 3 ? reshape(image, pick(image.shape(), {0, 1, 3})) : image;
}

template <class WindowOptions>
WindowOptions optionsFor(const Window& window) {
  refuseUnless(window.size() <= 2, "WebNN has no window of {} dimensions", window.size());
  const WindowAxis height = window.size() == 2 ? window[0] : WindowAxis{};
  const WindowAxis& width = window.back();
  WindowOptions options;
  options.padding = {height.before, height.after, width.before, width.after};
  options.strides = {height.stride, width.stride};
  options.dilations = {height.dilation, width.dilation};
  if constexpr (std::is_same_v<WindowOptions, Pool2dOptions>) {
    options.windowDimensions = {height.size, width.size};
  }
  return options;
}

Operands lowerConvTranspose(NodeReader& n) {
  Window window = readWindow(n, n[0], n[1]);
  const AutoPad mode = autoPad(n);
  Ints extra = sizeList(n, "output_padding", std::ssize(window), 0);
  Ints sizes = n.list("output_shape");
  if (sizes.size() == window.size() + 2) sizes.erase(sizes.begin(), sizes.begin() + 2);
  expect(sizes.empty() || sizes.size() == window.size(), "output_shape has {} items", sizes.size());
  for (std::size_t i = 0; i < window.size(); ++i) {
    WindowAxis& axis = window[i];
    if (!sizes.empty() || mode >= kSameUpper) {
      const std::int64_t full = (axis.inputSize - 1) * axis.stride + axis.span() + extra[i];
      const std::int64_t wanted =
          sizes.empty() ? axis.inputSize * axis.stride : checkedSize("output_shape", sizes[i]);
      refuseUnless(wanted <= full || !sizes.empty(), "auto_pad would need negative padding");
      axis.sharePadding(full - wanted, mode);
      extra[i] += std::max<std::int64_t>(wanted - full, 0);
    }
    // WebNN's extra cells must be fewer than the stride, so first take back those that were
    // cropped.
    const std::int64_t restored = std::min(extra[i], axis.after);
    extra[i] -= restored;
    axis.after -= restored;
  }
  auto options = optionsFor<ConvTranspose2dOptions>(window);
  options.outputPadding = {extra.size() == 2 ? extra[0] : 0, extra.back()};
  options.groups = n.integer("group", 1);
  return {
      fromImage(apply("convTranspose2d", {asImage(n[0]), asImage(n[1]), n.optional(2)}, options),
                n[0].rank())};
}

/// Pads for the one more window that `ceil_mode` adds, unless it would start beyond the input.
void roundUp(WindowAxis& axis) {
  const std::int64_t travel = axis.inputSize + axis.before + axis.after - axis.span();
  const std::int64_t lastStart = (travel + axis.stride - 1) / axis.stride * axis.stride;
  if (lastStart < axis.inputSize + axis.before) axis.after += lastStart - travel;
}

/// With `countsPadding`, the given padding is zeros that take part. What `ceil_mode` adds never
/// does.
Operand pool(NodeReader& n, std::string_view op, Operand x, bool countsPadding) {
  Window window = readPaddedWindow(n, x, {});
  const bool roundsUp = n.flag("ceil_mode") && autoPad(n) == kExplicit;
  for (std::int64_t i = 0; i < std::ssize(window); ++i) {
    WindowAxis& axis = window[i];
    const std::int64_t after = axis.after;
    if (roundsUp) roundUp(axis);
    if (!countsPadding) continue;
    x = padAxis(x, 2 + i, std::exchange(axis.before, 0), after);
    axis.after -= after;
  }
  if (window.size() <= 2 || op != "maxPool2d") {
    return fromImage(apply(op, {asImage(x)}, optionsFor<Pool2dOptions>(window)), x.rank());
  }
  // A maximum can be taken along each axis in turn. A sum would round differently.
  for (std::int64_t i = 0; i < std::ssize(window); ++i) {
    Shape shape = x.shape();
    const Shape around = aroundAxis(shape, 2 + i);
    x = apply(op, {reshape(x, {around[0], 1, around[1], around[2]})},
              optionsFor<Pool2dOptions>({window[i], {}}));
    shape[2 + i] = x.shape()[2];
    x = reshape(x, shape);
  }
  return x;
}

Operands lowerMaxPool(NodeReader& n) {
  n.ignore({"storage_order"});  // It is for the indices, which WebNN does not give.
  return {pool(n, "maxPool2d", n[0], false)};
}

Operands lowerAveragePool(NodeReader& n) {
  return {pool(n, "averagePool2d", n[0], n.flag("count_include_pad"))};
}

Operands lowerLpPool(NodeReader& n) {
  const std::int64_t order = checkedSize("p", n.integer("p", 2));
  if (order == 2) return {pool(n, "l2Pool2d", n[0], false)};
  // The p-norm of x is the 2-norm of |x|^(p/2), to the power 2/p.
  const Operand x = widenFloat16(n[0]);
  const Operand powers = apply("pow", {apply("abs", {x}), scalar(x, order / 2.0L)});
  const Operand norm = apply("pow", {pool(n, "l2Pool2d", powers, false), scalar(x, 2.0L / order)});
  return {converted(norm, n[0].dataType())};
}

Operand poolGlobally(const Operand& x, std::string_view pool, std::string_view reduction) {
  expect(x.rank() >= 3, "the input has rank {}, which must be at least 3", x.rank());
  return x.rank() == 4 ? apply(pool, {x}) : reduceKeeping(reduction, x, axisRange(2, x.rank()));
}

Operands lowerGlobalLpPool(NodeReader& n) {
  const std::int64_t order = n.integer("p", 2);
  refuseUnless(order == 1 || order == 2, "p is {}, and only 1 and 2 can be loaded", order);
  if (order == 2) return {poolGlobally(n[0], "l2Pool2d", "reduceL2")};
  return {reduceKeeping("reduceL1", n[0], axisRange(2, n[0].rank()))};
}

}  // namespace

Operand convolve(NodeReader& node, const Operand& input, const Operand& filter,
                 const Operand& bias) {
  auto options = optionsFor<Conv2dOptions>(readPaddedWindow(node, input, filter));
  options.groups = node.integer("group", 1);
  return fromImage(apply("conv2d", {asImage(input), asImage(filter), bias}, options), input.rank());
}

Lowerings windowLowerings() {
  return {
      {"AveragePool", lowerAveragePool},
      {"Conv", [](NodeReader& n) { return Operands{convolve(n, n[0], n[1], n.optional(2))}; }},
      {"ConvTranspose", lowerConvTranspose},
      {"GlobalAveragePool",
       [](NodeReader& n) { return Operands{poolGlobally(n[0], "averagePool2d", "reduceMean")}; }},
      {"GlobalLpPool", lowerGlobalLpPool},
      {"GlobalMaxPool",
       [](NodeReader& n) { return Operands{poolGlobally(n[0], "maxPool2d", "reduceMax")}; }},
      {"LpPool", lowerLpPool},
      {"MaxPool", lowerMaxPool},
  };
}

}  // namespace nnconform::onnx
