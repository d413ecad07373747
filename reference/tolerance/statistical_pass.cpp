#include "reference/tolerance/statistical_pass.h"

#include <atomic>

#include "reference/definitions/all.h"
#include "reference/tolerance/fast_convolution.h"
#include "reference/tolerance/statistical_dots.h"
#include "reference/tolerance/statistical_rows.h"
#include "reference/tolerance/structure.h"

namespace nnconform::reference {

// The next two definitions use their input twice, with errors that cancel. So the definition gives
// the errors of its own steps, and the function's derivative propagates those of the input.

Statistical sigmoid(Statistical x) {
  const auto own = sigmoid<Statistical>(x.value);
  if (std::isinf(x.value)) return own;
  // The sigmoid is (1 + tanh(x / 2)) / 2.
  // Far below 0 that cancels, and it is the exponential.
  constexpr double kTailStart = -20;
  const double radius = x.getRadius();
  if (radius == 0) return own;
  const double slope =
      x.value + radius < kTailStart
          ? std::exp(x.value + radius) / std::max(radius, 1.0)
          : Statistical::computeTanhSlope(x.value / 2, 2 * own.value - 1, radius / 2) / 4;
  return {own.value, own.variance + x.variance * slope * slope, own.bound + x.bound * slope,
          own.value};
}

std::vector<Statistical> softmax(const Row<Statistical>& x) {
  const std::vector<Statistical> exact =
      collect(each(x, [](Statistical item) { return Statistical(item.value); }));
  const auto ownErrors = softmax<Statistical>({exact.data(), x.size()});
  std::vector<Statistical> results(x.size());
  readItems(ownErrors, {0, x.size()}, results.data());
  if (std::ranges::all_of(std::span(x.data, x.size()), &Statistical::isExact)) return results;

  // Result i changes by p(i) times the error of x(i) less the mean error, weighted by p.
  double meanVariance = 0;
  double meanBound = 0;
  for (std::int64_t i = 0; i < x.size(); ++i) {
    const double p = results[i].value;
    if (p == 0) continue;
    meanVariance += p * p * x[i].variance;
    meanBound += p * x[i].bound;
  }
  for (std::int64_t i = 0; i < x.size(); ++i) {
    Statistical& result = results[i];
    const double p = result.value;
    if (p == 0) continue;
    const Statistical shift = {0, std::max(meanVariance + (1 - 2 * p) * x[i].variance, 0.0),
                               std::max(meanBound + (1 - 2 * p) * x[i].bound, 0.0), 0};
    const double radius = shift.getRadius();
    if (radius < 1) {
      const double slope = p * (1 + radius);
      result.variance += shift.variance * slope * slope;
      result.bound += shift.bound * slope;
    } else {
      result.bound += std::min(p * std::expm1(radius), 1.0);
    }
  }
  return results;
}

namespace {

template <class E>
NNCONFORM_WIDE_LOOP void loadExactElements(const E* source, Run run, Statistical* elements) {
  if (run.stride == 1) {
    for (std::int64_t i = 0; i < run.count; ++i)
      elements[i] = widen<double>(source[run.offset + i]);
  } else {
    for (std::int64_t i = 0; i < run.count; ++i) elements[i] = widen<double>(source[run[i]]);
  }
}

/// What a node adds to each result of its definition.
struct ResultErrors {
  Budget budget;
  double termEpsilon;  ///< Times the result's magnitude.
  Format format;
  double sigmas;
};

/// Returns whether some result may overflow.
NNCONFORM_WIDE_LOOP bool storeResults(const Statistical* results, Run run, ResultErrors errors,
                                      Statistical* __restrict elements) {
  std::uint64_t mayOverflow = 0;
  for (std::int64_t i = 0; i < run.count; ++i) {
    Statistical x = results[i]
                        .addBound(errors.termEpsilon * results[i].magnitude)
                        .addBudget(errors.budget, errors.format)
                        .addRounding(errors.format, 0.5);
    const bool isFinite = std::abs(x.value) < kInfinity;
    const double reach = std::abs(x.value) + x.getRadius(errors.sigmas);
    mayOverflow |= isFinite & (reach > errors.format.greatest);
    x.value = choose(isFinite & !(reach < kInfinity), kNaN, x.value);
    elements[run[i]] = x;
  }
  return mayOverflow != 0;
}

class StatisticalPass final : public Pass<Statistical> {
 public:
  StatisticalPass(const Site& site, const NodeModel& model,
                  std::span<const StatisticalTensor* const> inputs,
                  std::span<StatisticalTensor> outputs)
      : Pass(site),
        arithmetic_(model.arithmetic),
        inputs_(inputs),
        outputs_(outputs),
        errors_{budgetBeyondSteps(*node.op, model.rule, arithmetic_),
                model.rule.budget.termUlps * arithmetic_.format.epsilon(), formatOf(outputType()),
                arithmetic_.noise.sigmas} {
    foldedAddends = model.foldedAddends;
    if (arithmetic_.exact) arithmetic_.budgets = {};
    if (arithmetic_.accepted[kFastConvolution] && hasFastAlgorithm(site)) {
      transformVariances_ = computeTransformVariances(site, loadValues(0), loadValues(1));
    }
  }

