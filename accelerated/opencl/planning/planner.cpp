#include "accelerated/opencl/planning/planner.h"

#include <algorithm>

#include "accelerated/compiler/compile.h"
#include "accelerated/opencl/planning/primitives.h"
#include "accelerated/opencl/planning/tail.h"
#include "opset/require.h"

namespace nnconform::opencl {

using compiler::Step;
using compiler::Storage;
using compiler::View;

namespace {

/// About how many nanoseconds generic kernels take for a step, on one CPU core.
double genericCost(const Step& step) {
  const auto results = static_cast<double>(elementCount(step.shape));
  double terms = 0;
  if (step.is<compiler::Product>() || step.is<compiler::Convolution>()) {
    terms = compiler::multiplyAddsOf(step) / 4;
  } else if (const auto* pool = std::get_if<compiler::Pool>(&step.primitive)) {
    terms = results * pool->window[0].size * pool->window[1].size;
  } else if (!step.sources.empty()) {
    terms = std::max<double>(results, step.sources[0].elementCount());
  }
  return 4 * terms + 4 * results * (std::ssize(step.expression.instructions) + 1);
}

bool repaysCompiling(Specialization policy, bool isSetup, double nanoseconds) {
  // A cached program loads in about 3 ms, and a launch takes about 20 us.
  constexpr double kOneDispatch = 20e6;
  constexpr double kManyDispatches = 20e3;
  if (policy == Specialization::Never || policy == Specialization::Always) {
    return policy == Specialization::Always;
  }
  const bool once = isSetup || policy == Specialization::ForOneDispatch;
  return nanoseconds >= (once ? kOneDispatch : kManyDispatches);
}

/// What steps have in common if they share a specialized program, as those of a loop do.
Ints likenessOf(const Step& step) {
  Ints likeness = {static_cast<std::int64_t>(step.primitive.index()), std::ssize(step.shape)};
  likeness.insert(likeness.end(), step.shape.begin(), step.shape.end());
  for (const compiler::Instruction& instruction : step.expression.instructions) {
    likeness.push_back(static_cast<std::int64_t>(instruction.op));
    likeness.insert(likeness.end(), instruction.arguments.begin(), instruction.arguments.end());
  }
  step.forEachView([&](const View& view) { likeness.push_back(typeCode(view.type)); });
  return likeness;
}

}  // namespace

Schedule schedule(const Graph& graph, const Tuning& tuning) {
  compiler::Program program =
      compiler::compile(graph, {.acceptsFused = fitsTail, .maxBufferBytes = tuning.maxBufferBytes});
  // Steps that share a program repay it together.
  std::map<Ints, std::int64_t> repeats;
  for (const Step& step : program.steps) ++repeats[likenessOf(step)];

  Planner planner(tuning, std::move(program.storages));
  for (const Step& step : program.setup) planner.plan(step, true, 1);
  for (const Step& step : program.steps) planner.plan(step, false, repeats[likenessOf(step)]);
  Schedule planned = std::move(planner).finish();
  for (const Storage& storage : planned.storages) {
    if (storage.kind == Storage::kUnused || storage.byteLength <= tuning.maxBufferBytes) continue;
    fail(ErrorKind::OperationError,
         "the graph needs a buffer of {} bytes, and the device's largest allocation is {} bytes",
         storage.byteLength, tuning.maxBufferBytes);
  }
  return planned;
}

Schedule scheduleWithFallback(const Graph& graph, Tuning tuning, const LaunchCheck& findRejection) {
  Schedule planned = schedule(graph, tuning);
  for (const std::vector<Launch>* launches : {&planned.setup, &planned.steps}) {
    for (const Launch& launch : *launches) {
      const std::optional<std::string> reason = findRejection(launch);
      if (!reason) continue;
      if (launch.kernel == Kernel::ProductMatrix) {
        tuning.matrixUnits = MatrixUnits::Off;
      } else if (tuning.group > Tuning::kSmallGroup) {
        tuning.group = Tuning::kSmallGroup;
      } else {
        fail(ErrorKind::OperationError, "{}", *reason);
      }
      return scheduleWithFallback(graph, tuning, findRejection);
    }
  }
  return planned;
}

Planner::Planner(const Tuning& tuning, std::vector<Storage> storages)
    : tuning_(tuning), schedule_{.storages = std::move(storages)} {}

void Planner::plan(const Step& step, bool isSetup, std::int64_t repeats) {
  isSetup_ = isSetup;
  repeats_ = repeats;
  scratches_ = 0;
  planPart(step);
}

void Planner::planPart(Step step) {
  // A generic kernel stores its widened result for a map, where a specialized one needs no buffer.
  const bool needsMap =
      !step.is<compiler::Map>() && !step.is<compiler::Scatter>() && !hasPlainTail(step);
  const bool outer = std::exchange(
      specialized_,
      repaysCompiling(tuning_.specialization, isSetup_, repeats_ * genericCost(step)) ||
          (needsMap && !canAllocate(resultTypeOf(step), elementCount(step.shape))));
  if (needsMap && !specialized_) {
    const View results = scratch(resultTypeOf(step), step.shape);
    planPart(storing(step, results));
    planPart(tailAsMap(std::move(step), results));
  } else {
    const compiler::Primitive primitive = step.primitive;
    std::visit([&](const auto& kind) { planPrimitive(*this, kind, std::move(step)); }, primitive);
  }
  specialized_ = outer;
}

std::int64_t Planner::lanesFor(std::int64_t length, std::int64_t registers) const {
  if (!specialized_ || tuning_.isGpu() || length < 4) return 1;
  // Two registers at a time hide the latency of a chain of operations.
  return length > registers * tuning_.lanes ? std::min<std::int64_t>(2 * tuning_.lanes, 16)
                                            : tuning_.lanes;
}

LaunchWriter Planner::begin(Kernel kernel, const Variant& variant,
                            std::optional<std::int64_t> groupSize) const {
  return {kernel, variant, groupSize.value_or(tuning_.group), specialized_, schedule_.storages};
}

void Planner::add(LaunchWriter&& writer, std::int64_t groups) {
  (isSetup_ ? schedule_.setup : schedule_.steps).push_back(std::move(writer).finish(groups));
}

void Planner::addItems(LaunchWriter&& writer, std::int64_t items) {
  add(std::move(writer), divideUp(items, tuning_.group));
}

bool Planner::isConstant(const View& view) const {
  return schedule_.storages[view.storage].isConstant();
}

std::int64_t Planner::capacityOf(const View& view) const {
  return schedule_.storages[view.storage].byteLength / byteSize(view.type);
}

compiler::StorageId Planner::addConstant(Tensor tensor) {
  const View view =
      addStorage(schedule_.storages, Storage::kConstant, tensor.dataType(), tensor.shape());
  schedule_.storages.back().data = std::make_shared<const Tensor>(std::move(tensor));
  return view.storage;
}

View Planner::scratch(DataType type, const Shape& shape) {
  View view = addStorage(schedule_.storages, Storage::kTemporary, type, shape);
  // The compiler's own places are not negative.
  schedule_.storages.back().place = -++scratches_;
  return view;
}

void Planner::copy(const View& from, const View& to) { planPart(compiler::copyStep(from, to)); }

View Planner::derive(const View& source, DataType type, const Shape& shape,
                     const std::function<void(const View&)>& fill) {
  if (!isConstant(source)) {
    View view = scratch(type, shape);
    fill(view);
    return view;
  }
  for (auto [at, end] = derived_.equal_range(source.storage); at != end; ++at) {
    const auto& [from, view] = at->second;
    if (from == source && view.type == type && view.shape == shape) return view;
  }
  View view = addStorage(schedule_.storages, Storage::kFolded, type, shape);
  const bool wasSetup = std::exchange(isSetup_, true);
  const std::int64_t repeats = std::exchange(repeats_, 1);
  fill(view);
  isSetup_ = wasSetup;
  repeats_ = repeats;
  derived_.emplace(source.storage, std::pair(source, view));
  return view;
}

View Planner::densified(const View& view, DataType type) {
  View distinct = view;
  for (std::int64_t axis = 0; axis < view.rank(); ++axis) {
    if (view.strides[axis] == 0) distinct.shape[axis] = 1;
  }
  return derive(distinct, type, distinct.shape, [&](const View& to) { copy(distinct, to); })
      .broadcastTo(view.shape);
}

}  // namespace nnconform::opencl
