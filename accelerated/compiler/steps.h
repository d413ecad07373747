#pragma once

// Making and examining steps, for the compiler's passes and for both backends' planners.

#include <cstdint>
#include <vector>

#include "accelerated/compiler/program.h"

namespace nnconform::compiler {

constexpr std::int64_t divideUp(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// Appends a storage, and gives a dense view of all of it.
View addStorage(std::vector<Storage>& storages, Storage::Kind kind, DataType type,
                const Shape& shape);

/// A map between two views of one shape.
Step copyStep(const View& from, const View& to);

/// A primitive whose result, of the output's shape, is stored as it is.
Step storeStep(Primitive primitive, std::vector<View> sources, const View& output);

/// Gives a map the fewest axes, in the order in which its first output lies in memory.
void collapseMap(Step& map);

/// The axes of the tail's views that stand for these axes of the step's shape, in that order.
/// Axes of size 1 are left out.
Ints tailAxesOf(const Step& step, const Ints& axes);

/// Of a product or a convolution, padding included. Other steps have none.
double multiplyAddsOf(const Step& step);

}  // namespace nnconform::compiler
