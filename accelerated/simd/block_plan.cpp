#include "accelerated/simd/block_plan.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace nnconform::simd {
namespace {

using compiler::Instruction;
using compiler::kNoValue;
using compiler::Op;
using compiler::ValueId;

class BlockPlanner {
 public:
  BlockPlanner(const Kernels& kernels, const compiler::Expression& expression,
               std::span<const Corner> corners, bool narrow)
      : kernels_(kernels),
        code_(expression.instructions),
        outputs_(expression.outputs),
        corners_(corners),
        narrow_(narrow),
        values_(code_.size()) {
    for (const ValueId output : outputs_) ++values_[output].uses;
    for (const Instruction& instruction : code_) {
      for (const ValueId argument : argumentsOf(instruction)) ++values_[argument].uses;
    }
    for (ValueId id = 0; id < std::ssize(code_); ++id) chooseKernel(id);
    for (ValueId id = 0; id < std::ssize(code_); ++id) noteOperands(id);
    for (ValueId id = 0; id < std::ssize(code_); ++id) {
      if (!values_[id].isInsideChain) schedule(id);
    }
  }

  BlockPlan plan;

 private:
  struct Value {
    Index uses = 0;
    // How it is computed, unless it is a leaf. A chain has an operand for each link but the store.
    ElementKernel kernel;
    std::vector<Link> links;
    std::vector<ValueId> operands;
    bool isInsideChain = false;
    // How it is used.
    ValueId lastUse = kNoValue;
    bool onlyFlexibleUses = true;
    Place place;
  };

  static std::span<const ValueId> argumentsOf(const Instruction& instruction) {
    return {instruction.arguments.begin(), std::ranges::find(instruction.arguments, kNoValue)};
  }

  void chooseKernel(ValueId id) {
    const std::span<const ValueId> arguments = argumentsOf(code_[id]);
    if (arguments.empty()) return;
    Value& value = values_[id];
    if (code_[id].type == DataType::Float32 && chooseLinks(id)) {
      value.kernel = {nullptr, kernels_.width, true};
    } else {
      value.kernel =
          kernels_.findElementKernel(code_[id].op, code_[id].type, code_[arguments.back()].type);
      if (value.kernel.run == nullptr) throw std::logic_error("an instruction has no SIMD kernel");
      value.operands.assign(arguments.begin(), arguments.end());
    }
    plan.leastColumns = std::max(plan.leastColumns, value.kernel.leastColumns);
  }

  /// Whether a chain that gives this value can go on, with nothing else needing it.
  bool canExtend(ValueId id) const {
    return !values_[id].links.empty() && values_[id].uses == 1 &&
           values_[id].links.size() + 3 <= kMaxLinks;
  }

  bool chooseLinks(ValueId id) {
    const auto& [a, b, c] = code_[id].arguments;
    const bool swaps = b != kNoValue && !canExtend(a) && canExtend(b);
    switch (code_[id].op) {
      case Op::Add:
      case Op::Mul:
        return extend(id, swaps ? b : a, code_[id].op == Op::Add ? Link::Add : Link::Mul,
                      swaps ? a : b);
      case Op::Sub:
        return swaps ? extend(id, b, Link::SubFrom, a) : extend(id, a, Link::Sub, b);
      case Op::Div:
        return extend(id, a, Link::Div, b);
      case Op::Abs:
        return extend(id, a, Link::Abs, kNoValue);
      case Op::Neg:
        return extend(id, a, Link::Neg, kNoValue);
      case Op::Convert:
        return sizeOf(code_[a].type) == 1 && append(id, Link::Load, a);
      case Op::MulAdd:
        return extend(id, a, Link::Mul, b) && append(id, Link::Add, c);
      case Op::Clamp:
        extend(id, a, Link::RaiseTo, b);
        return isInfinity(c) || append(id, Link::LowerTo, c);
      default:
        return false;
    }
  }

  bool extend(ValueId id, ValueId from, Link link, ValueId operand) {
    if (canExtend(from)) {
      values_[id].links = std::exchange(values_[from].links, {});
      values_[id].operands = std::exchange(values_[from].operands, {});
      values_[from].isInsideChain = true;
    } else {
      append(id, Link::Load, from);
    }
    return append(id, link, operand);
  }

  bool append(ValueId id, Link link, ValueId operand) {
    values_[id].links.push_back(link);
    values_[id].operands.push_back(operand);
    return true;
  }

  bool isInfinity(ValueId id) const {
    return code_[id].op == Op::Constant &&
           code_[id].immediate == std::bit_cast<std::uint32_t>(INFINITY);
  }

  void noteOperands(ValueId id) {
    for (const ValueId operand : values_[id].operands) {
      if (operand == kNoValue) continue;
      values_[operand].lastUse = id;
      values_[operand].onlyFlexibleUses &=
          values_[id].kernel.flexible && code_[operand].type == DataType::Float32;
    }
  }

