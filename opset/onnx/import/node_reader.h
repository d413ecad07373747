#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "opset/onnx/checks.h"
#include "opset/onnx/import/allowance.h"
#include "opset/onnx/rearrange.h"
#include "opset/onnx/tensor_proto.h"

namespace nnconform::onnx {

/// An ONNX value, as far as it has been loaded.
struct Value {
  /// Null for an empty tensor, which WebNN lacks and shape arithmetic is full of.
  Operand operand = {};
  /// Its elements, if they are known at build time.
  std::shared_ptr<const Tensor> constant;
  /// Otherwise, one of the model's inputs on which it depends.
  const std::string* source = nullptr;
  /// The descriptor of an input of the model that is empty.
  std::optional<Descriptor> emptyInput;
  /// Why no node can use it.
  std::string obstacle;
  /// It comes from a node that has already been refused.
  bool isLost = false;
};

/// Says that a node needs a value at build time, and that the value depends on `source`.
struct NeedsValue : Error {
  NeedsValue(const std::string& message, const std::string* input)
      : Error(ErrorKind::NotSupportedError, message), source(input) {}

  const std::string* source;
};

using AttributeMap = std::map<std::string_view, const proto::AttributeProto*>;

/// One node's inputs and attributes. It notes which attributes are read, so that one whose meaning
/// we do not know is refused and not ignored.
class NodeReader {
 public:
  struct Setting {
    std::int64_t opset;
    const std::filesystem::path& folder;
    Allowance& allowance;
    const AttributeMap& attributes;
    std::size_t outputCount;
  };

  /// An input that is left out is an empty `Value`.
  NodeReader(GraphBuilder& builder, std::vector<Value> inputs, const Setting& setting)
      : builder_(builder),
        inputs_(std::move(inputs)),
        setting_(setting),
        unread_(setting.attributes) {}

  GraphBuilder& builder() const { return builder_; }
  std::int64_t opset() const { return setting_.opset; }
  std::size_t inputCount() const { return inputs_.size(); }
  std::size_t outputCount() const { return setting_.outputCount; }

  /// Null if the input is left out or empty.
  Operand optional(std::size_t input) const;
  Operand operator[](std::size_t input) const;
  Operands inputs() const;
  /// An empty input of the model has one too.
  Descriptor descriptor(std::size_t input) const;
  /// Null unless the input's elements are known at build time.
  const Tensor* known(std::size_t input) const;

  /// Replaces each input that is present by `transform` of it, which must preserve its values.
  void transformInputs(Operand (*transform)(const Operand&));

  // These need the elements, and throw `NeedsValue` without them.
  const Tensor& constant(std::size_t input) const;
  Number number(std::size_t input) const;
  /// Empty if the input is left out.
  Ints integers(std::size_t input) const;

  bool hasAttribute(std::string_view name) const { return setting_.attributes.contains(name); }
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = {});
  bool flag(std::string_view name, bool fallback = false);
  double real(std::string_view name, double fallback);
  std::string text(std::string_view name, std::string_view fallback);
  /// The position of a text attribute in `choices`, of which the first is the default.
  std::size_t choice(std::string_view name, std::span<const std::string_view> choices);
  // These are empty if the attribute is absent.
  Ints list(std::string_view name);
  std::vector<Number> reals(std::string_view name);
  std::vector<std::string> texts(std::string_view name);
  std::optional<Tensor> tensor(std::string_view name);
  const proto::GraphProto& graph(std::string_view name);
  /// A list that older opsets give as an attribute, and newer ones as an input.
  Ints listOrInput(std::string_view name, std::size_t input);
  /// The attribute "axis" of the first input, counted from the front.
  std::int64_t axis(std::optional<std::int64_t> fallback = {});

  // What a node makes out of nothing counts against the model's allowance.
  /// The positions 0 to `length` - 1, from which to work out a table of indices or weights.
  Ints tablePositions(std::int64_t length) const;
  Tensor filledTensor(const Descriptor& descriptor, Number value) const;

  /// For attributes that cannot change a result that we accept.
  void ignore(std::initializer_list<std::string_view> names);
  void refuseUnreadAttributes() const;

 private:
  /// Null if it is absent. `type` is an `AttributeProto::AttributeType`.
  const proto::AttributeProto* find(std::string_view name, int type);

  GraphBuilder& builder_;
  std::vector<Value> inputs_;
  Setting setting_;
  AttributeMap unread_;
};

/// Counts an axis from the front, where a negative one counts from the back.
std::int64_t fromFront(std::int64_t axis, std::int64_t rank);
/// The same for several, which must differ.
Ints fromFront(Ints axes, std::int64_t rank);

/// A size that a model gives, checked so that products of two cannot overflow.
std::int64_t checkedSize(std::string_view name, std::int64_t size, std::int64_t least = 1);

}  // namespace nnconform::onnx
