#include "harness/judge/emulation_check.h"

#include <numbers>
#include <ranges>

#include "harness/judge/output_traits.h"

namespace nnconform::judging {
namespace {

using reference::EmulationConfig;
using reference::SummationOrder;

/// The number of perturbed evaluations without and with flushing. With 16, the root mean square of
/// an element's errors is too low to admit a serial sum's about once in 10^8 elements.
constexpr std::array<int, 2> kEnsembleSizes = {16, 8};

bool isFlushing(const EmulationConfig& config) {
  return config.flushing != EmulationConfig::kNoFlushing;
}

/// Whether a graph only adds given values or their products, so that no algorithm changes its
/// terms.
bool hasFixedTerms(const ComparisonContext& context) {
  constexpr std::array<std::string_view, 3> kPlainSums = {"matmul", "reduceL1", "reduceSum"};
  return context.graph.nodes.size() == 1 && context.computedInputs.empty() &&
         std::ranges::contains(kPlainSums, context.graph.nodes.front().op->name);
}

/// The algorithms, with float16 steps where those are accepted. The ensemble's members, each of
/// which may rule a suspect out, come after the algorithms that are likeliest to explain a larger
/// error.
std::vector<EmulationConfig> listConformingConfigs(const ComparisonContext& context,
                                                   reference::Alternatives without) {
  const auto accepts = [&](reference::Alternative id) {
    return !without[id] && context.accepts(id);
  };
  const bool isNarrow = accepts(reference::kFloat16Arithmetic);
  constexpr auto kFlushes = EmulationConfig::kFlushesEveryStep;
  std::vector<EmulationConfig> configs;
  const auto addAlgorithms = [&](std::initializer_list<EmulationConfig> algorithms) {
    for (const EmulationConfig& config : algorithms) configs.emplace_back(config).narrow = isNarrow;
  };
  const auto addMembers = [&](int first, int end, EmulationConfig::Flushing flushing = {}) {
    for (int i = first; i < end; ++i) {
      addAlgorithms({{.foldsEpilogue = true,
                      .flushing = flushing,
                      .functionError = i % 2 == 0 ? 0.5 : -0.5,
                      .perturbationSeed = static_cast<std::uint64_t>(i + 1)}});
    }
  };
  const auto addScaledSums = [&](int first, int end) {
    for (int i = first; i < end && !hasFixedTerms(context); ++i) {
      // Multiples of the golden ratio spread the scales evenly over a binade.
      addAlgorithms(
          {{.termScale = 1 + std::fmod(i * std::numbers::phi, 1),
            .sumErrorGain = (i / 2 % 2 == 0 ? 1 : -1) * context.profile.noise.emulationFactor,
            .foldsEpilogue = i % 2 != 0}});
    }
  };
  addAlgorithms({{}, {.flushing = kFlushes}});
  addMembers(0, 1);
  if (isNarrow) configs.push_back({.flushing = kFlushes});
  addAlgorithms({{.order = {.lanes = 2}, .scalesTerms = true, .foldsEpilogue = true}});
  addScaledSums(1, 2);
  addMembers(1, 2);
  addAlgorithms(
      {{.order = {.lanes = 16}, .scalesTerms = true, .flushing = kFlushes}, {.updatesMean = true}});
  addScaledSums(2, 4);
  addMembers(0, 1, kFlushes);
  addMembers(2, 4);
  addAlgorithms({{.order = {SummationOrder::kReversed}, .fused = true},
                 {.order = {SummationOrder::kChannelMajor}, .fused = true, .functionError = 1},
                 {.order = {.lanes = 4}, .fused = true, .functionError = -1},
                 {.order = {.lanes = 2}},
                 {.order = {.lanes = 3}},
                 {.order = {.lanes = 8}},
                 {.order = {.lanes = 64}, .fused = true},
                 {.order = {.blockCount = 2}, .fused = true},
                 {.order = {.blockCount = 3}},
                 {.order = {.blockCount = 16}},
                 {.scalesTerms = true, .foldsEpilogue = true},
                 {.flushing = EmulationConfig::kFlushesOperands},
                 {.fused = true, .flushing = kFlushes}});
  addScaledSums(4, 12);
  addMembers(1, kEnsembleSizes[1], kFlushes);
  addMembers(4, kEnsembleSizes[0]);

  if (!accepts(reference::kFlushedSubnormals)) std::erase_if(configs, isFlushing);
  const NoiseLimits& noise = context.profile.noise;
  const double cap = context.profile.cap.fraction;
  for (EmulationConfig& config : configs) {
    // A limit is a multiple of an emulated error, and may not exceed the cap.
    const double factor = config.perturbationSeed != 0
                              ? noise.sigmas / EmulationConfig::kPerturbationSigmas
                          : config.sumErrorGain != 1 ? 1
                                                     : noise.emulationFactor;
    config.maxSumError = cap / factor;
  }
  // That multiple misses nonlinear effects, such as that of a mean's error on a variance.
  if (isNarrow) configs.push_back({.narrow = true, .maxSumError = cap});
  return configs;
}

/// The multiple of an algorithm's error that is allowed.
double getErrorFactor(const EmulationConfig& config, const Profile& profile) {
  return config.maxSumError < profile.cap.fraction ? profile.noise.emulationFactor : 1;
}

/// The emulated errors of one suspect so far.
struct EmulatedErrors {
  void add(const EmulationConfig& config, const Profile& profile, double value) {
    const double error = value - suspect.model.value;
    if (!std::isfinite(error)) {
      const bool isSame =
          std::isnan(value) ? std::isnan(suspect.computed) : value == suspect.computed;
      reproducesSpecialValue |= isSame;
      return;
    }
    if (config.perturbationSeed == 0)
      minDistance = std::min(minDistance, std::abs(value - suspect.computed));
    low = std::min(low, error);
    high = std::max(high, error);
    // The bound covers the last rounding, and the functions' errors where those are emulated.
    const double covered =
        config.functionError != 0 ? suspect.model.bound : std::min(suspect.model.bound, ulp);
    const double excess = std::max(std::abs(error) - covered, 0.0);
    if (config.perturbationSeed == 0) {
      maxExcess = std::max(maxExcess, getErrorFactor(config, profile) * excess);
    } else {
      squareSums.at(isFlushing(config) ? 1 : 0) += excess * excess;
    }
  }

