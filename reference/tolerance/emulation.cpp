#include "reference/tolerance/emulation.h"

#include "opset/operators/convolution.h"
#include "reference/definitions/all.h"
#include "reference/interpreter.h"
#include "reference/rounding/narrow.h"
#include "reference/tolerance/discrete_ranges.h"
#include "reference/tolerance/node_model.h"
#include "reference/tolerance/structure.h"

namespace nnconform::reference {

/// Takes serial float32 sums side by side, which a whole network needs to be emulated in seconds.
template <>
class Dots<EmulatedFloat> {
 public:
  Dots(const Panel<EmulatedFloat>& a, const Panel<EmulatedFloat>& b, bool bulk) : a_(a), b_(b) {
    const EmulationConfig& config = EmulationConfig::getCurrent();
    const EmulationConfig serial = {.maxSumError = config.maxSumError,
                                    .channelCount = config.channelCount};
    if (!bulk || config != serial) return;
    width_ = (b.count + kGroup - 1) / kGroup * kGroup;
    sums_.resize(a.count * width_);
    std::vector<std::array<float, kGroup>> columns(a.depth);
    for (std::int64_t first = 0; first < b.count; first += kGroup) {
      for (std::int64_t j = first; j < std::min(first + kGroup, b.count); ++j) {
        for (std::int64_t k = 0; k < a.depth; ++k) {
          columns[k][j - first] = static_cast<float>(b[j][k].value);
        }
      }
      for (std::int64_t i = 0; i < a.count; ++i) {
        std::ranges::copy(timesColumns(a[i], columns), &sums_[i * width_ + first]);
      }
    }
  }

  Sum<EmulatedFloat> operator()(std::int64_t i, std::int64_t j) const {
    if (sums_.empty() || !std::isfinite(sums_[i * width_ + j])) return dotOf(a_, i, b_, j);
    return Sum<EmulatedFloat>(sums_[i * width_ + j]);
  }

 private:
  static constexpr std::int64_t kGroup = 32;  // Eight vector registers of the narrowest kind.

  static std::array<float, kGroup> timesColumns(
      const Row<EmulatedFloat>& row, const std::vector<std::array<float, kGroup>>& columns) {
    std::array<float, kGroup> sums = {};
    for (std::int64_t k = 0; k < row.size(); ++k) {
      const auto factor = static_cast<float>(row[k].value);
#pragma GCC unroll 32
      for (std::int64_t j = 0; j < kGroup; ++j) sums[j] += factor * columns[k][j];
    }
    return sums;
  }

  const Panel<EmulatedFloat>& a_;
  const Panel<EmulatedFloat>& b_;
  std::int64_t width_ = 0;
  std::vector<float> sums_;
};

namespace {

class EmulationPass final : public TensorPass<EmulatedFloat> {
 public:
  EmulationPass(const Site& site, const NodeTensors& nodeTensors, const EmulationConfig& config,
                const NodeModel& model)
      : TensorPass(site, nodeTensors), config_(config), arithmetic_(model.arithmetic) {
    foldedAddends = model.foldedAddends;
    if (node.options.type() == typeid(Conv2dOptions)) {
      const auto& options = site.options<Conv2dOptions>();
      config_.channelCount = toLayout(inputShape(1), name(options.filterLayout), "i").front();
    }
    config_.scalesTerms &= arithmetic_.accepted[kScaledTerms];
    config_.updatesMean &= arithmetic_.accepted[kRunningMean];
  }

  void run() {
    runConfigured([&] {
      // A cast between floats has no definition: it only loads and stores.
      if (!evaluateDefinition<EmulatedFloat>(*this))
        mapElements<1>(*this, broadcasting(*this), std::identity{});
    });
  }

  void load(std::size_t input, Run run, double* elements) const override {
    TensorPass::load(input, run, elements);
    flushSubnormals(tensors.inputs[input]->dataType(), std::span(elements, run.count));
  }
  void gather(std::size_t input, std::span<const std::int64_t> offsets,
              double* elements) const override {
    TensorPass::gather(input, offsets, elements);
    flushSubnormals(tensors.inputs[input]->dataType(), std::span(elements, offsets.size()));
  }
  void store(std::size_t output, Run run, const EmulatedFloat* results) override {
    if (!isFloat(outputType())) return storeRounded(*this, *tensors.outputs[output], run, results);
    Arithmetic last = arithmetic_;
    last.format = formatOf(outputType());
    const Arithmetic::Scope scope(last);
    EmulationConfig storing = config_;
    if (!storing.perturbsResults) storing.perturbationSeed = 0;
    const EmulationConfig::Scope configScope(storing);
    std::vector<EmulatedFloat> rounded(run.count);
    for (std::int64_t i = 0; i < run.count; ++i) {
      if (wants(run[i])) rounded[i] = EmulatedFloat::applyStep(results[i].value);
    }
    storeRounded(*this, *tensors.outputs[output], run, rounded.data());
  }
  EmulatedFloat option(Number value) const override {
    double rounded = TensorPass::option(value).value;
    if (config_.flushing == EmulationConfig::kFlushesEveryStep) {
      flushSubnormals(inputType(), std::span(&rounded, 1));
    }
    return rounded;
  }
  void divide(std::int64_t count, std::int64_t cost, const Task& task) const override {
    inParallel(count, cost, [&](std::int64_t first, std::int64_t end) {
      runConfigured([&] { task(first, end); });
    });
  }

 private:
  template <class Work>
  void runConfigured(Work work) const {
    const Arithmetic::Scope scope(arithmetic_);
    const EmulationConfig::Scope configScope(config_);
    work();
  }

  void flushSubnormals(DataType type, std::span<double> elements) const {
    if (config_.flushing == EmulationConfig::kNoFlushing || !isFloat(type)) return;
    for (double& x : elements) {
      if (formatOf(type).isSubnormal(x)) x = EmulatedFloat::flushOperand(x);
    }
  }

  EmulationConfig config_;
  const Arithmetic& arithmetic_;
};

}  // namespace

Emulator::Emulator(const Graph& graph, std::span<const Tensor> inputs, const Profile& profile,
                   const Masks& outputMasks)
    : graph_(unrolled(graph)),
      inputs_(inputs),
      profile_(profile),
      nodeMasks_(propagateDemand(*graph_, outputMasks)) {}

std::vector<Tensor> Emulator::emulate(const EmulationConfig& config) const {
  const EpilogueFinder epilogues(*graph_, inputs_);
  ToleranceRequest request;
  (config.narrow ? request.with : request.without).set(kFloat16Arithmetic);
  request.without.set(kFoldedIntoProduct, !config.foldsEpilogue);
  return interpret(*graph_, inputs_, [&](const Site& whole, const NodeTensors& tensors) {
    // Rounding to an integer is part of the operator's definition, not of the arithmetic.
    if ((isDiscrete(whole) && !isFloatCast(whole)) || whole.node.op->name == "quantizeLinear" ||
        (whole.node.op->name == "resample2d" && !isFloat(whole.inputType()))) {
      return evaluateNode(whole, tensors);
    }
    const Site site = {*graph_, whole.node, nodeMasks_[&whole.node - graph_->nodes.data()]};
    const NodeModel model(site, profile_, request, epilogues);
    EmulationPass(site, tensors, config, model).run();
  });
}

}  // namespace nnconform::reference
