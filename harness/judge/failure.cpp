#include "harness/judge/failure.h"

#include <bit>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reference/loops/elements.h"
#include "reference/tolerance/structure.h"

namespace nnconform::judging {
namespace {

using reference::Site;
using reference::valueText;

/// Lists the inputs and constants that an element comes from, as far as pointwise operators lead.
void collectSources(const ComparisonContext& context, const Node& node, std::int64_t element,
                    std::vector<std::string>& sources, int& budget) {
  const Site site = {context.graph, node};
  if (budget-- <= 0) return;
  if (!reference::isPointwise(site)) {
    const std::int64_t terms = reference::termCount(site);
    if (terms > 0) sources.push_back(fmt::format("{} of {} terms", node.op->name, terms));
    return;
  }
  const reference::Readings readings = reference::pointwiseReadings(site);
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (!node.has(i)) continue;
    const std::int64_t source = readings[i].walk[element];
    const Tensor* const tensor = context.findLeafTensor(node.inputs[i]);
    if (tensor == nullptr) {
      collectSources(context, *reference::producerOf(context.graph, node.inputs[i]), source,
                     sources, budget);
      continue;
    }
    const std::string& name = context.graph.operands[node.inputs[i]].name;
    const std::string text = fmt::format("{} = {}", name.empty() ? node.op->input(i).name : name,
                                         valueText(tensor->get(source), tensor->dataType()));
    if (std::ranges::count(sources, text) == 0) sources.push_back(text);
  }
}

WrongElement describeElement(const ComparisonContext& context, std::size_t output,
                             std::int64_t element) {
  const Tensor& expected = context.expected[output];
  const Port& port = context.graph.outputs[output];
  WrongElement wrong = {.output = port.name, .index = expected.shape()};
  std::int64_t rest = element;
  for (auto size = wrong.index.rbegin(); size != wrong.index.rend(); ++size) {
    rest /= std::exchange(*size, rest % *size);
  }
  std::vector<std::string> sources;
  int operatorsToFollow = 4;
  collectSources(context, *reference::producerOf(context.graph, port.operand), element, sources,
                 operatorsToFollow);
  wrong.inputs = fmt::format("{}", fmt::join(sources, ", "));
  wrong.computed = valueText(context.computed[output].get(element), expected.dataType());
  wrong.expected = valueText(expected.get(element), expected.dataType());
  return wrong;
}

ErrorMap makeErrorMap(const std::string& name, const Shape& shape, const Ints& wrong) {
  constexpr std::int64_t kMaxCells = 32;
  const std::int64_t width = shape.empty() ? 1 : shape.back();
  const std::int64_t height = elementCount(shape) / width;
  const std::int64_t columns = std::min(width, kMaxCells);
  const std::int64_t rows = std::min(height, kMaxCells);
  Ints counts(rows * columns);
  // The indices increase, so each cell's part of a row is counted with one search.
  for (auto next = wrong.begin(); next != wrong.end();) {
    const std::int64_t row = *next / width;
    const std::int64_t column = *next % width * columns / width;
    const std::int64_t end = row * width + ((column + 1) * width + columns - 1) / columns;
    const auto last = std::find_if(next, wrong.end(), [&](std::int64_t i) { return i >= end; });
    counts[row * rows / height * columns + column] += last - next;
    next = last;
  }
  const auto extent = [](std::int64_t cell, std::int64_t cells, std::int64_t size) {
    return ((cell + 1) * size + cells - 1) / cells - (cell * size + cells - 1) / cells;
  };
  ErrorMap map = {name, shape, columns};
  for (std::int64_t cell = 0; cell < rows * columns; ++cell) {
    const std::int64_t all =
        extent(cell / columns, rows, height) * extent(cell % columns, columns, width);
    map.percentWrong.push_back(static_cast<std::uint8_t>((100 * counts[cell] + all - 1) / all));
  }
  return map;
}

std::vector<std::int64_t> makeUlpHistogram(const ComparisonContext& context) {
  constexpr double kLastBucket = 0x1p32;  // Beyond any two floats. NaN counts here too.
  std::vector<std::int64_t> counts(std::bit_width(static_cast<std::uint64_t>(kLastBucket)) + 1);
  const ElementIndices differing = findIndices(context.findDifferences(true));
  counts[0] = context.countElements() - countElements(differing);
  forEachElement(differing, [&](std::size_t output, std::int64_t element) {
    const double ulps = std::min(context.measureUlps(output, element), kLastBucket);
    ++counts[std::bit_width(static_cast<std::uint64_t>(ulps))];
  });
  while (counts.size() > 1 && counts.back() == 0) counts.pop_back();
  return counts;
}

}  // namespace

std::vector<std::pair<std::size_t, std::int64_t>> findWorstElements(
    const ComparisonContext& context, const ElementIndices& elements) {
  constexpr std::size_t kShownCount = 5;
  std::vector<std::pair<std::size_t, std::int64_t>> worst;
  const auto measure = [&](const auto& item) {
    return context.measureUlps(item.first, item.second);
  };
  double minUlps = -1;
  forEachElement(elements, [&](std::size_t output, std::int64_t element) {
    const double ulps = context.measureUlps(output, element);
    if (ulps <= minUlps) return;
    worst.emplace(std::ranges::upper_bound(worst, ulps, std::greater{}, measure), output, element);
    if (worst.size() > kShownCount) worst.pop_back();
    if (worst.size() == kShownCount) minUlps = measure(worst.back());
  });
  return worst;
}

Verdict makeFailure(const ComparisonContext& context, const ElementIndices& wrong,
                    const DescribeAllowed& allowed) {
  Verdict verdict = {.status = Status::Fail,
                     .elements = context.countElements(),
                     .wrongElements = countElements(wrong),
                     .worstUlps = context.findMaxUlps(),
                     .ulpHistogram = makeUlpHistogram(context)};
  verdict.reason = fmt::format("{} of {} elements {} not allowed", verdict.wrongElements,
                               verdict.elements, verdict.wrongElements == 1 ? "is" : "are");

  const std::vector<std::pair<std::size_t, std::int64_t>> worst = findWorstElements(context, wrong);
  for (const auto& [output, element] : worst) {
    verdict.worst.push_back(describeElement(context, output, element));
    verdict.worst.back().allowed = allowed(output, element);
  }
  const std::size_t output = worst.front().first;
  verdict.errorMap = makeErrorMap(context.graph.outputs[output].name,
                                  context.expected[output].shape(), wrong[output]);
  return verdict;
}

}  // namespace nnconform::judging
