#pragma once

// The operators that only move, select or compare elements. They need no number type.

#include "reference/loops/tensor_pass.h"

namespace nnconform::reference {

using Movements = std::map<std::string_view, void (*)(const Site&, const NodeTensors&)>;

/// Operators whose results are copies of the bits of input elements, or a fill value. They take
/// the type of the elements from the tensors, so they can move anything.
void defineCopies(Movements& all);
void defineIndexing(Movements& all);

/// `cast`, `argMin` and `argMax`.
void defineDiscrete(Movements& all);

/// Whether the node's results are copies of input elements.
bool onlyCopies(const Node& node);

/// Evaluates a node of one of these operators. Gives false for any other.
bool evaluateMovement(const Site& site, const NodeTensors& tensors);

/// For each element of a scatter's updates, the element of the output that it is aimed at.
Ints scatterTargets(const Site& site, const Tensor& indices);

/// Calls `visitor(E{})`, where E is an unsigned integer of the size of the tensor's elements.
template <class Visitor>
void withBitsOf(const Tensor& tensor, Visitor visitor) {
  switch (byteSize(tensor.dataType())) {
    case 1:
      return visitor(std::uint8_t{});
    case 2:
      return visitor(std::uint16_t{});
    case 4:
      return visitor(std::uint32_t{});
    default:
      return visitor(std::uint64_t{});
  }
}

}  // namespace nnconform::reference
