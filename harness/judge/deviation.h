#pragma once

#include "harness/judge/comparison_context.h"

namespace nnconform::judging {

/// The error of one computed element, beside its statistical limit.
struct Deviation {
  Deviation(const ComparisonContext& context, const reference::StatisticalLimits& limits,
            std::size_t outputIndex, std::int64_t elementIndex)
      : output(outputIndex),
        element(elementIndex),
        model((*limits.outputs[output])[element]),
        computed(valueAt(context.computed[output], element)),
        error(std::abs(computed - model.value)),
        limit(model.getRadius(context.profile.noise.sigmas)) {
    if (std::isinf(computed)) {
      // An infinity stands for every value that overflows.
      const double maxValue = reference::formatOf(context.computed[output].dataType()).greatest;
      error = std::max(maxValue - (computed > 0 ? model.value : -model.value), 0.0);
    }
    if (!context.verified.empty()) {
      error = std::fmin(error, std::abs(computed - valueAt(context.verified[output], element)));
    }
    const reference::Allowed* const intervals = limits.outputs[output]->getIntervals();
    isAllowed = intervals != nullptr ? intervals->admits(element, context.computed[output])
                                     : error <= limit;
  }

  /// Leaves a limit of one ULP, around the exact value or else the expected one.
  void discardModel(const ComparisonContext& context) {
    const Tensor& expected = context.expected[output];
    const double center = std::isfinite(model.value) ? model.value : valueAt(expected, element);
    model = reference::Statistical(center).addBudget({.ulps = 1},
                                                     reference::formatOf(expected.dataType()));
    error = std::abs(computed - model.value);
    limit = model.bound;
  }

  /// The part of `anyError` that the model's bound does not cover, in standard deviations.
  double standardize(double anyError) const {
    const double excess = anyError - model.bound;
    return excess > 0 && model.variance > 0 ? excess / std::sqrt(model.variance) : 0;
  }
  /// The error over the limit. It is infinite for a computed NaN.
  double getSeverity() const {
    return error == 0 ? 0 : std::isnan(error) ? reference::kInfinity : error / limit;
  }

  std::size_t output;
  std::int64_t element;
  reference::Statistical model;
  double computed;
  double error;
  double limit;
  bool isAllowed;
};

inline std::vector<Deviation> measureDeviations(const ComparisonContext& context,
                                                const reference::StatisticalLimits& limits,
                                                const ElementIndices& elements) {
  std::vector<Deviation> deviations;
  forEachElement(elements, [&](std::size_t output, std::int64_t element) {
    deviations.emplace_back(context, limits, output, element);
  });
  return deviations;
}

inline ElementIndices collectIndices(std::span<const Deviation> deviations,
                                     std::size_t outputCount) {
  ElementIndices indices(outputCount);
  for (const Deviation& deviation : deviations)
    indices[deviation.output].push_back(deviation.element);
  for (Ints& elements : indices) std::ranges::sort(elements);
  return indices;
}

}  // namespace nnconform::judging
