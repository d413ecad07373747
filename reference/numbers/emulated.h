#pragma once

#include <vector>

#include "reference/numbers/arithmetic.h"
#include "reference/numbers/terms.h"

namespace nnconform::reference {

/// The order in which a kernel adds the terms of a sum.
struct SummationOrder {
  enum Traversal : std::uint8_t {
    kForward,
    kReversed,
    kChannelMajor,  ///< A convolution's terms by input channel, then by filter tap.
  };

  Traversal traversal = kForward;
  /// Consecutive terms go to this many partial sums in turn, which are then added in pairs.
  int lanes = 1;
  /// The terms are split into this many contiguous blocks, whose sums are then added serially.
  int blockCount = 1;

  friend bool operator==(const SummationOrder&, const SummationOrder&) = default;
};

/// One way in which an implementation might compute, conforming or not.
struct EmulationConfig {
  enum Flushing : std::uint8_t { kNoFlushing, kFlushesOperands, kFlushesEveryStep };
  /// A perturbed evaluation moves each result by this many standard deviations of its error.
  static constexpr double kPerturbationSigmas = 4;

  SummationOrder order;
  bool fused = false;
  /// Steps are rounded to the operands' type, and not to float32.
  bool narrow = false;
  /// A mean or a scaled sum scales each term.
  bool scalesTerms = false;
  /// A normalization updates its mean term by term.
  bool updatesMean = false;
  /// An inexact sum is taken of its terms times this, and divided by it. Equal terms round alike,
  /// so their errors add up, by an amount that any shift or factor of an algorithm changes.
  double termScale = 1;
  /// The error of such a sum is multiplied by this, before later roundings can hide it.
  double sumErrorGain = 1;
  /// An accumulator starts from its product's bias, and the addends of the operators that follow.
  bool foldsEpilogue = false;
  Flushing flushing = kNoFlushing;
  bool truncates = false;
  /// If not 0, the operands of a product are shortened to this many significant bits.
  int operandBits = 0;
  /// Whether that shortening rounds towards zero.
  bool truncatesOperands = false;
  /// The fraction of its budget by which each function errs, up if positive and down if negative.
  double functionError = 0;
  /// A well-conditioned sum's relative error is limited to this.
  double maxSumError = kInfinity;
  /// If not 0, steps are not rounded but perturbed with pseudo-random signs (Monte Carlo
  /// arithmetic), and each sum by the deviation of its noisiest order.
  std::uint64_t perturbationSeed = 0;
  /// Whether each operator's stored results are perturbed too, as keeping them wider would.
  bool perturbsResults = false;
  /// The number of a convolution's terms for each filter tap. `emulate` sets it for each node.
  std::int64_t channelCount = 1;

  friend bool operator==(const EmulationConfig&, const EmulationConfig&) = default;

  using Scope = ThreadBinding<EmulationConfig>;
  /// The configuration that this thread follows, with `Arithmetic::current()`.
  static const EmulationConfig& getCurrent() { return Scope::getValue(); }
};

/// The number type that rounds each step as an `EmulationConfig` says.
struct EmulatedFloat {
  using Stored = double;

  double value;

  EmulatedFloat() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): for literals.
  EmulatedFloat(double exact) : value(exact) {}

  /// The result of a step, from its exact value.
  static EmulatedFloat applyStep(double exact);
  /// The same for a step that has a budget.
  static EmulatedFloat applyFunction(Function function, double exact);
  /// What becomes of a subnormal operand.
  static double flushOperand(double x);

  friend EmulatedFloat operator-(EmulatedFloat a) { return -a.value; }
  friend EmulatedFloat operator+(EmulatedFloat a, EmulatedFloat b) {
    return applyStep(a.value + b.value);
  }
  friend EmulatedFloat operator-(EmulatedFloat a, EmulatedFloat b) { return a + -b; }
  friend EmulatedFloat operator*(EmulatedFloat a, EmulatedFloat b) {
    return applyStep(a.value * b.value);
  }
  friend EmulatedFloat operator/(EmulatedFloat a, EmulatedFloat b) {
    return applyFunction(kDiv, a.value / b.value);
  }

