#include "opset/builder.h"

#include <algorithm>

#include "opset/require.h"

namespace nnconform {
namespace {

void checkInput(const Call& call, std::size_t index) {
  const OperandSpec& spec = call.op->input(index);
  const Operand& operand = call[index];
  const auto& [types, ranks] = spec.allowed;
  if (!types.contains(operand.dataType())) {
    fail(ErrorKind::TypeError, "{} is {}, and the allowed data types are {}", spec.name,
         name(operand.dataType()), fmt::join(types.names(), ", "));
  }
  if (!spec.allowed.admits(operand.descriptor())) {
    fail(ErrorKind::TypeError, "{} has rank {}, and the rank must be {}", spec.name, operand.rank(),
         ranks.min == ranks.max ? fmt::to_string(ranks.min)
                                : fmt::format("from {} to {}", ranks.min, ranks.max));
  }
  if (spec.sameTypeAs) {
    const DataType wanted = call[*spec.sameTypeAs].dataType();
    require(operand.dataType() == wanted, "{} is {}, and must be {} like {}", spec.name,
            name(operand.dataType()), name(wanted), call.op->input(*spec.sameTypeAs).name);
  }
}

/// Whether each operand is needed by an output, or is an output of a node that is.
std::vector<bool> liveOperands(const std::vector<Node>& nodes, const std::vector<Port>& outputs,
                               std::size_t operandCount) {
  std::vector<bool> live(operandCount);
  for (const Port& output : outputs) live[output.operand] = true;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, [&](OperandId id) { return live[id]; })) continue;
    for (const OperandId id : node->outputs) live[id] = true;
    for (const OperandId id : node->inputs) {
      if (id != kAbsent) live[id] = true;
    }
  }
  return live;
}

}  // namespace

const Descriptor& Operand::descriptor() const { return builder_->operands_[id_].descriptor; }

std::string Call::title() const {
  return label.empty() ? std::string(op->name) : fmt::format("{} [{}]", op->name, label);
}

Operand GraphBuilder::addOperand(OperandInfo info) {
  operands_.push_back(std::move(info));
  return {this, static_cast<OperandId>(operands_.size() - 1)};
}

Operand GraphBuilder::input(std::string name, Descriptor descriptor) {
  require(!name.empty(), "an input needs a name");
  validate(descriptor);
  require(inputNames_.insert(name).second, "there is already an input named '{}'", name);
  const Operand operand = addOperand({std::move(descriptor), name, nullptr});
  inputs_.push_back({std::move(name), operand.id_});
  return operand;
}

Operand GraphBuilder::constant(std::shared_ptr<const Tensor> tensor) {
  Descriptor descriptor = tensor->descriptor();
  return addOperand({std::move(descriptor), "", std::move(tensor)});
}

Operand GraphBuilder::constant(Tensor tensor) {
  return constant(std::make_shared<const Tensor>(std::move(tensor)));
}

Operand GraphBuilder::constant(DataType type, Number value) {
  return constant(Tensor({type, {}}, {value}));
}

void GraphBuilder::setName(const Operand& operand, std::string name) {
  operands_.at(operand.id_).name = std::move(name);
}

std::vector<Descriptor> GraphBuilder::infer(Call& call) const {
  const Operator& op = *call.op;
  if (op.inputs.front().presence == OperandSpec::kSequence) {
    require(!call.inputs.empty() && std::ssize(call.inputs) <= kMaxSequenceLength,
            "there are {} inputs, and there must be from 1 to {}", call.inputs.size(),
            kMaxSequenceLength);
  } else {
    require(call.inputs.size() <= op.inputs.size(), "there are {} inputs, and it takes {}",
            call.inputs.size(), op.inputs.size());
    call.inputs.resize(op.inputs.size());
  }
  if (call.options.type() == typeid(NoOptions)) call.options = op.defaults;
  require(call.options.type() == op.defaults.type(), "the options are another operator's");
  for (const Field& field : call.options.fields()) validate(field);
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    const OperandSpec& spec = op.input(i);
    if (!call[i] && spec.presence == OperandSpec::kOptional) continue;
    require(static_cast<bool>(call[i]), "{} is missing", spec.name);
    require(call[i].builder_ == this, "{} belongs to another builder", spec.name);
    checkInput(call, i);
  }
  std::vector<Descriptor> outputs = op.infer(call);
  for (const Descriptor& output : outputs) readAt("the output", [&] { validate(output); });
  return outputs;
}

std::vector<Operand> GraphBuilder::add(Call call) {
  std::vector<Descriptor> descriptors;
  try {
    descriptors = infer(call);
  } catch (const Error& error) {
    throw error.within(call.title());
  }
  Node node{call.op, {}, {}, std::move(call.options), std::move(call.label)};
  for (const Operand& input : call.inputs) node.inputs.push_back(input.id_);
  std::vector<Operand> outputs;
  for (Descriptor& descriptor : descriptors) {
    outputs.push_back(addOperand({std::move(descriptor), "", nullptr}));
    node.outputs.push_back(outputs.back().id_);
  }
  nodes_.push_back(std::move(node));
  return outputs;
}

