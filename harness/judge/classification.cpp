#include "harness/judge/classification.h"

#include "reference/tolerance/structure.h"

namespace nnconform::judging {
namespace {

using reference::Statistical;

/// The fraction of its statistical limit up to which an error is sure to be within the worst-case
/// interval too. A short sum's interval may be the narrower, but does not hold for a transform.
double findMaxSeverityWithinIntervals(const ComparisonContext& context,
                                      const OutputTraits& traits) {
  constexpr std::int64_t kShortSumLength = 64;
  constexpr std::int64_t kSmallElementCount = 1 << 12;  // Intervals through more sums are slow.
  const bool isShort =
      traits.maxTermCount <= kShortSumLength &&
      (!traits.hasSumsOfSums() || countOperandElements(context.graph) <= kSmallElementCount);
  if (!isShort || context.accepts(reference::kFastConvolution)) return 1;
  return traits.hasSumsOfSums() ? 1.0 / 16 : 1.0 / 4;
}

/// The magnitude below which an output's element may be flushed, before or after a last cast.
double findFlushThreshold(const ComparisonContext& context, std::size_t output) {
  const Graph& graph = context.graph;
  const reference::Site last = {graph,
                                *reference::producerOf(graph, graph.outputs[output].operand)};
  if (!isFloat(last.outputType()) || !context.accepts(reference::kFlushedSubnormals)) return 0;
  const DataType sourceType = reference::isFloatCast(last) ? last.inputType() : last.outputType();
  return std::max(reference::formatOf(sourceType).leastNormal,
                  reference::formatOf(last.outputType()).leastNormal);
}

/// The fast path, which vectorizes. For each element, it writes the error over the limit, or 1 if
/// the element may be unmodelled or uninformative, and the error in standard deviations.
NNCONFORM_WIDE_LOOP void estimateSeverities(std::span<const Statistical> models,
                                            const double* computed, const Profile& profile,
                                            double* __restrict severities,
                                            float* __restrict scores) {
  const double sigmas = profile.noise.sigmas;
  const double errorFraction = profile.inconclusive.errorFraction;
  for (std::size_t i = 0; i < models.size(); ++i) {
    const double error = std::abs(computed[i] - models[i].value);
    const double sigma = std::sqrt(models[i].variance);
    const double limit = models[i].bound + sigmas * sigma;
    const bool isOrdinary =
        (limit <= errorFraction * models[i].magnitude) & (limit > 0) & (error > 0);
    severities[i] = reference::choose(isOrdinary | (error > limit), error / limit, 1);
    const double excess = error - models[i].bound;
    scores[i] =
        static_cast<float>(reference::choose((excess > 0) & (error <= limit), excess / sigma, 0));
  }
}

class OutputClassifier {
 public:
  OutputClassifier(const ComparisonContext& context, const reference::StatisticalLimits& limits,
                   std::size_t output, const OutputTraits& traits, Classification& result,
                   Findings& findings)
      : context_(context),
        limits_(limits),
        output_(output),
        result_(result),
        findings_(findings),
        hasTightIntervals_(traits.hasTightIntervals()),
        hasIntervals_(limits.outputs[output]->getIntervals() != nullptr),
        checksZeroSigns_(isFloat(context.expected[output].dataType()) &&
                         !context.accepts(reference::kEitherZero)),
        maxSeverityWithinIntervals_(findMaxSeverityWithinIntervals(context, traits)) {}

  void classifyAll(reference::Mask mask) {
    constexpr std::int64_t kBlockSize = 256;
    std::vector<float>& scores = result_.scores.emplace_back(mask.size());
    const std::span models = limits_.outputs[output_]->getElements();
    const bool hasFastPath = !hasIntervals_ && !models.empty();
    std::array<double, kBlockSize> computed = {};
    std::array<double, kBlockSize> severities = {};
    for (std::int64_t first = 0; first < std::ssize(mask); first += kBlockSize) {
      const std::int64_t count = std::min(kBlockSize, std::ssize(mask) - first);
      if (hasFastPath) {
        reference::loadRun(context_.computed[output_], {first, count}, computed.data());
        estimateSeverities(models.subspan(first, count), computed.data(), context_.profile,
                           severities.data(), &scores[first]);
      }
      const double threshold = std::min(minCandidateSeverity_, maxSeverityWithinIntervals_);
      for (std::int64_t i = 0; i < count; ++i) {
        const bool isSettled =
            hasFastPath && severities[i] < threshold && !(checksZeroSigns_ && computed[i] == 0);
        if (!isSettled && mask[first + i] != 0) scores[first + i] = classifyElement(first + i);
        // An element that is the reference's or the rerun's is right, whatever its score.
        scores[first + i] = mask[first + i] != 0 ? scores[first + i] : 0;
      }
    }
    result_.noteCandidates.append_range(candidates_);
  }

