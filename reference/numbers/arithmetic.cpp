#include "reference/numbers/arithmetic.h"

namespace nnconform::reference {

Arithmetic arithmeticOf(const Profile& profile, const Rule& rule, DataType type,
                        Alternatives accepted) {
  static const auto kOperators = [] {
    std::array<const Operator*, kFunctionNames.size()> operators = {};
    std::ranges::transform(kFunctionNames, operators.begin(),
                           [](std::string_view name) { return &findOperator(name); });
    return operators;
  }();
  const DataType steps = accepted[kFloat16Arithmetic] ? type : DataType::Float32;
  Arithmetic arithmetic = {rule.exactSteps || !isFloat(type), formatOf(steps)};
  arithmetic.accepted = accepted;
  arithmetic.noise = profile.noise;
  arithmetic.cap = profile.cap;
  arithmetic.hasFloat16Operands = type == DataType::Float16;
  if (rule.mayOverflow) {
    arithmetic.overflow = (accepted[kInnerOverflow] ? arithmetic.format : kFloat32Format).greatest;
  }
  for (std::size_t i = 0; i < kOperators.size(); ++i) {
    arithmetic.budgets[i] = profile.rule(*kOperators[i], steps).budget;
  }
  return arithmetic;
}

Budget budgetBeyondSteps(const Operator& op, const Rule& rule, const Arithmetic& arithmetic) {
  const bool spent = !arithmetic.exact && std::ranges::count(kFunctionNames, op.name) != 0;
  return spent ? Budget{} : rule.budget;
}

}  // namespace nnconform::reference
