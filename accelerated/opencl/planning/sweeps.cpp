// Pools, direct convolutions, resampling and gathers, which run on `kernels/sweep.cl`, and
// scatters.

#include <fmt/format.h>

#include "accelerated/opencl/planning/primitives.h"
#include "accelerated/opencl/planning/tail.h"

namespace nnconform::opencl {

using compiler::Step;
using compiler::View;

namespace {

/// The kind in `kernels/stencil.cl` that follows the pools.
constexpr int kConvolutionKind = compiler::Pool::kMax + 1;

std::int64_t sweepRun(const Planner& planner, std::int64_t lanes = 1) {
  return planner.tuning().isGpu() ? lanes : 2048;
}

/// Writes the tail and the extents of a step whose shape has four axes, and adds the launch.
void launchSweep(Planner& planner, LaunchWriter&& writer, const Step& step,
                 std::int64_t lanes = 1) {
  writeTail(writer, step);
  writer.argument("count", elementCount(step.shape));
  for (int axis = 1; axis < 4; ++axis) {
    writer.divisor(fmt::format("extent[{}]", axis), step.shape[axis]);
  }
  planner.addItems(std::move(writer), divideUp(elementCount(step.shape), sweepRun(planner, lanes)));
}

/// Puts the channels of an image step last if they are neighbours in its source.
bool putChannelsLast(Step& step) {
  const View& source = step.sources[0];
  if (source.shape[1] < 4 || source.strides[1] != 1) return false;
  permuteTail(step, {0, 2, 3, 1});
  return true;
}

/// Says whether `kernels/stencil.cl` may unroll the window, and how far it may then read.
void writeSmallWindow(LaunchWriter& writer, const View& source, const compiler::Window& window,
                      std::int64_t laneReach, std::int64_t capacity, bool allowed) {
  const std::int64_t reach = (window[1].size - 1) * window[1].dilation * source.strides[3];
  const bool small = allowed && writer.specialized() && window[0].size <= 7 &&
                     window[1].size <= 7 && reach >= 0 && laneReach >= 0;
  writer.define("SMALL_WINDOW", small);
  if (!small) return;
  writer.define("WINDOW_HEIGHT", window[0].size);
  writer.define("WINDOW_WIDTH", window[1].size);
  writer.argument("safeEnd", std::max<std::int64_t>(capacity - reach - laneReach, 0));
}

void planStencil(Planner& planner, Step step, int kind, const compiler::Window& window,
                 std::int64_t groups) {
  const View source = step.sources[0];
  const Shape shape = step.shape;
  const std::int64_t inputsPerGroup = source.shape[1] / groups;
  const std::int64_t outputsPerGroup = shape[1] / groups;
  const bool channelsLast = inputsPerGroup == 1 && outputsPerGroup == 1 && putChannelsLast(step);
  View filter = step.sources.back();  // A pool has none, and ignores it.
  if (kind == kConvolutionKind && planner.specialized() &&
      planner.canAllocate(DataType::Float32, filter.elementCount()) &&
      (filter.type != DataType::Float32 || (channelsLast && filter.strides[0] != 1))) {
    const Ints order = channelsLast ? Ints{1, 2, 3, 0} : Ints{0, 1, 2, 3};
    filter = planner.densified(filter.permuted(order), DataType::Float32)
                 .permuted(compiler::inverse(order));
  }

  const bool aligned = planner.usesGpuVectors() && channelsLast && kind == kConvolutionKind;
  std::int64_t lanes = planner.lanesFor(step.shape[3], 1);
  if (aligned) {
    lanes = findAlignedLanes(source, 1, getGpuLanes(source.type));
    lanes = findTailLanes(step, findAlignedLanes(filter, 0, lanes));
  }
  LaunchWriter writer = planner.begin(Kernel::Stencil, {.lanes = lanes,
                                                        .run = sweepRun(planner, lanes),
                                                        .floatSource = isFloat(source.type),
                                                        .aligned = aligned});
  writer.view("source", source);
  writer.view("filter", filter, kind == kConvolutionKind && !channelsLast ? 7 : 1);
  writer.window(window, source.shape, shape);
  writer.form("kind", kind);
  writer.form("channelsLast", channelsLast);
  writer.size("inputsPerGroup", inputsPerGroup);
  writer.divisor("outputsPerGroup", outputsPerGroup);
  const std::int64_t laneStride =
      channelsLast ? 1 : std::min(window[1].stride * source.strides[3], kMaxDimension);
  writeSmallWindow(writer, source, window, laneStride < 0 ? -1 : (lanes - 1) * laneStride,
                   planner.capacityOf(source), inputsPerGroup == 1);
  launchSweep(planner, std::move(writer), step, lanes);
}

/// Interpolates `source` along one axis, or along two adjacent ones, of which `axis` is the last.
/// `tables` has the cells and the weights of a `Resample` for each.
void planBlend(Planner& planner, const View& source, std::int64_t axis,
               std::span<const View> tables, const Step& step) {
  LaunchWriter writer = planner.begin(Kernel::Resample, {.lanes = planner.lanesFor(step.shape[3]),
                                                         .run = sweepRun(planner),
                                                         .floatSource = isFloat(source.type),
                                                         .floatResult = true});
  writer.view("source", source);
  writer.define("AXIS_COUNT", std::ssize(tables) / 2);
  for (std::size_t i = 0; i < tables.size(); ++i) {
    writer.view(fmt::format("tables[{}].{}", i / 2, i % 2 == 0 ? "cells" : "weights"), tables[i]);
  }
  writer.form("axis", axis);
  launchSweep(planner, std::move(writer), step);
}

/// The lanes of a vector must share their tuple of indices.
std::int64_t indexedLanes(const Planner& planner, const View& tuples) {
  return tuples.strides[2] == 0 ? planner.lanesFor(tuples.shape[2]) : 1;
}

void writeIndexing(LaunchWriter& writer, const compiler::Indexing& indexing, const View& tuples) {
  writer.view("indexing.tuples", tuples);
  writer.form("indexing.length", std::ssize(indexing.extents));
  for (std::size_t j = 0; j < kMaxRank; ++j) {
    const bool used = j < indexing.extents.size();
    writer.argument(fmt::format("indexing.extent[{}]", j), used ? indexing.extents[j] : 0);
    writer.argument(fmt::format("indexing.stride[{}]", j), used ? indexing.strides[j] : 0);
  }
}

}  // namespace

void planPrimitive(Planner& planner, const compiler::Pool& pool, Step step) {
  const std::int64_t channels = step.shape[1];
  planStencil(planner, std::move(step), pool.kind, pool.window, channels);
}

void planDirectly(Planner& planner, const compiler::Convolution& convolution, Step step) {
  planStencil(planner, std::move(step), kConvolutionKind, convolution.window, convolution.groups);
}

void planPrimitive(Planner& planner, compiler::Resample /*resample*/, Step step) {
  const bool channelsLast = putChannelsLast(step);
  const View source = channelsLast ? step.sources[0].permuted({0, 2, 3, 1}) : step.sources[0];
  const std::int64_t h = channelsLast ? 1 : 2;
  // The axis that leaves the smaller intermediate goes first, and the width if they tie.
  const bool heightFirst =
      step.shape[h] * source.shape[h + 1] < source.shape[h] * step.shape[h + 1];
  const std::int64_t first = heightFirst ? 0 : 1;
  Shape shape = source.shape;
  shape[h + first] = step.shape[h + first];
  const auto tables = std::span<const View>(step.sources).subspan(1);
  if (!planner.canAllocate(DataType::Float32, elementCount(shape))) {
    return planBlend(planner, source, h + 1, tables, step);
  }
  const View half = planner.scratch(DataType::Float32, shape);
  planBlend(planner, source, h + first, tables.subspan(2 * first, 2), storing(step, half));
  planBlend(planner, half, h + 1 - first, tables.subspan(2 - 2 * first, 2), step);
}

void planPrimitive(Planner& planner, const compiler::Gather& gather, Step step) {
  const View& tuples = step.sources[1];
  LaunchWriter writer = planner.begin(
      Kernel::Gather,
      {.lanes = indexedLanes(planner, tuples), .run = sweepRun(planner), .floatSource = false});
  writer.view("table", step.sources[0]);
  writeIndexing(writer, gather, tuples);
  step.shape.insert(step.shape.begin(), 1);
  launchSweep(planner, std::move(writer), step);
}

void planPrimitive(Planner& planner, const compiler::Scatter& scatter, const Step& step) {
  // As in `kernels/scatter.cl`.
  enum Pass { kInOrder, kClearClaims, kClaim, kWriteIfLast };
  const View& updates = step.sources[0];
  const View& output = step.outputs[0];
  const std::int64_t count = updates.shape[1];
  const std::int64_t lanes = indexedLanes(planner, step.sources[1]);
  const std::int64_t tasksAcross = divideUp(updates.shape[2], lanes);
  const std::int64_t lines = updates.shape[0] * tasksAcross;
  const Tuning& tuning = planner.tuning();
  const bool inOrder = !tuning.isGpu() || count <= 16 || lines >= tuning.busyItems();
  const std::int64_t batches = inOrder ? 1 : count;
  // A claim is wider than some elements, so the output may take several ranges of claims in turn.
  const std::int64_t capacity = planner.capacityOf(output);
  const std::int64_t claimCount = std::min(capacity, tuning.maxBufferBytes / 4);
  const View claims = inOrder ? output : planner.scratch(DataType::Uint32, {claimCount});

  const auto launchPass = [&](Pass pass, std::int64_t firstClaim) {
    LaunchWriter writer = planner.begin(Kernel::Scatter, {.lanes = lanes, .floatSource = false});
    writer.view("updates", updates);
    writer.view("output", output);
    writer.buffer("claims", claims.storage);
    writer.argument("firstClaim", firstClaim);
    writer.argument("claimCount", claimCount);
    writeIndexing(writer, scatter, step.sources[1]);
    writer.size("pass", pass, kInOrder);
    writer.argument("tasks", lines * batches);
    writer.divisor("tasksAcross", tasksAcross);
    writer.divisor("batches", batches);
    writer.argument("batchLength", count / batches);
    writer.argument("inner", updates.shape[2]);
    planner.addItems(std::move(writer), lines * batches);
  };
  if (inOrder) return launchPass(kInOrder, 0);
  for (std::int64_t firstClaim = 0; firstClaim < capacity; firstClaim += claimCount) {
    for (const Pass pass : {kClearClaims, kClaim, kWriteIfLast}) launchPass(pass, firstClaim);
  }
}

}  // namespace nnconform::opencl