  bool run() {
    const Arithmetic::Scope scope(arithmetic_);
    if (!evaluateDefinition<Statistical>(*this)) castFloats();
    if (!transformVariances_.empty()) raiseMagnitudes();
    if (errors_.termEpsilon > 0 && findSharedAxes(*this)) limitMagnitudes();
    return mayOverflow_;
  }

  void load(std::size_t input, Run run, Statistical* elements) const override {
    if (const Tensor* const tensor = inputs_[input]->getExactTensor()) {
      withElementType(tensor->dataType(), [&]<class E>(E) {
        loadExactElements(tensor->elements<E>().data(), run, elements);
      });
    } else {
      const std::span source = inputs_[input]->getElements();
      for (std::int64_t i = 0; i < run.count; ++i) elements[i] = source[run[i]];
    }
    shortenOperands(input, std::span(elements, run.count));
  }
  void gather(std::size_t input, std::span<const std::int64_t> offsets,
              Statistical* elements) const override {
    const auto gatherWith = [&](auto getElement) {
      std::ranges::transform(offsets, elements, [&](std::int64_t offset) -> Statistical {
        return offset == kPadding ? 0 : getElement(offset);
      });
    };
    if (const Tensor* const tensor = inputs_[input]->getExactTensor()) {
      withElementType(tensor->dataType(), [&]<class E>(E) {
        gatherWith([source = tensor->elements<E>()](auto i) { return widen<double>(source[i]); });
      });
    } else {
      gatherWith([source = inputs_[input]->getElements()](auto i) { return source[i]; });
    }
    shortenOperands(input, std::span(elements, offsets.size()));
  }
  const Tensor* findPlainTensor(std::size_t input) const override {
    return getShortOperandEpsilon(arithmetic_.accepted) == 0 ? inputs_[input]->getExactTensor()
                                                             : nullptr;
  }
  void store(std::size_t output, Run run, const Statistical* results) override {
    Statistical* const elements = outputs_[output].getElements().data();
    const auto storeRun = [&](std::int64_t first, std::int64_t count) {
      const Run part = {run[first], count, run.stride};
      if (storeResults(results + first, part, errors_, elements)) mayOverflow_ = true;
    };
    const bool isWhole = countWanted(run) == run.count;
    if (isWhole) storeRun(0, run.count);
    for (std::int64_t i = 0; i < run.count && !isWhole; ++i) {
      if (wants(run[i])) storeRun(i, 1);
    }
    for (std::int64_t i = 0; i < run.count && !transformVariances_.empty(); ++i) {
      elements[run[i]].variance += transformVariances_[run[i]];
    }
  }
  Statistical option(Number value) const override {
    const Statistical rounded = static_cast<double>(castNumber(value, inputType()));
    const bool mayBeUnrounded = arithmetic_.accepted[kUnroundedOptions] &&
                                inputType() == DataType::Float16 && std::isfinite(rounded.value);
    return rounded.addBound(mayBeUnrounded ? std::abs(rounded.value - static_cast<double>(value))
                                           : 0);
  }
  void divide(std::int64_t count, std::int64_t cost, const Task& task) const override {
    inParallel(count, cost, [&](std::int64_t first, std::int64_t end) {
      const Arithmetic::Scope scope(arithmetic_);
      task(first, end);
    });
  }

