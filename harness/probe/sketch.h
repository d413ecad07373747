#pragma once

// A case that is being edited, and the edits that make it smaller.

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "testcases/case.h"

namespace nnconform {

/// One axis of an input or a constant.
struct LeafAxis {
  OperandId leaf;
  std::int64_t axis;
};

/// An edit may leave it invalid, which `finish` finds out.
class Sketch {
 public:
  /// The case must have inputs.
  explicit Sketch(const Case& testCase);

  /// Here the inputs hold their values as constants do.
  Graph graph;

  /// The inputs and constants.
  std::vector<OperandId> leaves() const;
  const Tensor& values(OperandId leaf) const { return *graph.operands[leaf].constant; }
  void setValues(OperandId leaf, Tensor values);
  bool isInput(OperandId leaf) const;
  void makeInput(OperandId leaf);

  void keepOnlyOutput(OperandId id);
  /// Puts a leaf in place of a computed operand.
  void cut(OperandId id, Tensor values, bool asConstant);
  void replaceUses(OperandId from, OperandId to);

  /// Takes `axes` and the options that hold their size from `size` down to `smaller`, keeping the
  /// start or the end. An axis whose size is a multiple of `size` shrinks in proportion.
  void crop(std::span<const LeafAxis> axes, std::int64_t size, std::int64_t smaller, bool keepEnd);
  /// Removes an axis of size 1 from each leaf of this rank, and from the options.
  void squeeze(std::int64_t rank, std::int64_t axis);

  /// Fits options to the shapes that they now meet, and drops whatever is not needed. Gives nothing
  /// if the graph is not valid.
  std::optional<Case> finish(const std::string& name) const;
};

}  // namespace nnconform
