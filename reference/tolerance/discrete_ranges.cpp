#include "reference/tolerance/discrete_ranges.h"

#include <numeric>

#include "opset/operators/indexing.h"
#include "opset/operators/movement.h"
#include "opset/operators/reduction.h"
#include "reference/definitions/elementwise.h"
#include "reference/definitions/resample.h"
#include "reference/movement/movement.h"
#include "reference/movement/sources.h"

namespace nnconform::reference {
namespace {

Range wholeType(DataType type) {
  return Range::between(static_cast<double>(lowest(type)), static_cast<double>(highest(type)));
}

bool fits(const Range& range, DataType type) {
  return !range.hasSpecial() && range.low >= lowest(type) && range.high <= highest(type);
}

Range truncated(Range range) {
  range.low = std::trunc(range.low);
  range.high = std::trunc(range.high);
  return range;
}

/// Lets an element of the output hold whatever an element of an input may.
void allowCopy(RangePass& pass, std::int64_t element, std::size_t input, std::int64_t source) {
  if (pass.inputs[input]->isCertain() && pass.outputs[0]->canonical() != nullptr) {
    pass.outputs[0]->allowValue(element, pass.inputs[input]->canonical()->get(source));
  } else {
    pass.outputs[0]->allow(element, pass.inputs[input]->unrounded(source));
  }
}

/// The least or the greatest value that each index may have.
Tensor indexEnds(const Allowed& indices, double Range::* end) {
  if (indices.isCertain()) return *indices.canonical();
  Tensor tensor(indices.descriptor());
  for (std::int64_t i = 0; i < tensor.size(); ++i) tensor.set(i, indices.rounded(i).*end);
  return tensor;
}

/// One range around all the elements that a gather or a scatter moves.
Range hullOfMoved(const RangePass& pass) {
  Range hull;
  for (std::size_t input = 0; input < pass.inputs.size(); input += 2) {  // Not the indices.
    const Allowed& operand = *pass.inputs[input];
    const std::int64_t count = operand.descriptor().elementCount();
    for (std::int64_t i = 0; i < count; ++i) hull |= operand.unrounded(i);
  }
  return hull;
}

/// Gives each result of a copy its source's range, or `hull` where `isSure` does not hold.
template <class IsSure>
void allowSources(RangePass& pass, const Sources& sources, const Range& hull, IsSure isSure) {
  const Range fill = pass.option(sources.fill());
  for (std::size_t k = 0; k < pass.outputs.size(); ++k) {
    const std::int64_t count = pass.outputs[k]->descriptor().elementCount();
    for (std::int64_t i = 0; i < count; ++i) {
      if (!pass.wants(i)) continue;
      const auto source = sources.of(k, i);
      const Range range = source ? pass.inputs[source->input]->unrounded(source->element) : fill;
      pass.outputs[k]->allow(i, isSure(i) ? range : hull);
    }
  }
}

void allowMoved(RangePass& pass) {
  if (!takesIndices(pass.node)) {
    return allowSources(pass, Sources(pass, nullptr), {}, [](std::int64_t) { return true; });
  }
  const Tensor least = indexEnds(*pass.inputs[1], &Range::low);
  const Tensor greatest = indexEnds(*pass.inputs[1], &Range::high);
  const Sources first(pass, &least);
  const Sources last(pass, &greatest);
  // An index that is in doubt may fetch any element, or send an update anywhere.
  const bool strays = pass.node.op->name.starts_with("scatter") && least != greatest;
  allowSources(pass, first, hullOfMoved(pass),
               [&](std::int64_t i) { return !strays && first.of(0, i) == last.of(0, i); });
}

void allowSelected(RangePass& pass) {
  const Readings readings = broadcasting(pass);
  for (std::int64_t i = 0; i < readings.front().walk.size(); ++i) {
    if (!pass.wants(i)) continue;
    const Truth condition = isTrue(pass.at(0, readings[0].walk[i]));
    if (condition.mayHold) allowCopy(pass, i, 1, readings[1].walk[i]);
    if (condition.mayFail) allowCopy(pass, i, 2, readings[2].walk[i]);
  }
}

/// A cast is a barrier: its result is rounded, and is never kept wider.
void allowCast(RangePass& pass) {
  Allowed& output = *pass.outputs[0];
  const bool certain = output.canonical() != nullptr;
  const DataType type = pass.outputType();
  const Alternatives accepted = pass.arithmetic.accepted;
  for (std::int64_t i = 0; i < output.descriptor().elementCount(); ++i) {
    if (!pass.wants(i)) continue;
    const Range x = pass.at(0, i);
    if (!isFloat(type)) {
      const bool open = isFloat(pass.inputType()) && accepted[kUndefinedInteger];
      if (fits(truncated(x), type)) {
        if (!certain) output.allow(i, truncated(x));
      } else if (open || !certain) {
        output.allow(i, wholeType(type));
      }
      continue;
    }
    const Format& format = formatOf(type);
    Range result = x.hasFinite() ? Range(format.round(x.low)) | format.round(x.high) : Range();
    if (x.low < x.high && result.hasNumber()) {
      result = Range::between(std::max(result.least(), -format.greatest),
                              std::min(result.greatest(), format.greatest), result.nearest()) |
               result;
      if (format.round(x.low) == kInfinity || format.round(x.high) == -kInfinity) {
        result = format.round(x.low);
      }
    }
    result.nan = x.nan;
    result.above |= x.above;
    result.below |= x.below;
    const bool flushes = accepted[kFlushedSubnormals] && isFloat(pass.inputType()) &&
                         (format.isSubnormal(x.low) || format.isSubnormal(x.high) ||
                          (x.low < x.high && x.nearest() == 0));
    if (flushes) result |= std::copysign(0.0, x.low + x.high);
    if (flushes || !certain) output.allow(i, result);
  }
}

/// Evaluates the definition exactly, and deals with results that the type cannot hold.
void allowIntegers(RangePass& pass) {
  Allowed& output = *pass.outputs[0];
  const DataType type = pass.outputType();
  const std::string_view name = pass.node.op->name;
  const Alternatives accepted = pass.arithmetic.accepted;
  const bool undefined = name == "div" || name == "pow";
  RangePass exact = pass;
  exact.onStore = [&](std::int64_t element, const Range& result) -> Range {
    const Range value = truncated(result);
    if (output.canonical() == nullptr) return fits(value, type) ? value : wholeType(type);
    // Wrapping moves a result far more than the doubles' rounding can.
    const auto canonical = static_cast<double>(output.canonical()->get(element));
    const bool agrees = value.widened(std::abs(canonical) * 0x1p-20).contains(canonical) ||
                        (canonical == 0 && value.hasFinite() && value.nearest() == 0);
    if (name == "clamp" && value.high == value.low + 1 && value.farthest() < 0x1p52) return value;
    if (agrees && !value.hasSpecial()) return {};
    if (undefined) return accepted[kUndefinedInteger] ? wholeType(type) : Range();
    if (accepted[kSaturation] && value.hasNumber()) {
      output.allowValue(element, value.greatest() > 0 ? highest(type) : lowest(type));
    }
    return {};
  };
  allowDefinition(exact);
}

/// Allows the indices of a row that may hold its extreme. With `ties`, any of them may win.
void allowExtremes(RangePass& pass, bool ties) {
  const Shape& shape = pass.inputShape(0);
  const std::int64_t axis = pass.options<ArgMinMaxOptions>().axis;
  const Walk rows = Walk::along(shape, otherAxes({axis}, std::ssize(shape)));
  const Tensor* const integers = isFloat(pass.inputType()) || !pass.inputs[0]->isCertain()
                                     ? nullptr
                                     : pass.inputs[0]->canonical();
  std::vector<Range> row(shape[axis]);
  for (std::int64_t number = 0; number < rows.size(); ++number) {
    if (!pass.wants(number)) continue;
    const Run run = {rows[number], shape[axis], stridesOf(shape)[axis]};
    pass.load(0, run, row.data());
    double bar = -kInfinity;
    bool hasNaN = false;
    for (Range& x : row) {
      if (pass.node.op->name == "argMin") x = -x;
      if (!x.nan) bar = std::max(bar, x.least());
      hasNaN |= !x.hasNumber();
    }
    const Tensor* const canonical = pass.outputs[0]->canonical();
    const std::int64_t first =
        canonical == nullptr ? -1 : static_cast<std::int64_t>(canonical->get(number));
    const bool numbersMayWin = !hasNaN || pass.arithmetic.accepted[kNumberBeatsNaN];
    for (std::int64_t i = 0; i < run.count; ++i) {
      // Doubles cannot tell all 64-bit integers apart.
      const bool mayWin = integers != nullptr
                              ? integers->get(run[i]) == integers->get(run[first])
                              : row[i].nan || (numbersMayWin && row[i].greatest() >= bar);
      if (mayWin && i != first && (ties || canonical == nullptr)) {
        pass.outputs[0]->allowValue(number, i);
      }
    }
  }
}

/// Whether an index of a scatter lies outside the input, for each element of the updates.
std::vector<bool> badUpdates(const Site& site, const Tensor& indices) {
  const Shape& shape = site.inputShape(0);
  const bool byCoordinates = site.node.op->name == "scatterND";
  const std::int64_t depth = byCoordinates ? indices.shape().back() : 1;
  std::vector<bool> bad(elementCount(site.inputShape(2)));
  const std::int64_t length = std::ssize(bad) * depth / indices.size();
  for (std::int64_t i = 0; i < indices.size(); ++i) {
    const std::int64_t size =
        shape[byCoordinates ? i % depth : site.options<IndexAxisOptions>().axis];
    if (indices.get(i) >= -size && indices.get(i) < size) continue;
    std::fill_n(bad.begin() + i / depth * length, length, true);
  }
  return bad;
}

}  // namespace

bool isDiscrete(const Site& site) {
  const std::string_view name = site.node.op->name;
  if (onlyCopies(site.node) || name == "cast" || name.starts_with("arg")) return true;
  return !isFloat(site.inputType()) && name != "dequantizeLinear" && name != "resample2d";
}

void allowDiscrete(RangePass& pass) {
  const std::string_view name = pass.node.op->name;
  const bool certain = pass.outputs[0]->canonical() != nullptr;
  const Alternatives accepted = pass.arithmetic.accepted;
  if (name == "cast") return allowCast(pass);
  if (name.starts_with("arg")) {
    if (!certain) allowExtremes(pass, false);
  } else if (name == "where") {
    if (!certain) allowSelected(pass);
  } else if (onlyCopies(pass.node)) {
    const bool fillInDoubt = name == "pad" && !isFloat(pass.inputType()) &&
                             pass.option(pass.options<PadOptions>().value).endsOnly;
    if (!certain || fillInDoubt) allowMoved(pass);
  } else if (!certain || accepted[kSaturation] || accepted[kUndefinedInteger] ||
             accepted[kTruncatedOptions]) {
    allowIntegers(pass);
  }
}

void allowTiedIndices(RangePass& pass) { allowExtremes(pass, true); }

void allowAnyUpdate(RangePass& pass) {
  const Tensor indices = indexEnds(*pass.inputs[1], &Range::low);
  const Ints targets = scatterTargets(pass, indices);
  const std::vector<bool> bad = badUpdates(pass, indices);
  std::vector<std::int32_t> updates(elementCount(pass.outputShape()));
  std::vector<bool> isHit(updates.size());
  for (std::size_t i = 0; i < targets.size(); ++i) {
    ++updates[targets[i]];
    if (!bad[i]) isHit[targets[i]] = true;
  }
  for (std::int64_t i = 0; i < std::ssize(targets); ++i) {
    if (updates[targets[i]] > 1) allowCopy(pass, targets[i], 2, i);
    if (!isHit[targets[i]]) allowCopy(pass, targets[i], 0, targets[i]);
  }
}

void allowUpperNeighbours(RangePass& pass) {
  if (!onlyCopies(pass.node)) return;
  const Shape& input = pass.inputShape(0);
  const Shape& output = pass.outputShape();
  const Ints strides = stridesOf(input);
  for (std::int64_t element = 0; element < elementCount(output); ++element) {
    if (!pass.wants(element)) continue;
    Ints sources = {0};
    for (std::int64_t axis = 3, rest = element; axis >= 0; rest /= output[axis--]) {
      const Coordinate coordinate(rest % output[axis], input[axis], output[axis]);
      // The ratio of the sizes is a float either way up only if it is a power of two.
      const std::int64_t common = std::gcd(input[axis], output[axis]);
      const bool exact =
          std::has_single_bit<std::uint64_t>(input[axis] / common * (output[axis] / common));
      const std::size_t count = sources.size();
      for (std::size_t k = 0; k < count; ++k) {
        sources[k] += coordinate.nearest() * strides[axis];
        if (coordinate.isTie() && !exact) sources.push_back(sources[k] + strides[axis]);
      }
    }
    for (std::size_t k = 1; k < sources.size(); ++k) allowCopy(pass, element, 0, sources[k]);
  }
}

}  // namespace nnconform::reference
