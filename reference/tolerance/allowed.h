#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "opset/tensor.h"
#include "reference/loops/pass.h"
#include "reference/numbers/range.h"

namespace nnconform::reference {

/// The values that each element of an operand may hold.
class Allowed {
 public:
  /// Just the values of a tensor, until more are allowed.
  explicit Allowed(std::shared_ptr<const Tensor> tensor);
  /// No values yet. Only the wanted elements can be given any.
  Allowed(Descriptor descriptor, Mask wanted);

  const Descriptor& descriptor() const { return descriptor_; }
  /// The tensor that it started from, or null.
  const Tensor* canonical() const { return tensor_.get(); }
  /// Whether each element has one value, which is in `canonical()`.
  bool isCertain() const { return tensor_ != nullptr && extras_.empty(); }

  /// Allows the values of a range, as they will be rounded to the data type. Threads may widen
  /// different elements at once, unless there is a canonical tensor.
  void allow(std::int64_t element, const Range& range);
  /// Allows one more value exactly.
  void allowValue(std::int64_t element, Number value);

  /// One range around all that is allowed, not yet rounded to the data type.
  Range unrounded(std::int64_t element) const;
  /// The same as an output holds it.
  Range rounded(std::int64_t element) const { return roundRange(unrounded(element)); }
  /// Whether an output's element is allowed. `hull` is `rounded(element)`.
  bool admits(std::int64_t element, const Tensor& output, const Range& hull) const;
  bool admits(std::int64_t element, const Tensor& output) const {
    return admits(element, output, rounded(element));
  }
  /// For example "[0.99999994, 1.0000001] or NaN".
  std::string describe(std::int64_t element) const;

 private:
  struct Extra {
    Range range;
    std::vector<Number> values;
  };

  /// Which of 64 consecutive elements are wanted, and where in `ranges_` they start.
  struct Group {
    std::uint64_t members = 0;
    std::int64_t firstSlot = 0;
  };
  static constexpr std::size_t kGroupSize = 64;

  std::optional<std::int64_t> slotOf(std::int64_t element) const;
  Range roundRange(Range range) const;
  Range storedRange(std::int64_t element) const;

  Descriptor descriptor_;
  std::shared_ptr<const Tensor> tensor_;
  std::vector<Range> ranges_;
  std::vector<Group> wanted_;  ///< Empty if all are.
  std::map<std::int64_t, Extra> extras_;
};

/// An element as a range. An integer that a double cannot hold gets the doubles around it.
Range rangeOf(Number value);

/// The shortest text that reads back as the same value of the data type.
std::string valueText(Number value, DataType type);

}  // namespace nnconform::reference
