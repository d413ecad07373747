#include "reference/tolerance/demand.h"

#include "opset/operators/reduction.h"
#include "reference/loops/elements.h"
#include "reference/loops/products.h"
#include "reference/tolerance/structure.h"

namespace nnconform::reference {
namespace {

using MaskBytes = std::vector<std::uint8_t>;

void markVector(const Vectors& vectors, std::int64_t index, MaskBytes& mask) {
  Ints offsets(vectors.depth);
  vectors.locate(index, offsets);
  for (const std::int64_t offset : offsets) {
    if (offset != kPadding) mask[offset] = 1;
  }
}

/// Marks the rows (`input` 0) or the columns (`input` 1) that the requested results multiply.
void markFactors(const Site& site, std::size_t input, MaskBytes& mask) {
  const Product product = productOf(site);
  for (std::int64_t batch = 0; batch < product.batches; ++batch) {
    MaskBytes columns(product.columnCount);
    for (std::int64_t row = 0; row < product.rowCount; ++row) {
      const Run results = product.results(batch, row);
      if (!site.wantsAny(results)) continue;
      if (input == 0) markVector(product.rows, batch * product.rowCount + row, mask);
      for (std::int64_t j = 0; j < results.count; ++j) columns[j] |= site.wanted[results[j]];
    }
    for (std::int64_t j = 0; input == 1 && j < product.columnCount; ++j) {
      if (columns[j] != 0) markVector(product.columns, batch * product.columnCount + j, mask);
    }
  }
}

/// Marks each row along `axes` that has a requested result. A reduction has one result for a row.
void markRows(const Site& site, const Ints& axes, bool isReduction, MaskBytes& mask) {
  const Shape& shape = site.inputShape(0);
  const Walk within = Walk::along(shape, axes);
  const Walk rows = Walk::along(shape, otherAxes(axes, std::ssize(shape)));
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    const auto forEachRun = [&](auto visit) {
      within.forEachRun(rows[row], 0, within.size(), [&](std::int64_t, Run run) { visit(run); });
    };
    bool isRequested = isReduction && site.wants(row);
    if (!isReduction) forEachRun([&](Run run) { isRequested |= site.wantsAny(run); });
    if (!isRequested) continue;
    forEachRun([&](Run run) {
      for (std::int64_t i = 0; i < run.count; ++i) mask[run[i]] = 1;
    });
  }
}

/// The elements of an input that the requested results read, or a superset of them.
MaskBytes findReadElements(const Site& site, std::size_t input) {
  if (site.wanted.empty()) return {};
  const bool isAligned = isPointwise(site) || site.node.op->name == "reshape";
  const std::int64_t elementCount = nnconform::elementCount(site.inputShape(input));
  if (isAligned && elementCount == std::ssize(site.wanted)) return {std::from_range, site.wanted};
  MaskBytes mask(elementCount);
  if (isAligned) {
    const Walk walk = pointwiseReadings(site)[input].walk;
    walk.forEachRun(0, 0, walk.size(), [&](std::int64_t done, Run run) {
      if (!site.wantsAny({done, run.count})) return;
      for (std::int64_t i = 0; i < run.count; ++i) mask[run[i]] |= site.wanted[done + i];
    });
  } else if (isProduct(site.node) && isFactorInput(site.node, input)) {
    markFactors(site, input, mask);
  } else if (const auto axes = findSharedAxes(site); axes && input == 0) {
    markRows(site, *axes, false, mask);
  } else if (site.node.options.type() == typeid(ReduceOptions)) {
    markRows(site, site.options<ReduceOptions>().axesFor(std::ssize(site.inputShape(0))), true,
             mask);
  } else {
    return {};
  }
  return mask;
}

}  // namespace

Masks propagateDemand(const Graph& graph, const Masks& outputMasks) {
  Masks nodeMasks(graph.nodes.size());
  if (outputMasks.empty()) return nodeMasks;
  // An operand has no value until some element of it is requested.
  std::vector<std::optional<MaskBytes>> demands(graph.operands.size());
  const auto addDemand = [&](OperandId id, MaskBytes mask) {
    if (!demands[id] || mask.empty()) {
      demands[id] = std::move(mask);
    } else if (!demands[id]->empty()) {
      std::ranges::transform(*demands[id], mask, demands[id]->begin(), std::bit_or{});
    }
  };
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
    addDemand(graph.outputs[i].operand, outputMasks[i]);
  }
  for (std::size_t i = graph.nodes.size(); i-- > 0;) {
    const Node& node = graph.nodes[i];
    const OperandId first = node.outputs.front();
    if (node.op->name != "split") {  // The outputs of a cell are computed together.
      for (const OperandId id : node.outputs) {
        if (id != first && demands[id]) addDemand(first, *demands[id]);
      }
      nodeMasks[i] = std::move(demands[first]).value_or(MaskBytes());
    }
    for (std::size_t input = 0; input < node.inputs.size(); ++input) {
      if (!node.has(input) || producerOf(graph, node.inputs[input]) == nullptr) continue;
      addDemand(node.inputs[input], findReadElements({graph, node, nodeMasks[i]}, input));
    }
  }
  return nodeMasks;
}

}  // namespace nnconform::reference
