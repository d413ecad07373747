#include "reference/movement/sources.h"

#include <numeric>

#include "opset/operators/movement.h"
#include "reference/movement/movement.h"

namespace nnconform::reference {

bool takesIndices(const Node& node) {
  return node.op->inputs.size() > 1 && node.op->inputs[1].name == "indices";
}

Sources::Sources(const Site& site, const Tensor* indices) {
  Node node = site.node;
  if (node.op->name == "pad") fill_ = std::exchange(node.options.as<PadOptions>().value, 0);
  const auto blank = [&](OperandId id) {
    return Tensor({DataType::Int64, site.graph.descriptor(id).shape});
  };
  std::vector<Tensor> numbered;
  std::int64_t next = 1;
  for (const OperandId id : node.inputs) {
    const std::span numbers = numbered.emplace_back(blank(id)).elements<std::int64_t>();
    std::iota(numbers.begin(), numbers.end(), next);
    firsts_.push_back(std::exchange(next, next + std::ssize(numbers)));
  }
  for (const OperandId id : node.outputs) moved_.push_back(blank(id));
  NodeTensors tensors = {pointersTo(std::as_const(numbered)), pointersTo(moved_)};
  if (indices != nullptr) tensors.inputs[1] = indices;
  evaluateMovement({site.graph, node}, tensors);
}

std::optional<Sources::Element> Sources::of(std::size_t output, std::int64_t element) const {
  const std::int64_t number = moved_[output].elements<std::int64_t>()[element];
  if (number == 0) return std::nullopt;
  const auto first = std::ranges::upper_bound(firsts_, number) - 1;
  return Element{static_cast<std::size_t>(first - firsts_.begin()), number - *first};
}

}  // namespace nnconform::reference
