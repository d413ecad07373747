#pragma once

// The random choices from which a case is drafted.

#include <map>
#include <string>
#include <vector>

#include "opset/builder.h"
#include "testcases/generator.h"
#include "testcases/random.h"

namespace nnconform::generator {

/// What an operand's values are for, which decides the ordinary ones.
enum class Role : std::uint8_t { Data, Positive, Divisor, Exponent, Scale, Weight, Truth };

/// Makes the operands of one graph.
class Drafter {
 public:
  Drafter(std::uint64_t seed, const GeneratorSettings& settings)
      : random(seed), settings_(settings) {}

  Random random;

  const GeneratorSettings& settings() const { return settings_; }
  GraphBuilder& builder() { return builder_; }

  /// A shape of about `maxElements` or fewer.
  Shape shape(std::int64_t rank, std::int64_t maxElements);
  /// A dimension for an operand that has `otherElements` along its other axes.
  std::int64_t dimension(std::int64_t otherElements);
  std::int64_t divisorOf(std::int64_t number);
  /// Some of the axes, in any order.
  Ints axes(std::int64_t rank);
  /// A shape that broadcasts to `shape`.
  Shape shrunk(Shape shape);
  /// A shape to which `shape` broadcasts.
  Shape grown(Shape shape);

  /// A new input or constant. For `Role::Data` it may be an operand that is already there.
  Operand operand(const Descriptor& descriptor, Role role = Role::Data);
  /// The same half of the time, and otherwise absent.
  Operand optional(const Descriptor& descriptor, Role role = Role::Data);
  /// Indices into `extents`, which repeat along the flat tensor.
  Operand indices(const Shape& shape, const Ints& extents);

  /// Lets later operators use an operand.
  void offer(const Operand& operand) { offered_.push_back(operand); }
  const std::vector<Operand>& offered() const { return offered_; }

  Case finish(std::string name, const NamedOperands& outputs) const;

 private:
  Operand add(Tensor values);

  const GeneratorSettings& settings_;
  GraphBuilder builder_;
  std::vector<Operand> offered_;
  std::map<std::string, Tensor> inputs_;
  int leaves_ = 0;
};

/// The input whose descriptor the rest of a call is fitted to.
std::size_t mainInput(const Operator& op);
Role mainRole(const Operator& op);

/// A call of `op` on `x`. It may be invalid or too large, and then the caller tries again.
Call draftCall(Drafter& drafter, const Operator& op, const Operand& x);

}  // namespace nnconform::generator
