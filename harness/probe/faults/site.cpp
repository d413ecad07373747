#include "harness/probe/faults/site.h"

#include <algorithm>
#include <cstring>

#include "opset/require.h"
#include "reference/reference.h"

namespace nnconform::faults {
namespace {

/// The reference's result of a formula in one tensor.
Tensor transformed(const Tensor& x, const std::function<Operand(const Operand&)>& formula) {
  GraphBuilder builder;
  const Operand y = formula(builder.input("x", x.descriptor()));
  return reference::evaluate(builder.build({{"y", y}}), {&x, 1}).front();
}

/// Keeps each element at its coordinates, or at its flat index if the count or the rank differs.
Tensor fitted(Tensor tensor, const Descriptor& wanted) {
  if (tensor.descriptor() == wanted) return tensor;
  Tensor result(wanted);
  const bool flat = tensor.descriptor().rank() != wanted.rank() || tensor.size() == result.size();
  for (std::int64_t to = 0; to < result.size(); ++to) {
    std::int64_t from = flat ? to : 0;
    for (std::int64_t axis = wanted.rank() - 1, rest = to, stride = 1; !flat && axis >= 0; --axis) {
      const std::int64_t coordinate = rest % wanted.shape[axis];
      from += coordinate < tensor.shape()[axis] ? coordinate * stride : tensor.size();
      rest /= wanted.shape[axis];
      stride *= tensor.shape()[axis];
    }
    if (from < tensor.size()) result.set(to, tensor.get(from));
  }
  return result;
}

void mapTensor(Tensor& tensor, const std::function<Number(Number)>& map) {
  for (std::int64_t i = 0; i < tensor.size(); ++i) tensor.set(i, map(tensor.get(i)));
}

Field fieldOf(Options& options, std::string_view name) {
  const std::vector<Field> fields = options.fields();
  const auto found = std::ranges::find(fields, name, &Field::name);
  if (found == fields.end()) fail(ErrorKind::OperationError, "a fault names no option: {}", name);
  return *found;
}

}  // namespace

Site::Site(const Graph& graph, const Node& node, std::span<const std::optional<Tensor>> values)
    : graph_(graph), node_(node), values_(values), op_(node.op), options_(node.options) {
  for (const OperandId id : node.inputs)
    inputs_.push_back(id == kAbsent ? std::nullopt : values[id]);
}

bool Site::isConstant(std::size_t input) const {
  return has(input) && graph_.operands[node_.inputs[input]].constant;
}

const Descriptor& Site::result(std::size_t output) const {
  return graph_.descriptor(node_.outputs.at(output));
}

std::size_t Site::input(std::string_view name) const {
  return std::ranges::find(op_->inputs, name, &OperandSpec::name) - op_->inputs.begin();
}

std::optional<Site> Site::producer(std::size_t input) const {
  const OperandId id = node_.inputs.at(input);
  if (std::ranges::count(graph_.outputs, id, &Port::operand) != 0) return std::nullopt;
  for (const Node& node : graph_.nodes) {
    if (std::ranges::count(node.outputs, id) != 0) return Site(graph_, node, values_);
  }
  return std::nullopt;
}

std::optional<Site> Site::producer(std::string_view op, std::size_t input) const {
  std::optional<Site> site = producer(input);
  return site && site->op() == op ? site : std::nullopt;
}

std::optional<Site> Site::twin() const {
  for (const Node& node : std::span(graph_.nodes.data(), &node_)) {
    if (node.op == op_ && std::ranges::is_permutation(node.inputs, node_.inputs)) {
      return Site(graph_, node, values_);
    }
  }
  return std::nullopt;
}

Field Site::field(std::string_view name) { return fieldOf(options_, name); }

std::string_view Site::choice(std::string_view name) {
  const Choice option = std::get<Choice>(field(name).value);
  return option.names[*option.index];
}

void Site::choose(std::string_view name, std::string_view value) {
  const Choice option = std::get<Choice>(field(name).value);
  *option.index = std::ranges::find(option.names, value) - option.names.begin();
}

void Site::ignore(std::string_view name) {
  if (input(name) < op_->inputs.size()) return inputs_[input(name)].reset();
  Options defaults = op_->defaults;
  copyValue(fieldOf(defaults, name), field(name));
}

void Site::mapInput(std::size_t input, const std::function<Number(Number)>& map) {
  if (has(input)) mapTensor(in(input), map);
}

void Site::mapFloatInputs(const std::function<Number(Number)>& map) {
  for (std::optional<Tensor>& tensor : inputs_) {
    if (tensor && nnconform::isFloat(tensor->dataType())) mapTensor(*tensor, map);
  }
}

void Site::build(const std::function<std::vector<Operand>(const Call&)>& formula) {
  GraphBuilder builder;
  Call call{op_, {}, options_};
  for (const std::optional<Tensor>& tensor : inputs_) {
    call.inputs.push_back(tensor ? builder.constant(*tensor) : Operand{});
  }
  NamedOperands named;
  for (const Operand& output : formula(call))
    named.emplace_back(fmt::to_string(named.size()), output);
  outputs_ = reference::evaluate(builder.build(named), {});
  require(outputs_.size() == node_.outputs.size(), "the fault changes the number of outputs");
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    outputs_[i] = fitted(std::move(outputs_[i]), result(i));
  }
}

