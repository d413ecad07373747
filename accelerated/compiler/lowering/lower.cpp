#include "accelerated/compiler/lowering/rules.h"
#include "accelerated/compiler/passes.h"
#include "accelerated/compiler/steps.h"
#include "opset/require.h"

namespace nnconform::compiler {
namespace {

const Rule& ruleFor(const Operator& op) {
  static const Rules kRules = [] {
    Rules all;
    for (const auto family : {elementwiseRules, indexingRules, movementRules, productRules,
                              recurrentRules, reductionRules, windowRules}) {
      all.merge(family());
    }
    return all;
  }();
  const auto found = kRules.find(op.name);
  if (found == kRules.end()) fail(ErrorKind::NotSupportedError, "{} has no lowering", op.name);
  return found->second;
}

/// Makes `value` the graph's output number `index`, without a copy if it is a whole temporary.
void bindOutput(Emitter& emitter, const View& value, std::int64_t index) {
  const Storage& source = emitter.storageOf(value);
  StorageId id = value.storage;
  if (source.kind != Storage::kTemporary || !value.isDense() ||
      source.byteLength != value.elementCount() * byteSize(value.type)) {
    const View output = emitter.allocate(value.type, value.shape);
    emitter.copy(value, output);
    id = output.storage;
  }
  emitter.program().storages[id].kind = Storage::kOutput;
  emitter.program().storages[id].place = index;
}

}  // namespace

Program lower(const Graph& graph, const Target& target) {
  Emitter emitter(target);
  Views values(graph.operands.size());
  for (std::int64_t i = 0; i < std::ssize(graph.inputs); ++i) {
    const OperandId id = graph.inputs[i].operand;
    const auto& [type, shape] = graph.descriptor(id);
    values[id] = addStorage(emitter.program().storages, Storage::kInput, type, shape);
    emitter.program().storages.back().place = i;
  }
  for (std::size_t id = 0; id < values.size(); ++id) {
    if (graph.operands[id].constant) values[id] = emitter.constant(graph.operands[id].constant);
  }
  for (const Node& node : graph.nodes) {
    Site site = {emitter, node, {}, {}};
    for (const OperandId id : node.inputs) {
      site.inputs.push_back(id == kAbsent ? View{} : values[id]);
    }
    for (const OperandId id : node.outputs) site.outputs.push_back(graph.descriptor(id));
    const Views results = ruleFor(*node.op)(site);
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      values[node.outputs[i]] = emitter.reshape(results.at(i), site.outputs[i].shape);
    }
  }
  for (std::int64_t i = 0; i < std::ssize(graph.outputs); ++i) {
    bindOutput(emitter, values[graph.outputs[i].operand], i);
  }
  return std::move(emitter.program());
}

}  // namespace nnconform::compiler
