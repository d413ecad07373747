#include "opset/operators/family.h"

#include <algorithm>

namespace nnconform {

OperandSpec operand(std::string_view name, Types types, RankRange ranks) {
  constexpr std::int64_t kHighestRequiredRank = 5;
  return {name,
          {types.allowed, ranks},
          {types.required, {ranks.min, std::min(ranks.max, kHighestRequiredRank)}}};
}

OperandSpec sameType(OperandSpec spec, std::size_t other) {
  spec.sameTypeAs = other;
  return spec;
}

OperandSpec optionalFloat(std::string_view name, RankRange ranks) {
  OperandSpec spec = sameType(operand(name, kFloatTypes, ranks));
  spec.presence = OperandSpec::kOptional;
  return spec;
}

Operator unary(std::string_view name, Types types, RankRange ranks, Options defaults,
               decltype(Operator::infer) infer, decltype(Operator::decompose) decompose) {
  return {name,
          {operand("input", types, ranks)},
          {operand("output", types, ranks)},
          std::move(defaults),
          infer,
          decompose};
}

Descriptors likeInput(const Call& call) { return {call[0].descriptor()}; }

Shape broadcast(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  for (std::size_t fromEnd = 1; fromEnd <= std::min(a.size(), b.size()); ++fromEnd) {
    const std::int64_t x = a[a.size() - fromEnd];
    const std::int64_t y = b[b.size() - fromEnd];
    require(x == y || x == 1 || y == 1, "shapes {} and {} do not broadcast: {} meets {}", a, b, x,
            y);
    result[result.size() - fromEnd] = std::max(x, y);
  }
  return result;
}

void requireBroadcastsTo(std::string_view name, const Shape& from, const Shape& to) {
  const auto fits = [](std::int64_t x, std::int64_t y) { return x == y || x == 1; };
  require(from.size() <= to.size() && std::equal(from.rbegin(), from.rend(), to.rbegin(), fits),
          "{} has shape {}, which does not broadcast to {}", name, from, to);
}

void requireShape(const Call& call, std::size_t index, const Shape& shape) {
  if (!call[index]) return;
  require(call[index].shape() == shape, "{} has shape {}, and must have shape {}",
          call.op->input(index).name, call[index].shape(), shape);
}

void requireAxis(std::int64_t axis, std::int64_t rank) {
  require(axis < rank, "axis is {}, and must be less than the rank, {}", axis, rank);
}

void requireAxes(std::string_view name, const Ints& axes, std::int64_t rank) {
  for (const std::int64_t axis : axes) {
    require(axis < rank, "{} holds {}, and each must be less than the rank, {}", name, axis, rank);
    require(std::ranges::count(axes, axis) == 1, "{} holds {} more than once", name, axis);
  }
}

void requireLength(std::string_view name, const Ints& list, std::int64_t length) {
  require(std::ssize(list) == length, "{} has {} items, and must have {}", name, list.size(),
          length);
}

void requirePositive(std::string_view name, const Ints& list, std::int64_t length) {
  requireLength(name, list, length);
  require(std::ranges::count(list, 0) == 0, "{} is {}, and must hold no 0", name, list);
}

}  // namespace nnconform
