// Chooses how to compute a convolution. With vectors along the pixels, it is the product of its
// filter and a matrix of patches, whose lanes are output pixels and whose depth runs through taps
// and then channels. Only one block of that matrix ever exists.

#include <utility>

#include "accelerated/simd/operations/depthwise.h"
#include "accelerated/simd/operations/direct.h"
#include "accelerated/simd/operations/product.h"

namespace nnconform::simd {
namespace {

class Patches final : public Factor {
 public:
  Patches(const Kernels& kernels, const Step& step, const compiler::Convolution& convolution)
      : kernels_(kernels),
        image_(step.sources[0]),
        window_(convolution.window),
        groups_(convolution.groups),
        channels_(image_.shape[1] / groups_),
        width_(step.shape[3]) {}

  void load(const Context& context, Index batch, Range pixels, Range depth,
            const Tile& to) const override {
    const Index origin =
        batch / groups_ * image_.strides[0] + batch % groups_ * channels_ * image_.strides[1];
    for (Index k = depth.first; k < depth.end();) {
      const Range part = {k, std::min(channels_ - k % channels_, depth.end() - k)};
      loadRun(context, origin, pixels, part, to.at(0, k - depth.first));
      k = part.end();
    }
  }

 private:
  /// `depth` lies within one tap.
  void loadRun(const Context& context, Index origin, Range pixels, Range depth,
               const Tile& to) const {
    const auto& [down, across] = window_;
    const Index tap = depth.first / channels_;
    const Index top = tap / across.size * down.dilation - down.padding;
    const Index left = tap % across.size * across.dilation - across.padding;
    const Index start = origin + depth.first % channels_ * image_.strides[1];
    const Range inner = inside(left, across.stride, image_.shape[3], {0, width_});
    Index y = pixels.first / width_;
    Index x = pixels.first % width_;
    for (Index done = 0; done < pixels.count; ++y, x = 0) {
      const Index end = std::min(width_, x + pixels.count - done);
      const Index row = top + y * down.stride;
      const bool isReal = row >= 0 && row < image_.shape[2];
      const Index first = isReal ? std::clamp(inner.first, x, end) : end;
      const Index last = isReal ? std::clamp(inner.end(), first, end) : end;
      const auto loadBorder = [&](Index from, Index until) {
        fill(kernels_, to.at(done + from - x, 0), until - from, depth.count, 0);
      };
      if (first < last) {
        const Index offset =
            start + row * image_.strides[2] + (left + first * across.stride) * image_.strides[3];
        const Index step = std::min(across.stride, image_.shape[3]) * image_.strides[3];
        kernels_.copy(to.at(done + first - x, 0),
                      context.tile(image_, offset, step, image_.strides[1]), last - first,
                      depth.count);
      }
      loadBorder(x, first);
      loadBorder(last, end);
      done += end - x;
    }
  }

