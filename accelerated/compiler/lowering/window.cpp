// Convolutions, pools and resampling. Inside, every image is [n, c, h, w] by its strides.

#include <algorithm>
#include <numeric>

#include "accelerated/compiler/lowering/rules.h"
#include "opset/operators/convolution.h"
#include "opset/operators/pooling.h"
#include "opset/operators/resample.h"

namespace nnconform::compiler {
namespace {

View relabel(const View& view, std::string_view from, std::string_view to) {
  return view.permuted(layoutPermutation(from, to));
}

bool hasChannelsLast(const View& image) {
  return image.shape[1] > 1 && std::abs(image.strides[1]) == 1;
}

View allocateImage(Emitter& emitter, DataType type, const Shape& shape, bool channelsLast) {
  return emitter.allocate(type, shape, layoutPermutation("nchw", channelsLast ? "nhwc" : "nchw"));
}

template <class Struct>
Window windowOf(const Struct& options, const Ints& sizes) {
  return {{{sizes[0], options.strides[0], options.dilations[0], options.padding[0]},
           {sizes[1], options.strides[1], options.dilations[1], options.padding[2]}}};
}

/// The part of a convolution's site that every phase of it shares.
struct Convolver {
  const Site& site;
  View input;
  View output;
  bool channelsLast = false;

  Convolver(const Site& where, InputLayout layout, const Shape& filter, std::int64_t groups)
      : site(where), input(relabel(site[0], name(layout), "nchw")) {
    const Shape shape = toLayout(site.shape(), name(layout), "nchw");
    const bool prefersLast =
        site.emitter.target().prefersChannelsLast({shape, filter, groups, hasChannelsLast(input)});
    if (prefersLast && input.shape[1] > 1 && !hasChannelsLast(input)) {
      // Once here, where the step that computes the input may take it over.
      const View turned = allocateImage(site.emitter, input.type, input.shape, true);
      site.emitter.copy(input, turned);
      input = turned;
    }
    channelsLast = prefersLast || layout == InputLayout::Nhwc;
    output = allocateImage(site.emitter, site.type(), shape, channelsLast);
  }

  /// A 1x1 convolution that visits each cell once is a matrix product.
  std::optional<View> asProduct(const Convolution& how, const View& filter,
                                const Shape& shape) const {
    for (const int axis : {0, 1}) {
      const WindowAxis& window = how.window.at(axis);
      if (how.groups != 1 || window.size != 1 || window.stride != 1 || window.padding != 0 ||
          shape[2 + axis] != input.shape[2 + axis]) {
        return std::nullopt;
      }
    }
    const std::optional<View> planes =
        input.reshaped({shape[0], input.shape[1], shape[2] * shape[3]});
    if (!planes) return std::nullopt;
    const View weights = filter.split({shape[1], input.shape[1]});
    if (!channelsLast) return multiply(site.emitter, weights, *planes).split(shape);
    const View pixels =
        multiply(site.emitter, planes->permuted({0, 2, 1}), weights.permuted({1, 0}));
    return pixels.permuted({0, 2, 1}).split(shape);
  }

  Term bias(Formula& formula) const { return formula.load(placeAlong(site[2], {1}, 4)); }

