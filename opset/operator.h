#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "opset/descriptor.h"
#include "opset/options.h"

namespace nnconform {

class Operand;
struct Call;

struct RankRange {
  std::int64_t min = 0;
  std::int64_t max = kMaxRank;

  friend bool operator==(const RankRange&, const RankRange&) = default;
};

/// WebNN's `MLTensorLimits`.
struct TensorLimits {
  DataTypeSet dataTypes;
  RankRange ranks;

  bool admits(const Descriptor& descriptor) const {
    return dataTypes.contains(descriptor.dataType) && descriptor.rank() >= ranks.min &&
           descriptor.rank() <= ranks.max;
  }

  friend bool operator==(const TensorLimits&, const TensorLimits&) = default;
};

/// A row of an operator's table of tensor limits.
struct OperandSpec {
  enum Presence : std::uint8_t {
    kRequired,
    kOptional,  ///< An input in the `options` dictionary, or an output that an option asks for.
    kSequence,  ///< A list of operands. It is the operator's only input, or its only output.
  };

  std::string_view name;
  TensorLimits allowed;   ///< Anything else is a `TypeError`.
  TensorLimits required;  ///< Every implementation must support these.
  Presence presence = kRequired;
  /// The earlier input whose data type this one must have.
  std::optional<std::size_t> sameTypeAs = std::nullopt;
};

/// The one description of an operator.
struct Operator {
  std::string_view name;
  std::vector<OperandSpec> inputs;
  std::vector<OperandSpec> outputs;
  Options defaults;
  /// Checks the rules that the table cannot express, and gives the outputs' descriptors.
  std::vector<Descriptor> (*infer)(const Call&);
  /// Builds the same results from simpler operators. Null unless the operator is composite.
  std::vector<Operand> (*decompose)(const Call&) = nullptr;

  const OperandSpec& input(std::size_t index) const;
  const OperandSpec& output(std::size_t index) const;
};

/// Every operator, in alphabetical order.
std::span<const Operator> allOperators();

/// One of those, or a draft. Throws `BadFile` with the nearest name if there is none.
const Operator& findOperator(std::string_view name);

/// Lets case files name an operator that an author has defined, for as long as the process lasts.
/// No other thread may be looking for an operator.
void declareDraft(std::shared_ptr<const Operator> op);
bool isDraft(const Operator& op);

/// The most inputs of `concat` and outputs of `split`.
inline constexpr std::int64_t kMaxSequenceLength = 8192;

}  // namespace nnconform
