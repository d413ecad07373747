#include "accelerated/simd/tail.h"

namespace nnconform::simd {
namespace {

/// An axis along which some input is contiguous although the output is not.
std::optional<Index> transposedAxis(const Step& step) {
  for (const View& input : step.inputs) {
    const auto found = std::ranges::find(input.strides, 1);
    if (std::abs(input.strides.back()) > 1 && found != input.strides.end()) {
      return found - input.strides.begin();
    }
  }
  return std::nullopt;
}

/// The axes of the rows, with the one that kernels should walk innermost.
Ints rowAxesOfMap(const Step& step) {
  Ints axes = axisRange(0, std::ssize(step.shape) - 1);
  std::optional<Index> axis = transposedAxis(step);
  if (!axis && axes.size() > 1 && step.shape[axes.back()] * step.shape.back() < 64) {
    // Kernels take two axes at a time, and these two are too little for a call.
    axis = *std::ranges::max_element(axes, {}, [&](Index a) { return step.shape[a]; });
  }
  if (axis) {
    std::rotate(axes.begin() + *axis, axes.begin() + *axis + 1, axes.end());
  }
  return axes;
}

class MapOperation final : public Operation {
 public:
  MapOperation(const Kernels& kernels, const Step& step)
      : tail_(kernels, step, rowAxesOfMap(step), {std::ssize(step.shape) - 1}) {
    constexpr Index kUnit = 64;  // Whole cache lines, so that two threads never share one.
    const bool transposes = transposedAxis(step).has_value();
    const Index rows = elementCount(step.shape) / step.shape.back();
    // A function such as exp takes about as long as two passes over memory.
    const auto functions = std::ranges::count_if(
        step.expression.instructions, [](const compiler::Instruction& instruction) {
          return instruction.op >= Op::Exp || instruction.op == Op::Pow;
        });
    const Index elements = std::max(kTaskElements / std::max<Index>(2 * functions, 1), kBlock);
    if (!transposes) {
      columns_ = {step.shape.back(), elements, kUnit};
      rows_ = {rows, elements / columns_.longest()};
    } else if (rows <= 2 * kUnit) {
      // With every row in one task the input is a single stream, and the outputs get long runs.
      columns_ = {step.shape.back(), std::max(kTaskElements / rows, kBlock), kUnit};
      rows_ = {rows, rows};
    } else {
      columns_ = {step.shape.back(), kUnit, kUnit};
      rows_ = {rows, kTaskElements / sizeOf(step.outputs[0].type) / columns_.longest(), kUnit / 2};
    }
    tasks = rows_.count() * columns_.count();
  }

  void run(const Context& context, Index task) const override {
    tail_.run(context, rows_[task / columns_.count()], columns_[task % columns_.count()], {});
  }

 private:
  Tail tail_;
  Partition rows_;
  Partition columns_;
};

}  // namespace

Planned plan(Planner& planner, const Step& step, const compiler::Map&) {
  return std::make_unique<MapOperation>(planner.kernels, step);
}

}  // namespace nnconform::simd