Graph GraphBuilder::build(const NamedOperands& outputs) const {
  require(!outputs.empty(), "a graph needs an output");
  std::vector<bool> computed(operands_.size());
  for (const Node& node : nodes_) {
    for (const OperandId id : node.outputs) computed[id] = true;
  }
  Graph graph;
  std::set<std::string_view> names;
  for (const auto& [name, operand] : outputs) {
    require(!name.empty(), "an output needs a name");
    require(names.insert(name).second, "there are two outputs named '{}'", name);
    require(operand.builder_ == this, "output '{}' belongs to another builder", name);
    require(computed[operand.id_], "output '{}' is an input or a constant", name);
    graph.outputs.push_back({name, operand.id_});
  }

  const std::vector<bool> live = liveOperands(nodes_, graph.outputs, operands_.size());
  std::vector<OperandId> newIds(operands_.size(), kAbsent);
  for (std::size_t id = 0; id < operands_.size(); ++id) {
    if (!live[id]) continue;
    newIds[id] = static_cast<OperandId>(graph.operands.size());
    graph.operands.push_back(operands_[id]);
  }
  const auto renumber = [&](OperandId& id) { id = id == kAbsent ? kAbsent : newIds[id]; };
  for (const Node& node : nodes_) {
    if (!live[node.outputs.front()]) continue;
    Node& kept = graph.nodes.emplace_back(node);
    std::ranges::for_each(kept.inputs, renumber);
    std::ranges::for_each(kept.outputs, renumber);
  }
  for (const Port& input : inputs_) {
    if (live[input.operand]) graph.inputs.push_back({input.name, newIds[input.operand]});
  }
  for (Port& output : graph.outputs) renumber(output.operand);
  return graph;
}

std::vector<Operand> applyAll(std::string_view op, std::vector<Operand> inputs, Options options) {
  require(!inputs.empty() && inputs.front(), "{}: the first input is missing", op);
  GraphBuilder& builder = inputs.front().builder();
  return builder.add({&findOperator(op), std::move(inputs), std::move(options)});
}

Operand apply(std::string_view op, std::vector<Operand> inputs, Options options) {
  return applyAll(op, std::move(inputs), std::move(options)).front();
}

void copyNode(GraphBuilder& builder, const Graph& graph, const Node& node,
              OperandCopies& operands) {
  Call call{node.op, {}, node.options, node.label};
  for (const OperandId id : node.inputs) {
    if (id != kAbsent && graph.operands[id].constant && !operands[id]) {
      operands[id] = builder.constant(graph.operands[id].constant);
    }
    call.inputs.push_back(operands[id]);
  }
  const std::vector<Operand> results = builder.add(std::move(call));
  for (std::size_t i = 0; i < results.size(); ++i) operands[node.outputs[i]] = results[i];
}

Graph rewrite(const Graph& graph, const NodeRewriter& rewriter) {
  GraphBuilder builder;
  std::vector<Operand> operands(graph.operands.size());
  for (const Port& input : graph.inputs) {
    operands[input.operand] = builder.input(input.name, graph.descriptor(input.operand));
  }
  for (std::size_t id = 0; id < operands.size(); ++id) {
    if (!graph.operands[id].constant) continue;
    operands[id] = builder.constant(graph.operands[id].constant);
    builder.setName(operands[id], graph.operands[id].name);
  }
  for (const Node& node : graph.nodes) {
    Call call{node.op, {}, node.options, node.label};
    for (const OperandId id : node.inputs) {
      call.inputs.push_back(id == kAbsent ? Operand{} : operands[id]);
    }
    const std::vector<Operand> results = rewriter(node, call);
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      operands[node.outputs[i]] = results.at(i);
      builder.setName(results[i], graph.operands[node.outputs[i]].name);
    }
  }
  NamedOperands outputs;
  for (const Port& port : graph.outputs) outputs.emplace_back(port.name, operands[port.operand]);
  return builder.build(outputs);
}

bool canDecompose(const Graph& graph, const Node& node) {
  return node.op->decompose != nullptr && std::ranges::none_of(node.inputs, [&](OperandId id) {
           return id != kAbsent && kFourBitIntegers.contains(graph.descriptor(id).dataType);
         });
}

Graph decompose(const Graph& graph, const std::function<bool(const Node&)>& wanted) {
  Graph result = graph;
  const auto expands = [&](const Node& node) { return canDecompose(result, node) && wanted(node); };
  while (std::ranges::any_of(result.nodes, expands)) {
    result = rewrite(result, [&](const Node& node, const Call& call) {
      return expands(node) ? node.op->decompose(call) : call[0].builder().add(call);
    });
  }
  return result;
}

}  // namespace nnconform
