#include "harness/probe/sketch.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include <fmt/format.h>

#include "opset/builder.h"
#include "opset/error.h"
#include "opset/operators/movement.h"
#include "opset/operators/pooling.h"

namespace nnconform {
namespace {

Tensor withShape(const Tensor& tensor, Shape shape) {
  Tensor result({tensor.dataType(), std::move(shape)});
  std::ranges::copy(tensor.bytes(), result.bytes().begin());
  return result;
}

Tensor croppedTensor(const Tensor& tensor, std::int64_t axis, std::int64_t size, bool keepEnd) {
  Shape shape = tensor.shape();
  const std::int64_t whole = std::exchange(shape[axis], size);
  const std::int64_t cell =
      elementCount(std::span(shape).subspan(axis + 1)) * byteSize(tensor.dataType());
  Tensor result({tensor.dataType(), shape});
  for (std::int64_t outer = 0; outer < elementCount(std::span(shape).first(axis)); ++outer) {
    std::memcpy(&result.bytes()[outer * size * cell],
                &tensor.bytes()[(outer * whole + (keepEnd ? whole - size : 0)) * cell],
                size * cell);
  }
  return result;
}

/// Keeps what it can of each dimension, and gives the rest to the largest.
void fitReshape(Shape& shape, std::int64_t count) {
  if (shape.empty() || elementCount(shape) == count) return;
  const auto largest = std::ranges::max_element(shape);
  *largest = 1;
  for (std::int64_t& size : shape) count /= size = std::gcd(size, count);
  *largest = count;
}

void fitSplit(Splits& splits, std::int64_t whole) {
  Ints* const sizes = std::get_if<Ints>(&splits);
  if (sizes == nullptr) return;
  for (std::int64_t& size : *sizes) {
    const std::int64_t excess = std::reduce(sizes->begin(), sizes->end()) - whole;
    size = std::max<std::int64_t>(size - excess, 1);
  }
}

/// Sizes that are not the ones rounded down become the ones rounded up.
void fitPoolSizes(Call& call) {
  auto& options = call.options.as<Pool2dOptions>();
  if (!options.outputSizes) return;
  const auto sizesFor = [&](Rounding rounding) {
    Call plain = call;
    plain.options.as<Pool2dOptions>().outputSizes.reset();
    plain.options.as<Pool2dOptions>().outputShapeRounding = rounding;
    return toLayout(call.op->infer(plain).front().shape, name(options.layout), "hw");
  };
  if (options.outputSizes != sizesFor(Rounding::Floor))
    options.outputSizes = sizesFor(Rounding::Ceil);
}

/// Mends the options that repeat something about the input's shape.
void fitOptions(Call& call) {
  const std::string_view op = call.op->name;
  const Shape& input = call[0].shape();
  if (op == "reshape") {
    fitReshape(call.options.as<NewShapeOptions>().newShape, elementCount(input));
  } else if (op == "expand") {
    Shape& shape = call.options.as<NewShapeOptions>().newShape;
    for (std::size_t i = 1; i <= std::min(input.size(), shape.size()); ++i) {
      if (input[input.size() - i] != 1) shape[shape.size() - i] = input[input.size() - i];
    }
  } else if (op == "split") {
    auto& [splits, axis] = call.options.as<SplitOptions>();
    if (axis < std::ssize(input)) fitSplit(splits, input[axis]);
  } else if (call.options.type() == typeid(Pool2dOptions) && input.size() == 4) {
    fitPoolSizes(call);
  } else if (op == "slice") {
    auto& options = call.options.as<SliceOptions>();
    for (std::size_t i = 0;
         i < std::min({input.size(), options.sizes.size(), options.starts.size()}); ++i) {
      options.sizes[i] = std::min(options.sizes[i], input[i]);
      options.starts[i] = std::min(options.starts[i], input[i] - options.sizes[i]);
    }
  }
}

void removeAxis(const Field& field, std::int64_t rank, std::int64_t axis) {
  const auto renumber = [&](std::int64_t& other) { other -= other > axis ? 1 : 0; };
  if (field.name == "axis") renumber(*std::get<std::int64_t*>(field.value));
  Ints* const list = listIn(field);
  if (list == nullptr || field.name == "splits") return;
  if (field.name == "axes" || field.name == "permutation") {
    std::erase(*list, axis);
    std::ranges::for_each(*list, renumber);
  } else if (std::ssize(*list) == rank) {
    list->erase(list->begin() + axis);
  }
}

}  // namespace

Sketch::Sketch(const Case& testCase) : graph(testCase.graph) {
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
    setValues(graph.inputs[i].operand, testCase.inputs.value()[i]);
  }
}