void Site::buildOne(const std::function<Operand(const Call&)>& formula) {
  build([&](const Call& call) { return std::vector{formula(call)}; });
}

Tensor& Site::out(std::size_t output) {
  if (outputs_.empty()) build([](const Call& call) { return call[0].builder().add(call); });
  return outputs_.at(output);
}

void Site::unary(const std::function<Number(Number, Number)>& map) {
  Tensor& y = out();
  for (std::int64_t i = 0; i < y.size(); ++i) y.set(i, map(in().get(i), y.get(i)));
}

void Site::binary(const std::function<Number(Number, Number, Number)>& map) {
  Tensor& y = out();
  const auto broadcast = [&](const Operand& x) { return expand(x, y.shape()); };
  const Tensor a = transformed(in(0), broadcast);
  const Tensor b = transformed(in(1), broadcast);
  for (std::int64_t i = 0; i < y.size(); ++i) y.set(i, map(a.get(i), b.get(i), y.get(i)));
}

void Site::mapOutput(const std::function<Number(Number)>& map) { mapTensor(out(), map); }

void Site::skipFrom(std::int64_t first, std::optional<std::int64_t> axis) {
  if (axis) return fillFrom(out(), *axis, first, 0);
  for (std::int64_t i = first; i < out().size(); ++i) out().set(i, 0);
}

Ints Site::reducedAxes() {
  if (op().starts_with("reduce")) return maybeList("axes").value_or(axisRange(0, rank()));
  return {axis()};
}

std::int64_t Site::reducedCount() { return elementCount(pick(shape(), reducedAxes())); }

void Site::reduce(const std::function<Number(std::span<const Number>, Number)>& fold) {
  const Ints axes = reducedAxes();
  Ints order = axisRange(0, rank());
  std::stable_partition(order.begin(), order.end(),
                        [&](std::int64_t axis) { return std::ranges::count(axes, axis) == 0; });
  const std::vector<Number> rows =
      transformed(in(), [&](const Operand& x) { return transpose(x, order); }).values();
  const std::int64_t length = reducedCount();
  Tensor& y = out();
  for (std::int64_t i = 0; i < y.size(); ++i) {
    y.set(i, fold(std::span(rows).subspan(i * length, length), y.get(i)));
  }
}

std::vector<Tensor> Site::finish() {
  out();
  return std::move(outputs_);
}

Number toBits(Number x, int bits) {
  if (x == 0 || !std::isfinite(x)) return x;
  const int shift = bits - 1 - std::ilogb(x);
  return std::ldexp(std::rint(std::ldexp(x, shift)), -shift);
}

Number wrapped(Number x, int bits) {
  const Number period = std::ldexp(Number{1}, bits);
  const Number rest = std::remainder(x, period);
  return rest == period / 2 ? -rest : rest;
}

void fillFrom(Tensor& tensor, std::int64_t axis, std::int64_t first, Number value) {
  const Shape& shape = tensor.shape();
  if (axis < 0) axis += std::ssize(shape);
  if (axis < 0 || first >= shape[axis]) return;
  const std::int64_t inner = elementCount(std::span(shape).subspan(axis + 1));
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    if (i / inner % shape[axis] >= first) tensor.set(i, value);
  }
}

void Catalogue::add(std::string_view operators, std::string_view what, void (*spoil)(Site&)) {
  while (!operators.empty()) {
    const std::string_view op = operators.substr(0, operators.find(' '));
    faults.push_back({fmt::format("{}: {}", op, what), &findOperator(op), kind_, "default", spoil});
    operators.remove_prefix(std::min(op.size() + 1, operators.size()));
  }
}

void Catalogue::addStrict(std::string_view operators, std::string_view what, void (*spoil)(Site&)) {
  const std::size_t first = faults.size();
  add(operators, what, spoil);
  for (Fault& fault : std::span(faults).subspan(first)) fault.profile = "strict";
}

}  // namespace nnconform::faults