 private:
  /// Returns the element's score.
  float classifyElement(std::int64_t element) {
    const Deviation x(context_, limits_, output_, element);
    const double severity = x.getSeverity();
    if (!std::isfinite(x.model.value) || (checksZeroSigns_ && x.computed == 0 &&
                                          valueAt(context_.expected[output_], element) == 0)) {
      result_.unmodelled[output_].push_back(element);
      if (!hasTightIntervals_ && needsEmulation(x)) result_.unlimited[output_].push_back(element);
      return 0;
    }
    if (severity > maxSeverityWithinIntervals_ && maxSeverityWithinIntervals_ < 1) {
      result_.nearLimit[output_].push_back(element);
    }
    if (!x.isAllowed && isFlushedResult(x)) {
      findings_.addNote(reference::kFlushedSubnormals);
      return 0;
    }
    if (!x.isAllowed) {
      result_.suspects[output_].push_back(element);
      if (severity > maxSuspectSeverity_) result_.worstSuspects[output_] = {element};
      maxSuspectSeverity_ = std::max(maxSuspectSeverity_, severity);
      return 0;
    }
    if (needsEmulation(x)) result_.unlimited[output_].push_back(element);
    if (hasUninformativeLimit(context_, x)) findings_.illConditioned[output_].push_back(element);
    if (severity > minCandidateSeverity_) addNoteCandidate(x);
    return static_cast<float>(x.standardize(x.error));
  }

  /// Whether a float's limit is missing or uninformative, and its error is over a quarter of what
  /// would make it ill-conditioned.
  bool needsEmulation(const Deviation& x) {
    const DataType type = context_.expected[output_].dataType();
    const double expected = valueAt(context_.expected[output_], x.element);
    if (!isFloat(type) || hasIntervals_ || !std::isfinite(expected)) return false;
    if (!std::isfinite(x.computed)) return !std::isfinite(x.model.value) && !hasSpecialValues();
    const bool hasModel = std::isfinite(x.model.value);
    const double error = std::fmin(x.error, std::abs(x.computed - expected));
    return isUninformative(context_.profile, type, 4 * error,
                           hasModel ? x.limit : reference::kInfinity,
                           hasModel ? x.model.magnitude : std::abs(expected));
  }

  bool hasSpecialValues() {
    if (!hasSpecialValues_) hasSpecialValues_ = context_.hasSpecialValues();
    return *hasSpecialValues_;
  }

  /// Whether the element is 0 where a subnormal is allowed.
  bool isFlushedResult(const Deviation& x) const {
    return x.computed == 0 && std::abs(x.model.value) - x.limit < flushThreshold_;
  }

  void addNoteCandidate(const Deviation& x) {
    findings_.allowanceUsed = std::max(findings_.allowanceUsed, std::min(x.getSeverity(), 1.0));
    candidates_.insert(std::ranges::upper_bound(candidates_, x.getSeverity(), std::greater{},
                                                &Deviation::getSeverity),
                       x);
    // A continuous output's worst elements show an alternative best. A discrete one's all tie.
    if (candidates_.size() <= (hasIntervals_ ? 32 : 4)) return;
    candidates_.pop_back();
    minCandidateSeverity_ = candidates_.back().getSeverity();
  }

  const ComparisonContext& context_;
  const reference::StatisticalLimits& limits_;
  std::size_t output_;
  Classification& result_;
  Findings& findings_;
  bool hasTightIntervals_;
  bool hasIntervals_;
  bool checksZeroSigns_;
  double maxSeverityWithinIntervals_;
  double flushThreshold_ = findFlushThreshold(context_, output_);
  std::optional<bool> hasSpecialValues_;
  std::vector<Deviation> candidates_;  ///< By decreasing severity.
  double minCandidateSeverity_ = -1;
  double maxSuspectSeverity_ = -1;
};

}  // namespace

bool hasUninformativeLimit(const ComparisonContext& context, const Deviation& deviation) {
  const Tensor& expected = context.expected[deviation.output];
  // The middle of a set of integers is not one of them.
  const double error = isFloat(expected.dataType())
                           ? deviation.error
                           : std::abs(deviation.computed - valueAt(expected, deviation.element));
  return isUninformative(context.profile, expected.dataType(), error,
                         std::max(deviation.limit, error), deviation.model.magnitude);
}

Classification classifyElements(const ComparisonContext& context,
                                const reference::StatisticalLimits& limits,
                                std::span<const OutputTraits> traits, const Masks& masks,
                                Findings& findings) {
  const ElementIndices none(masks.size());
  Classification result = {none, none, none, none, none};
  for (std::size_t k = 0; k < masks.size(); ++k) {
    OutputClassifier(context, limits, k, traits[k], result, findings).classifyAll(masks[k]);
  }
  return result;
}

}  // namespace nnconform::judging
