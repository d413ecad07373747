#include "reference/numbers/emulated.h"

#include <numbers>
#include <numeric>

#include "reference/numbers/statistical_sum.h"

namespace nnconform::reference {
namespace {

double roundTowardsZero(double x, const Format& format) {
  return x < 0 ? format.up(x) : format.down(x);
}

/// 1 or -1, from SplitMix64's hash of `x` and the seed. Equal values get equal errors, as they do
/// from rounding.
double drawSign(double x) {
  std::uint64_t hash =
      bitsOf(x) + EmulationConfig::getCurrent().perturbationSeed * 0x9e3779b97f4a7c15;
  hash = (hash ^ (hash >> 30)) * 0xbf58476d1ce4e5b9;
  hash = (hash ^ (hash >> 27)) * 0x94d049bb133111eb;
  return (hash >> 63) == 0 ? 1 : -1;
}

double perturbValue(double x, double sigma) {
  return std::isfinite(sigma) ? x + drawSign(x) * EmulationConfig::kPerturbationSigmas * sigma : x;
}

bool isFlushingSteps() {
  return EmulationConfig::getCurrent().flushing == EmulationConfig::kFlushesEveryStep;
}

/// An upper bound on the root mean square error of rounding `x` to nearest, or of flushing it.
double computeRoundingSigma(double x, const Format& format, bool flushes) {
  const bool isFlushed = flushes && format.isSubnormal(x);
  const double halfUlp = std::max(std::abs(x), format.leastNormal) * format.epsilon() / 2;
  return isFlushed ? std::abs(x) : halfUlp * std::numbers::inv_sqrt3;
}

/// Combines the terms with `add`, in `order`.
template <class Add>
double sumInOrder(std::span<const double> terms, const SummationOrder& order, Add add) {
  std::vector<double> reordered;
  if (order.traversal == SummationOrder::kReversed) {
    terms = reordered = {terms.rbegin(), terms.rend()};
  } else if (order.traversal == SummationOrder::kChannelMajor) {
    const auto stride = static_cast<std::size_t>(EmulationConfig::getCurrent().channelCount);
    for (std::size_t channel = 0; channel < stride; ++channel) {
      for (std::size_t i = channel; i < terms.size(); i += stride) reordered.push_back(terms[i]);
    }
    terms = reordered;
  }
  const std::size_t blockSize = (terms.size() + order.blockCount - 1) / order.blockCount;
  double total = -0.0;
  std::vector<double> lanes;
  for (std::size_t first = 0; first < terms.size(); first += blockSize) {
    const std::span block = terms.subspan(first, std::min(blockSize, terms.size() - first));
    lanes.assign_range(block.first(std::min<std::size_t>(order.lanes, block.size())));
    for (std::size_t i = lanes.size(), lane = 0; i < block.size(); ++i) {
      lanes[lane] = add(lanes[lane], block[i]);
      lane = lane + 1 == lanes.size() ? 0 : lane + 1;
    }
    for (std::size_t width = 1; width < lanes.size(); width *= 2) {
      for (std::size_t i = 0; i + width < lanes.size(); i += 2 * width) {
        lanes[i] = add(lanes[i], lanes[i + width]);
      }
    }
    total = add(total, lanes.front());
  }
  return total;
}

/// The variance of the rounding error of the order whose partial sums are largest on these terms.
double computeWorstVariance(std::span<const double> terms, const Format& format) {
  // Terms whose signs have a period have large partial sums in as many lanes.
  constexpr std::array<SummationOrder, 7> kOrders = {{{},
                                                      {SummationOrder::kReversed},
                                                      {SummationOrder::kChannelMajor},
                                                      {.lanes = 2},
                                                      {.lanes = 3},
                                                      {.lanes = 4},
                                                      {.lanes = 16}}};
  const auto computeVariance = [=, flushes = isFlushingSteps()](double x) {
    const double sigma = computeRoundingSigma(x, format, flushes);
    return sigma * sigma;
  };
  double worst = 0;
  for (const SummationOrder& order : kOrders) {
    if (order.traversal == SummationOrder::kChannelMajor &&
        EmulationConfig::getCurrent().channelCount == 1)
      continue;
    double variance = 0;
    sumInOrder(terms, order, [&](double a, double b) {
      variance += b == 0 ? 0 : computeVariance(a + b);
      return a + b;
    });
    worst = std::max(worst, variance);
  }
  for (const double term : terms) worst += term == 0 ? 0 : computeVariance(term);
  return worst;
}

/// Limits the error of `computed` if the sum is well-conditioned.
double capError(double computed, const SumMoments& moments) {
  const double maxError = EmulationConfig::getCurrent().maxSumError * std::abs(moments.sum);
  const bool isCapped = std::isfinite(computed + maxError) &&
                        Arithmetic::current().cap.appliesTo(moments.sum, moments.absoluteSum);
  return isCapped ? std::clamp(computed, moments.sum - maxError, moments.sum + maxError) : computed;
}

/// The result of a sum whose terms were multiplied by `termScale`, with its error amplified.
double unscaleSum(double scaledSum, const SumMoments& moments) {
  const EmulationConfig& config = EmulationConfig::getCurrent();
  if (config.termScale == 1) return scaledSum;
  const double error = scaledSum / config.termScale - moments.sum;
  const bool isExact =
      moments.isExact(Arithmetic::current().format) && !Arithmetic::current().foldsScale;
  return isExact || !std::isfinite(error) ? moments.sum : moments.sum + config.sumErrorGain * error;
}

void addTerm(SumMoments& moments, double term) {
  moments.sum += term;
  moments.absoluteSum += std::abs(term);
  moments.quantum = std::min(moments.quantum, quantumOf(term));
}

SumMoments computeMoments(std::span<const double> terms) {
  SumMoments moments;
  for (const double term : terms) addTerm(moments, term);
  return moments;
}

}  // namespace

EmulatedFloat EmulatedFloat::applyStep(double exact) {
  const EmulationConfig& config = EmulationConfig::getCurrent();
  const Arithmetic& arithmetic = Arithmetic::current();
  const Format& format = arithmetic.format;
  const double rounded = config.truncates ? roundTowardsZero(exact, format) : format.nearest(exact);
  if (std::abs(rounded) > arithmetic.overflow) return std::copysign(kInfinity, exact);
  if (isFlushingSteps() && format.isSubnormal(rounded)) {
    return std::copysign(0.0, exact);
  }
  if (config.perturbationSeed == 0 || rounded == exact || rounded == 0) return rounded;
  return std::copysign(perturbValue(exact, computeRoundingSigma(exact, format, false)), exact);
}

double EmulatedFloat::flushOperand(double x) {
  if (EmulationConfig::getCurrent().perturbationSeed == 0) return std::copysign(0.0, x);
  // An implementation may flush any subset, so the error's deviation is |x|. The sign is kept.
  return drawSign(x) > 0 ? x : x * (1 + std::numbers::sqrt2 * EmulationConfig::kPerturbationSigmas);
}

EmulatedFloat EmulatedFloat::applyFunction(Function function, double exact) {
  const EmulationConfig& config = EmulationConfig::getCurrent();
  const Arithmetic& arithmetic = Arithmetic::current();
  const bool isOrdinary = exact != 0 && std::abs(exact) < arithmetic.format.greatest;
  if (config.functionError == 0 || !isOrdinary) return applyStep(exact);
  const Budget& budget = arithmetic.budgets[function];
  const double fraction = exact > 0 ? config.functionError : -config.functionError;
  const double byUlps = arithmetic.format.outward(exact, fraction * budget.ulps) - exact;
  const double error = std::max(std::abs(byUlps), std::abs(fraction) * budget.absolute);
  const double result = exact + std::copysign(error, config.functionError);
  return applyStep(function == kSin || function == kCos ? std::clamp(result, -1.0, 1.0) : result);
}

void Sum<EmulatedFloat>::addProduct(EmulatedFloat a, EmulatedFloat b) {
  const EmulationConfig& config = EmulationConfig::getCurrent();
  const auto shorten = [&](double x) {
    if (config.operandBits == 0) return x;
    const Format format = makeShortFormat(config.operandBits);
    return config.truncatesOperands ? roundTowardsZero(x, format) : format.nearest(x);
  };
  const double product = shorten(a.value) * shorten(b.value);
  hasProducts_ = true;
  terms_.push_back(config.fused || config.perturbationSeed != 0
                       ? product
                       : EmulatedFloat::applyStep(product).value);
}

void Sum<EmulatedFloat>::scale(EmulatedFloat factor) {
  if (factor.value == 1) return;
  if (!EmulationConfig::getCurrent().scalesTerms) *this = Sum(EmulatedFloat(*this));
  for (double& term : terms_) term = (term * factor).value;
}

void Sum<EmulatedFloat>::divide(std::int64_t count) {
  const auto divisor = static_cast<double>(count);
  const EmulationConfig& config = EmulationConfig::getCurrent();
  if (!config.scalesTerms && !config.updatesMean) {
    *this = Sum(EmulatedFloat::applyStep(EmulatedFloat(*this).value / divisor));
    return;
  }
  SumMoments moments = computeMoments(terms_);
  moments.sum /= divisor;
  moments.absoluteSum /= divisor;
  EmulatedFloat mean = 0;
  if (config.updatesMean) {
    double termCount = 0;
    for (const double term : terms_)
      mean = mean + EmulatedFloat::applyStep((term - mean).value / ++termCount);
  } else {
    scale(EmulatedFloat::applyStep(1 / divisor));
    mean = *this;
  }
  *this = Sum(EmulatedFloat(capError(mean.value, moments)));
}

[[gnu::flatten]] Sum<EmulatedFloat>::operator EmulatedFloat() const {
  if (terms_.empty()) return 0;
  const EmulationConfig& config = EmulationConfig::getCurrent();
  const Format& format = Arithmetic::current().format;
  const SumMoments moments = computeMoments(terms_);
  if (config.perturbationSeed == 0) {
    const auto add = [](double a, double b) { return EmulatedFloat::applyStep(a + b).value; };
    if (config.termScale == 1 || terms_.size() == 1) {
      return capError(sumInOrder(terms_, config.order, add), moments);
    }
    std::vector<double> scaled = terms_;
    for (double& term : scaled) term *= config.termScale;
    return capError(unscaleSum(sumInOrder(scaled, config.order, add), moments), moments);
  }
  if (terms_.size() == 1 || moments.isExact(format)) return moments.sum;
  return capError(perturbValue(moments.sum, std::sqrt(computeWorstVariance(terms_, format))),
                  moments);
}

std::vector<EmulatedFloat> runningSums(const Row<EmulatedFloat>& terms, bool inclusive) {
  const EmulationConfig& config = EmulationConfig::getCurrent();
  const SummationOrder& order = config.order;
  const std::int64_t blockSize =
      order.blockCount > 1 ? (terms.size() + order.blockCount - 1) / order.blockCount : order.lanes;
  std::vector<EmulatedFloat> sums;
  SumMoments moments;
  EmulatedFloat before = -0.0;
  EmulatedFloat block = -0.0;
  const auto appendSum = [&] {
    sums.emplace_back(capError(unscaleSum((before + block).value, moments), moments));
  };
  for (std::int64_t i = 0; i < terms.size(); ++i) {
    if (i % blockSize == 0) before = before + std::exchange(block, -0.0);
    if (!inclusive && i == 0) sums.emplace_back(0);
    if (!inclusive && i > 0) appendSum();
    block = block + terms[i].value * config.termScale;
    addTerm(moments, terms[i].value);
    if (inclusive) appendSum();
  }
  return sums;
}

}  // namespace nnconform::reference