std::vector<OperandId> Sketch::leaves() const {
  std::vector<OperandId> ids;
  for (OperandId id = 0; id < std::ssize(graph.operands); ++id) {
    if (graph.operands[id].constant) ids.push_back(id);
  }
  return ids;
}

void Sketch::setValues(OperandId leaf, Tensor values) {
  graph.operands[leaf].descriptor = values.descriptor();
  graph.operands[leaf].constant = std::make_shared<const Tensor>(std::move(values));
}

bool Sketch::isInput(OperandId leaf) const {
  return std::ranges::count(graph.inputs, leaf, &Port::operand) != 0;
}

void Sketch::makeInput(OperandId leaf) {
  std::string name = graph.operands[leaf].name;
  for (int i = 1; name.empty() || std::ranges::count(graph.inputs, name, &Port::name) != 0; ++i) {
    name = fmt::format("x{}", i);
  }
  graph.inputs.push_back({name, leaf});
}

void Sketch::keepOnlyOutput(OperandId id) {
  const std::string& name = graph.operands[id].name;
  graph.outputs = {{name.empty() ? "y" : name, id}};
}

void Sketch::cut(OperandId id, Tensor values, bool asConstant) {
  const auto leaf = static_cast<OperandId>(graph.operands.size());
  graph.operands.push_back({{}, std::exchange(graph.operands[id].name, "")});
  setValues(leaf, std::move(values));
  if (!asConstant) makeInput(leaf);
  std::erase_if(graph.outputs, [&](const Port& port) { return port.operand == id; });
  replaceUses(id, leaf);
}

void Sketch::replaceUses(OperandId from, OperandId to) {
  for (Node& node : graph.nodes) std::ranges::replace(node.inputs, from, to);
  for (Port& port : graph.outputs) port.operand = port.operand == from ? to : port.operand;
}

void Sketch::crop(std::span<const LeafAxis> axes, std::int64_t size, std::int64_t smaller,
                  bool keepEnd) {
  for (const auto& [leaf, axis] : axes) {
    const std::int64_t multiple = values(leaf).shape()[axis] / size;
    setValues(leaf, croppedTensor(values(leaf), axis, multiple * smaller, keepEnd));
  }
  for (Node& node : graph.nodes) {
    for (const Field& field : node.options.fields()) {
      if (field.name != "groups" && field.name != "hiddenSize" && field.name != "steps") continue;
      std::int64_t& count = *std::get<std::int64_t*>(field.value);
      // Only if its own operands shrank, which for all three includes the second or the first.
      const OperandId witness = node.inputs[field.name == "steps" ? 0 : 1];
      if (count == size && std::ranges::count(axes, witness, &LeafAxis::leaf) != 0) count = smaller;
    }
  }
}

void Sketch::squeeze(std::int64_t rank, std::int64_t axis) {
  for (const OperandId leaf : leaves()) {
    Shape shape = values(leaf).shape();
    if (std::ssize(shape) != rank || shape[axis] != 1) continue;
    shape.erase(shape.begin() + axis);
    setValues(leaf, withShape(values(leaf), shape));
  }
  for (Node& node : graph.nodes) {
    for (const Field& field : node.options.fields()) removeAxis(field, rank, axis);
  }
}

std::optional<Case> Sketch::finish(const std::string& name) const {
  Graph bare = graph;
  for (const Port& port : bare.inputs) bare.operands[port.operand].constant = nullptr;
  Case result{name, {}, std::vector<Tensor>{}};
  try {
    result.graph = rewrite(bare, [](const Node& node, Call call) {
      fitOptions(call);
      GraphBuilder& builder = call[0].builder();
      std::vector<Operand> outputs = builder.add(std::move(call));
      outputs.resize(node.outputs.size(), outputs.front());
      return outputs;
    });
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::TypeError) throw;
    return std::nullopt;
  }
  for (const Port& port : result.graph.inputs) {
    result.inputs->push_back(
        values(std::ranges::find(graph.inputs, port.name, &Port::name)->operand));
  }
  return result;
}

}  // namespace nnconform
