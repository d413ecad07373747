#include "opset/operator.h"

#include <algorithm>
#include <deque>

#include "opset/error.h"
#include "opset/operators/family.h"

namespace nnconform {
namespace {

const OperandSpec& specAt(const std::vector<OperandSpec>& specs, std::size_t index) {
  return specs.front().presence == OperandSpec::kSequence ? specs.front() : specs.at(index);
}

std::vector<Operator> collectOperators() {
  std::vector<Operator> all;
  for (const auto family :
       {activationOperators, convolutionOperators, elementwiseOperators, indexingOperators,
        matrixOperators, movementOperators, normalizationOperators, poolingOperators,
        quantizationOperators, recurrentOperators, reductionOperators, resampleOperators}) {
    std::ranges::move(family(), std::back_inserter(all));
  }
  std::ranges::sort(all, {}, &Operator::name);
  return all;
}

/// The latest comes first.
std::deque<std::shared_ptr<const Operator>> declaredDrafts;

}  // namespace

const OperandSpec& Operator::input(std::size_t index) const { return specAt(inputs, index); }
const OperandSpec& Operator::output(std::size_t index) const { return specAt(outputs, index); }

std::span<const Operator> allOperators() {
  static const std::vector<Operator> kAll = collectOperators();
  return kAll;
}

const Operator& findOperator(std::string_view name) {
  const auto all = allOperators();
  const auto found = std::ranges::lower_bound(all, name, {}, &Operator::name);
  if (found != all.end() && found->name == name) return *found;
  std::vector<std::string_view> names;
  for (const auto& draft : declaredDrafts) {
    if (names.emplace_back(draft->name) == name) return *draft;
  }
  for (const Operator& op : all) names.push_back(op.name);
  throw Error(ErrorKind::BadFile, unknownName("operator", name, names));
}

void declareDraft(std::shared_ptr<const Operator> op) { declaredDrafts.push_front(std::move(op)); }

bool isDraft(const Operator& op) {
  return std::ranges::any_of(declaredDrafts, [&](const auto& draft) { return draft.get() == &op; });
}

}  // namespace nnconform
