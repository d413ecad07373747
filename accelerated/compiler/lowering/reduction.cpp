// Reductions, scans and normalizations: all work along the middle axis of [outer, extent, inner].

#include "opset/operators/reduction.h"

#include <algorithm>
#include <cmath>

#include "accelerated/compiler/lowering/rules.h"
#include "opset/operators/normalization.h"

namespace nnconform::compiler {
namespace {

/// A tensor seen as [outer, extent, inner], with its axes as near to their order in memory as the
/// chosen ones allow.
struct Lanes {
  View view;
  Ints order;  ///< The tensor's axes, as `view` runs through them.

  Lanes(Emitter& emitter, const View& input, const Ints& axes) : order(input.memoryOrder()) {
    const auto isKept = [&](std::int64_t axis) {
      return input.shape[axis] == 1 || std::ranges::count(axes, axis) == 0;
    };
    auto end = std::find_if_not(order.rbegin(), order.rend(), isKept).base();
    if (end == order.begin()) end = order.end();
    const auto begin = std::stable_partition(order.begin(), end, isKept);
    const auto size = [&](auto from, auto to) {
      return elementCount(pick(input.shape, Ints(from, to)));
    };
    view = emitter.reshape(input.permuted(order),
                           {size(order.begin(), begin), size(begin, end), size(end, order.end())});
  }