  /// The limit on the suspect's error, if the ensemble without flushing has `ensembleSize` members.
  double computeLimit(const NoiseLimits& noise, int ensembleSize) const {
    const double meanSquare =
        std::max(squareSums[0] / ensembleSize, squareSums[1] / kEnsembleSizes[1]);
    const double sigma = std::sqrt(meanSquare) / EmulationConfig::kPerturbationSigmas;
    return suspect.model.bound + std::max(maxExcess, noise.sigmas * sigma);
  }

  bool explainsSuspect(const ComparisonContext& context) const {
    if (!std::isfinite(suspect.computed)) return reproducesSpecialValue;
    const double error = suspect.computed - suspect.model.value;
    if (error >= low && error <= high) return true;
    // An integer's error is no multiple of an emulated one.
    return isFloat(context.expected[suspect.output].dataType()) &&
           suspect.error <= computeLimit(context.profile.noise, kEnsembleSizes[0]);
  }

  Deviation suspect;
  double ulp;  ///< Of the suspect's exact value.
  // Of the part of each error that the model's bound does not cover, times its factor.
  double maxExcess = 0;
  std::array<double, 2> squareSums = {};
  double low = 0;
  double high = 0;
  double minDistance = reference::kInfinity;  ///< From an algorithm's result to the computed one.
  bool reproducesSpecialValue = false;
};

reference::Emulator makeEmulator(const ComparisonContext& context,
                                 std::span<const Deviation> elements) {
  return {context.graph, context.inputs, context.profile,
          context.makeMasks(collectIndices(elements, context.expected.size()))};
}

}  // namespace

EmulationCheck::EmulationCheck(const ComparisonContext& context, reference::Alternatives without)
    : context_(context), configs_(listConformingConfigs(context, without)) {}

void EmulationCheck::perturbResults() {
  for (EmulationConfig& config : configs_) config.perturbsResults = config.perturbationSeed != 0;
}

EmulationCheck::Result EmulationCheck::explainErrors(std::span<const Deviation> suspects) {
  Result result;
  std::vector<EmulatedErrors> pending;
  for (const Deviation& suspect : suspects) {
    const DataType type = context_.expected[suspect.output].dataType();
    pending.push_back(
        {suspect, isFloat(type) ? reference::formatOf(type).spacing(suspect.model.value) : 1});
  }
  std::optional<reference::Emulator> emulator;
  std::size_t emulatedCount = SIZE_MAX;
  int ensembleSize = 0;
  // A step hides every error that does not cross it, so all the algorithms come first.
  const int minEnsembleSize =
      std::ranges::any_of(analyzeOutputs(context_.graph), &OutputTraits::hasDiscontinuity) ? 5 : 1;
  for (auto config = configs_.begin(); config != configs_.end() && !pending.empty(); ++config) {
    if (pending.size() <= emulatedCount / 2) {
      emulatedCount = pending.size();
      emulator.emplace(makeEmulator(
          context_,
          std::ranges::to<std::vector>(pending | std::views::transform(&EmulatedErrors::suspect))));
    }
    const std::vector<Tensor> outputs = emulator->emulate(*config);
    std::vector<Tensor> unflushedOutputs;
    const bool joinsEnsemble = config->perturbationSeed != 0 && !isFlushing(*config);
    ensembleSize += joinsEnsemble ? 1 : 0;
    std::erase_if(pending, [&](EmulatedErrors& errors) {
      const Deviation& suspect = errors.suspect;
      EmulatedErrors unflushed = errors;
      errors.add(*config, context_.profile, valueAt(outputs[suspect.output], suspect.element));
      if (errors.explainsSuspect(context_)) {
        // Flushing is the explanation only if the same algorithm without it is none.
        if (isFlushing(*config)) {
          EmulationConfig twin = *config;
          twin.flushing = EmulationConfig::kNoFlushing;
          if (unflushedOutputs.empty()) unflushedOutputs = emulator->emulate(twin);
          unflushed.add(*config, context_.profile,
                        valueAt(unflushedOutputs[suspect.output], suspect.element));
        }
        const bool needsFlushing = isFlushing(*config) && !unflushed.explainsSuspect(context_);
        const bool isReproduced =
            errors.reproducesSpecialValue || errors.minDistance <= suspect.limit;
        (!needsFlushing ? result.explainedByRounding
         : isReproduced ? result.reproducedByFlushing
                        : result.boundedByFlushing)
            .push_back(suspect);
        return true;
      }
      if (!joinsEnsemble || ensembleSize < minEnsembleSize) return false;
      // An error far past the limit so far is ruled out early. The margin covers the sampling error
      // of the ensemble and the algorithms still to come: 257 times after one member, 5 after four.
      const double margin = 1 + 256 / std::pow(ensembleSize, 3);
      const double limit = std::max(
          {suspect.limit, errors.ulp, errors.computeLimit(context_.profile.noise, ensembleSize)});
      const bool isRuledOut =
          std::isfinite(suspect.computed) ? suspect.error > margin * limit : ensembleSize >= 4;
      if (isRuledOut) result.unexplained.push_back(suspect);
      return isRuledOut;
    });
    // The algorithm that explained these errors is the likeliest to explain the next.
    if (pending.empty() && result.unexplained.empty() && config->perturbationSeed == 0) {
      std::rotate(configs_.begin(), config, config + 1);
    }
  }
  for (const EmulatedErrors& errors : pending) result.unexplained.push_back(errors.suspect);
  return result;
}

bool EmulationCheck::explainsRms(std::span<const Deviation> sample, double maxRms) const {
  const auto sumSquares = [&](auto getError) {
    double total = 0;
    for (const Deviation& x : sample) total += std::pow(x.standardize(getError(x)), 2);
    return total;
  };
  const double squareSum = sumSquares([](const Deviation& x) { return x.error; });
  const reference::Emulator emulator = makeEmulator(context_, sample);
  std::array<double, 2> ensembleSums = {};
  return std::ranges::any_of(configs_, [&](const EmulationConfig& config) {
    const std::vector<Tensor> outputs = emulator.emulate(config);
    const double emulatedSum = sumSquares([&](const Deviation& x) {
      return std::abs(valueAt(outputs[x.output], x.element) - x.model.value);
    });
    if (config.perturbationSeed == 0) {
      return squareSum <= std::pow(getErrorFactor(config, context_.profile), 2) * emulatedSum;
    }
    const std::size_t ensemble = isFlushing(config) ? 1 : 0;
    ensembleSums.at(ensemble) += emulatedSum / kEnsembleSizes.at(ensemble);
    return squareSum <=
           std::pow(maxRms / EmulationConfig::kPerturbationSigmas, 2) * ensembleSums.at(ensemble);
  });
}

}  // namespace nnconform::judging
