#include "accelerated/compiler/lowering/emitter.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "accelerated/compiler/passes.h"
#include "accelerated/compiler/steps.h"

namespace nnconform::compiler {

View Emitter::allocate(DataType type, const Shape& shape, const Ints& order) {
  return allocate(type, pick(shape, order)).permuted(inverse(order));
}

View Emitter::allocate(DataType type, const Shape& shape) {
  return addStorage(program_.storages, Storage::kTemporary, type, shape);
}

View Emitter::constant(std::shared_ptr<const Tensor> tensor) {
  View view =
      addStorage(program_.storages, Storage::kConstant, tensor->dataType(), tensor->shape());
  program_.storages.back().data = std::move(tensor);
  return view;
}

View Emitter::constant(Tensor tensor) {
  return constant(std::make_shared<const Tensor>(std::move(tensor)));
}

void Emitter::emit(Step step) {
  simplify(step);
  program_.steps.push_back(std::move(step));
}

View Emitter::emit(Primitive primitive, std::vector<View> sources, const View& output) {
  emit(storeStep(std::move(primitive), std::move(sources), output));
  return output;
}

void Emitter::copy(const View& from, const View& to) {
  emit(copyStep(from.broadcastTo(to.shape), to));
}

void Emitter::fill(const View& to, Number value) {
  Formula formula(*this);
  formula.storeTo({formula.constant(to.type, value)}, {to});
}

View Emitter::dense(const View& view) {
  if (view.isDense()) {
    return {view.storage, view.type, view.offset, view.shape, rowMajorStrides(view.shape)};
  }
  View result = allocate(view.type, view.shape);
  copy(view, result);
  return result;
}

View Emitter::reshape(const View& view, const Shape& shape) {
  std::optional<View> result = view.reshaped(shape);
  if (result) return *std::move(result);
  // The axes that change must be in row-major order. If they hold the innermost in memory, as when
  // the channels of a channels-last image are shuffled, they stay inside those that follow them.
  Ints order = axisRange(0, view.rank());
  const auto first = std::ranges::mismatch(view.shape, shape).in1 - view.shape.begin();
  const auto end =
      std::mismatch(view.shape.rbegin(), view.shape.rend(), shape.rbegin(), shape.rend())
          .first.base() -
      view.shape.begin();
  const auto innermost = std::ranges::find(view.strides, 1) - view.strides.begin();
  if (first <= innermost && innermost < end) {
    std::rotate(order.begin() + first, order.begin() + end, order.end());
  }
  const View copied = allocate(view.type, view.shape, order);
  copy(view, copied);
  return copied.split(shape);
}

Term Formula::load(const View& view) {
  step_.shape = commonShape(step_.shape, view.shape);
  const Storage& storage = emitter_.storageOf(view);
  if (storage.kind == Storage::kConstant && view.elementCount() == 1) {
    // A NaN stays in memory, because a constant would not keep its bits.
    const Number value = storage.data->get(view.offset);
    if (!std::isnan(value)) return constant(view.type, value);
  }
  step_.inputs.push_back(view);
  const Instruction input = {
      .op = Op::Input, .type = widened(view.type), .immediate = step_.inputs.size() - 1};
  return {this, step_.expression.add(input), input.type};
}

Term Formula::loadRounded(const View& view) {
  const Term value = load(view);
  return view.type == DataType::Float16 ? compute(Op::RoundToHalf, {value}) : value;
}

Term Formula::constant(DataType type, Number value) {
  const Tensor scalar({widened(type), {}}, {castNumber(value, type)});
  Instruction instruction = {Op::Constant, scalar.dataType()};
  std::memcpy(&instruction.immediate, scalar.bytes().data(), scalar.bytes().size());
  return {this, step_.expression.add(instruction), instruction.type};
}

Term Formula::add(Op op, DataType type, std::initializer_list<Term> arguments) {
  Instruction instruction = {op, type};
  std::ranges::transform(arguments, instruction.arguments.begin(), &Term::id);
  return {this, step_.expression.add(instruction), type};
}

View Formula::store(Term value, DataType type) { return store(std::vector{value}, type).front(); }

std::vector<View> Formula::store(const std::vector<Term>& values, DataType type) {
  const auto model =
      std::ranges::find(step_.inputs, elementCount(step_.shape), &View::elementCount);
  const Ints order = model == step_.inputs.end() ? axisRange(0, std::ssize(step_.shape))
                                                 : model->broadcastTo(step_.shape).memoryOrder();
  std::vector<View> outputs(values.size());
  for (View& output : outputs) output = emitter_.allocate(type, step_.shape, order);
  storeTo(values, outputs);
  return outputs;
}

void Formula::storeTo(const std::vector<Term>& values, std::vector<View> outputs) {
  for (View& input : step_.inputs) input = input.broadcastTo(outputs.front().shape);
  for (const Term& value : values) step_.expression.outputs.push_back(value.id);
  step_.outputs = std::move(outputs);
  emitter_.emit(std::move(step_));
}

Term compute(Op op, std::initializer_list<Term> arguments) {
  const Term& last = *std::rbegin(arguments);
  return last.formula->add(op, last.type, arguments);
}

Term compare(Op op, Term a, Term b) { return a.formula->add(op, DataType::Uint8, {a, b}); }

Term convert(Term value, DataType type) {
  if (value.type == widened(type)) return value;
  return value.formula->add(Op::Convert, widened(type), {value});
}

Term literal(Term like, Number value) { return like.formula->constant(like.type, value); }

Term clamp(Term value, Number low, Number high) {
  if (std::isnan(low)) low = -INFINITY;
  if (std::isnan(high)) high = INFINITY;
  const auto isNegativeZero = [](Number bound) { return bound == 0 && std::signbit(bound); };
  if (isFloat(value.type) && !isNegativeZero(low) && !isNegativeZero(high)) {
    return compute(Op::Clamp, {value, literal(value, low), literal(value, high)});
  }
  const Term raised = compute(Op::Max, {value, literal(value, low)});
  return high == INFINITY ? raised : compute(Op::Min, {raised, literal(value, high)});
}

Term activate(Activation activation, Term x) {
  if (activation == Activation::Relu) return clamp(x, 0, INFINITY);
  return compute(activation == Activation::Sigmoid ? Op::Sigmoid : Op::Tanh, {x});
}

Shape commonShape(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return commonShape(b, a);
  Shape shape = a;
  std::transform(b.rbegin(), b.rend(), shape.rbegin(), shape.rbegin(),
                 [](std::int64_t x, std::int64_t y) { return std::max(x, y); });
  return shape;
}

}  // namespace nnconform::compiler
