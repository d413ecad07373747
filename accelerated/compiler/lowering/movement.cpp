// Most movement only changes a view. The rest is strided copies.

#include "opset/operators/movement.h"

#include "accelerated/compiler/lowering/rules.h"

namespace nnconform::compiler {
namespace {

/// `lower` gives every result its output's shape.
Views lowerReshape(const Site& site) { return {site[0]}; }

Views lowerExpand(const Site& site) { return {site[0].broadcastTo(site.shape())}; }

Views lowerTranspose(const Site& site) {
  return {site[0].permuted(site.options<TransposeOptions>().permutationFor(site[0].rank()))};
}

Views lowerReverse(const Site& site) {
  View view = site[0];
  for (const std::int64_t axis : site.options<ReverseOptions>().axesFor(view.rank())) {
    view = view.sliced(axis, view.shape[axis] - 1, view.shape[axis], -1);
  }
  return {view};
}

Views lowerSlice(const Site& site) {
  const auto& options = site.options<SliceOptions>();
  View view = site[0];
  const Ints steps = options.stridesFor(view.rank());
  for (std::int64_t axis = 0; axis < view.rank(); ++axis) {
    view = view.sliced(axis, options.starts[axis], site.shape()[axis], steps[axis]);
  }
  return {view};
}

Views lowerSplit(const Site& site) {
  const std::int64_t axis = site.options<SplitOptions>().axis;
  Views parts;
  std::int64_t start = 0;
  for (const Descriptor& output : site.outputs) {
    parts.push_back(site[0].sliced(axis, start, output.shape[axis]));
    start += output.shape[axis];
  }
  return parts;
}

Views lowerTile(const Site& site) {
  Shape once;
  Shape repeated;
  for (std::int64_t axis = 0; axis < site[0].rank(); ++axis) {
    const std::int64_t size = site[0].shape[axis];
    once.insert(once.end(), {1, size});
    repeated.insert(repeated.end(), {site.shape()[axis] / size, size});
  }
  return {site[0].split(once).broadcastTo(repeated)};
}

Views lowerConcat(const Site& site) {
  const std::int64_t axis = site.options<ConcatOptions>().axis;
  const View output = site.emitter.allocate(site.type(), site.shape(), site[0].memoryOrder());
  std::int64_t start = 0;
  for (const View& part : site.inputs) {
    site.emitter.copy(part, output.sliced(axis, start, part.shape[axis]));
    start += part.shape[axis];
  }
  return {output};
}

/// Copies the input to the middle, and then grows what is filled by one axis at a time.
Views lowerPad(const Site& site) {
  const auto& options = site.options<PadOptions>();
  const View& input = site[0];
  const Ints order = input.memoryOrder();
  const View output = site.emitter.allocate(site.type(), site.shape(), order);
  View filled = output;
  for (std::int64_t axis = 0; axis < input.rank(); ++axis) {
    filled = filled.sliced(axis, options.beginningPadding[axis], input.shape[axis]);
  }
  site.emitter.copy(input, filled);

  for (auto next = order.rbegin(); next != order.rend(); ++next) {
    const std::int64_t axis = *next;
    const std::int64_t before = options.beginningPadding[axis];
    const std::int64_t last = before + input.shape[axis] - 1;
    filled.offset -= before * output.strides[axis];
    filled.shape[axis] = output.shape[axis];
    filled.strides[axis] = output.strides[axis];
    const auto padSide = [&](std::int64_t start, std::int64_t count, std::int64_t edge) {
      if (count == 0) return;
      const View side = filled.sliced(axis, start, count);
      if (options.mode == PaddingMode::Constant) {
        site.emitter.fill(side, options.value);
      } else if (options.mode == PaddingMode::Edge) {
        site.emitter.copy(filled.sliced(axis, edge, 1), side);
      } else {
        site.emitter.copy(filled.sliced(axis, 2 * edge - start, count, -1), side);
      }
    };
    padSide(0, before, before);
    padSide(last + 1, options.endingPadding[axis], last);
  }
  return {output};
}

/// Whether an element is kept depends only on column - row, so one short list masks them all.
Views lowerTriangular(const Site& site) {
  const auto& [upper, diagonal] = site.options<TriangularOptions>();
  const std::int64_t rows = site.shape()[site[0].rank() - 2];
  const std::int64_t columns = site.shape().back();
  Tensor kept({DataType::Uint8, {rows + columns - 1}});
  for (std::int64_t i = 0; i < kept.size(); ++i) {
    const std::int64_t distance = i - (rows - 1);
    kept.elements<std::uint8_t>()[i] = upper ? distance >= diagonal : distance <= diagonal;
  }
  const View list = site.emitter.constant(std::move(kept));
  Formula formula(site.emitter);
  const Term x = formula.load(site[0]);
  const Term mask = formula.load({list.storage, list.type, rows - 1, {rows, columns}, {-1, 1}});
  return {formula.store(compute(Op::Select, {mask, x, literal(x, 0)}), site.type())};
}

}  // namespace

Rules movementRules() {
  return {{"concat", lowerConcat},
          {"expand", lowerExpand},
          {"identity", lowerReshape},
          {"pad", lowerPad},
          {"reshape", lowerReshape},
          {"reverse", lowerReverse},
          {"slice", lowerSlice},
          {"split", lowerSplit},
          {"tile", lowerTile},
          {"transpose", lowerTranspose},
          {"triangular", lowerTriangular}};
}

}  // namespace nnconform::compiler
