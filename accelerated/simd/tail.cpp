#include "accelerated/simd/tail.h"

#include <stdexcept>

namespace nnconform::simd {

Tail::Tail(const Kernels& kernels, const Step& step, const Ints& rowAxes, const Ints& columnAxes,
           Index secondStride)
    : kernels_(kernels), isMove_(step.expression.isMove()) {
  const auto gatherAxes = [&](const Ints& stepAxes) {
    const Ints axes = compiler::tailAxesOf(step, stepAxes);
    Axes result;
    for (const View& view : step.outputs) result.views.push_back(view.permuted(axes));
    for (const View& view : step.inputs) result.views.push_back(view.permuted(axes));
    compiler::collapse(result.views);
    return result;
  };
  rows_ = gatherAxes(rowAxes);
  columns_ = gatherAxes(columnAxes);
  if (rows_.views.size() > kMaxViews) throw std::logic_error("a tail has too many views");
  std::vector<Corner> corners;
  for (std::size_t view = 0; view < rows_.views.size(); ++view) {
    transposes_ |= std::abs(columns_.stride(view)) > 2 && rows_.stride(view) == 1;
    corners.push_back({rows_.views[view].type, columns_.stride(view)});
  }
  corners.insert(corners.end(), {{DataType::Float32, 1}, {DataType::Float32, secondStride}});
  wide_ = planBlock(kernels, step.expression, corners, false);
  narrow_ = planBlock(kernels, step.expression, corners, true);
  stages_ = planFinish(step.expression, corners);
}

Index Tail::Axes::locate(Index position, Offsets& offsets) const {
  const Shape& shape = views.front().shape;
  Index run = 0;
  for (Index axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    const Index coordinate = axis == 0 ? position : position % shape[axis];
    if (axis > 0) position /= shape[axis];
    if (run == 0) run = shape[axis] - coordinate;
    for (std::size_t view = 0; view < views.size(); ++view) {
      offsets[view] += coordinate * views[view].strides[axis];
    }
  }
  return run;
}

void Tail::run(const Context& context, Range rows, Range columns, const Tile& result,
               const Tile& second) const {
  const std::size_t views = rows_.views.size();
  Corners corners;
  for (Index row = 0; row < rows.count;) {
    Offsets rowOffsets = {};
    const Index height = std::min(rows_.locate(rows.first + row, rowOffsets), rows.count - row);
    for (Index column = 0; column < columns.count;) {
      Offsets offsets = rowOffsets;
      const Index width =
          std::min(columns_.locate(columns.first + column, offsets), columns.count - column);
      for (std::size_t view = 0; view < views; ++view) {
        corners[view] = tileOf(context, view, offsets);
      }
      if (result.data != nullptr) corners[views] = result.at(row, column);
      if (second.data != nullptr) corners[views + 1] = second.at(row, column);
      runBlocks(context, height, width, corners);
      column += width;
    }
    row += height;
  }
}

void Tail::runBlocks(const Context& context, Index rows, Index columns,
                     const Corners& corners) const {
  const bool narrow = columns < wide_.leastColumns;
  const BlockPlan& plan = narrow ? narrow_ : wide_;
  std::array<Tile, kMaxLinks> operands;
  const auto runBlock = [&](Index row, Index column, Index height, Index width) {
    const Index kernelRows = narrow ? 1 : height;
    const Index kernelColumns = narrow ? std::max(height * width, plan.leastColumns) : width;
    for (const Action& action : plan.actions) {
      Tile* operand = operands.data();
      for (const Place& place : action.places) {
        const bool isRegister = place.kind == Place::kRegister || place.kind == Place::kRowRegister;
        if (place.kind == Place::kCorner) {
          *operand++ = corners[place.index].at(row, column);
        } else if (isRegister) {
          const bool isFull = place.kind == Place::kRegister;
          *operand++ = {context.registers + place.index * kRegisterStride, place.type,
                        isFull ? width : 1, isFull ? 1 : 0};
        } else {
          *operand++ = {const_cast<std::byte*>(plan.constants.data()) + place.index, place.type, 0,
                        place.kind == Place::kConstant ? 0 : 1};
        }
      }
      if (!action.links.empty()) {
        kernels_.chain(action.links, operands.data(), kernelRows, kernelColumns);
      } else if (action.kernel != nullptr) {
        action.kernel(operands.data(), kernelRows, kernelColumns);
      } else {
        kernels_.copy(operands[0], operands[1], height,
                      action.places[0].kind == Place::kRowRegister ? 1 : width);
      }
    }
  };
  if (!plan.usesScratch) return runBlock(0, 0, rows, columns);

  // A transposing block is deep enough to use whole cache lines on both sides.
  const Index widest = transposes_ ? std::max(kBlock / 16, 2 * plan.leastColumns) : kBlock;
  for (Index column = 0; column < columns;) {
    const Index left = columns - column;
    const Index width = left <= widest                      ? left
                        : left < widest + plan.leastColumns ? left / 2
                                                            : widest;
    const Index deepest = kBlock / width;
    for (Index row = 0; row < rows; row += deepest) {
      runBlock(row, column, std::min(deepest, rows - row), width);
    }
    column += width;
  }
}

Tile Tail::firstOutput(const Context& context, Index row, Index column) const {
  Offsets offsets = {};
  rows_.locate(row, offsets);
  columns_.locate(column, offsets);
  return tileOf(context, 0, offsets);
}

bool Tail::locateWhole(Range rows, Range columns, Offsets& offsets) const {
  return rows_.locate(rows.first, offsets) >= rows.count &&
         columns_.locate(columns.first, offsets) >= columns.count;
}

std::optional<Tile> Tail::destination(const Context& context, Range rows, Range columns) const {
  Offsets offsets = {};
  if (!isMove_ || columns_.stride(0) != 1 || !locateWhole(rows, columns, offsets)) {
    return std::nullopt;
  }
  return tileOf(context, 0, offsets);
}

bool Tail::placeFinish(const Context& context, Range rows, Range columns, Finish& finish) const {
  Offsets offsets = {};
  if (stages_.empty() || !locateWhole(rows, columns, offsets)) return false;
  finish.count = 0;
  for (const StagePlan& stage : stages_) {
    float* constant = stage.constant ? const_cast<float*>(&*stage.constant) : nullptr;
    finish.stages[finish.count++] = {stage.link, stage.corner
                                                     ? tileOf(context, *stage.corner, offsets)
                                                     : floatTile(constant, 0, 0)};
  }
  return true;
}

}  // namespace nnconform::simd
