#include "harness/run/defined_case.h"

#include "reference/exact/exact.h"

namespace nnconform {

Case expandedCase(Case written, const DefinedOperators& definitions) {
  if (!definitions.affects(written.graph)) return written;
  Case expanded = written;
  expanded.graph = definitions.expand(written.graph);
  if (written.inputs) {
    expanded.inputs = inputsOfExpansion(expanded.graph, written.graph, *written.inputs);
  }
  expanded.definedOutputs = [&definitions, kept = std::make_shared<Case>(std::move(written))] {
    auto [outputs, unsettled] =
        reference::evaluateDefined(kept->graph, kept->inputs.value(), definitions);
    return unsettled == 0 ? std::move(outputs) : std::vector<Tensor>();
  };
  return expanded;
}

CaseEntry expandedEntry(CaseEntry written, const DefinedOperators& definitions) {
  written.load = [&definitions, load = std::move(written.load)] {
    return expandedCase(load(), definitions);
  };
  return written;
}

}  // namespace nnconform
