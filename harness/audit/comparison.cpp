#include "harness/audit/comparison.h"

#include <fmt/format.h>

#include "opset/error.h"
#include "reference/exact/exact.h"
#include "reference/numbers/format.h"
#include "reference/reference.h"
#include "reference/tolerance/allowed.h"

namespace nnconform {
namespace {

using reference::ExactTensor;

bool hasSpecialOperands(const Case& call) {
  const auto isSpecial = [](const Tensor& tensor) {
    return std::ranges::any_of(tensor.values(), [](Number x) { return !std::isfinite(x); });
  };
  Options options = call.graph.nodes.front().options;
  return std::ranges::any_of(call.inputs.value(), isSpecial) ||
         std::ranges::any_of(options.fields(), [](const Field& field) {
           const auto* const number = std::get_if<Number*>(&field.value);
           return number != nullptr && std::isnan(**number);
         });
}

double ulpsBetween(Number a, Number b, DataType type) {
  if (!isFloat(type)) return static_cast<double>(std::abs(a - b));
  return reference::formatOf(type).distance(static_cast<double>(a), static_cast<double>(b));
}

/// The error that spoils half of a result's bits. An integer comes from a float, and may be off by
/// one as that crosses a tie.
double ulpsThatSpoil(Number right, DataType type, DataType inputType) {
  if (isFloat(type)) return std::ldexp(1, reference::formatOf(type).precision / 2);
  const int bits = reference::formatOf(inputType).precision / 2;
  return std::max(2.0, std::ldexp(static_cast<double>(std::abs(right)), -bits));
}

class Comparer {
 public:
  explicit Comparer(const Case& call) : call_(call), special_(hasSpecialOperands(call)) {}

  void compareExactly(const std::vector<ExactTensor>& given,
                      const std::vector<ExactTensor>& right) {
    forEachResult([&](std::size_t k, std::int64_t i) {
      const reference::Enclosure& a = given[k].values[i];
      const reference::Enclosure& b = right[k].values[i];
      ++found.results;
      if (!areApart(a, b)) {
        found.undecided += a.isNarrow() && b.isNarrow() ? 0 : 1;
        return;
      }
      const Flaw flaw = special_ || !std::isfinite(b.low) ? Flaw::SpecialValues : Flaw::Differs;
      const Number x = given[k].rounded.get(i);
      const Number y = right[k].rounded.get(i);
      // A difference that one rounding hides needs more digits.
      note(flaw, right, k, i, x != y ? textOf(k, x) : fmt::format("{:.14g}", a.low),
           x != y ? textOf(k, y) : fmt::format("{:.14g}", b.low));
    });
  }

  void compareRounded(const std::vector<Tensor>& stepwise, const std::vector<ExactTensor>& exact) {
    if (special_) return;
    forEachResult([&](std::size_t k, std::int64_t i) {
      const Number given = stepwise[k].get(i);
      const Number right = exact[k].rounded.get(i);
      if (!std::isfinite(right) || std::ranges::binary_search(exact[k].unsettled, i)) return;
      if (!std::isfinite(given)) {
        return note(Flaw::Overflows, exact, k, i, textOf(k, given), textOf(k, right));
      }
      const double ulps = ulpsBetween(given, right, stepwise[k].dataType());
      found.worstUlps = std::max(found.worstUlps, ulps);
      if (ulps < ulpsThatSpoil(right, stepwise[k].dataType(), call_.inputs.value()[0].dataType()))
        return;
      note(Flaw::LosesAccuracy, exact, k, i, textOf(k, given), textOf(k, right));
    });
  }

  Comparison found;

 private:
  const Descriptor& output(std::size_t k) const {
    return call_.graph.descriptor(call_.graph.outputs[k].operand);
  }

  std::string textOf(std::size_t k, Number value) const {
    return reference::valueText(value, output(k).dataType);
  }

  template <class Visit>
  void forEachResult(Visit visit) const {
    for (std::size_t k = 0; k < call_.graph.outputs.size(); ++k) {
      for (std::int64_t i = 0; i < output(k).elementCount(); ++i) visit(k, i);
    }
  }

  void note(Flaw flaw, const std::vector<ExactTensor>& right, std::size_t k, std::int64_t element,
            const std::string& givenText, const std::string& rightText) {
    if (found.flaws.contains(flaw)) return;
    const Node& node = call_.graph.nodes.front();
    std::string place;
    if (node.outputs.size() > 1 || output(k).elementCount() > 1) {
      const std::size_t index =
          std::ranges::find(node.outputs, call_.graph.outputs[k].operand) - node.outputs.begin();
      place = fmt::format(" in {}[{}]", node.op->output(index).name, element);
    }
    Counterexample example = {
        flaw, call_, fmt::format("gives {}{}, and should give {}", givenText, place, rightText)};
    for (const ExactTensor& tensor : right) {
      example.call.expected.push_back({tensor.rounded.descriptor()});
      if (tensor.unsettled.empty()) example.call.expected.back().values = tensor.rounded;
    }
    found.flaws.emplace(flaw, std::move(example));
  }

  const Case& call_;
  bool special_;
};

Case expansionOf(const Case& call, const DefinedOperators& definitions) {
  Case expansion = {call.name, definitions.expand(call.graph)};
  expansion.inputs = inputsOfExpansion(expansion.graph, call.graph, call.inputs.value());
  return expansion;
}

}  // namespace

Comparison compareOn(const Case& call, const DefinedOperators& before,
                     const DefinedOperators& after) {
  Comparer comparer(call);
  try {
    const Case expansion = expansionOf(call, after);
    const auto exact = reference::evaluateExactly(expansion.graph, *expansion.inputs);
    comparer.compareRounded(reference::evaluate(expansion.graph, *expansion.inputs), exact);
    if (!after.all().back().isDraft) {
      const Case original = expansionOf(call, before);
      comparer.compareExactly(exact, reference::evaluateExactly(original.graph, *original.inputs));
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::NotSupportedError) throw;
    comparer.found.flaws.emplace(Flaw::DoesNotBuild,
                                 Counterexample{Flaw::DoesNotBuild, call, error.what()});
  }
  return std::move(comparer.found);
}

}  // namespace nnconform
