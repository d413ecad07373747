#pragma once

// How one block of an expression is computed: which kernels run, and where their operands lie.

#include <span>
#include <vector>

#include "accelerated/simd/kernels.h"

namespace nnconform::simd {

/// The elements of a block. A few registers of this size stay in the first cache.
inline constexpr Index kBlock = 1024;
/// Fusion stops at 64 instructions, which cannot keep more values than this alive.
inline constexpr Index kMaxRegisters = 64;

/// A tile that a block reads or writes: the outputs, then the inputs, then two results.
struct Corner {
  DataType type;
  Index columnStride;
};

struct Place {
  enum Kind : std::uint8_t {
    kNowhere,
    kCorner,
    kRegister,     ///< A block's worth of scratch memory.
    kRowRegister,  ///< The same, holding one element for each row.
    kConstant,     ///< One element.
    kConstantRow,  ///< A block of equal elements.
  };

  Kind kind = kNowhere;
  DataType type = DataType::Float32;
  Index index = 0;  ///< Of the corner or the register, or a byte of the constants.
};

/// A chain if it has links, or else a kernel if it has one, or else a copy.
struct Action {
  std::vector<Place> places;
  decltype(ElementKernel::run) kernel = nullptr;
  std::vector<Link> links;
};

struct BlockPlan {
  std::vector<Action> actions;
  std::vector<std::byte> constants;
  Index leastColumns = 1;
  bool usesScratch = false;  ///< If not, a block may have any size.
};

/// Kernels read and write corners in place where their strides and types allow, and otherwise
/// through a copy in a register. A `narrow` plan copies them all, so that a block is one long row.
BlockPlan planBlock(const Kernels& kernels, const compiler::Expression& expression,
                    std::span<const Corner> corners, bool narrow);

}  // namespace nnconform::simd
