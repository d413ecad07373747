// Operators that move or select elements.

#include <algorithm>

#include "opset/onnx/counterparts.h"
#include "opset/onnx/export/writers.h"
#include "opset/operators/indexing.h"
#include "opset/operators/movement.h"

namespace nnconform::onnx {
namespace {

/// The indices in a type that ONNX takes, clamped as WebNN demands: ONNX calls one out of range an
/// error. Along their last axis they index dimensions of the given sizes, or all the same one.
std::string clampedIndices(GraphWriter& w, const Ints& sizes) {
  constexpr std::size_t kIndices = 1;
  if (const auto& given = w.operand(kIndices).constant) {
    Tensor clamped({DataType::Int64, given->shape()});
    for (std::int64_t i = 0; i < clamped.size(); ++i) {
      const Number size = sizes[i % sizes.size()];
      clamped.set(i, std::clamp(given->get(i), -size, size - 1));
    }
    return w.constant(clamped, clamped.shape());
  }
  const DataType type = w.dataType(kIndices);
  Tensor least({type, {std::ssize(sizes)}});
  Tensor most = least;
  for (std::int64_t i = 0; i < least.size(); ++i) {
    least.set(i, -sizes[i]);
    most.set(i, sizes[i] - 1);
  }
  const std::string given = w.input(kIndices);
  const std::string clamped =
      sizes.size() == 1 ? w.step("Clip", {given, w.constant(least, {}), w.constant(most, {})})
                        : w.step("Min", {w.step("Max", {given, w.constant(least, least.shape())}),
                                         w.constant(most, most.shape())});
  const bool takesInt32 = !w.node().op->name.ends_with("ND");
  const bool fits = type == DataType::Int64 || (type == DataType::Int32 && takesInt32);
  return fits ? clamped : w.cast(clamped, DataType::Int64);
}

void writeIndexed(GraphWriter& w, std::string_view op, const Ints& axes,
                  const Attributes& attributes) {
  Names inputs = {w.input(0), clampedIndices(w, pick(w.shape(), axes))};
  if (w.node().inputs.size() == 3) inputs.push_back(w.input(2));
  w.finish(op, inputs, attributes);
}

Writers::mapped_type indexedAlongAxis(std::string_view op) {
  return [op](GraphWriter& w) {
    const std::int64_t axis = w.options<IndexAxisOptions>().axis;
    writeIndexed(w, op, {axis}, {{"axis", axis}});
  };
}

Writers::mapped_type indexedByTuples(std::string_view op) {
  return [op](GraphWriter& w) { writeIndexed(w, op, axisRange(0, w.shape(1).back()), {}); };
}

void writePad(GraphWriter& w) {
  const auto& options = w.options<PadOptions>();
  Ints pads = options.beginningPadding;
  pads.insert(pads.end(), options.endingPadding.begin(), options.endingPadding.end());
  w.finish("Pad",
           {w.input(0), w.list(pads),
            options.mode == PaddingMode::Constant ? w.scalar(options.value) : ""},
           {{"mode", std::string(kOnnxPaddingModes.at(static_cast<std::size_t>(options.mode)))}});
}

void writeReverse(GraphWriter& w) {
  const Ints axes = w.options<ReverseOptions>().axesFor(w.rank());
  if (axes.empty()) return w.finish("Identity", w.inputs());
  const std::string minusOne = w.list(Ints(axes.size(), -1));
  w.finish("Slice",
           {w.input(0), minusOne, w.list(Ints(axes.size(), INT64_MIN)), w.list(axes), minusOne});
}

void writeSlice(GraphWriter& w) {
  const auto& options = w.options<SliceOptions>();
  Ints ends = options.sizes;
  std::ranges::transform(ends, options.starts, ends.begin(), std::plus());
  w.finish("Slice", {w.input(0), w.list(options.starts), w.list(ends),
                     w.list(axisRange(0, w.rank())), w.list(options.stridesFor(w.rank()))});
}

void writeSplit(GraphWriter& w) {
  const std::int64_t axis = w.options<SplitOptions>().axis;
  Ints sizes;
  for (std::size_t i = 0; i < w.node().outputs.size(); ++i) {
    sizes.push_back(w.result(i).shape[axis]);
  }
  w.finish("Split", {w.input(0), w.list(sizes)}, {{"axis", axis}});
}

void writeTriangular(GraphWriter& w) {
  const auto& [upper, diagonal] = w.options<TriangularOptions>();
  const Tensor offset({DataType::Int64, {}}, {static_cast<Number>(diagonal)});
  w.finish("Trilu", {w.input(0), w.constant(offset, {})}, {{"upper", flag(upper)}});
}

Writers::mapped_type toResultShape(std::string_view op) {
  return [op](GraphWriter& w) { w.finish(op, {w.input(0), w.list(w.result().shape)}); };
}

}  // namespace

Writers movementWriters() {
  return {
      {"concat",
       [](GraphWriter& w) {
         w.finish("Concat", w.inputs(), {{"axis", w.options<ConcatOptions>().axis}});
       }},
      {"expand", toResultShape("Expand")},
      {"gather", indexedAlongAxis("Gather")},
      {"gatherElements", indexedAlongAxis("GatherElements")},
      {"gatherND", indexedByTuples("GatherND")},
      {"pad", writePad},
      {"reshape", toResultShape("Reshape")},
      {"reverse", writeReverse},
      {"scatterElements", indexedAlongAxis("ScatterElements")},
      {"scatterND", indexedByTuples("ScatterND")},
      {"slice", writeSlice},
      {"split", writeSplit},
      {"tile",
       [](GraphWriter& w) {
         w.finish("Tile", {w.input(0), w.list(w.options<TileOptions>().repetitions)});
       }},
      {"transpose",
       [](GraphWriter& w) {
         w.finish("Transpose", w.inputs(),
                  {{"perm", w.options<TransposeOptions>().permutationFor(w.rank())}});
       }},
      {"triangular", writeTriangular},
  };
}

}  // namespace nnconform::onnx
