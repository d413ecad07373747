#pragma once

// The vocabulary in which faults are written.

#include <cmath>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "harness/probe/fault.h"
#include "opset/expression.h"

namespace nnconform::faults {

/// One operator about to be evaluated. A fault may change its inputs and options first, and its
/// outputs afterwards. Whatever it leaves alone is the reference's.
class Site {
 public:
  /// `values` has every operand that is known so far.
  Site(const Graph& graph, const Node& node, std::span<const std::optional<Tensor>> values);

  std::string_view op() const { return op_->name; }
  DataType type() const { return inputs_[op() == "where" ? 1 : 0]->dataType(); }
  bool isFloat() const { return nnconform::isFloat(type()); }
  bool isHalf() const { return type() == DataType::Float16; }
  std::size_t inputCount() const { return inputs_.size(); }
  bool has(std::size_t input) const { return input < inputs_.size() && inputs_[input]; }
  bool isConstant(std::size_t input) const;
  Tensor& in(std::size_t input = 0) { return inputs_.at(input).value(); }
  const Shape& shape(std::size_t input = 0) { return in(input).shape(); }
  std::int64_t rank() { return std::ssize(shape()); }
  const Descriptor& result(std::size_t output = 0) const;
  /// The number of an input, or `inputCount()` if the operator has none of that name.
  std::size_t input(std::string_view name) const;

  /// The operator that computes an input, unless the result is also an output of the graph. A
  /// compiler could then merge the two.
  std::optional<Site> producer(std::size_t input = 0) const;
  /// The same, if it is this operator.
  std::optional<Site> producer(std::string_view op, std::size_t input = 0) const;
  /// An earlier use of the same operator on the same operands, in any order.
  std::optional<Site> twin() const;

  // Changes before the evaluation.

  template <class T>
  T& option(std::string_view name) {
    return *std::get<T*>(field(name).value);
  }
  Ints& list(std::string_view name) { return option<Ints>(name); }
  std::optional<Ints>& maybeList(std::string_view name) {
    return option<std::optional<Ints>>(name);
  }
  std::int64_t& axis() { return option<std::int64_t>("axis"); }
  std::string_view choice(std::string_view name);
  void choose(std::string_view name, std::string_view value);
  /// Gives an option its default, or drops an optional operand.
  void ignore(std::string_view name);
  /// Swaps in an operator that takes the same inputs and options.
  void become(std::string_view op) { op_ = &findOperator(op); }
  void mapInput(std::size_t input, const std::function<Number(Number)>& map);
  void mapFloatInputs(const std::function<Number(Number)>& map);

  // The evaluation, and changes after it.

  /// Evaluates the operator if that is still to do. A result of the wrong shape is cropped or
  /// padded, as when a kernel is handed the right buffer.
  Tensor& out(std::size_t output = 0);
  /// Computes the outputs from other operators.
  void build(const std::function<std::vector<Operand>(const Call&)>& formula);
  void buildOne(const std::function<Operand(const Call&)>& formula);
  /// Evaluates the specification's decomposition, rounding at each step.
  void decompose() { build(op_->decompose); }
  /// Sets each element from the first input's and its right value.
  void unary(const std::function<Number(Number x, Number y)>& map);
  /// The same from the first two inputs', which are broadcast.
  void binary(const std::function<Number(Number a, Number b, Number y)>& map);
  void mapOutput(const std::function<Number(Number y)>& map);
  /// Zeroes the elements of the first output from index `first` on, along `axis` or in all.
  void skipFrom(std::int64_t first, std::optional<std::int64_t> axis = {});
  /// For an operator with an axis or axes: sets each result from the values that it reduces.
  void reduce(const std::function<Number(std::span<const Number> xs, Number y)>& fold);
  /// How many values that is.
  std::int64_t reducedCount();

  /// Rounds to the operator's data type.
  Number rounded(Number value) const { return castNumber(value, type()); }

  std::vector<Tensor> finish();

 private:
  Field field(std::string_view name);
  Ints reducedAxes();

  const Graph& graph_;
  const Node& node_;
  std::span<const std::optional<Tensor>> values_;
  const Operator* op_;
  Options options_;
  std::vector<std::optional<Tensor>> inputs_;
  std::vector<Tensor> outputs_;
};

inline Number toHalf(Number x) { return castNumber(x, DataType::Float16); }
inline Number toFloat(Number x) { return static_cast<float>(x); }
inline Number toDouble(Number x) { return static_cast<double>(x); }
/// Rounds to so many significant bits.
Number toBits(Number x, int bits);
/// Keeps the low bits of a whole number, as a signed integer of `bits` does.
Number wrapped(Number x, int bits);
/// Sets the elements of `tensor` from index `first` on along `axis`.
void fillFrom(Tensor& tensor, std::int64_t axis, std::int64_t first, Number value);

/// Collects faults.
class Catalogue {
 public:
  /// The kind of the faults that follow.
  void section(FaultKind kind) { kind_ = kind; }
  /// Adds the fault to each of `operators`, which are separated by spaces.
  void add(std::string_view operators, std::string_view what, void (*spoil)(Site&));
  /// The same for a fault that the default profile tolerates.
  void addStrict(std::string_view operators, std::string_view what, void (*spoil)(Site&));

  std::vector<Fault> faults;

 private:
  FaultKind kind_ = FaultKind::SecondCodePath;
};

void addPrecisionFaults(Catalogue& catalogue);
void addIntegerFaults(Catalogue& catalogue);
void addSpecialValueFaults(Catalogue& catalogue);
void addOptionFaults(Catalogue& catalogue);
void addGeometryFaults(Catalogue& catalogue);
void addCodePathFaults(Catalogue& catalogue);
void addRewriteFaults(Catalogue& catalogue);

}  // namespace nnconform::faults
