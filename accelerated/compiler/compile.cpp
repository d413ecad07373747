#include "accelerated/compiler/compile.h"

#include <algorithm>
#include <array>

#include "accelerated/compiler/passes.h"

namespace nnconform::compiler {

Program compile(const Graph& graph, const Target& target) {
  Program program = lower(graph, target);
  partition(program, target);
  fuse(program, target);
  std::ranges::for_each(program.setup, leaveRoundingToStores);
  std::ranges::for_each(program.steps, leaveRoundingToStores);
  planMemory(program);
  return program;
}

std::string_view functionSource() {
  static constexpr std::string_view kText =
#include "embedded/functions.inl.inc"
      ;
  return kText;
}

std::optional<Function> functionFor(Op op) {
  static constexpr auto kFunctions = std::to_array<Function>({
      {Op::Pow, "powOf", 2},
      {Op::Min, "minOf", 2},
      {Op::Max, "maxOf", 2},
      {Op::Sign, "signOf"},
      {Op::Prelu, "preluOf", 2},
      {Op::Clamp, "clampOf", 3},
      {Op::Quantize, "quantizeOf", 3},
      {Op::Exp, "expOf"},
      {Op::Log, "logOf"},
      {Op::Sin, "sinOf"},
      {Op::Cos, "cosOf"},
      {Op::Tan, "tanOf"},
      {Op::Erf, "erfOf"},
      {Op::Tanh, "tanhOf"},
      {Op::Sigmoid, "sigmoidOf"},
      {Op::Gelu, "geluOf"},
      {Op::Elu, "eluOf", 2},
      {Op::Softplus, "softplusOf"},
      {Op::Softsign, "softsignOf"},
      {Op::HardSwish, "hardSwishOf"},
  });
  const auto* found = std::ranges::find(kFunctions, op, &Function::op);
  return found == kFunctions.end() ? std::nullopt : std::optional(*found);
}

}  // namespace nnconform::compiler
