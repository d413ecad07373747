#pragma once

// How each family of operators turns a node into steps.

#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "accelerated/compiler/lowering/emitter.h"

namespace nnconform::compiler {

/// A node that is being lowered, with views for its operands.
struct Site {
  Emitter& emitter;
  const Node& node;
  std::vector<View> inputs;  ///< An absent one is `View{}`.
  std::vector<Descriptor> outputs;

  bool has(std::size_t input) const { return node.has(input); }
  const View& operator[](std::size_t input) const { return inputs.at(input); }
  /// Of the first output.
  DataType type() const { return outputs.front().dataType; }
  const Shape& shape() const { return outputs.front().shape; }

  template <class Struct>
  const Struct& options() const {
    return node.options.as<Struct>();
  }
};

using Views = std::vector<View>;
/// Gives the elements of each output in row-major order, in any shape. They may be views of inputs.
using Rule = std::function<Views(const Site&)>;
using Rules = std::map<std::string_view, Rule>;

Rules elementwiseRules();
Rules indexingRules();
Rules movementRules();
Rules productRules();
Rules recurrentRules();
Rules reductionRules();
Rules windowRules();

/// The float32 product of [batch..., m, k] and [batch..., k, n], whose batch axes broadcast.
View multiply(Emitter& emitter, const View& a, const View& b);

/// The result keeps the reduced axes, with size 1.
View reduce(Emitter& emitter, Reduce::Kind kind, const View& input, const Ints& axes,
            DataType type);

/// Picks along one axis, which the result has in the length of `indices`.
View gatherAlong(Emitter& emitter, const View& input, std::int64_t axis, const View& indices);

/// Arranges `parameter`, whose axes stand for `axes` of a tensor of that rank, to broadcast.
View placeAlong(const View& parameter, const Ints& axes, std::int64_t rank);

/// The shape [outer, extent, inner] around one axis.
Shape around(const Shape& shape, std::int64_t axis);

}  // namespace nnconform::compiler
