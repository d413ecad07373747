#pragma once

// How each operator's other operands and its options are fitted to its main input.
//
// The order of random draws must not depend on the compiler, so no function call in a rule has two
// arguments that draw. A braced list is evaluated from left to right.

#include <optional>

#include "testcases/generator/drafter.h"

namespace nnconform::generator {

/// A call in the making. Its first input is `x`, and its simple options are already random.
struct Draft {
  Drafter& drafter;
  Random& random;
  Call& call;
  const Operand& x;

  template <class Struct>
  Struct& options() {
    return call.options.as<Struct>();
  }
  std::int64_t anyAxis() { return random.between(0, x.rank() - 1); }
  Descriptor like(Shape shape) const { return {x.dataType(), std::move(shape)}; }
  void add(Shape shape, Role role = Role::Data) {
    call.inputs.push_back(drafter.operand(like(std::move(shape)), role));
  }
  void maybeAdd(Shape shape, Role role = Role::Data) {
    call.inputs.push_back(drafter.optional(like(std::move(shape)), role));
  }
  /// Half of the time every item is `least`, which is the default.
  Ints list(std::int64_t length, std::int64_t least, std::int64_t most) {
    Ints items(length, least);
    if (random.chance(0.5)) return items;
    for (std::int64_t& item : items) item = random.between(least, most);
    return items;
  }
  std::optional<Ints> optionalAxes() {
    return random.chance(0.2) ? std::nullopt : std::optional(drafter.axes(x.rank()));
  }
};

using DraftRule = void (*)(Draft&);

/// For products, windows, normalizations, quantization and recurrent networks. Otherwise null.
DraftRule layerRuleFor(const Operator& op);

}  // namespace nnconform::generator
