#pragma once

// Seeded faults: mistakes that implementations make, planted in wrappers around the reference.

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "opset/backend.h"

namespace nnconform {

/// The kinds that public reports of real implementations fall into.
enum class FaultKind : std::uint8_t {
  NarrowAccumulator,
  InnerOverflow,
  LostTail,
  GrowingError,
  OnePassVariance,
  IgnoredOption,
  FlushedSubnormals,
  IntegersThroughFloats,
  IntegerTrap,
  WrongRounding,
  UnsoundRewrite,
  BodyAndTail,
  NanInSearch,
  SelectionByArithmetic,
  WindowGeometry,
  EmptyWindow,
  CoordinateTie,
  BadIndex,
  SecondCodePath,
  SpecialValue,
};
inline constexpr std::array<std::string_view, 20> kFaultKindNames = {
    "narrow accumulator",
    "overflow inside a formula",
    "lost tails",
    "error that grows with the input",
    "variance by one pass",
    "option ignored or defaulted",
    "flushed subnormals",
    "integers through floats",
    "integer traps",
    "wrong rounding",
    "unsound graph rewrite",
    "vector body and tail disagree",
    "NaN derails a search",
    "selection done by arithmetic",
    "window geometry",
    "empty windows",
    "coordinate ties",
    "bad indices",
    "a second code path",
    "special value mishandled"};

constexpr std::string_view name(FaultKind kind) {
  return kFaultKindNames.at(static_cast<std::size_t>(kind));
}

namespace faults {
class Site;
}

struct Fault {
  std::string name;  ///< Such as "softmax: does not subtract the maximum".
  const Operator* op = nullptr;
  FaultKind kind = FaultKind::SecondCodePath;
  std::string_view profile;  ///< The loosest that it breaks.
  void (*spoil)(faults::Site&) = nullptr;
};

/// In order of name. witnesses.json has a case of the same name that shows each.
std::span<const Fault> allFaults();

/// Throws `BadFile` with the nearest name if there is none.
const Fault& findFault(std::string_view name);

/// What the reference gives when every use of the fault's operator has the fault.
std::vector<Tensor> evaluateWithFault(const Fault& fault, const Graph& graph,
                                      std::span<const Tensor> inputs);

/// The same as a backend.
std::unique_ptr<Backend> makeMutantBackend(const Fault& fault);

}  // namespace nnconform
