// Reductions, normalizations and scans, which all work along the lines of `kernels/lines.cl`.

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "accelerated/opencl/planning/primitives.h"
#include "accelerated/opencl/planning/tail.h"

namespace nnconform::opencl {

using compiler::Reduce;
using compiler::Step;
using compiler::View;

namespace {

/// How work-items share the lines of a source [outer, extent, inner].
struct Lines {
  View source;
  std::optional<View> weights;  ///< Factors of the source's elements, with the same axes.
  bool along = false;
  bool swapped = false;  ///< Whether outer and inner have changed places.
  std::int64_t lanes = 1;
  std::int64_t slices = 1;
  std::int64_t partLength = extent();
  bool aligned = false;
  std::int64_t cachedVectors = 0;

  std::int64_t extent() const { return source.shape[1]; }
  std::int64_t parts() const { return divideUp(extent(), partLength); }
  std::int64_t tasksAcross() const { return divideUp(source.shape[2], along ? 1 : lanes); }
  std::int64_t tasks() const { return source.shape[0] * parts() * tasksAcross(); }
};

std::int64_t powerOfTwoFrom(std::int64_t value) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(value)));
}

/// Across lines, 16 neighbouring work-items take neighbouring lines, so that their loads coalesce.
std::int64_t getMaxSlices(const Lines& lines, const Tuning& tuning) {
  return lines.along ? tuning.group : tuning.group / 16;
}

Lines shareLines(const Planner& planner, const View& source, bool lanesMayRunAlong = true) {
  const Tuning& tuning = planner.tuning();
  const std::int64_t extent = source.shape[1];
  const std::int64_t inner = source.shape[2];
  // Fewer neighbours than this leave most of a vector or of a cache line unused.
  constexpr std::int64_t kFew = 8;
  const bool lineIsCloser =
      inner < kFew || std::abs(source.strides[1]) < std::abs(source.strides[2]);

  Lines lines = {source};
  // Combining a vector's lanes costs more than gathering a few vectors.
  const bool isLong = extent >= std::max(kFew, 4 * tuning.lanes);
  lines.along = lineIsCloser && isLong && (lanesMayRunAlong || tuning.isGpu());
  lines.swapped = !lines.along && inner == 1;
  if (lines.swapped) lines.source = source.permuted({2, 1, 0});
  lines.lanes = planner.lanesFor(lines.source.shape[lines.along ? 1 : 2]);
  if (tuning.isGpu() && (lines.along || lines.tasks() < tuning.busyItems())) {
    lines.slices = std::min(getMaxSlices(lines, tuning), powerOfTwoFrom(divideUp(extent, 8)));
  }
  return lines;
}

/// For a specialized kernel on a GPU: takes the widest aligned vectors that `tailLanes` allows, and
/// caches each part of a line in registers if `maxPartCount` parts are enough for that.
void fitLinesToRegisters(Lines& lines, const Tuning& tuning, std::int64_t tailLanes,
                         std::int64_t maxPartCount) {
  const std::int64_t axis = lines.along ? 1 : 2;
  lines.aligned = true;
  lines.lanes =
      lines.source.strides[axis] == 1 ? std::min(tailLanes, getGpuLanes(lines.source.type)) : 1;
  lines.lanes = findAlignedLanes(lines.source, axis, lines.lanes);
  if (lines.weights) lines.lanes = findAlignedLanes(*lines.weights, axis, lines.lanes);

  // Each work-item should have several loads in flight. It takes up to 64 elements to save a
  // launch.
  const std::int64_t span = lines.along ? lines.lanes : 1;
  const std::int64_t vectorCount = lines.extent() / span;
  const std::int64_t preferredVectors = lines.lanes == 1 ? 16 : (lines.along ? 4 : 8);
  const std::int64_t maxVectors = std::min<std::int64_t>(64 / lines.lanes, 32);
  lines.slices = std::min(getMaxSlices(lines, tuning),
                          powerOfTwoFrom(divideUp(vectorCount, preferredVectors)));

  const std::int64_t roundCount = divideUp(vectorCount, lines.slices);
  const std::int64_t partRounds =
      roundCount <= maxVectors ? roundCount
                               : std::max(preferredVectors, divideUp(roundCount, maxPartCount));
  lines.partLength = std::min(partRounds * lines.slices * span, lines.extent());
  lines.cachedVectors = partRounds <= maxVectors ? partRounds : 0;
}

/// Writes the lines, adds the launch, and so ends it.
void launchLines(Planner& planner, LaunchWriter&& writer, const Lines& lines) {
  writer.define("CACHED_VECTORS", lines.cachedVectors);
  writer.define("WEIGHTED", lines.weights.has_value());
  writer.view("lines.source", lines.source);
  if (lines.weights) writer.view("lines.weights", *lines.weights);
  writer.argument("lines.extent", lines.extent());
  writer.size("lines.inner", lines.source.shape[2]);
  writer.argument("lines.tasks", lines.tasks());
  writer.divisor("lines.tasksAcross", lines.tasksAcross());
  writer.divisor("lines.parts", lines.parts());
  writer.argument("lines.partLength", lines.partLength);
  writer.form("lines.along", lines.along);
  if (planner.tuning().isGpu()) {
    writer.form("lines.slices", lines.slices);
  } else {
    writer.literal("lines.slices", 1);
  }
  planner.addItems(std::move(writer), lines.tasks() * lines.slices);
}

