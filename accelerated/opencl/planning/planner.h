#pragma once

// Turns a graph into launches. Nothing here calls OpenCL.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "accelerated/compiler/program.h"
#include "accelerated/opencl/planning/launch.h"
#include "accelerated/opencl/planning/tuning.h"
#include "opset/graph.h"

namespace nnconform::opencl {

struct Schedule {
  /// The compiler's, and then scratch space, rearranged weights and code for the interpreter.
  std::vector<compiler::Storage> storages;
  std::vector<Launch> setup;
  std::vector<Launch> steps;
};

Schedule schedule(const Graph& graph, const Tuning& tuning);

/// Gives the reason if the device cannot run a launch.
using LaunchCheck = std::function<std::optional<std::string>(const Launch&)>;

/// A schedule of which `findRejection` rejects no launch. It falls back from matrix units to the
/// portable product, and from large work-groups to small ones, and then throws `OperationError`.
Schedule scheduleWithFallback(const Graph& graph, Tuning tuning, const LaunchCheck& findRejection);

/// What the functions that plan each primitive work with.
class Planner {
 public:
  Planner(const Tuning& tuning, std::vector<compiler::Storage> storages);

  /// Plans one of the compiler's steps, of which the program has `repeats` alike.
  void plan(const compiler::Step& step, bool isSetup, std::int64_t repeats);
  Schedule finish() && { return std::move(schedule_); }

  const Tuning& tuning() const { return tuning_; }
  bool specialized() const { return specialized_; }
  bool usesGpuVectors() const { return specialized_ && tuning_.hasGpuVectors; }
  /// The vector width for an axis of this length: one register, or two where the axis would fill
  /// more than `registers`. Generic kernels and GPUs work on scalars.
  std::int64_t lanesFor(std::int64_t length, std::int64_t registers = 7) const;

  /// No storage may be added until the launch is. The group size defaults to the tuning's.
  LaunchWriter begin(Kernel kernel, const Variant& variant,
                     std::optional<std::int64_t> groupSize = {}) const;
  void add(LaunchWriter&& writer, std::int64_t groups);
  /// For a kernel whose work-items do not cooperate.
  void addItems(LaunchWriter&& writer, std::int64_t items);

  bool isConstant(const compiler::View& view) const;
  /// The elements in the view's storage.
  std::int64_t capacityOf(const compiler::View& view) const;
  compiler::StorageId addConstant(Tensor tensor);
  /// Whether the device can allocate one buffer of `count` elements.
  bool canAllocate(DataType type, std::int64_t count) const {
    return count <= tuning_.maxBufferBytes / byteSize(type);
  }
  /// A dense tensor that lasts until the current step ends.
  compiler::View scratch(DataType type, const Shape& shape);

  void copy(const compiler::View& from, const compiler::View& to);
  /// A dense tensor that `fill` makes from `source`: once and for all if that is constant.
  compiler::View derive(const compiler::View& source, DataType type, const Shape& shape,
                        const std::function<void(const compiler::View&)>& fill);
  /// The same elements in row-major order, except that a broadcast stays one.
  compiler::View densified(const compiler::View& view, DataType type);

 private:
  void planPart(compiler::Step step);

  Tuning tuning_;
  Schedule schedule_;
  /// Pairs of a constant and what was derived from it, by the constant's storage.
  std::multimap<compiler::StorageId, std::pair<compiler::View, compiler::View>> derived_;
  // Of the current step:
  bool isSetup_ = false;
  bool specialized_ = false;
  std::int64_t repeats_ = 1;
  std::int64_t scratches_ = 0;
};

}  // namespace nnconform::opencl
