#include "opset/operators/indexing.h"

#include "opset/operators/family.h"

namespace nnconform {
namespace {

enum : std::size_t { kIndices = 1, kUpdates };

std::int64_t checkedAxis(const Call& call) {
  const std::int64_t axis = call.options.as<IndexAxisOptions>().axis;
  requireAxis(axis, call[0].rank());
  return axis;
}

Descriptors inferGather(const Call& call) {
  Shape shape = call[0].shape();
  const Shape& indices = call[kIndices].shape();
  shape.insert(shape.erase(shape.begin() + checkedAxis(call)), indices.begin(), indices.end());
  return {{call[0].dataType(), shape}};
}

Descriptors inferGatherElements(const Call& call) {
  const std::int64_t axis = checkedAxis(call);
  Shape shape = call[0].shape();
  if (call[kIndices].rank() == call[0].rank()) shape[axis] = call[kIndices].shape()[axis];
  require(call[kIndices].shape() == shape,
          "indices has shape {}, which may differ from the input's, {}, only along axis {}",
          call[kIndices].shape(), call[0].shape(), axis);
  return {{call[0].dataType(), shape}};
}

Descriptors inferGatherND(const Call& call) {
  const Shape& input = call[0].shape();
  Shape shape = call[kIndices].shape();
  const std::int64_t depth = shape.back();
  require(depth <= std::ssize(input),
          "the last dimension of indices is {}, which is more than the input's rank, {}", depth,
          input.size());
  shape.pop_back();
  shape.insert(shape.end(), input.begin() + depth, input.end());
  return {{call[0].dataType(), shape}};
}

/// A scatter takes updates of the shape that the matching gather gives.
template <auto InferGather>
Descriptors inferScatter(const Call& call) {
  requireShape(call, kUpdates, InferGather(call).front().shape);
  return likeInput(call);
}

OperandSpec indices(RankRange ranks) {
  return operand("indices",
                 {{DataType::Int32, DataType::Uint32, DataType::Int64}, {DataType::Int32}}, ranks);
}

}  // namespace

std::vector<Operator> indexingOperators() {
  constexpr RankRange kNotScalar = rankFrom(1);
  const OperandSpec input = operand("input", kAnyRequiringInt32, kNotScalar);
  const OperandSpec output = operand("output", kAnyRequiringInt32, kNotScalar);
  const OperandSpec table = operand("input", kAnyRequiringBytes, kNotScalar);
  const OperandSpec rows = operand("output", kAnyRequiringBytes);
  // The specification's table demands no scalar from gather, though its steps can give one.
  OperandSpec gathered = rows;
  gathered.required.ranks.min = 1;
  return {
      {"gather", {table, indices({})}, {gathered}, IndexAxisOptions{}, inferGather},
      {"gatherElements",
       {input, indices(kNotScalar)},
       {output},
       IndexAxisOptions{},
       inferGatherElements},
      {"gatherND", {table, indices(kNotScalar)}, {rows}, {}, inferGatherND},
      {"scatterElements",
       {input, indices(kNotScalar), sameType(operand("updates", kAnyRequiringInt32, kNotScalar))},
       {output},
       IndexAxisOptions{},
       inferScatter<inferGatherElements>},
      {"scatterND",
       {input, indices(kNotScalar), sameType(operand("updates", kAnyRequiringInt32))},
       {output},
       {},
       inferScatter<inferGatherND>},
  };
}

}  // namespace nnconform
