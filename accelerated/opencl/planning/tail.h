#pragma once

// The element-wise tail of a step: reshaping it, and writing it for `kernels/tail.cl`.

#include "accelerated/compiler/program.h"
#include "accelerated/opencl/planning/launch.h"

namespace nnconform::opencl {

/// The most views of a tail, and the most instructions with one more for each output.
inline constexpr int kMaxTailViews = 16;
inline constexpr int kMaxInstructions = 128;

bool fitsTail(const compiler::Step& step);

/// The inputs and then the outputs, with as few axes as can be.
std::vector<compiler::View> tailViews(const compiler::Step& step);

/// Whether the tail only copies, and holds floats as integers to keep even the bits of a NaN.
bool movesBits(const compiler::Step& step);

/// Whether the tail only stores the primitive's result, as a generic kernel can.
bool hasPlainTail(const compiler::Step& step);

DataType resultTypeOf(const compiler::Step& step);

/// The step with a tail that stores its result in `results`, whose shape it takes.
compiler::Step storing(const compiler::Step& step, const compiler::View& results);
/// The rest of that step: a map that applies the tail to `results`.
compiler::Step tailAsMap(compiler::Step step, const compiler::View& results);

/// The reverse: a step whose first source is one of the map's inputs, and stands for its result.
compiler::Step withInputAsResult(compiler::Step map, std::size_t input);

/// Permutes the step's shape, so that its tail takes results in that order. The sources stay.
void permuteTail(compiler::Step& step, const Ints& order);

/// Whether the first output is consecutive in memory along an axis of the step's shape.
bool isStoredAlong(const compiler::Step& step, std::int64_t axis);

/// The widest vector of 8, 4 or 1 elements, and at most `maxLanes`, in which a GPU can move the
/// view along `axis`: vectors must divide that axis, and be aligned if they are consecutive.
std::int64_t findAlignedLanes(const compiler::View& view, std::int64_t axis, std::int64_t maxLanes);
/// The same for all views of the tail, along their last axis.
std::int64_t findTailLanes(const compiler::Step& step, std::int64_t maxLanes);
/// The elements in 16 bytes, which is a GPU's widest access, within 4 to 8.
std::int64_t getGpuLanes(DataType type);

void writeTail(LaunchWriter& writer, const compiler::Step& step);

}  // namespace nnconform::opencl