  friend Truth operator<(EmulatedFloat a, EmulatedFloat b) { return Truth::of(a.value < b.value); }
  friend Truth operator<=(EmulatedFloat a, EmulatedFloat b) {
    return Truth::of(a.value <= b.value);
  }
  friend Truth equals(EmulatedFloat a, EmulatedFloat b) { return Truth::of(a.value == b.value); }
  friend EmulatedFloat select(Truth condition, EmulatedFloat a, EmulatedFloat b) {
    return condition.mayHold ? a : b;
  }
  friend EmulatedFloat max(EmulatedFloat a, EmulatedFloat b) {
    return std::isunordered(a.value, b.value) ? kNaN : greaterOf(a.value, b.value);
  }
  friend EmulatedFloat min(EmulatedFloat a, EmulatedFloat b) { return -max(-a, -b); }

  friend EmulatedFloat abs(EmulatedFloat x) { return std::abs(x.value); }
  friend EmulatedFloat square(EmulatedFloat x) { return x * x; }
  friend EmulatedFloat floor(EmulatedFloat x) { return std::floor(x.value); }
  friend EmulatedFloat roundEven(EmulatedFloat x) { return nearestWhole(x.value); }
  friend EmulatedFloat sqrt(EmulatedFloat x) { return applyFunction(kSqrt, std::sqrt(x.value)); }
  friend EmulatedFloat exp(EmulatedFloat x) { return applyFunction(kExp, std::exp(x.value)); }
  friend EmulatedFloat expm1(EmulatedFloat x) { return exp(x) - 1; }
  friend EmulatedFloat log(EmulatedFloat x) { return applyFunction(kLog, std::log(x.value)); }
  friend EmulatedFloat log1p(EmulatedFloat x) { return log(1 + x); }
  friend EmulatedFloat sin(EmulatedFloat x) { return applyFunction(kSin, std::sin(x.value)); }
  friend EmulatedFloat cos(EmulatedFloat x) { return applyFunction(kCos, std::cos(x.value)); }
  friend EmulatedFloat tan(EmulatedFloat x) { return sin(x) / cos(x); }
  friend EmulatedFloat erf(EmulatedFloat x) { return applyFunction(kErf, std::erf(x.value)); }
  friend EmulatedFloat erfc(EmulatedFloat x) { return 1 - erf(x); }
  friend EmulatedFloat tanh(EmulatedFloat x) { return applyFunction(kTanh, std::tanh(x.value)); }
  friend EmulatedFloat pow(EmulatedFloat x, EmulatedFloat y) {
    return applyFunction(kPow, std::pow(x.value, y.value));
  }
};

/// Keeps the terms, and adds them in the configured order when the sum is used.
template <>
class Sum<EmulatedFloat> {
 public:
  Sum() = default;
  explicit Sum(EmulatedFloat total) : terms_{total.value} {}

  void add(EmulatedFloat term) {
    const bool isInitialValue = hasProducts_ && EmulationConfig::getCurrent().foldsEpilogue;
    terms_.insert(isInitialValue ? terms_.begin() : terms_.end(), term.value);
  }
  void addProduct(EmulatedFloat a, EmulatedFloat b);
  void addCancellingPair(double term) {
    terms_.insert(terms_.begin(), term);
    terms_.push_back(-term);
  }
  void add(const Sum& other) { terms_.append_range(other.terms_); }
  void scale(EmulatedFloat factor);
  void divide(std::int64_t count);
  operator EmulatedFloat() const;  // NOLINT(google-explicit-constructor): a sum is a number.

 private:
  std::vector<double> terms_;
  bool hasProducts_ = false;
};

/// Each block of `lanes` terms, or each of `blockCount` blocks, is summed by itself, and then added
/// to those before it.
std::vector<EmulatedFloat> runningSums(const Row<EmulatedFloat>& terms, bool inclusive);

}  // namespace nnconform::reference
