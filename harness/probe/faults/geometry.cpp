// Faults of windows, coordinates and indices.

#include <algorithm>

#include "harness/probe/faults/site.h"
#include "opset/operators/indexing.h"
#include "opset/operators/movement.h"
#include "opset/operators/pooling.h"

namespace nnconform::faults {
namespace {

/// Makes the padding part of the input, with these values in it.
void padExplicitly(Site& site, PaddingMode mode) {
  const std::string_view layout = site.choice(site.op() == "conv2d" ? "inputLayout" : "layout");
  const Ints padding = std::exchange(site.list("padding"), Ints(4, 0));
  if (site.op() != "conv2d" && !site.maybeList("windowDimensions")) {
    site.maybeList("windowDimensions") = toLayout(site.shape(), layout, "hw");
  }
  site.buildOne([&](Call call) {
    call.inputs[0] =
        apply("pad", {call[0]},
              PadOptions{toLayout({0, 0, padding[0], padding[2]}, "nchw", layout),
                         toLayout({0, 0, padding[1], padding[3]}, "nchw", layout), mode});
    return call[0].builder().add(call).front();
  });
}

/// Sets the results of the windows that hold no cell of the input.
void fillEmptyWindows(Site& site, Number value) {
  Tensor results = site.out();
  site.mapInput(0, [](Number) { return 1; });
  site.buildOne([](const Call& call) { return apply("maxPool2d", {call[0]}, call.options); });
  for (std::int64_t i = 0; i < results.size(); ++i) {
    if (site.out().get(i) != 1) results.set(i, value);
  }
  site.out() = results;
}

/// Resamples each axis in turn from `coordinate(index, inputSize, outputSize)`.
void resampleAt(Site& site, std::string_view mode, Number (*coordinate)(Number, Number, Number)) {
  if (site.choice("mode") != mode) return;
  site.buildOne([&](const Call& call) {
    Operand x = cast(call[0], DataType::Float32);
    for (const std::int64_t axis : site.list("axes")) {
      const std::int64_t from = site.shape()[axis];
      const std::int64_t to = site.result().shape[axis];
      Shape along(4, 1);
      along[axis] = to;
      Tensor below({DataType::Int32, {to}});
      Tensor above = below;
      Tensor share({DataType::Float32, along});
      for (std::int64_t i = 0; i < to; ++i) {
        const Number at = std::clamp<Number>(coordinate(i, from, to), 0, from - 1);
        below.set(i, std::floor(at));
        above.set(i, std::ceil(at));
        share.set(i, at - std::floor(at));
      }
      const auto rows = [&](const Tensor& indices) {
        return apply("gather", {x, x.builder().constant(indices)}, IndexAxisOptions{axis});
      };
      x = mode == "linear" ? rows(below) + (rows(above) - rows(below)) * x.builder().constant(share)
                           : rows(below);
    }
    return x;
  });
}

Number halfPixel(Number index, Number from, Number to) { return (index + 0.5) * from / to - 0.5; }

/// Replaces each index by `map(index, size of the axis that it indexes)`.
void mapIndices(Site& site, Number (*map)(Number, Number)) {
  Tensor& indices = site.in(1);
  for (std::int64_t i = 0; i < indices.size(); ++i) {
    const std::int64_t axis = site.op().ends_with("ND") ? i % indices.shape().back() : site.axis();
    indices.set(i, map(indices.get(i), site.shape()[axis]));
  }
}

void addWindows(Catalogue& c) {
  c.section(FaultKind::WindowGeometry);
  c.add("averagePool2d", "counts the padding",
        [](Site& s) { padExplicitly(s, PaddingMode::Constant); });
  c.add("maxPool2d", "pads with zeros", [](Site& s) { padExplicitly(s, PaddingMode::Constant); });
  c.add("conv2d l2Pool2d", "clamps coordinates into the input when dilated", [](Site& s) {
    if (s.list("dilations") != Ints{1, 1}) padExplicitly(s, PaddingMode::Edge);
  });
  c.add("averagePool2d", "counts the cells that ceil adds", [](Site& s) {
    if (s.choice("outputShapeRounding") != "ceil" || s.list("padding") != Ints(4, 0)) return;
    s.list("padding") = {0, s.list("strides")[0] - 1, 0, s.list("strides")[1] - 1};
    s.ignore("outputShapeRounding");
    padExplicitly(s, PaddingMode::Constant);
  });
  c.add("maxPool2d l2Pool2d", "leaves out the windows that only outputSizes adds",
        [](Site& s) { s.ignore("outputSizes"); });
  c.add("averagePool2d maxPool2d", "drops the padding when outputSizes is given", [](Site& s) {
    if (!s.maybeList("outputSizes")) return;
    s.ignore("outputSizes");
    s.ignore("padding");
  });
  c.add("conv2d convTranspose2d maxPool2d", "reads padding as top, left, bottom, right",
        [](Site& s) { std::swap(s.list("padding")[1], s.list("padding")[2]); });
  c.add("conv2d averagePool2d", "puts an odd cell of padding at the end", [](Site& s) {
    Ints& padding = s.list("padding");
    if (padding[0] == padding[1] + 1) std::swap(padding[0], padding[1]);
  });
  c.add("conv2d convTranspose2d l2Pool2d", "swaps the two dilations",
        [](Site& s) { std::ranges::reverse(s.list("dilations")); });
  c.add("conv2d convTranspose2d", "ignores dilations when there are groups",
        [](Site& s) { s.option<std::int64_t>("groups") > 1 ? s.ignore("dilations") : void(); });
  c.add("conv2d maxPool2d", "ignores dilations when there are strides",
        [](Site& s) { s.list("strides") != Ints{1, 1} ? s.ignore("dilations") : void(); });
  c.add("conv2d", "ignores the padding of a 1 by 1 window", [](Site& s) {
    if (toLayout(s.shape(1), s.choice("filterLayout"), "hw") == Ints{1, 1}) s.ignore("padding");
  });
  c.add("averagePool2d maxPool2d", "takes a 1 by 1 window for a copy", [](Site& s) {
    if (s.maybeList("windowDimensions") == Ints{1, 1}) s.ignore("strides");
  });
  c.add("convTranspose2d", "leaves the cells of outputPadding without the bias",
        [](Site& s) { s.ignore("outputPadding"); });
  c.add("convTranspose2d", "flips a filter that is not constant", [](Site& s) {
    if (s.isConstant(1)) return;
    const Ints axes = layoutPermutation(s.choice("filterLayout"), "hw");
    s.buildOne([&](Call call) {
      call.inputs[1] = apply("reverse", {call[1]}, ReverseOptions{axes});
      return call[0].builder().add(call).front();
    });
  });

  c.section(FaultKind::EmptyWindow);
  c.add("maxPool2d", "gives NaN for an empty window", [](Site& s) { fillEmptyWindows(s, NAN); });
  c.addStrict("maxPool2d", "gives the lowest value for an empty window",
              [](Site& s) { fillEmptyWindows(s, lowest(s.out().dataType())); });
  c.add("averagePool2d l2Pool2d", "repeats the first result in an empty window",
        [](Site& s) { fillEmptyWindows(s, s.out().get(0)); });
  c.addStrict("averagePool2d", "divides an empty window by zero",
              [](Site& s) { fillEmptyWindows(s, NAN); });
}

void addCoordinates(Catalogue& c) {
  c.section(FaultKind::CoordinateTie);
  c.add("resample2d", "rounds nearest ties up", [](Site& s) {
    resampleAt(s, "nearest-neighbor",
               [](Number i, Number from, Number to) { return halfPixel(i, from, to) + 0.5; });
  });
  c.add("resample2d", "takes the nearest without half-pixel centres", [](Site& s) {
    resampleAt(s, "nearest-neighbor",
               [](Number i, Number from, Number to) { return i * from / to; });
  });
  c.add("resample2d", "holds nearest coordinates in float16", [](Site& s) {
    resampleAt(s, "nearest-neighbor", [](Number i, Number from, Number to) {
      return std::ceil(toHalf(halfPixel(i, from, to)) - 0.5);
    });
  });
  c.add("resample2d", "aligns the corners when it shrinks", [](Site& s) {
    if (s.result().elementCount() >= s.in().size()) return;
    resampleAt(s, "linear", [](Number i, Number from, Number to) {
      return to == 1 ? 0 : i * (from - 1) / (to - 1);
    });
  });
  c.add("resample2d", "interpolates with 8-bit weights", [](Site& s) {
    resampleAt(s, "linear", [](Number i, Number from, Number to) {
      return std::rint(halfPixel(i, from, to) * 256) / 256;
    });
  });
}

void addIndices(Catalogue& c) {
  constexpr std::string_view kAll = "gather gatherElements gatherND scatterElements scatterND";
  c.section(FaultKind::BadIndex);
  c.add(kAll, "wraps an index that is past the end", [](Site& s) {
    mapIndices(s, [](Number i, Number size) { return i >= size ? std::fmod(i, size) : i; });
  });
  c.add(kAll, "clamps negative constant indices to 0", [](Site& s) {
    if (s.isConstant(1)) mapIndices(s, [](Number i, Number) { return std::max<Number>(i, 0); });
  });
  c.add(kAll, "keeps 32 bits of an int64 index", [](Site& s) {
    if (s.in(1).dataType() == DataType::Int64)
      s.mapInput(1, [](Number i) { return wrapped(i, 32); });
  });
  c.add("gather gatherElements gatherND", "clamps an index after it adds the size, twice",
        [](Site& s) {
          mapIndices(s, [](Number i, Number size) { return i < -size ? i + size : i; });
        });
  c.add("gather gatherElements scatterND", "keeps 16 bits of an index", [](Site& s) {
    mapIndices(s, [](Number i, Number size) { return i < size ? std::fmod(i, Number{65536}) : i; });
  });
  c.add("gatherND scatterND", "adds the first axis's size to any negative index",
        [](Site& s) { s.mapInput(1, [&](Number i) { return i < 0 ? i + s.shape()[0] : i; }); });
  c.add("scatterElements scatterND", "adds up updates to the same place", [](Site& s) {
    const std::vector<Number> indices = s.in(1).values();
    const std::int64_t apart = s.op() == "scatterND" ? 1 : s.shape(1).back();
    if (s.rank() != 2 || (s.op() == "scatterND" ? s.shape(1).back() != 1 : s.axis() != 0)) return;
    const std::int64_t width = s.shape().back();
    for (std::int64_t i = apart; i < std::ssize(indices); ++i) {
      if (indices[i] != indices[i - apart] || indices[i] < 0 || indices[i] >= s.shape()[0])
        continue;
      const std::int64_t at = static_cast<std::int64_t>(indices[i]) * width + i % apart;
      s.out().set(at, s.out().get(at) + s.in(2).get((i - apart) * (width / apart)));
    }
  });
}

}  // namespace

void addGeometryFaults(Catalogue& catalogue) {
  addWindows(catalogue);
  addCoordinates(catalogue);
  addIndices(catalogue);
}

}  // namespace nnconform::faults
