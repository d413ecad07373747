#include "accelerated/simd/finish_plan.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace nnconform::simd {
namespace {

using compiler::Instruction;
using compiler::kNoValue;
using compiler::Op;
using compiler::ValueId;

class FinishPlanner {
 public:
  FinishPlanner(const compiler::Expression& expression, std::span<const Corner> corners)
      : code_(expression.instructions), outputs_(expression.outputs), corners_(corners) {}

  std::vector<StagePlan> plan() {
    for (ValueId id = 0; id < std::ssize(code_); ++id) {
      if (code_[id].op == Op::Input || code_[id].op == Op::Constant) continue;
      if (code_[id].type != DataType::Float32) return {};
      if (code_[id].op != Op::Result && !follow(id)) return {};
      current_ = id;
      if (!store()) return {};
    }
    if (stores_ < std::ssize(outputs_) || stages_.size() > kMaxLinks) return {};
    return stages_;
  }

 private:
  bool follow(ValueId id) {
    auto [a, b, c] = code_[id].arguments;
    const Op op = code_[id].op;
    if (b == current_ && (op == Op::Add || op == Op::Mul || op == Op::MulAdd)) std::swap(a, b);
    if (a != current_) return false;
    if (usesOfCurrent() > 1) {
      stages_.push_back({Link::Keep});
      kept_ = current_;
    }
    switch (op) {
      case Op::Add:
        return append(Link::Add, b);
      case Op::Sub:
        return append(Link::Sub, b);
      case Op::Mul:
        return append(Link::Mul, b);
      case Op::Div:
        return append(Link::Div, b);
      case Op::MulAdd:
        return append(Link::Mul, b) && append(Link::Add, c);
      case Op::Clamp:
        return constantOf(b) && constantOf(c) && append(Link::RaiseTo, b) &&
               (constantOf(c) == INFINITY || append(Link::LowerTo, c));
      default:
        return false;
    }
  }

  Index usesOfCurrent() const {
    Index uses = 0;
    for (const Instruction& user : code_) uses += std::ranges::count(user.arguments, current_);
    return uses;
  }

  std::optional<float> constantOf(ValueId id) const {
    if (code_[id].op != Op::Constant) return std::nullopt;
    return std::bit_cast<float>(static_cast<std::uint32_t>(code_[id].immediate));
  }

  bool append(Link link, ValueId operand) {
    if (code_[operand].op != Op::Input) {
      stages_.push_back({link, std::nullopt, constantOf(operand)});
      return operand == kept_ || constantOf(operand);
    }
    const auto corner = static_cast<Index>(outputs_.size() + code_[operand].immediate);
    stages_.push_back({link, corner});
    return corners_[corner].columnStride == 0 || corners_[corner].columnStride == 1;
  }

  bool store() {
    for (Index output = 0; output < std::ssize(outputs_); ++output) {
      if (outputs_[output] != current_) continue;
      if (corners_[output].columnStride != 1) return false;
      stages_.push_back({Link::Store, output});
      ++stores_;
    }
    return true;
  }

  const std::vector<Instruction>& code_;
  const std::vector<ValueId>& outputs_;
  std::span<const Corner> corners_;
  std::vector<StagePlan> stages_;
  ValueId current_ = kNoValue;  ///< What the registers hold.
  ValueId kept_ = kNoValue;
  Index stores_ = 0;
};

}  // namespace

std::vector<StagePlan> planFinish(const compiler::Expression& expression,
                                  std::span<const Corner> corners) {
  return FinishPlanner(expression, corners).plan();
}

}  // namespace nnconform::simd