  void emit(const Convolution& how, const View& filter, const View& part) const {
    std::optional<View> sums = asProduct(how, filter, part.shape);
    if (!sums && !site.has(2)) {
      site.emitter.emit(how, {input, filter}, part);
      return;
    }
    if (!sums) {
      sums = allocateImage(site.emitter, DataType::Float32, part.shape, channelsLast);
      site.emitter.emit(how, {input, filter}, *sums);
    }
    Formula formula(site.emitter);
    const Term y = formula.load(*sums);
    formula.storeTo({site.has(2) ? y + bias(formula) : y}, {part});
  }
};

Views lowerConv2d(const Site& site) {
  const auto& options = site.options<Conv2dOptions>();
  const View filter = relabel(site[1], name(options.filterLayout), "oihw");
  const Convolver convolver(site, options.inputLayout, filter.shape, options.groups);
  convolver.emit({windowOf(options, pick(filter.shape, {2, 3})), options.groups}, filter,
                 convolver.output);
  return {relabel(convolver.output, "nchw", name(options.inputLayout))};
}

/// The outputs `first`, `first + stride`, ... of a transposed convolution along one axis. They all
/// use the taps `lastTap`, `lastTap - tapStep`, ..., as an ordinary convolution with this window.
struct Phase {
  std::int64_t first;
  std::int64_t count;
  std::int64_t lastTap;
  std::int64_t tapStep;
  WindowAxis window;
};

/// Input cell i and tap t reach the output `i * stride + t * dilation - padding`.
std::vector<Phase> phasesOf(const WindowAxis& axis, std::int64_t outputSize) {
  const std::int64_t common = std::gcd(axis.stride, axis.dilation);
  const std::int64_t tapStep = axis.stride / common;
  std::vector<Phase> phases;
  for (std::int64_t tap = std::max<std::int64_t>(axis.size - tapStep, 0); tap < axis.size; ++tap) {
    const std::int64_t reach = tap * axis.dilation - axis.padding;
    const std::int64_t first = (reach % axis.stride + axis.stride) % axis.stride;
    if (first >= outputSize) continue;
    phases.push_back(
        {first,
         (outputSize - first - 1) / axis.stride + 1,
         tap,
         tapStep,
         {tap / tapStep + 1, 1, axis.dilation / common, (reach - first) / axis.stride}});
  }
  return phases;
}

Views lowerConvTranspose2d(const Site& site) {
  const auto& options = site.options<ConvTranspose2dOptions>();
  const View given = relabel(site[1], name(options.filterLayout), "iohw");
  const std::int64_t depth = given.shape[0] / options.groups;
  const View grouped =
      given.split({options.groups, depth, given.shape[1], given.shape[2], given.shape[3]});
  const View filter = site.emitter.reshape(
      grouped.permuted({0, 2, 1, 3, 4}),
      {options.groups * given.shape[1], depth, given.shape[2], given.shape[3]});
  const Convolver convolver(site, options.inputLayout, filter.shape, options.groups);
  const View& output = convolver.output;

  const Window window = windowOf(options, pick(filter.shape, {2, 3}));
  const std::vector<Phase> rows = phasesOf(window[0], output.shape[2]);
  const std::vector<Phase> columns = phasesOf(window[1], output.shape[3]);
  if (std::ssize(rows) < std::min(window[0].stride, output.shape[2]) ||
      std::ssize(columns) < std::min(window[1].stride, output.shape[3])) {
    // No tap reaches some outputs.
    Formula formula(site.emitter);
    formula.storeTo({site.has(2) ? convolver.bias(formula) : formula.constant(site.type(), 0)},
                    {output});
  }
  for (const Phase& row : rows) {
    for (const Phase& column : columns) {
      convolver.emit({{row.window, column.window}, options.groups},
                     filter.sliced(2, row.lastTap, row.window.size, -row.tapStep)
                         .sliced(3, column.lastTap, column.window.size, -column.tapStep),
                     output.sliced(2, row.first, row.count, window[0].stride)
                         .sliced(3, column.first, column.count, window[1].stride));
    }
  }
  return {relabel(output, "nchw", name(options.inputLayout))};
}

/// For each of `outputCount` windows along one axis, 1 if a tap lies inside the input, or else 0.
Tensor markNonEmptyWindows(const WindowAxis& window, std::int64_t inputSize,
                           std::int64_t outputCount) {
  Tensor mask({DataType::Uint8, {outputCount}});
  for (std::int64_t index = 0; index < outputCount; ++index) {
    const std::int64_t origin = index * window.stride - window.padding;
    const std::int64_t firstTap = origin < 0 ? (-origin - 1) / window.dilation + 1 : 0;
    mask.set(index, firstTap < window.size && origin + firstTap * window.dilation < inputSize);
  }
  return mask;
}

/// `Pool::kMax` gives the lowest value for a window of padding alone, where WebNN needs 0.
View zeroEmptyWindows(Emitter& emitter, View pooled, const Window& window, const Shape& input) {
  for (const int axis : {2, 3}) {
    Tensor mask = markNonEmptyWindows(window.at(axis - 2), input[axis], pooled.shape[axis]);
    if (!std::ranges::contains(mask.elements<std::uint8_t>(), 0)) continue;
    Formula formula(emitter);
    const Term value = formula.load(pooled);
    const Term isNonEmpty = formula.load(placeAlong(emitter.constant(std::move(mask)), {axis}, 4));
    pooled =
        formula.store(compute(Op::Select, {isNonEmpty, value, literal(value, 0)}), pooled.type);
  }
  return pooled;
}

Rule poolRule(Pool::Kind kind, Reduce::Kind global) {
  return [kind, global](const Site& site) -> Views {
    const auto& options = site.options<Pool2dOptions>();
    const std::string_view layout = name(options.layout);
    const View input = relabel(site[0], layout, "nchw");
    const Shape shape = toLayout(site.shape(), layout, "nchw");
    const Window window = windowOf(options, options.windowFor(site[0].shape));
    const auto coversAll = [&](int axis) {
      const WindowAxis& along = window.at(axis);
      return shape[2 + axis] == 1 && along.dilation == 1 &&
             along.size - along.padding >= input.shape[2 + axis];
    };
    if (coversAll(0) && coversAll(1)) {
      return {relabel(reduce(site.emitter, global, input, {2, 3}, site.type()), "nchw", layout)};
    }
    // Height and width are alike to a pool, so the one that is contiguous goes last.
    const bool turns = input.shape[2] > 1 && input.strides[2] == 1;
    const Ints order = turns ? Ints{0, 1, 3, 2} : Ints{0, 1, 2, 3};
    const View output = site.emitter.emit(
        Pool{kind, turns ? Window{window[1], window[0]} : window}, {input.permuted(order)},
        allocateImage(site.emitter, site.type(), pick(shape, order), hasChannelsLast(input)));
    View pooled = output.permuted(order);
    if (kind == Pool::kMax) pooled = zeroEmptyWindows(site.emitter, pooled, window, input.shape);
    return {relabel(pooled, "nchw", layout)};
  };
}

// The centre of output o lies at the input coordinate ((2o + 1) * from - to) / (2 * to). Both kinds
// of resampling keep that as a fraction of integers, so that no tie is lost to rounding.

View resampleNearest(Emitter& emitter, const View& input, std::int64_t axis, std::int64_t to) {
  const std::int64_t from = input.shape[axis];
  if (from % to == 0) return input.sliced(axis, (from / to - 1) / 2, to, from / to);
  Tensor cells({DataType::Int32, {to}});
  for (std::int64_t o = 0; o < to; ++o) {
    cells.elements<std::int32_t>()[o] =
        static_cast<std::int32_t>(((2 * o + 1) * from - 1) / (2 * to));
  }
  return gatherAlong(emitter, input, axis, emitter.constant(std::move(cells)));
}

void appendBlendTables(Emitter& emitter, std::int64_t from, std::int64_t to, Views& sources) {
  Tensor cells({DataType::Int32, {to, 2}});
  Tensor weights({DataType::Float32, {to, 2}});
  const std::int64_t unit = 2 * to;
  for (std::int64_t o = 0; o < to; ++o) {
    const auto place = std::clamp<std::int64_t>((2 * o + 1) * from - to, 0, (from - 1) * unit);
    const std::int64_t past = place % unit;
    cells.elements<std::int32_t>()[2 * o] = static_cast<std::int32_t>(place / unit);
    cells.elements<std::int32_t>()[2 * o + 1] =
        static_cast<std::int32_t>(place / unit + (past != 0));
    weights.set(2 * o, static_cast<Number>(unit - past) / unit);
    weights.set(2 * o + 1, static_cast<Number>(past) / unit);
  }
  sources.push_back(emitter.constant(std::move(cells)));
  sources.push_back(emitter.constant(std::move(weights)));
}

Views lowerResample2d(const Site& site) {
  const auto& options = site.options<Resample2dOptions>();
  const Ints memory = site[0].memoryOrder();
  Ints order = memory;
  std::stable_partition(order.begin(), order.end(), [&](std::int64_t axis) {
    return std::ranges::count(options.axes, axis) == 0;
  });
  if (options.mode == Interpolation::NearestNeighbor) {
    // The inner axis is the slow one to pick along, so it goes first unless the outer one shrinks.
    if (site.shape()[order[2]] >= site[0].shape[order[2]]) std::swap(order[2], order[3]);
    View image = site[0].permuted(memory);
    for (const std::int64_t axis : {order[2], order[3]}) {
      image = resampleNearest(site.emitter, image, inverse(memory)[axis], site.shape()[axis]);
    }
    return {image.permuted(inverse(memory))};
  }
  Views sources = {site[0].permuted(order)};
  for (const std::int64_t axis : {order[2], order[3]}) {
    appendBlendTables(site.emitter, site[0].shape[axis], site.shape()[axis], sources);
  }
  const DataType type = isFloat(site.type()) ? site.type() : DataType::Float32;
  const View blended = site.emitter.allocate(type, site.shape(), memory);
  site.emitter.emit(Resample{}, sources, blended.permuted(order));
  if (type == site.type()) return {blended};
  Formula formula(site.emitter);
  const Term rounded = compute(Op::RoundEven, {formula.load(blended)});
  return {formula.store(convert(rounded, site.type()), site.type())};
}

}  // namespace

Rules windowRules() {
  return {{"averagePool2d", poolRule(Pool::kAverage, Reduce::kMean)},
          {"conv2d", lowerConv2d},
          {"convTranspose2d", lowerConvTranspose2d},
          {"l2Pool2d", poolRule(Pool::kL2, Reduce::kL2)},
          {"maxPool2d", poolRule(Pool::kMax, Reduce::kMax)},
          {"resample2d", lowerResample2d}};
}

}  // namespace nnconform::compiler