  /// Gives a dense result the axes of the tensor again.
  View restore(const View& result, const Shape& shape) const {
    return result.split(pick(shape, order)).permuted(inverse(order));
  }
};

Rule reduceRule(Reduce::Kind kind) {
  return [kind](const Site& site) -> Views {
    const Ints axes = site.options<ReduceOptions>().axesFor(site[0].rank());
    return {reduce(site.emitter, kind, site[0], axes, site.type())};
  };
}

Rule searchRule(Reduce::Kind kind) {
  return [kind](const Site& site) -> Views {
    const std::int64_t axis = site.options<ArgMinMaxOptions>().axis;
    const View found = reduce(site.emitter, kind, site[0], {axis}, DataType::Int32);
    if (site.type() == found.type) return {found};
    Formula formula(site.emitter);
    return {formula.store(convert(formula.load(found), site.type()), site.type())};
  };
}

Views lowerCumulativeSum(const Site& site) {
  const auto& options = site.options<CumulativeSumOptions>();
  const Lanes lanes(site.emitter, site[0], {options.axis});
  const View sums = site.emitter.allocate(site.type(), lanes.view.shape);
  const auto directed = [&](const View& view) {
    return options.reversed ? view.sliced(1, view.shape[1] - 1, view.shape[1], -1) : view;
  };
  site.emitter.emit(Scan{options.exclusive}, {directed(lanes.view)}, directed(sums));
  return {lanes.restore(sums, site.shape())};
}

View normalizeAlong(const Site& site, const Normalize& how, const Ints& axes, DataType type) {
  const Lanes lanes(site.emitter, site[0], axes);
  const View result = site.emitter.allocate(type, lanes.view.shape);
  return lanes.restore(site.emitter.emit(how, {lanes.view}, result), site.shape());
}

Views lowerSoftmax(const Site& site) {
  return {normalizeAlong(site, {}, {site.options<SoftmaxOptions>().axis}, site.type())};
}

/// The scale and the bias are the node's last two inputs, and lie along `axes`.
View scaleAndShift(const Site& site, Term x, const Ints& axes) {
  const std::size_t bias = site.inputs.size() - 1;
  const std::size_t scale = bias - 1;
  const auto load = [&](std::size_t input) {
    return x.formula->load(placeAlong(site[input], axes, site[0].rank()));
  };
  if (site.has(scale)) {
    x = site.has(bias) ? mulAdd(x, load(scale), load(bias)) : x * load(scale);
  } else if (site.has(bias)) {
    x = x + load(bias);
  }
  return x.formula->store(x, site.type());
}

Views standardize(const Site& site, const Ints& axes, double epsilon, const Ints& parameterAxes) {
  const Normalize how = {Normalize::kStandardize,
                         static_cast<float>(castNumber(epsilon, site.type()))};
  if (!site.has(1) && !site.has(2)) return {normalizeAlong(site, how, axes, site.type())};
  const View standardized = normalizeAlong(site, how, axes, DataType::Float32);
  Formula formula(site.emitter);
  return {scaleAndShift(site, formula.load(standardized), parameterAxes)};
}

Views lowerInstanceNormalization(const Site& site) {
  const auto& options = site.options<InstanceNormalizationOptions>();
  return standardize(site, options.spatialAxes(), options.epsilon, {options.channelAxis()});
}

Views lowerLayerNormalization(const Site& site) {
  const auto& options = site.options<LayerNormalizationOptions>();
  const Ints axes = options.axesFor(site[0].rank());
  return standardize(site, axes, options.epsilon, axes);
}

/// Whether a parameter is a constant, each of whose elements passes a test.
template <class Predicate>
bool isConstantWhere(const Site& site, std::size_t input, Predicate test) {
  const Storage& storage = site.emitter.storageOf(site[input]);
  if (storage.kind != Storage::kConstant) return false;
  for (std::int64_t i = 0; i < site[input].shape[0]; ++i) {
    if (!test(storage.data->get(site[input].offset + i * site[input].strides[0]))) return false;
  }
  return true;
}

/// The mean is subtracted first. Folding it into the bias would cancel where x is near it.
Views lowerBatchNormalization(const Site& site) {
  const auto& options = site.options<BatchNormalizationOptions>();
  const Number epsilon = castNumber(options.epsilon, site.type());
  // The scale joins the factor only if their quotient can neither overflow nor underflow.
  const auto isModerate = [](Number x) { return std::abs(x) > 0x1p-60 && std::abs(x) < 0x1p60; };
  const bool joins = site.has(3) &&
                     isConstantWhere(site, 3, [&](Number x) { return x == 0 || isModerate(x); }) &&
                     isConstantWhere(site, 2, [&](Number x) { return isModerate(x + epsilon); });
  Formula ofChannel(site.emitter);
  const Term variance = ofChannel.load(site[2]) + ofChannel.constant(site.type(), epsilon);
  const Term numerator = joins ? ofChannel.load(site[3]) : literal(variance, 1);
  const View factor = ofChannel.store(numerator / compute(Op::Sqrt, {variance}), DataType::Float32);

  Formula formula(site.emitter);
  const auto load = [&](const View& parameter) {
    return formula.load(placeAlong(parameter, {options.axis}, site[0].rank()));
  };
  const Term x = formula.load(site[0]);
  const Term deviation = x - load(site[1]);
  const Term scaled = deviation * load(factor);
  if (!joins) return {scaleAndShift(site, scaled, {options.axis})};
  return {formula.store(site.has(4) ? scaled + load(site[4]) : scaled, site.type())};
}

}  // namespace

View reduce(Emitter& emitter, Reduce::Kind kind, const View& input, const Ints& axes,
            DataType type) {
  // Where the order does not matter, reducing the longest axis first spares a copy to join them.
  const bool takesStages = kind == Reduce::kMin || kind == Reduce::kMax || kind == Reduce::kSum;
  if (takesStages && axes.size() > 1 &&
      !input.permuted(axes).reshaped({elementCount(pick(input.shape, axes))})) {
    Ints rest = axes;
    const auto longest =
        std::ranges::max_element(rest, {}, [&](std::int64_t axis) { return input.shape[axis]; });
    if (emitter.target().canAllocate(widened(type), input.elementCount() / input.shape[*longest])) {
      const View partial = reduce(emitter, kind, input, {*longest}, widened(type));
      rest.erase(longest);
      return reduce(emitter, kind, partial, rest, type);
    }
  }
  const Lanes lanes(emitter, input, axes);
  Shape shape = input.shape;
  for (const std::int64_t axis : axes) shape[axis] = 1;
  const View result = emitter.allocate(type, pick(lanes.view.shape, {0, 2}));
  return lanes.restore(emitter.emit(Reduce{kind}, {lanes.view}, result), shape);
}

View placeAlong(const View& parameter, const Ints& axes, std::int64_t rank) {
  View placed = {parameter.storage, parameter.type, parameter.offset, Shape(rank, 1),
                 Ints(rank, 0)};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    placed.shape[axes[i]] = parameter.shape[i];
    placed.strides[axes[i]] = parameter.strides[i];
  }
  return placed;
}

Rules reductionRules() {
  return {{"argMax", searchRule(Reduce::kArgMax)},
          {"argMin", searchRule(Reduce::kArgMin)},
          {"batchNormalization", lowerBatchNormalization},
          {"cumulativeSum", lowerCumulativeSum},
          {"instanceNormalization", lowerInstanceNormalization},
          {"layerNormalization", lowerLayerNormalization},
          {"reduceL1", reduceRule(Reduce::kL1)},
          {"reduceL2", reduceRule(Reduce::kL2)},
          {"reduceLogSum", reduceRule(Reduce::kLogSum)},
          {"reduceLogSumExp", reduceRule(Reduce::kLogSumExp)},
          {"reduceMax", reduceRule(Reduce::kMax)},
          {"reduceMean", reduceRule(Reduce::kMean)},
          {"reduceMin", reduceRule(Reduce::kMin)},
          {"reduceProduct", reduceRule(Reduce::kProduct)},
          {"reduceSum", reduceRule(Reduce::kSum)},
          {"reduceSumSquare", reduceRule(Reduce::kSumSquare)},
          {"softmax", lowerSoftmax}};
}

}  // namespace nnconform::compiler
