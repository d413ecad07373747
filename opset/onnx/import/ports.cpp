#include "opset/onnx/import/ports.h"

#include <algorithm>
#include <set>

#include <onnx/onnx_pb.h>

#include "opset/onnx/checks.h"
#include "opset/onnx/element_type.h"

namespace nnconform::onnx {
namespace {

int declaredRank(const proto::ValueInfoProto& port) {
  return port.type().tensor_type().shape().dim_size();
}

/// Any symbolic dimension answers to this, as well as to its own name.
std::string positionName(const proto::ValueInfoProto& port, int axis) {
  return fmt::format("{}:{}", port.name(), axis);
}

void bindToTensor(const proto::ValueInfoProto& input, const Descriptor& given, Symbols& symbols) {
  const auto& type = input.type().tensor_type();
  const ElementType declared =
      type.elem_type() == kBool ? elementType(DataType::Uint8) : type.elem_type();
  expect(declared == elementType(given.dataType), "input '{}' takes {}, and was given {}",
         input.name(), elementTypeName(type.elem_type()), toString(given));
  if (!type.has_shape()) return;
  expect(type.shape().dim_size() == given.rank(), "input '{}' has rank {}, and was given {}",
         input.name(), type.shape().dim_size(), toString(given));
  for (int axis = 0; axis < given.rank(); ++axis) {
    const std::string symbol = symbolOf(input, axis);
    const std::int64_t size = symbol.empty()
                                  ? type.shape().dim(axis).dim_value()
                                  : symbols.emplace(symbol, given.shape[axis]).first->second;
    expect(size == given.shape[axis], "input '{}' has size {} along axis {}, and was given {}",
           input.name(), size, axis, toString(given));
  }
}

}  // namespace

std::vector<const proto::ValueInfoProto*> freeInputs(const proto::GraphProto& graph) {
  std::set<std::string_view> initialized;
  for (const auto& tensor : graph.initializer()) initialized.insert(tensor.name());
  std::vector<const proto::ValueInfoProto*> inputs;
  for (const auto& input : graph.input()) {
    if (!initialized.contains(input.name())) inputs.push_back(&input);
  }
  return inputs;
}

std::string symbolOf(const proto::ValueInfoProto& port, int axis) {
  const auto& dimension = port.type().tensor_type().shape().dim(axis);
  // Exporters write an unknown size in several ways: as nothing, as -1, and as "?".
  if (dimension.has_dim_value() && dimension.dim_value() >= 0) return "";
  const std::string& name = dimension.dim_param();
  return name.empty() || name == "?" ? positionName(port, axis) : name;
}

Symbols bindSymbols(const proto::GraphProto& graph, const ImportOptions& options) {
  Symbols symbols = options.dimensions;
  for (const auto* input : freeInputs(graph)) {
    for (int axis = 0; axis < declaredRank(*input); ++axis) {
      const auto byPosition = symbols.find(positionName(*input, axis));
      const std::string symbol = symbolOf(*input, axis);
      if (byPosition != symbols.end() && !symbol.empty()) {
        symbols.emplace(symbol, byPosition->second);
      }
    }
    const auto given = options.inputs.find(input->name());
    if (given == options.inputs.end() || !options.checksInputs) continue;
    bindToTensor(*input, given->second->descriptor(), symbols);
  }
  return symbols;
}

std::vector<std::string> unboundSymbols(const proto::GraphProto& graph, Symbols symbols) {
  std::vector<std::string> unbound;
  for (const auto* input : freeInputs(graph)) {
    for (int axis = 0; axis < declaredRank(*input); ++axis) {
      const std::string symbol = symbolOf(*input, axis);
      if (!symbol.empty() && symbols.emplace(symbol, 0).second) unbound.push_back(symbol);
    }
  }
  return unbound;
}

Descriptor inputDescriptor(const proto::ValueInfoProto& input, const Symbols& symbols,
                           const ImportOptions& options) {
  if (const auto given = options.inputs.find(input.name()); given != options.inputs.end()) {
    return given->second->descriptor();
  }
  refuseUnless(input.type().has_tensor_type(), "it is not a tensor");
  const auto& type = input.type().tensor_type();
  refuseUnless(type.has_shape(), "it has no declared rank");
  Descriptor descriptor = {dataType(type.elem_type()), {}};
  for (int axis = 0; axis < type.shape().dim_size(); ++axis) {
    const std::string symbol = symbolOf(input, axis);
    descriptor.shape.push_back(symbol.empty() ? type.shape().dim(axis).dim_value()
                                              : symbols.at(symbol));
  }
  return descriptor;
}

}  // namespace nnconform::onnx
