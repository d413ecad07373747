#include "reference/tolerance/structure.h"

#include "opset/operators/normalization.h"
#include "opset/operators/pooling.h"
#include "opset/operators/recurrent.h"
#include "opset/operators/reduction.h"
#include "opset/operators/resample.h"
#include "reference/loops/products.h"
#include "reference/movement/movement.h"

namespace nnconform::reference {
namespace {

/// Whether an operand is dequantized, or is up to `operators` operators away from such operands.
bool isDequantized(const Graph& graph, OperandId operand, int operators) {
  const Node* const node = producerOf(graph, operand);
  if (node == nullptr) return false;
  if (node->op->name == "dequantizeLinear") return true;
  const bool free = onlyCopies(*node) || node->op->name == "relu" || node->op->name == "clamp";
  return operators > 0 && std::ranges::all_of(node->inputs, [&](OperandId input) {
           return input == kAbsent || !isFloat(graph.descriptor(input).dataType) ||
                  isDequantized(graph, input, operators - (free ? 1 : 2));
         });
}

}  // namespace

std::optional<Ints> findSharedAxes(const Site& site) {
  const std::type_info& type = site.node.options.type();
  if (type == typeid(SoftmaxOptions)) return Ints{site.options<SoftmaxOptions>().axis};
  if (type == typeid(CumulativeSumOptions)) return Ints{site.options<CumulativeSumOptions>().axis};
  if (type == typeid(InstanceNormalizationOptions)) {
    return site.options<InstanceNormalizationOptions>().spatialAxes();
  }
  if (type == typeid(LayerNormalizationOptions)) {
    return site.options<LayerNormalizationOptions>().axesFor(std::ssize(site.inputShape(0)));
  }
  return std::nullopt;
}

bool isFactorInput(const Node& node, std::size_t input) {
  return input < (isProduct(node) ? 2 : GruCellInput::kHidden + 1);
}

bool isFloatCast(const Site& site) {
  return site.node.op->name == "cast" && isFloat(site.inputType()) && isFloat(site.outputType());
}

bool isDiscontinuous(const Site& site) {
  constexpr std::array<std::string_view, 4> kSteps = {"ceil", "floor", "roundEven", "sign"};
  return isFloat(site.inputType()) &&
         (!isFloat(site.outputType()) || std::ranges::contains(kSteps, site.node.op->name));
}

std::int64_t termCount(const Site& site) {
  const std::string_view name = site.node.op->name;
  const Shape& input = site.inputShape(0);
  if (isProduct(site.node)) return productOf(site).rows.depth;
  if (name == "averagePool2d" || name == "l2Pool2d") {
    const Ints window = site.options<Pool2dOptions>().windowFor(input);
    return window[0] * window[1];
  }
  if (name.starts_with("reduce") && name != "reduceMax" && name != "reduceMin") {
    return elementCount(input) / elementCount(site.outputShape());
  }
  if (name.starts_with("gru") || name.starts_with("lstm")) {
    return input.back() + site.outputShape().back();
  }
  const std::optional<Ints> axes = findSharedAxes(site);
  return axes ? elementCount(pick(input, *axes)) : 0;
}

std::int64_t sumCount(const Site& site) {
  return elementCount(site.outputShape()) / (findSharedAxes(site) ? termCount(site) : 1);
}

bool isPointwise(const Site& site) {
  if (onlyCopies(site.node)) return site.node.op->name == "where";
  const std::type_info& type = site.node.options.type();
  return termCount(site) == 0 && type != typeid(ReduceOptions) &&
         type != typeid(ArgMinMaxOptions) && type != typeid(Pool2dOptions) &&
         type != typeid(Resample2dOptions);
}

const Node* producerOf(const Graph& graph, OperandId operand) {
  // Operands are numbered in the order in which they are made.
  const auto node = std::ranges::lower_bound(graph.nodes, operand, {},
                                             [](const Node& each) { return each.outputs.back(); });
  return node != graph.nodes.end() && node->outputs.front() <= operand ? &*node : nullptr;
}

bool endsQuantizedGroup(const Site& site) {
  // An operator and a bias cost 2 each, and a clamp or a movement 1.
  constexpr int kGroupSize = 5;
  return site.node.op->name == "quantizeLinear" &&
         isDequantized(site.graph, site.node.inputs.front(), kGroupSize);
}

}  // namespace nnconform::reference
