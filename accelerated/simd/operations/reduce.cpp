#include <cfloat>
#include <cmath>

#include "accelerated/simd/operations/lanes.h"
#include "accelerated/simd/tail.h"

namespace nnconform::simd {
namespace {

using compiler::Reduce;

bool isSearch(Reduce::Kind kind) { return kind == Reduce::kArgMin || kind == Reduce::kArgMax; }

Fold foldOf(Reduce::Kind kind) {
  switch (kind) {
    case Reduce::kL1:
      return Fold::SumOfMagnitudes;
    case Reduce::kSumSquare:
    case Reduce::kL2:
      return Fold::SumOfSquares;
    case Reduce::kProduct:
      return Fold::Product;
    case Reduce::kMin:
    case Reduce::kArgMin:
      return Fold::Min;
    case Reduce::kMax:
    case Reduce::kArgMax:
      return Fold::Max;
    case Reduce::kLogSumExp:
      return Fold::Peak;
    default:
      return Fold::Sum;
  }
}

/// Keeps the exponent apart, so that no partial product overflows or underflows.
double multiplyWithCare(const Tile& lane, Index extent) {
  double product = 1;
  Index exponent = 0;
  for (Index i = 0; i < extent; ++i) {
    product *= readFloat(lane, 0, i);
    if (std::abs(product) > 0x1p-512 && std::abs(product) < 0x1p512) continue;
    if (product == 0 || !std::isfinite(product)) continue;
    int shift = 0;
    product = std::frexp(product, &shift);
    exponent += shift;
  }
  return std::ldexp(product, static_cast<int>(std::clamp<Index>(exponent, -2048, 2048)));
}

/// One lane in double precision, whose range holds any sum of squares of floats.
double reduceWithCare(Reduce::Kind kind, const Tile& lane, Index extent) {
  if (kind == Reduce::kProduct) return multiplyWithCare(lane, extent);
  const Fold fold = foldOf(kind);
  double total = kind == Reduce::kLogSumExp ? -INFINITY : 0;
  for (Index i = 0; i < extent; ++i) {
    const double x = readFloat(lane, 0, i);
    if (kind == Reduce::kLogSumExp) {
      // It gets here only if the greatest term is not finite, and then that is the result.
      if (x > total || std::isnan(x)) total = x;
    } else {
      total += fold == Fold::SumOfSquares ? x * x : fold == Fold::SumOfMagnitudes ? std::abs(x) : x;
    }
  }
  if (kind == Reduce::kMean) return total / static_cast<double>(extent);
  return kind == Reduce::kL2 ? std::sqrt(total) : kind == Reduce::kLogSum ? std::log(total) : total;
}

class ReduceOperation final : public LaneOperation {
 public:
  ReduceOperation(const Planner& planner, const Step& step, Reduce::Kind kind)
      : LaneOperation(planner, step.sources[0], kind == Reduce::kLogSumExp || isSearch(kind),
                      isSearch(kind)),
        kind_(kind),
        tail_(kernels_, step, {groupAxis_ / 2}, {laneAxis_ / 2}),
        log_(kernels_.findElementKernel(Op::Log, DataType::Float32, DataType::Float32)),
        totals_(reserve(laneCapacity(), sizeof(Index))),
        peaks_(reserve(laneCapacity())),
        results_(reserve(std::max(laneCapacity(), log_.leastColumns))),
        kept_(reserve(kind == Reduce::kLogSumExp ? tileCapacity() : 0)),
        laneTasks_(tasks) {
    // The pieces depend on the shape alone, so the order of a sum does not depend on the threads.
    const bool splits = alongRows_ && source_.strides[1] == 1 && !isSearch(kind) &&
                        source_.shape[0] * source_.shape[2] < kFewLanes &&
                        extent_ >= kPieces * kTaskElements / 4 && kind != Reduce::kLogSumExp;
    if (!splits) return;
    partials_ = Memory(laneTasks_ * kPieces * sizeOf(totalType()));
    tasks = laneTasks_ * kPieces;
  }

  void run(const Context& context, Index task) const override {
    if (!partials_) return finishLanes(context, task);
    const Index piece = task % kPieces;
    const Index length = extent_ / kPieces;
    Lanes lane = fetch(context, task / kPieces);
    lane.tile = lane.tile.at(0, piece * length);
    lane.columns = piece + 1 < kPieces ? length : extent_ - piece * length;
    foldAny(lane, foldOf(kind_), partials_->data() + task * sizeOf(totalType()));
  }

  void conclude(const Context& context) const override {
    for (Index task = 0; partials_ && task < laneTasks_; ++task) finishLanes(context, task);
  }

 private:
  /// Fewer lanes than this cannot keep threads busy, so a long one is folded in pieces.
  static constexpr Index kFewLanes = 16;
  /// No fewer than a kernel's width on any target.
  static constexpr Index kPieces = 32;

  DataType totalType() const { return compiler::widened(source_.type); }

  void foldAny(const Lanes& lanes, Fold how, std::byte* totals) const {
    if (isFloat(source_.type)) return fold(lanes, how, reinterpret_cast<float*>(totals));
    kernels_.findIntegerFold(how, source_.type)(lanes.tile, lanes.rows, lanes.columns, alongRows_,
                                                totals);
  }