  void schedule(ValueId id) {
    Value& value = values_[id];
    const bool isLeaf = value.operands.empty();
    value.place = isLeaf ? placeLeaf(id) : compute(id);
    for (Index output = 0; output < std::ssize(outputs_); ++output) {
      const bool isThere = value.place.kind == Place::kCorner && value.place.index == output;
      if (outputs_[output] == id && !isThere) {
        plan.actions.push_back({{cornerPlace(output), value.place}});
      }
    }
    if (value.lastUse == kNoValue) {
      release(value.place);
    } else if (isLeaf && code_[id].op != Op::Constant) {
      value.place = makeReadable(value, code_[id].type);
    }
  }

  Place placeLeaf(ValueId id) {
    const Instruction& leaf = code_[id];
    const auto number = static_cast<Index>(leaf.immediate);
    if (leaf.op == Op::Result) {
      return {Place::kCorner, leaf.type, std::ssize(corners_) - 2 + number};
    }
    if (leaf.op == Op::Input) return cornerPlace(std::ssize(outputs_) + number);
    const bool isSingle = values_[id].onlyFlexibleUses;
    const Index size = byteSize(leaf.type);
    const Index start = std::ssize(plan.constants);
    plan.usesScratch |= !isSingle;
    plan.constants.resize(start + (isSingle ? Index{sizeof leaf.immediate} : size * kBlock));
    for (Index at = start; at < std::ssize(plan.constants); at += size) {
      std::memcpy(&plan.constants[at], &leaf.immediate, size);
    }
    return {isSingle ? Place::kConstant : Place::kConstantRow, leaf.type, start};
  }

  /// The corner itself if every kernel that uses it can read it, or else a copy in a register.
  Place makeReadable(const Value& value, DataType type) {
    const Place& place = value.place;
    const Index stride = corners_[place.index].columnStride;
    const bool isHalf = place.type == DataType::Float16;
    const bool isSplat = !narrow_ && stride == 0 && value.onlyFlexibleUses;
    if (isSplat ? !isHalf : !narrow_ && stride == 1 && (!isHalf || value.onlyFlexibleUses)) {
      return place;
    }
    Place copy = takeRegister(type);
    if (isSplat) copy.kind = Place::kRowRegister;
    plan.actions.push_back({{copy, place}});
    return copy;
  }

  Place compute(ValueId id) {
    const Value& value = values_[id];
    const Index output = std::ranges::find(outputs_, id) - outputs_.begin();
    // Whatever else uses the value must see it before it is rounded.
    const bool inPlace =
        !narrow_ && output < std::ssize(outputs_) && corners_[output].columnStride == 1 &&
        (corners_[output].type != DataType::Float16 || (value.kernel.flexible && value.uses == 1));
    const Place result = inPlace ? cornerPlace(output) : takeRegister(code_[id].type);
    const bool isRough = value.kernel.runForHalf != nullptr && value.uses == 1 &&
                         output < std::ssize(outputs_) &&
                         corners_[output].type == DataType::Float16;
    Action action = {{}, isRough ? value.kernel.runForHalf : value.kernel.run, value.links};
    for (const ValueId operand : value.operands) {
      action.places.push_back(operand == kNoValue ? Place{} : values_[operand].place);
      if (operand != kNoValue && values_[operand].lastUse == id) release(values_[operand].place);
    }
    action.places.insert(action.links.empty() ? action.places.begin() : action.places.end(),
                         result);
    if (!action.links.empty()) action.links.push_back(Link::Store);
    plan.actions.push_back(std::move(action));
    return result;
  }

  Place cornerPlace(Index corner) const { return {Place::kCorner, corners_[corner].type, corner}; }

  Place takeRegister(DataType type) {
    const Index index = std::ranges::find(busy_, false) - busy_.begin();
    busy_.at(index) = true;
    plan.usesScratch = true;
    return {Place::kRegister, type, index};
  }

  void release(const Place& place) {
    if (place.kind == Place::kRegister || place.kind == Place::kRowRegister) {
      busy_[place.index] = false;
    }
  }

  const Kernels& kernels_;
  const std::vector<Instruction>& code_;
  const std::vector<ValueId>& outputs_;
  std::span<const Corner> corners_;
  bool narrow_;
  std::vector<Value> values_;
  std::array<bool, kMaxRegisters> busy_ = {};
};

}  // namespace

BlockPlan planBlock(const Kernels& kernels, const compiler::Expression& expression,
                    std::span<const Corner> corners, bool narrow) {
  return BlockPlanner(kernels, expression, corners, narrow).plan;
}

}  // namespace nnconform::simd
