#pragma once

// The stages of `compile`, in the order in which they run.

#include "accelerated/compiler/compile.h"

namespace nnconform::compiler {

/// Turns each node into steps. Movement that strides can express costs no step at all.
Program lower(const Graph& graph, const Target& target);

/// Drops the steps that no output depends on, and moves those that need only constants to `setup`.
void partition(Program& program, const Target& target);

/// Merges each map into the step that computes its input, where their elements match one to one.
void fuse(Program& program, const Target& target);

/// Gives each temporary a slot that is free for as long as it lives. The setup has slots of its
/// own, which a backend can release after it.
void planMemory(Program& program);

/// Drops a step's redundant roundings, and the instructions and inputs that it does not need.
/// A map is also collapsed.
void simplify(Step& step);

/// Drops a rounding that only a float16 store follows. Until fusion is over, a cast still needs it.
void leaveRoundingToStores(Step& step);

}  // namespace nnconform::compiler
