#include "accelerated/simd/operations/lanes.h"

namespace nnconform::simd {

LaneOperation::LaneOperation(const Planner& planner, View source, bool keepsTile, bool widens)
    : kernels_(planner.kernels),
      source_(std::move(source)),
      extent_(source_.shape[1]),
      laneAxis_(source_.shape[2] >= std::min(source_.shape[0], kernels_.width) ? 2 : 0),
      groupAxis_(2 - laneAxis_),
      alongRows_(extent_ >= kernels_.width &&
                 (source_.strides[1] == 1 || source_.shape[laneAxis_] < kernels_.lanes)) {
  const Index lanes = source_.shape[laneAxis_];
  const Index groups = source_.shape[groupAxis_];
  const bool inPlace = (alongRows_ ? source_.strides[1] == 1
                                   : source_.strides[laneAxis_] == 1 && lanes >= kernels_.width) &&
                       !(widens && source_.type == DataType::Float16);
  const Index elements = keepsTile || !inPlace ? kTaskElements / 2 : kTaskElements;
  if (alongRows_) {
    runs_ = {lanes, elements / extent_};
  } else {
    // Memory is read fastest in long runs, so a tile that is not kept is as wide as threads allow.
    constexpr Index kWidest = 2048;
    const Index share = divideUp(lanes, divideUp(planner.threads, groups));
    const Index least = keepsTile || !inPlace ? 4 * kernels_.width : std::min(share, kWidest);
    runs_ = {lanes, std::max(least, elements / extent_), kernels_.width};
  }
  tasks = groups * runs_.count();
  if (!inPlace) staged_ = reserve(tileCapacity(), byteSize(compiler::widened(source_.type)));
}

LaneOperation::Lanes LaneOperation::fetch(const Context& context, Index task) const {
  Lanes lanes = {task / runs_.count(), runs_[task % runs_.count()], {}, 0, 0};
  const Index laneStride = source_.strides[laneAxis_];
  const Index offset = lanes.group * source_.strides[groupAxis_] + lanes.range.first * laneStride;
  lanes.tile = byLane(context.tile(source_, offset, laneStride, source_.strides[1]));
  lanes.rows = alongRows_ ? lanes.range.count : extent_;
  const Index columns = alongRows_ ? extent_ : lanes.range.count;
  lanes.columns = std::max(columns, kernels_.width);
  if (staged_) {
    const Tile copy = {context.local<std::byte>(*staged_), compiler::widened(source_.type),
                       lanes.columns, 1};
    kernels_.copy(copy, lanes.tile, lanes.rows, columns);
    lanes.tile = copy;
  }
  return lanes;
}

void LaneOperation::fold(const Lanes& lanes, Fold fold, float* results, const float* shifts,
                         const Tile& kept, const Tile& output) const {
  const auto kernel = alongRows_ ? kernels_.foldRows : kernels_.foldColumns;
  kernel({fold, lanes.tile, lanes.rows, lanes.columns, results, shifts, kept,
          output.data != nullptr ? output : kept});
}

}  // namespace nnconform::simd
