#include "reference/tolerance/folded_epilogue.h"

#include "opset/operators/activation.h"
#include "opset/operators/matrix.h"
#include "opset/operators/normalization.h"
#include "reference/loops/elements.h"
#include "reference/loops/products.h"
#include "reference/numbers/format.h"

namespace nnconform::reference {
namespace {

/// Accumulates a chain of additions and multiplications, each by one value for each element.
class AffineChain {
 public:
  explicit AffineChain(const Descriptor& product)
      : elementCount_(product.elementCount()),
        maxAddend_(formatOf(product.dataType).greatest / 4) {}

  void add(const Walk& walk, const std::vector<double>& values) {
    epilogue.addends.resize(elementCount_);
    forEachValue(walk, values, [&](std::int64_t i, double value) {
      const double addend = std::abs(scales_.empty() ? value : value / scales_[i]);
      epilogue.addends[i] += addend <= maxAddend_ ? addend : 0;
    });
  }

  void multiply(const Walk& walk, const std::vector<double>& values) {
    epilogue.roundsWeights |=
        std::ranges::any_of(values, [](double x) { return quantumOf(x) != std::abs(x); });
    scales_.resize(elementCount_, 1);
    forEachValue(walk, values, [&](std::int64_t i, double value) { scales_[i] *= value; });
  }

  void add(double value) { add(Walk({elementCount_}, {0}), {value}); }
  void multiply(double value) { multiply(Walk({elementCount_}, {0}), {value}); }

  FoldedEpilogue epilogue;

 private:
  template <class Visit>
  void forEachValue(const Walk& walk, const std::vector<double>& values, Visit visit) const {
    walk.forEachRun(0, 0, elementCount_, [&](std::int64_t done, Run run) {
      for (std::int64_t i = 0; i < run.count; ++i) visit(done + i, values[run[i]]);
    });
  }

  std::int64_t elementCount_;
  /// Folding a larger addend, such as an attention mask, could overflow the accumulator.
  double maxAddend_;
  std::vector<double> scales_;
};

/// Appends `site`, which reads the operand `source`, and returns whether it can be folded.
bool appendOperator(const Site& site, OperandId source, const OperandTensors& leaves,
                    AffineChain& chain) {
  const Node& node = site.node;
  const std::string_view name = node.op->name;
  const std::size_t other = node.inputs.front() == source ? 1 : 0;
  const bool hasComputedOperand = std::ranges::count_if(node.inputs, [&](OperandId id) {
                                    return id != kAbsent && !leaves[id];
                                  }) > 1;
  if (hasComputedOperand || site.outputShape() != site.graph.descriptor(source).shape) return false;
  const auto loadInput = [&](std::size_t input) {
    std::vector<double> values(leaves[node.inputs[input]]->size());
    loadRun(*leaves[node.inputs[input]], {0, std::ssize(values)}, values.data());
    return values;
  };
  if (name == "add" || name == "sub") {
    chain.add(broadcasting(site)[other].walk, loadInput(other));
  } else if (name == "mul" || (name == "div" && other == 1)) {
    std::vector<double> factors = loadInput(other);
    for (double& factor : factors) factor = name == "div" ? 1 / factor : factor;
    chain.multiply(broadcasting(site)[other].walk, factors);
  } else if (name == "linear") {
    chain.multiply(site.options<LinearOptions>().alpha);
    chain.add(site.options<LinearOptions>().beta);
  } else if (name == "batchNormalization" && other == 1) {
    const Walk channels = pointwiseReadings(site)[1].walk;
    chain.add(channels, loadInput(1));
    std::vector<double> factors = loadInput(2);
    for (double& factor : factors) {
      factor = 1 / std::sqrt(factor + site.options<BatchNormalizationOptions>().epsilon);
    }
    chain.multiply(channels, factors);
    if (node.has(3)) chain.multiply(channels, loadInput(3));
    if (node.has(4)) chain.add(channels, loadInput(4));
  } else {
    return false;
  }
  return true;
}

}  // namespace

FoldedEpilogue EpilogueFinder::findEpilogue(const Node& node) const {
  OperandId result = node.outputs.front();
  if (!isProduct(node) || lastReaders_[result] == graph_.nodes.size()) return {};
  AffineChain chain(graph_.descriptor(result));
  if (node.op->name == "gemm") {
    chain.multiply(node.options.as<GemmOptions>().alpha);
    chain.epilogue.roundsWeights = false;  // The definition of gemm rounds its own scaling.
  }
  while (lastReaders_[result] < graph_.nodes.size()) {
    const Node& next = graph_.nodes[lastReaders_[result]];
    if (!appendOperator({graph_, next}, result, leaves_, chain)) break;
    result = next.outputs.front();
  }
  return std::move(chain.epilogue);
}

}  // namespace nnconform::reference
