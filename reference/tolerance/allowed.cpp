#include "reference/tolerance/allowed.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reference/loops/tensor_pass.h"

namespace nnconform::reference {
namespace {

bool isSameValue(Number a, Number b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

}  // namespace

Range rangeOf(Number value) {
  const auto nearest = static_cast<double>(value);
  if (!(nearest < value || nearest > value)) return nearest;
  return Range::between(std::nextafter(nearest, -kInfinity), std::nextafter(nearest, kInfinity),
                        std::abs(nearest));
}

std::string valueText(Number value, DataType type) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  if (!isFloat(type)) return fmt::format("{:.0f}", value == 0 ? 0 : value);
  // Five digits tell all float16 values apart.
  if (type == DataType::Float16) return fmt::format("{:.5g}", static_cast<double>(value));
  return fmt::format("{}", static_cast<float>(value));
}

Allowed::Allowed(std::shared_ptr<const Tensor> tensor)
    : descriptor_(tensor->descriptor()), tensor_(std::move(tensor)) {}

Allowed::Allowed(Descriptor descriptor, Mask wanted) : descriptor_(std::move(descriptor)) {
  wanted_.resize((wanted.size() + kGroupSize - 1) / kGroupSize);
  std::int64_t count = 0;
  for (std::size_t first = 0; first < wanted.size(); first += kGroupSize) {
    const Mask some = wanted.subspan(first, std::min(kGroupSize, wanted.size() - first));
    if (std::memchr(some.data(), 1, some.size()) == nullptr) continue;
    Group& group = wanted_[first / kGroupSize];
    for (std::size_t i = 0; i < some.size(); ++i) group.members |= std::uint64_t{some[i]} << i;
    group.firstSlot = std::exchange(count, count + std::popcount(group.members));
  }
  ranges_.resize(wanted.empty() ? descriptor_.elementCount() : count);
}

std::optional<std::int64_t> Allowed::slotOf(std::int64_t element) const {
  if (tensor_) return std::nullopt;
  if (wanted_.empty()) return element;
  const Group& group = wanted_[element / kGroupSize];
  const std::uint64_t bit = std::uint64_t{1} << element % kGroupSize;
  if ((group.members & bit) == 0) return std::nullopt;
  return group.firstSlot + std::popcount(group.members & (bit - 1));
}

void Allowed::allow(std::int64_t element, const Range& range) {
  if (range.isEmpty()) return;
  if (tensor_) {
    extras_[element].range |= range;
  } else if (const auto slot = slotOf(element)) {
    Range& held = ranges_[*slot];
    held = held.isEmpty() ? range : held | range;
  }
}

void Allowed::allowValue(std::int64_t element, Number value) {
  extras_[element].values.push_back(value);
}

Range Allowed::storedRange(std::int64_t element) const {
  const auto slot = slotOf(element);
  return slot ? ranges_[*slot] : Range();
}

Range Allowed::unrounded(std::int64_t element) const {
  Range range = tensor_ ? rangeOf(tensor_->get(element)) : storedRange(element);
  if (const auto extra = extras_.find(element); extra != extras_.end()) {
    range |= extra->second.range;
    for (const Number value : extra->second.values) range |= rangeOf(value);
  }
  return range;
}

Range Allowed::roundRange(Range range) const {
  const DataType type = descriptor_.dataType;
  if (!isFloat(type)) {
    if (!range.hasNumber()) return {};
    const auto saturate = [&](double x) {
      return std::clamp(x, static_cast<double>(lowest(type)), static_cast<double>(highest(type)));
    };
    Range whole = Range::between(std::floor(saturate(range.least())),
                                 std::ceil(saturate(range.greatest())), range.magnitude);
    whole.endsOnly = range.endsOnly && whole.low == range.low && whole.high == range.high;
    return whole.blurred(kFloat32Format, Alternatives().set(kEitherZero));
  }
  if (!range.hasFinite()) return range;
  const Format& format = formatOf(type);
  const double low = format.round(range.low);
  const double high = format.round(range.high);
  range.above |= high == kInfinity;
  range.below |= low == -kInfinity;
  const bool overflows = low == kInfinity || high == -kInfinity;
  range.low = overflows ? kInfinity : std::max(low, -format.greatest);
  range.high = overflows ? -kInfinity : std::min(high, format.greatest);
  return range;
}

bool Allowed::admits(std::int64_t element, const Tensor& output, const Range& hull) const {
  if (!tensor_ && extras_.empty()) return hull.contains(valueAt(output, element));
  const Number value = output.get(element);
  if (tensor_ && isSameValue(tensor_->get(element), value)) return true;
  if (roundRange(storedRange(element)).contains(static_cast<double>(value))) return true;
  const auto extra = extras_.find(element);
  if (extra == extras_.end()) return false;
  return roundRange(extra->second.range).contains(static_cast<double>(value)) ||
         std::ranges::any_of(extra->second.values, [&](Number x) { return isSameValue(x, value); });
}

std::string Allowed::describe(std::int64_t element) const {
  constexpr std::size_t kMostChoices = 8;
  std::vector<std::string> choices;
  const auto add = [&](const std::string& choice) {
    if (std::ranges::count(choices, choice) != 0 || choices.size() > kMostChoices) return;
    choices.push_back(choices.size() == kMostChoices ? "others" : choice);
  };
  const auto text = [&](Number value) { return valueText(value, descriptor_.dataType); };
  Range range = storedRange(element);
  if (tensor_) add(text(tensor_->get(element)));
  if (const auto extra = extras_.find(element); extra != extras_.end()) {
    for (const Number value : extra->second.values) add(text(value));
    range |= extra->second.range;
  }
  range = roundRange(range);
  if (range.low < range.high && !range.endsOnly) {
    add(fmt::format("[{}, {}]", text(range.low), text(range.high)));
  } else if (range.hasFinite()) {
    add(text(range.low));
    add(text(range.high));
  }
  if (range.above) add(text(kInfinity));
  if (range.below) add(text(-kInfinity));
  if (range.nan) add(text(kNaN));
  return fmt::format("{}", fmt::join(choices, " or "));
}

}  // namespace nnconform::reference