  const Kernels& kernels_;
  View image_;
  compiler::Window window_;
  Index groups_;
  Index channels_;  ///< Of one group.
  Index width_;     ///< Of the result.
};

/// Where each patch is the pixel itself, the matrix is the image, and is copied in longer runs.
std::unique_ptr<Factor> patchesOf(const Kernels& kernels, const Step& step,
                                  const compiler::Convolution& convolution) {
  const View& image = step.sources[0];
  const auto isPlain = [&](int axis) {
    const compiler::WindowAxis& window = convolution.window.at(axis);
    return window.size == 1 && window.stride == 1 && window.padding == 0 &&
           step.shape[2 + axis] == image.shape[2 + axis];
  };
  const std::optional<View> planes =
      image.reshaped({image.shape[0], convolution.groups, step.sources[1].shape[1],
                      image.shape[2] * image.shape[3]});
  if (planes && isPlain(0) && isPlain(1)) {
    return makeFactor(kernels, planes->permuted({0, 1, 3, 2}), 2);
  }
  return std::make_unique<Patches>(kernels, step, convolution);
}

double ratioOf(Index a, Index b) { return static_cast<double>(a) / static_cast<double>(b); }

// The two estimates are the multiply-adds that a group spends on one element of a patch.

/// A lone vector waits on its own sums, so it takes two thirds of the time of a pair.
double costAlongChannels(const Kernels& kernels, Index outputs) {
  const Index vectors = divideUp(outputs, kernels.lanes);
  return ratioOf((3 * vectors + vectors % 2) * kernels.lanes, 3);
}

double costAlongPixels(const Kernels& kernels, Index outputs, Index pixels) {
  constexpr double kCopyCost = 8;
  return ratioOf(paddedArea(kernels, outputs, pixels), pixels) + kCopyCost;
}

/// Whether vectors along the channels are quicker than vectors along the pixels.
bool runsAlongChannels(const Kernels& kernels, const Step& step, Index groups,
                       bool storesChannelsLast) {
  const View& image = step.sources[0];
  const View& filter = step.sources[1];
  const Index outputs = filter.shape[0] / groups;
  const bool readsChannelsLast = image.strides[1] == 1 && image.shape[1] > 1;
  if (outputs == 1 && filter.shape[1] == 1) {
    if (readsChannelsLast) return groups >= kernels.lanes / 2;
    // A narrow plane fills so few vectors that it repays two transposes.
    return groups >= kernels.width && (storesChannelsLast || step.shape[3] <= kernels.lanes);
  }

  constexpr double kTransposeCost = 16;
  const Index taps = filter.shape[2] * filter.shape[3];
  const double turnResult = kTransposeCost * ratioOf(outputs, taps * filter.shape[1]);
  return costAlongChannels(kernels, outputs) + (storesChannelsLast ? 0 : turnResult) +
             (readsChannelsLast ? 0 : kTransposeCost * ratioOf(1, taps)) <
         costAlongPixels(kernels, outputs, step.shape[2] * step.shape[3]) +
             (storesChannelsLast ? turnResult : 0) + (readsChannelsLast ? kTransposeCost : 0);
}

/// With vectors along the pixels. Padding is multiplied as zeros.
Planned planAlongPixels(Planner& planner, const Step& step,
                        const compiler::Convolution& convolution) {
  const Kernels& kernels = planner.kernels;
  const View& filter = step.sources[1];
  const Index groups = convolution.groups;
  const Index outputs = filter.shape[0] / groups;
  if (outputs == 1 && filter.shape[1] == 1) return planDepthwise(planner, step, convolution.window);

  const View taps = filter.permuted({0, 2, 3, 1});
  const Shape grouped = {groups, outputs, taps.shape[1], taps.shape[2], taps.shape[3]};
  const Shape repeated = {step.shape[0], groups, outputs, grouped[2], grouped[3], grouped[4]};
  return planProduct(planner, {makeFactor(kernels, taps.split(grouped).broadcastTo(repeated), 2),
                               patchesOf(kernels, step, convolution),
                               {step.shape[0], groups},
                               outputs,
                               step.shape[2] * step.shape[3],
                               filter.elementCount() / filter.shape[0],
                               Tail(kernels, step, {0, 1}, {2, 3})});
}

bool readsPadding(const Step& step, const compiler::Window& window) {
  return std::ranges::any_of(std::array{0, 1}, [&](int axis) {
    const auto& [size, stride, dilation, padding] = window.at(axis);
    const Index lastCell = (step.shape[2 + axis] - 1) * stride + (size - 1) * dilation - padding;
    return padding > 0 || lastCell >= step.sources[0].shape[2 + axis];
  });
}

/// Whether no value has every bit of `exponentMask` set.
template <class Bits>
bool areFinite(const Bits* values, Index count, Bits exponentMask) {
  Bits found = 0;
#pragma omp simd reduction(| : found)
  for (Index i = 0; i < count; ++i) found |= Bits{(values[i] & exponentMask) == exponentMask};
  return found == 0;
}

/// Whether all the memory from a view's lowest element to its highest holds finite floats.
bool isFiniteThroughout(const Context& context, const View& view) {
  Index lowest = 0;
  Index count = 1;
  for (Index axis = 0; axis < view.rank(); ++axis) {
    const Index distance = (view.shape[axis] - 1) * view.strides[axis];
    lowest += std::min<Index>(distance, 0);
    count += std::abs(distance);
  }
  const Tile values = context.tile(view, lowest, 0, 1);
  return view.type == DataType::Float16
             ? areFinite<std::uint16_t>(values.row<std::uint16_t>(), count, 0x7c00)
             : areFinite<std::uint32_t>(values.row<std::uint32_t>(), count, 0x7f800000);
}

/// Chooses between two operations at each dispatch, by whether a filter is finite.
class FilterSwitch final : public Operation {
 public:
  FilterSwitch(View filter, Planned ifFinite, Planned otherwise)
      : filter_(std::move(filter)),
        ifFinite_(std::move(ifFinite)),
        otherwise_(std::move(otherwise)) {
    scratchBytes = std::max(ifFinite_->scratchBytes, otherwise_->scratchBytes);
  }

  const Operation& select(const Context& context) const override {
    return isFiniteThroughout(context, filter_) ? *ifFinite_ : *otherwise_;
  }
  void run(const Context& /*context*/, Index /*task*/) const override { std::unreachable(); }

 private:
  View filter_;
  Planned ifFinite_, otherwise_;
};

}  // namespace

bool prefersChannelsLast(const Kernels& kernels, const compiler::ConvolutionSizes& sizes) {
  const Index outputs = sizes.filter[0] / sizes.groups;
  const Index pixels = sizes.result[2] * sizes.result[3];
  // A small plane leaves many lanes empty.
  const auto waste = [&](Index size) { return ratioOf(roundUp(size, kernels.width), size); };
  if (waste(pixels) > waste(sizes.result[1]) + 0.125) return true;
  if (sizes.filter[1] == 1) return sizes.inputHasChannelsLast;
  // So does a group that is not whole vectors.
  if (sizes.groups > 1 && outputs % kernels.lanes != 0) return false;
  // A window is quickest without copies of its patches, and the steps that follow keep the layout.
  return sizes.inputHasChannelsLast ||
         (sizes.filter[2] * sizes.filter[3] > 1 && outputs >= kernels.lanes);
}

Planned plan(Planner& planner, const Step& step, const compiler::Convolution& convolution) {
  const Kernels& kernels = planner.kernels;
  const View& filter = step.sources[1];
  Tail byPixel(kernels, step, {0, 2, 3}, {1});
  const auto planAlongChannels = [&] {
    return planDirect(planner,
                      {step.sources[0], filter, convolution, step.shape, std::move(byPixel)});
  };
  if (runsAlongChannels(kernels, step, convolution.groups, byPixel.storesRows())) {
    return planAlongChannels();
  }
  if (!readsPadding(step, convolution.window)) return planAlongPixels(planner, step, convolution);
  // Zero times a weight that is not finite is NaN, so such a filter needs the padding skipped.
  if (!planner.isConstant(filter)) {
    return std::make_unique<FilterSwitch>(filter, planAlongPixels(planner, step, convolution),
                                          planAlongChannels());
  }
  return isFiniteThroughout(planner.context, filter) ? planAlongPixels(planner, step, convolution)
                                                     : planAlongChannels();
}

}  // namespace nnconform::simd
