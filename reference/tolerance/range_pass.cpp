#include "reference/tolerance/range_pass.h"

#include <stdexcept>

#include "reference/definitions/all.h"
#include "reference/loops/tensor_pass.h"

namespace nnconform::reference {

Range RangePass::at(std::size_t input, std::int64_t element) const {
  Range range;
  load(input, {element, 1}, &range);
  return range;
}

void RangePass::load(std::size_t input, Run run, Range* elements) const {
  const Allowed& operand = *inputs[input];
  const DataType type = operand.descriptor().dataType;
  const Format& format = formatOf(type);
  if (!isFloat(type)) {
    for (std::int64_t i = 0; i < run.count; ++i) elements[i] = operand.rounded(run[i]);
  } else if (operand.isCertain()) {
    withElementType(type, [&]<class E>(E) {
      const E* const source = operand.canonical()->elements<E>().data();
      for (std::int64_t i = 0; i < run.count; ++i) elements[i] = widen<double>(source[run[i]]);
    });
  } else {
    // The value may have been rounded to its type, or kept wider.
    for (std::int64_t i = 0; i < run.count; ++i) {
      const Range range = operand.unrounded(run[i]);
      elements[i] = range.roundedOut(format);
      elements[i].above |= format.round(range.high) == kInfinity;
      elements[i].below |= format.round(range.low) == -kInfinity;
    }
  }
  if (isFloat(type) && arithmetic.accepted[kFlushedSubnormals]) {
    const Alternatives flush = Alternatives().set(kFlushedSubnormals);
    for (std::int64_t i = 0; i < run.count; ++i) elements[i] = elements[i].blurred(format, flush);
  }
  if (onLoad) {
    for (std::int64_t i = 0; i < run.count; ++i) elements[i] = onLoad(input, elements[i]);
  }
}

void RangePass::gather(std::size_t input, std::span<const std::int64_t> offsets,
                       Range* elements) const {
  // Offsets mostly come in runs, which load faster.
  for (std::size_t first = 0, end = 1; first < offsets.size(); first = end++) {
    if (offsets[first] == kPadding) {
      elements[first] = 0;
      continue;
    }
    const std::int64_t stride = end < offsets.size() ? offsets[end] - offsets[first] : 0;
    while (end < offsets.size() && offsets[end] != kPadding &&
           offsets[end] - offsets[end - 1] == stride) {
      ++end;
    }
    load(input, {offsets[first], static_cast<std::int64_t>(end - first), stride}, elements + first);
  }
}

Range RangePass::finish(const Range& result, const Budget& budget) const {
  if (!isFloat(outputType())) return result.widened(rule.budget.ulps);
  const Format& format = formatOf(outputType());
  const double cancelled = rule.budget.termUlps * arithmetic.format.epsilon() * result.magnitude;
  return result.widened(cancelled).widened(budget, format).blurred(format, arithmetic.accepted);
}

void RangePass::store(std::size_t output, Run run, const Range* results) {
  const Budget budget = budgetBeyondSteps(*node.op, rule, arithmetic);
  for (std::int64_t i = 0; i < run.count; ++i) {
    if (!wants(run[i])) continue;
    outputs[output]->allow(run[i],
                           finish(onStore ? onStore(run[i], results[i]) : results[i], budget));
  }
}

Range RangePass::option(Number value) const {
  const DataType type = inputType();
  Range range = rangeOf(castNumber(value, type));
  if (!isFloat(type)) {
    if (arithmetic.accepted[kTruncatedOptions])
      range |= rangeOf(castNumber(std::trunc(value), type));
    return range;
  }
  if (arithmetic.accepted[kUnroundedOptions]) {
    range |= Range(static_cast<double>(castNumber(value, DataType::Float32)));
    range |= Range(static_cast<double>(value)).roundedOut(kFloat32Format).finitePart();
  }
  return range.blurred(formatOf(type),
                       arithmetic.accepted & Alternatives().set(kFlushedSubnormals));
}

void RangePass::divide(std::int64_t count, std::int64_t cost, const Task& task) const {
  const auto prepared = [&](std::int64_t first, std::int64_t end) {
    const Arithmetic::Scope scope(arithmetic);
    task(first, end);
  };
  if (outputs.front()->canonical() != nullptr) return prepared(0, count);
  inParallel(count, cost, prepared);
}

RangePass RangePass::form() const {
  RangePass pass = *this;
  pass.arithmetic.overflow = kInfinity;
  pass.onStore = [](std::int64_t /*element*/, const Range& result) {
    return result.hasSpecial() ? Range() : result;
  };
  return pass;
}

void allowDefinition(RangePass& pass) {
  const Arithmetic::Scope scope(pass.arithmetic);
  if (!evaluateDefinition<Range>(pass)) throw std::logic_error("an operator has no definition");
}

}  // namespace nnconform::reference