/// The reduction that finishes one whose lines were cut into parts, if there is any.
std::optional<Reduce::Kind> kindOverParts(Reduce::Kind kind) {
  switch (kind) {
    case Reduce::kL1:
    case Reduce::kSumSquare:
      return Reduce::kSum;
    case Reduce::kArgMin:
    case Reduce::kArgMax:
    case Reduce::kLogSum:
      return std::nullopt;
    default:
      return kind;
  }
}

std::int64_t partLengthFor(const Lines& lines, const Tuning& tuning) {
  // A CPU prefetches only so many rows at once.
  if (!tuning.isGpu() && !lines.along && !lines.swapped && lines.extent() >= 128 &&
      lines.source.shape[2] >= 256) {
    return 32;
  }
  const std::int64_t length = tuning.isGpu() ? 16 * lines.slices : 16384;
  const bool starves = lines.tasks() * lines.slices < tuning.busyItems();
  return starves && lines.extent() > 2 * length ? length : lines.extent();
}

/// A mean divides its sum by `divisor`. A second source holds the weights of the first's elements.
void planReduction(Planner& planner, Reduce::Kind kind, Step step, double divisor) {
  const auto launch = [&](const Lines& lines, const Step& part, double by) {
    LaunchWriter writer = planner.begin(Kernel::Reduce, {.lanes = lines.lanes,
                                                         .floatSource = isFloat(lines.source.type),
                                                         .floatResult = isFloat(resultTypeOf(part)),
                                                         .aligned = lines.aligned});
    writeTail(writer, part);
    writer.form("kind", kind);
    writer.argument("divisor", std::bit_cast<std::uint32_t>(static_cast<float>(by)));
    launchLines(planner, std::move(writer), lines);
  };

  Lines lines = shareLines(planner, step.sources[0]);
  const std::optional<Reduce::Kind> finisher = kindOverParts(kind);
  if (step.sources.size() > 1) {
    lines.weights = lines.swapped ? step.sources[1].permuted({2, 1, 0}) : step.sources[1];
  }
  if (planner.usesGpuVectors()) {
    // Along a line, the tail takes one element at a time.
    fitLinesToRegisters(lines, planner.tuning(), lines.along ? 8 : findTailLanes(step, 8),
                        finisher ? lines.extent() : 1);
  } else if (finisher) {
    lines.partLength = partLengthFor(lines, planner.tuning());
  }
  if (!finisher || lines.parts() == 1) return launch(lines, step, divisor);

  const Shape& shape = lines.source.shape;
  const View partial = planner.scratch(resultTypeOf(step), {shape[0], lines.parts(), shape[2]});
  launch(lines, storing(step, partial), lines.partLength);
  step.sources = {partial};
  planReduction(planner, *finisher, std::move(step), divisor / lines.partLength);
}

}  // namespace

void planPrimitive(Planner& planner, Reduce reduce, Step step) {
  if (reduce.kind == Reduce::kProduct && isFloat(step.sources[0].type)) {
    const Lines lines = shareLines(planner, step.sources[0]);
    LaunchWriter writer = planner.begin(Kernel::MultiplyLines, {.lanes = lines.lanes});
    writeTail(writer, step);
    return launchLines(planner, std::move(writer), lines);
  }
  const auto extent = static_cast<double>(step.sources[0].shape[1]);
  planReduction(planner, reduce.kind, std::move(step), extent);
}

void planPrimitive(Planner& planner, compiler::Scan scan, Step step) {
  const Lines lines = shareLines(planner, step.sources[0], false);
  if (lines.swapped) permuteTail(step, {2, 1, 0});
  LaunchWriter writer = planner.begin(
      Kernel::Scan, {.lanes = lines.lanes, .floatSource = isFloat(lines.source.type)});
  writeTail(writer, step);
  writer.form("exclusive", scan.exclusive);
  launchLines(planner, std::move(writer), lines);
}

void planPrimitive(Planner& planner, compiler::Normalize normalize, Step step) {
  // As in `kernels/normalize.cl`.
  enum Pass { kWholeLines, kStoreStatistics, kMergeStatistics };
  const Tuning& tuning = planner.tuning();
  Lines lines = shareLines(planner, step.sources[0]);
  if (lines.swapped) permuteTail(step, {2, 1, 0});
  if (lines.along) permuteTail(step, {0, 2, 1});
  if (planner.usesGpuVectors()) {
    fitLinesToRegisters(lines, tuning, findTailLanes(step, 8), getMaxSlices(lines, tuning));
  }

  const Shape& shape = lines.source.shape;
  const bool isSplit = lines.parts() > 1;
  const View statistics =
      isSplit ? planner.scratch(DataType::Float32, {shape[0], lines.parts(), 3, shape[2]}) : View{};
  for (const Pass pass :
       isSplit ? std::vector{kStoreStatistics, kMergeStatistics} : std::vector{kWholeLines}) {
    LaunchWriter writer = planner.begin(
        Kernel::Normalize,
        {.lanes = lines.lanes, .run = tuning.isGpu() ? 1 : 4096, .aligned = lines.aligned});
    writeTail(writer, step);
    writer.define("SOFTMAX", normalize.kind == compiler::Normalize::kSoftmax);
    writer.define("PASS", pass);
    if (isSplit) writer.buffer("statistics", statistics.storage);
    writer.argument("epsilon", std::bit_cast<std::uint32_t>(normalize.epsilon));
    launchLines(planner, std::move(writer), lines);
  }
}

void planWeightedSum(Planner& planner, Step step) {
  planReduction(planner, Reduce::kSum, std::move(step), 1);
}

}  // namespace nnconform::opencl
