#include "harness/judge/fused_operators.h"

#include <numbers>
#include <ranges>
#include <set>

#include "opset/error.h"
#include "opset/expression.h"
#include "opset/operators/activation.h"
#include "opset/operators/normalization.h"
#include "opset/operators/reduction.h"
#include "reference/loops/tensor_pass.h"
#include "reference/numbers/format.h"
#include "reference/reference.h"
#include "reference/tolerance/structure.h"

namespace nnconform::judging {
namespace {

/// Nodes that compute one operand from one other, `source`, and from scalar constants.
struct Subgraph {
  OperandId source = kAbsent;
  std::vector<const Node*> nodes;  ///< In the order of evaluation.
  std::vector<double> constants;
  std::optional<Ints> axes;  ///< Of its reductions.
};

struct Candidate {
  std::string_view name;
  Options options;
};

struct Fusion {
  OperandId source;
  Candidate replacement;
};

const Tensor* findScalarConstant(const Graph& graph, OperandId id) {
  const Tensor* const constant = graph.operands[id].constant.get();
  return constant != nullptr && constant->size() == 1 ? constant : nullptr;
}

std::vector<Candidate> listCandidates(const Subgraph& subgraph) {
  std::vector<Candidate> candidates;
  if (!subgraph.axes) {
    for (const std::string_view name :
         {"elu", "gelu", "hardSigmoid", "hardSwish", "sigmoid", "softplus", "softsign", "tanh"}) {
      candidates.push_back({name});
    }
    candidates.push_back({"hardSigmoid", HardSigmoidOptions{.alpha = 1.0 / 6}});
    for (const double alpha : subgraph.constants) candidates.push_back({"elu", EluOptions{alpha}});
    return candidates;
  }
  const Ints& axes = *subgraph.axes;
  if (axes.size() == 1) candidates.push_back({"softmax", SoftmaxOptions{axes.front()}});
  for (const std::string_view name : {"reduceL2", "reduceLogSumExp", "reduceMean"}) {
    candidates.push_back({name, ReduceOptions{axes, true}});
    candidates.push_back({name, ReduceOptions{axes, false}});
  }
  for (const double epsilon : subgraph.constants) {
    candidates.push_back({"layerNormalization", LayerNormalizationOptions{axes, epsilon}});
  }
  return candidates;
}

/// Inputs on which two different functions differ. Element-wise functions get every magnitude.
Tensor makeProbe(const Subgraph& subgraph, Shape shape) {
  constexpr std::int64_t kProbeCount = 256;
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (!subgraph.axes || !std::ranges::contains(*subgraph.axes, axis)) shape[axis] = 1;
  }
  if (!subgraph.axes) shape = {kProbeCount};
  Tensor probe({DataType::Float32, shape});
  for (std::int64_t i = 0; i < probe.size(); ++i) {
    const double uniform = 2 * std::fmod(static_cast<double>(i + 1) * std::numbers::phi, 1) - 1;
    const bool isLarge = !subgraph.axes && i % 4 == 0;
    probe.set(i, isLarge ? std::ldexp(uniform, static_cast<int>(i / 4))
                         : uniform * (subgraph.axes ? 2 : 8));
  }
  return probe;
}

/// Builds the subgraph in float32 on `input`.
Operand buildSubgraph(const Graph& graph, const Subgraph& subgraph, const Operand& input) {
  OperandCopies operands = {{subgraph.source, input}};
  for (const Node* node : subgraph.nodes) {
    for (const OperandId id : node->inputs) {
      if (!operands.contains(id))
        operands[id] = scalar(input, findScalarConstant(graph, id)->get(0));
    }
    copyNode(input.builder(), graph, *node, operands);
  }
  return operands.at(subgraph.nodes.back()->outputs.front());
}

/// Whether `fused` has the values of `decomposed`, within the rounding of the latter's constants to
/// `type` and of its steps to float32. An overflow of the decomposition does not count.
bool haveSameValues(const Tensor& decomposed, const Tensor& fused, DataType type) {
  // A row of small results, such as probabilities, is compared at its own scale.
  double scale = 0;
  for (const float x : fused.elements<float>())
    scale = std::min<double>(std::fmax(scale, std::abs(x)), 1);
  const double tolerance =
      reference::formatOf(type).epsilon() + 8 * reference::kFloat32Format.epsilon();
  std::int64_t finiteCount = 0;
  for (std::int64_t i = 0; i < fused.size(); ++i) {
    const double expected = reference::valueAt(decomposed, i);
    if (!std::isfinite(expected)) continue;
    ++finiteCount;
    if (!(std::abs(reference::valueAt(fused, i) - expected) <=
          tolerance * (scale + std::abs(expected))))
      return false;
  }
  return 2 * finiteCount > fused.size();
}

std::optional<Candidate> identifyOperator(const Graph& graph, const Subgraph& subgraph) {
  const Descriptor& source = graph.descriptor(subgraph.source);
  const Descriptor& result = graph.descriptor(subgraph.nodes.back()->outputs.front());
  std::vector<Tensor> probes = {makeProbe(subgraph, source.shape)};
  if (subgraph.axes) {
    // An epsilon shows only beside a small variance.
    Tensor small = probes.front();
    for (float& x : small.elements<float>()) x /= 1024;
    probes.push_back(std::move(small));
    // Centring and clamping show only on rows with an offset.
    Tensor offset = probes.front();
    for (float& x : offset.elements<float>()) x = 4 * x + 4;
    probes.push_back(std::move(offset));
  }
  GraphBuilder builder;
  const Operand original = builder.input("original", source);
  const Operand probe = builder.input("probe", probes.front().descriptor());
  NamedOperands outputs = {{"decomposed", buildSubgraph(graph, subgraph, probe)}};
  std::vector<Candidate> candidates = listCandidates(subgraph);
  std::erase_if(candidates, [&](const Candidate& candidate) {
    return nnconform::apply(candidate.name, {original}, candidate.options).descriptor() != result;
  });
  for (const auto& [name, options] : candidates) {
    outputs.emplace_back(std::to_string(outputs.size()), nnconform::apply(name, {probe}, options));
  }
  const Graph comparison = builder.build(outputs);
  std::vector<bool> matches(candidates.size(), true);
  for (const Tensor& input : probes) {
    const std::vector<Tensor> values = reference::evaluate(comparison, {&input, 1});
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      matches[i] = matches[i] && values[0].size() == values[i + 1].size() &&
                   haveSameValues(values[0], values[i + 1], source.dataType);
    }
  }
  const auto match = std::ranges::find(matches, true);
  if (match == matches.end()) return std::nullopt;
  return candidates[match - matches.begin()];
}