 private:
  /// A cast always rounds, so its result is exact where the input's limits round alike.
  void castFloats() {
    mapElements<1>(*this, broadcasting(*this), [format = formatOf(outputType())](Statistical x) {
      const double radius = x.getRadius();
      const double low = format.round(x.value - radius);
      const bool isDecided = low == format.round(x.value + radius);
      return select(Truth::of(isDecided), Statistical(low, 0, 0, x.magnitude), x);
    });
  }

  /// A transform mixes the windows, so an element of small terms is judged at the median magnitude.
  void raiseMagnitudes() {
    constexpr std::size_t kSampleSize = 1021;
    const std::span elements = outputs_.front().getElements();
    std::vector<double> sample;
    for (std::size_t i = 0; i < elements.size(); i += 1 + elements.size() / kSampleSize) {
      if (elements[i].magnitude > 0) sample.push_back(elements[i].magnitude);
    }
    if (sample.empty()) return;
    const auto median = sample.begin() + std::ssize(sample) / 2;
    std::ranges::nth_element(sample, median);
    for (Statistical& x : elements) x.magnitude = std::max(x.magnitude, *median);
  }

  /// A normalization divides by a deviation, so its terms may be far larger than any result.
  void limitMagnitudes() {
    const std::span elements = outputs_.front().getElements();
    double squareSum = 0;
    for (const Statistical& x : elements)
      squareSum += std::isfinite(x.value) ? x.value * x.value : 0;
    const double rms =
        std::sqrt(squareSum / static_cast<double>(countWanted({0, std::ssize(elements)})));
    if (!(rms > 0)) return;
    for (Statistical& x : elements)
      x.magnitude = std::min(x.magnitude, std::max(std::abs(x.value), rms));
  }

  void shortenOperands(std::size_t input, std::span<Statistical> elements) const {
    const double epsilon = getShortOperandEpsilon(arithmetic_.accepted);
    if (epsilon == 0 || !isFactorInput(node, input)) return;
    const Format format = makeShortFormat(1 - std::ilogb(epsilon));
    // Truncation has twice the root mean square error of rounding.
    for (Statistical& x : elements) x = x.addRounding(format, 2);
  }

  std::vector<double> loadValues(std::size_t input) const {
    std::vector<double> values(elementCount(inputShape(input)));
    if (const Tensor* const tensor = inputs_[input]->getExactTensor()) {
      loadRun(*tensor, {0, tensor->size()}, values.data());
    }
    std::ranges::transform(inputs_[input]->getElements(), values.begin(), &Statistical::value);
    return values;
  }

  Arithmetic arithmetic_;
  std::span<const StatisticalTensor* const> inputs_;
  std::span<StatisticalTensor> outputs_;
  ResultErrors errors_;
  std::vector<double> transformVariances_;
  std::atomic<bool> mayOverflow_ = false;
};

}  // namespace

bool evaluateStatistically(const Site& site, const NodeModel& model,
                           std::span<const StatisticalTensor* const> inputs,
                           std::span<StatisticalTensor> outputs) {
  return StatisticalPass(site, model, inputs, outputs).run();
}

}  // namespace nnconform::reference
