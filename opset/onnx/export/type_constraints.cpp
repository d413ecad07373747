#include "opset/onnx/export/type_constraints.h"

#include <algorithm>
#include <array>

#include "opset/onnx/rearrange.h"
#include "opset/operators/movement.h"
#include "opset/operators/pooling.h"

namespace nnconform::onnx {
namespace {

/// Integers wrap, so the low bits of a product are the same in a wider or a signed type.
template <DataType Type>
Operand computeInType(Call call, const Descriptor& result) {
  for (Operand& input : call.inputs) input = cast(input, Type);
  return cast(call[0].builder().add(call).front(), result.dataType);
}

/// A `maxPool2d` as the maximum of one strided slice for each tap, along each axis in turn. No type
/// of MaxPool holds every 32-bit integer.
// NOLINTNEXTLINE(performance-unnecessary-value-param): the table below fixes the signature.
Operand poolMaximumBySlices(Call call, const Descriptor& result) {
  const auto& options = call.options.as<Pool2dOptions>();
  const Ints& padding = options.padding;
  Operand x = apply("pad", {call[0]},
                    PadOptions{.beginningPadding = {0, 0, padding[0], padding[2]},
                               .endingPadding = {0, 0, padding[1], padding[3]},
                               .value = lowest(result.dataType)});
  for (const int axis : {0, 1}) {
    SliceOptions slice = {Ints(4, 0), x.shape(), Ints(4, 1)};
    const std::int64_t extent = (result.shape[2 + axis] - 1) * options.strides[axis] + 1;
    slice.sizes[2 + axis] = extent;
    (*slice.strides)[2 + axis] = std::min(options.strides[axis], extent);
    Operand maximum;
    for (std::int64_t tap = 0; tap < (*options.windowDimensions)[axis]; ++tap) {
      slice.starts[2 + axis] = tap * options.dilations[axis];
      const Operand values = apply("slice", {x}, slice);
      maximum = maximum ? max(maximum, values) : values;
    }
    x = maximum;
  }
  return x;
}

struct TypeRewrite {
  std::string_view op;
  DataTypeSet dataTypes;
  Operand (*rewrite)(Call call, const Descriptor& result);
};

constexpr auto kTypeRewrites = std::to_array<TypeRewrite>({
    {"maxPool2d", kWideIntegers, poolMaximumBySlices},
    {"pow", kEightBitIntegers, computeInType<DataType::Int32>},
    {"pow", {DataType::Uint32, DataType::Uint64}, computeInType<DataType::Int64>},
    {"prelu", {DataType::Int8}, computeInType<DataType::Int32>},
});

}  // namespace

Graph satisfyTypeConstraints(const Graph& graph) {
  return rewrite(graph, [&](const Node& node, const Call& call) -> Operands {
    const Descriptor& result = graph.descriptor(node.outputs.front());
    for (const TypeRewrite& entry : kTypeRewrites) {
      if (entry.op == node.op->name && entry.dataTypes.contains(result.dataType)) {
        return {entry.rewrite(call, result)};
      }
    }
    return call[0].builder().add(call);
  });
}

}  // namespace nnconform::onnx