/// Prepends `node` to `subgraph`, and returns whether a decomposition can contain it.
bool prependNode(const Graph& graph, const Node& node, Subgraph& subgraph) {
  const reference::Site site = {graph, node};
  if (node.options.type() == typeid(ReduceOptions)) {
    const auto& options = site.options<ReduceOptions>();
    const Ints axes = options.axesFor(std::ssize(site.inputShape(0)));
    // Only the last reduction may drop its dimensions, which a probe of another shape relies on.
    const bool isBroadcastLater =
        subgraph.axes.has_value() || std::ranges::any_of(subgraph.nodes, [&](const Node* later) {
          return graph.descriptor(later->outputs.front()).shape != site.outputShape();
        });
    if (subgraph.axes.value_or(axes) != axes || (!options.keepDimensions && isBroadcastLater))
      return false;
    subgraph.axes = axes;
  } else if (!reference::isPointwise(site) ||
             node.inputs.size() > (node.op->name == "where" ? 3 : 2) || node.op->name == "cast" ||
             node.op->name.ends_with("uantizeLinear")) {
    return false;
  }
  subgraph.nodes.insert(subgraph.nodes.begin(), &node);
  return true;
}

/// Finds the largest subgraph that ends at `last` and computes one operator's function.
std::optional<Fusion> findFusion(const Graph& graph, const Node& last) {
  constexpr std::size_t kMaxNodeCount = 12;
  std::optional<Fusion> fusion;
  Subgraph subgraph;
  std::set<OperandId> frontier = {last.outputs.front()};
  while (!frontier.empty() && subgraph.nodes.size() < kMaxNodeCount) {
    // Operands are numbered in the order of evaluation, so the latest computed one comes next.
    const auto isComputed = [&](OperandId id) {
      return reference::producerOf(graph, id) != nullptr;
    };
    const auto next = std::ranges::find_if(frontier | std::views::reverse, isComputed);
    if (next == frontier.rend()) break;
    const Node& node = *reference::producerOf(graph, *next);
    if (!prependNode(graph, node, subgraph)) break;
    frontier.erase(node.outputs.front());
    for (const OperandId id : node.inputs) {
      if (const Tensor* const constant = findScalarConstant(graph, id)) {
        subgraph.constants.push_back(reference::valueAt(*constant, 0));
      } else {
        frontier.insert(id);
      }
    }
    if (frontier.size() != 1 || subgraph.nodes.size() < 2) continue;
    subgraph.source = *frontier.begin();
    if (!isFloat(graph.descriptor(subgraph.source).dataType)) continue;
    try {
      if (const auto replacement = identifyOperator(graph, subgraph))
        fusion = {subgraph.source, *replacement};
    } catch (const Error&) {
      continue;  // The subgraph or a candidate is not valid on a probe, so they are not the same.
    }
  }
  return fusion;
}

}  // namespace

std::optional<Graph> fuseDecompositions(const Graph& graph) {
  std::map<const Node*, Fusion> fusions;
  for (const Node& node : graph.nodes) {
    if (!isFloat(graph.descriptor(node.outputs.front()).dataType)) continue;
    if (const auto fusion = findFusion(graph, node)) fusions.emplace(&node, *fusion);
  }
  if (fusions.empty()) return std::nullopt;
  OperandCopies copies;
  return rewrite(graph, [&](const Node& node, const Call& call) {
    for (std::size_t i = 0; i < node.inputs.size(); ++i) copies[node.inputs[i]] = call[i];
    const auto fusion = fusions.find(&node);
    if (fusion == fusions.end()) return call[0].builder().add(call);
    const auto& [source, replacement] = fusion->second;
    return applyAll(replacement.name, {copies.at(source)}, replacement.options);
  });
}

}  // namespace nnconform::judging