  void finishLanes(const Context& context, Index task) const {
    const Lanes lanes = fetch(context, task);
    const Fold first = foldOf(kind_);
    Tile result = {context.local<std::byte>(first == Fold::Peak ? peaks_ : totals_), totalType(), 0,
                   1};
    if (partials_) {
      const Tile partials = Tile{partials_->data(), totalType(), kPieces, 1}.at(task, 0);
      const bool adds = first == Fold::SumOfMagnitudes || first == Fold::SumOfSquares;
      foldAny({lanes.group, lanes.range, partials, 1, kPieces}, adds ? Fold::Sum : first,
              result.data);
    } else {
      foldAny(lanes, first, result.data);
    }
    if (isFloat(source_.type)) result = floatTile(reduceFloats(context, lanes), 0);
    withElementType(result.type, [&]<class T>(T) {
      if constexpr (std::is_arithmetic_v<T>) {
        if (!isSearch(kind_)) return;
        search(lanes, result.row<T>(), context.local<std::int32_t>(results_));
        result = {context.local<std::byte>(results_), DataType::Int32, 0, 1};
      }
    });
    tail_.run(context, {lanes.group, 1}, lanes.range, result);
  }

  /// Goes on from the first fold, and gives where in scratch the results are.
  float* reduceFloats(const Context& context, const Lanes& lanes) const {
    float* totals = context.local(totals_);
    float* peaks = context.local(peaks_);
    const Fold first = foldOf(kind_);
    if (first == Fold::Min || first == Fold::Max) return totals;
    if (first == Fold::Peak) {
      fold(lanes, Fold::SumOfExponentials, totals, peaks,
           floatTile(context.local(kept_), lanes.columns));
    }
    float* results = finish(totals, peaks, context.local(results_), lanes.range.count);

    // A total this small may have lost terms to underflow, and one that is not finite to overflow.
    constexpr float kTiny = 0x1p-100F;
    const Index count = lanes.range.count;
    if (kind_ == Reduce::kProduct) {
      std::transform(totals, totals + count, peaks, [](float x) { return std::abs(x); });
      totals = peaks;
    }
    const float least = kind_ == Reduce::kL2 || kind_ == Reduce::kProduct ? kTiny : -FLT_MAX;
    for (Index i = 0; (i += kernels_.findOutside(totals + i, count - i, least, FLT_MAX)) < count;
         ++i) {
      results[i] = static_cast<float>(reduceWithCare(kind_, byLane(lanes.tile).at(i, 0), extent_));
    }
    return results;
  }

  float* finish(float* totals, const float* peaks, float* results, Index count) const {
    if (kind_ == Reduce::kMean) {
#pragma omp simd
      for (Index i = 0; i < count; ++i) results[i] = totals[i] / static_cast<float>(extent_);
    } else if (kind_ == Reduce::kL2) {
#pragma omp simd
      for (Index i = 0; i < count; ++i) results[i] = std::sqrt(totals[i]);
    } else if (kind_ == Reduce::kLogSum || kind_ == Reduce::kLogSumExp) {
      const std::array operands = {floatTile(results, 0), floatTile(totals, 0)};
      log_.run(operands.data(), 1, std::max(count, log_.leastColumns));
      for (Index i = 0; i < count && kind_ == Reduce::kLogSumExp; ++i) results[i] += peaks[i];
    } else {
      return totals;
    }
    return results;
  }

  /// Finds the first place of each lane's extreme. Where there is a NaN, that is the extreme.
  template <class T>
  void search(const Lanes& lanes, const T* __restrict extremes,
              std::int32_t* __restrict places) const {
    if (alongRows_) {
      for (Index row = 0; row < lanes.rows; ++row) {
        places[row] = static_cast<std::int32_t>(findInRow(lanes.tile.row<T>(row), extremes[row]));
      }
      return;
    }
    const Index columns = lanes.columns;
    for (auto row = static_cast<std::int32_t>(lanes.rows - 1); row >= 0; --row) {
      const T* __restrict values = lanes.tile.row<T>(row);
#pragma omp simd
      for (Index i = 0; i < columns; ++i) {
        bool matches = values[i] == extremes[i];
        if constexpr (std::is_same_v<T, float>) matches |= std::isnan(values[i]);
        places[i] = matches ? row : places[i];
      }
    }
  }

  template <class T>
  Index findInRow(const T* values, T extreme) const {
    return std::find(values, values + extent_, extreme) - values;
  }

  Index findInRow(const float* values, float extreme) const {
    if (std::isnan(extreme)) return kernels_.findOutside(values, extent_, -INFINITY, INFINITY);
    const float other = kind_ == Reduce::kArgMax ? -INFINITY : INFINITY;
    if (extreme == other) return 0;
    const float runnerUp = std::nextafter(extreme, other);
    return kernels_.findOutside(values, extent_, std::min(other, runnerUp),
                                std::max(other, runnerUp));
  }

  Reduce::Kind kind_;
  Tail tail_;
  ElementKernel log_;
  Index totals_, peaks_, results_, kept_;  ///< In scratch.
  Index laneTasks_;                        ///< The tasks that there would be without pieces.
  std::optional<Memory> partials_;         ///< The fold of each piece, if there are any.
};

}  // namespace

Planned plan(Planner& planner, const Step& step, const Reduce& reduce) {
  return std::make_unique<ReduceOperation>(planner, step, reduce.kind);
}

}  // namespace nnconform::simd
