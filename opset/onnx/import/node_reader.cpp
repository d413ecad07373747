#include "opset/onnx/import/node_reader.h"

#include <algorithm>
#include <set>

#include <onnx/onnx_pb.h>

#include "opset/onnx/element_type.h"

namespace nnconform::onnx {

using proto::AttributeProto;

Operand NodeReader::optional(std::size_t input) const {
  if (input >= inputs_.size()) return {};
  refuseUnless(inputs_[input].obstacle.empty(), "{}", inputs_[input].obstacle);
  return inputs_[input].operand;
}

Operand NodeReader::operator[](std::size_t input) const {
  expect(input < inputs_.size(), "input {} is missing", input);
  const Operand operand = optional(input);
  refuseUnless(static_cast<bool>(operand), "input {} is empty, and WebNN has no empty tensors",
               input);
  return operand;
}

Operands NodeReader::inputs() const {
  Operands all = {(*this)[0]};
  for (std::size_t i = 1; i < inputs_.size(); ++i) all.push_back((*this)[i]);
  return all;
}

Descriptor NodeReader::descriptor(std::size_t input) const {
  const bool isEmptyInput = input < inputs_.size() && inputs_[input].emptyInput;
  return isEmptyInput ? *inputs_[input].emptyInput : (*this)[input].descriptor();
}

const Tensor* NodeReader::known(std::size_t input) const {
  return optional(input) ? inputs_[input].constant.get() : nullptr;
}

void NodeReader::transformInputs(Operand (*transform)(const Operand&)) {
  for (Value& input : inputs_) {
    if (input.operand) input.operand = transform(input.operand);
  }
}

const Tensor& NodeReader::constant(std::size_t input) const {
  if ((*this)[input] && known(input) != nullptr) return *known(input);
  const std::string* const source = inputs_[input].source;
  throw NeedsValue(fmt::format("WebNN needs input {} at build time, and it {}", input,
                               source != nullptr ? fmt::format("depends on '{}'", *source)
                                                 : "is more than shape arithmetic"),
                   source);
}

Number NodeReader::number(std::size_t input) const {
  const Tensor& tensor = constant(input);
  expect(tensor.size() == 1, "input {} is {}, and must be one number", input,
         toString(tensor.descriptor()));
  return tensor.get(0);
}

Ints NodeReader::integers(std::size_t input) const {
  if (!optional(input)) return {};
  const Tensor& tensor = constant(input);
  expect(!isFloat(tensor.dataType()), "input {} is {}, and must hold integers", input,
         name(tensor.dataType()));
  Ints values = tablePositions(tensor.size());
  for (std::int64_t& value : values) {
    value = static_cast<std::int64_t>(castNumber(tensor.get(value), DataType::Int64));
  }
  return values;
}

const AttributeProto* NodeReader::find(std::string_view name, int type) {
  const auto found = setting_.attributes.find(name);
  if (found == setting_.attributes.end()) return nullptr;
  unread_.erase(name);
  expect(found->second->type() == type, "the attribute {} is of type {}, and must be of type {}",
         name, AttributeProto::AttributeType_Name(found->second->type()),
         AttributeProto::AttributeType_Name(static_cast<AttributeProto::AttributeType>(type)));
  return found->second;
}

std::int64_t NodeReader::integer(std::string_view name, std::optional<std::int64_t> fallback) {
  if (const auto* attribute = find(name, AttributeProto::INT)) return attribute->i();
  expect(fallback.has_value(), "the attribute {} is missing", name);
  return *fallback;
}

bool NodeReader::flag(std::string_view name, bool fallback) {
  return integer(name, fallback ? 1 : 0) != 0;
}

double NodeReader::real(std::string_view name, double fallback) {
  const auto* attribute = find(name, AttributeProto::FLOAT);
  return attribute != nullptr ? attribute->f() : fallback;
}

std::string NodeReader::text(std::string_view name, std::string_view fallback) {
  const auto* attribute = find(name, AttributeProto::STRING);
  return attribute != nullptr ? attribute->s() : std::string(fallback);
}

std::size_t NodeReader::choice(std::string_view name, std::span<const std::string_view> choices) {
  const std::string value = text(name, choices.front());
  const auto found = std::ranges::find(choices, value);
  refuseUnless(found != choices.end(), "{} is '{}', and only {} can be loaded", name, value,
               fmt::join(choices, ", "));
  return found - choices.begin();
}

Ints NodeReader::list(std::string_view name) {
  const auto* attribute = find(name, AttributeProto::INTS);
  if (attribute == nullptr) return {};
  setting_.allowance.spend(attribute->ints_size() * byteSize(DataType::Int64));
  return {attribute->ints().begin(), attribute->ints().end()};
}

std::vector<Number> NodeReader::reals(std::string_view name) {
  const auto* attribute = find(name, AttributeProto::FLOATS);
  if (attribute == nullptr) return {};
  setting_.allowance.spend(attribute->floats_size() * byteSize(DataType::Float32));
  return {attribute->floats().begin(), attribute->floats().end()};
}

std::vector<std::string> NodeReader::texts(std::string_view name) {
  const auto* attribute = find(name, AttributeProto::STRINGS);
  if (attribute == nullptr) return {};
  return {attribute->strings().begin(), attribute->strings().end()};
}

std::optional<Tensor> NodeReader::tensor(std::string_view name) {
  const auto* attribute = find(name, AttributeProto::TENSOR);
  if (attribute == nullptr) return std::nullopt;
  std::optional<Tensor> values = readTensor(attribute->t(), setting_.folder);
  if (values) setting_.allowance.spend(packedLength(values->descriptor()));
  return values;
}

const proto::GraphProto& NodeReader::graph(std::string_view name) {
  const auto* attribute = find(name, AttributeProto::GRAPH);
  if (attribute == nullptr) fail(ErrorKind::BadFile, "the attribute {} is missing", name);
  return attribute->g();
}

Ints NodeReader::listOrInput(std::string_view name, std::size_t input) {
  return hasAttribute(name) ? list(name) : integers(input);
}

std::int64_t NodeReader::axis(std::optional<std::int64_t> fallback) {
  return fromFront(integer("axis", fallback), (*this)[0].rank());
}

Ints NodeReader::tablePositions(std::int64_t length) const {
  constexpr std::int64_t kLongestTable = 1 << 22;
  // An index and a weight for each of a cubic filter's taps, and the lists that they come from.
  constexpr std::int64_t kBytesPerItem = 64;
  refuseUnless(length <= kLongestTable, "it needs a table of {} items, and the limit is {}", length,
               kLongestTable);
  setting_.allowance.spend(length * kBytesPerItem);
  return axisRange(0, length);
}

Tensor NodeReader::filledTensor(const Descriptor& descriptor, Number value) const {
  validate(descriptor);
  // As much as a model's file can hold.
  refuseUnless(descriptor.byteLength() <= INT32_MAX, "{} takes over {} bytes", toString(descriptor),
               INT32_MAX);
  setting_.allowance.spend(descriptor.byteLength());
  return {descriptor, {value}};
}

void NodeReader::ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) unread_.erase(name);
}

void NodeReader::refuseUnreadAttributes() const {
  if (unread_.empty()) return;
  fail(ErrorKind::NotSupportedError, "the attribute {} cannot be loaded", unread_.begin()->first);
}

std::int64_t fromFront(std::int64_t axis, std::int64_t rank) {
  expect(axis >= -rank && axis < rank, "there is no axis {} at rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Ints fromFront(Ints axes, std::int64_t rank) {
  for (std::int64_t& axis : axes) axis = fromFront(axis, rank);
  expect(std::set(axes.begin(), axes.end()).size() == axes.size(), "an axis is given twice");
  return axes;
}

std::int64_t checkedSize(std::string_view name, std::int64_t size, std::int64_t least) {
  expect(size >= least && size <= kMaxDimension, "{} is {}, and must be from {} to {}", name, size,
         least, kMaxDimension);
  return size;
}

}  // namespace nnconform::onnx
