// Both kinds find a centre for each lane, keep a function of the deviations from it while they sum,
// and then scale what they kept.

#include <cfloat>
#include <cmath>

#include "accelerated/simd/operations/lanes.h"
#include "accelerated/simd/tail.h"

namespace nnconform::simd {
namespace {

using compiler::Normalize;

/// Moves the scaling into the tail, as a product of its two results.
Step withScale(Step step) {
  using compiler::kNoValue;
  constexpr DataType kType = DataType::Float32;
  compiler::Expression scaled = {
      {{Op::Result}, {.op = Op::Result, .immediate = 1}, {Op::Mul, kType, {0, 1, kNoValue}}}, {}};
  std::vector<compiler::ValueId> values;
  values.reserve(step.expression.instructions.size());
  for (const compiler::Instruction& instruction : step.expression.instructions) {
    values.push_back(instruction.op == Op::Result ? 2 : scaled.add(instruction.renumbered(values)));
  }
  for (const compiler::ValueId output : step.expression.outputs) {
    scaled.outputs.push_back(values[output]);
  }
  step.expression = std::move(scaled);
  return step;
}

class NormalizeOperation final : public LaneOperation {
 public:
  NormalizeOperation(const Planner& planner, const Step& step, const Normalize& how)
      : LaneOperation(planner, step.sources[0], true),
        how_(how),
        tail_(kernels_, withScale(step), {groupAxis_, alongRows_ ? laneAxis_ : 1},
              {alongRows_ ? 1 : laneAxis_}, alongRows_ ? 0 : 1),
        centres_(reserve(laneCapacity())),
        factors_(reserve(laneCapacity())),
        kept_(reserve(tileCapacity())) {}

  void run(const Context& context, Index task) const override {
    const Lanes lanes = fetch(context, task);
    float* centres = context.local(centres_);
    float* factors = context.local(factors_);
    const Tile kept = floatTile(context.local(kept_), lanes.columns);
    const Range rows =
        alongRows_ ? Range{lanes.group * source_.shape[laneAxis_] + lanes.range.first, lanes.rows}
                   : Range{lanes.group * extent_, extent_};
    const Range columns = alongRows_ ? Range{0, extent_} : lanes.range;
    const Tile output = tail_.firstOutput(context, rows.first, columns.first);
    if (how_.kind == Normalize::kSoftmax) {
      fold(lanes, Fold::Peak, centres);
      fold(lanes, Fold::SumOfExponentials, factors, centres, kept, output);
#pragma omp simd
      for (Index i = 0; i < lanes.range.count; ++i) factors[i] = 1 / factors[i];
    } else {
      standardize(lanes, centres, factors, kept, output);
    }
    tail_.run(context, rows, columns, kept, byLane(floatTile(factors, 1, 0)));
  }

 private:
  void standardize(const Lanes& lanes, float* means, float* factors, const Tile& deviations,
                   const Tile& output) const {
    const Index count = lanes.range.count;
    const auto extent = static_cast<float>(extent_);
    fold(lanes, Fold::Sum, means);
#pragma omp simd
    for (Index i = 0; i < count; ++i) means[i] /= extent;
    fold(lanes, Fold::SumOfSquaredDeviations, factors, means, deviations, output);
#pragma omp simd
    for (Index i = 0; i < count; ++i) factors[i] = factors[i] / extent + how_.epsilon;

    // A variance this small may have lost squares to underflow.
    constexpr float kTiny = 0x1p-100F;
    for (Index i = 0; (i += kernels_.findOutside(factors + i, count - i, kTiny, FLT_MAX)) < count;
         ++i) {
      standardizeWithCare(byLane(lanes.tile).at(i, 0), byLane(deviations).at(i, 0));
      factors[i] = 1;
    }
#pragma omp simd
    for (Index i = 0; i < count; ++i) factors[i] = 1 / std::sqrt(factors[i]);
  }

  /// One lane in double precision, whose range holds any sum of squares of floats.
  void standardizeWithCare(const Tile& lane, const Tile& results) const {
    const auto average = [&](auto term) {
      double total = 0;
      for (Index i = 0; i < extent_; ++i) total += term(readFloat(lane, 0, i));
      return total / static_cast<double>(extent_);
    };
    const double mean = average([](double x) { return x; });
    const double spread =
        std::sqrt(average([&](double x) { return (x - mean) * (x - mean); }) + how_.epsilon);
    for (Index i = 0; i < extent_; ++i) {
      *results.at(0, i).row<float>() = static_cast<float>((readFloat(lane, 0, i) - mean) / spread);
    }
  }

  Normalize how_;
  Tail tail_;

  Index centres_, factors_, kept_;  ///< In scratch.
};

}  // namespace

Planned plan(Planner& planner, const Step& step, const Normalize& normalize) {
  return std::make_unique<NormalizeOperation>(planner, step, normalize);
}

}  // namespace nnconform::simd
