#include "opset/operators/indexing.h"

#include "accelerated/compiler/lowering/rules.h"

namespace nnconform::compiler {
namespace {

/// What a gather reads or a scatter writes, in the terms of `Gather`.
struct Addressing {
  Indexing indexing;
  View table;
  View indices;
};

/// `table` is [outer, extent, inner], and `indices` broadcasts to [outer, count, inner].
Addressing addressMiddle(const View& table, const View& indices) {
  const Shape shape = {table.shape[0], indices.shape[1], table.shape[2]};
  return {{{table.shape[1]}, {table.strides[1]}},
          table.sliced(1, 0, 1).broadcastTo(shape),
          indices.broadcastTo(shape)};
}

Addressing addressElements(const Site& site, const View& table) {
  const std::int64_t axis = site.options<IndexAxisOptions>().axis;
  return addressMiddle(site.emitter.reshape(table, around(table.shape, axis)),
                       site.emitter.reshape(site[1], around(site[1].shape, axis)));
}

Addressing addressTuples(const Site& site, const View& input) {
  const View table = site.emitter.dense(input);
  const std::int64_t depth = site[1].shape.back();
  const std::int64_t count = site[1].elementCount() / depth;
  const Shape extents(table.shape.begin(), table.shape.begin() + depth);
  const Ints strides(table.strides.begin(), table.strides.begin() + depth);
  const View slices =
      table.split({1, elementCount(extents), table.elementCount() / elementCount(extents)});
  Addressing addressing =
      addressMiddle(slices, site.emitter.dense(site[1]).split({1, count, depth}).sliced(2, 0, 1));
  addressing.indexing = {extents, strides};
  return addressing;
}

View emitGather(Emitter& emitter, const Addressing& from) {
  return emitter.emit(Gather{from.indexing}, {from.table, from.indices},
                      emitter.allocate(from.table.type, from.table.shape));
}

template <Addressing (*Address)(const Site&, const View&)>
Views lowerGatherBy(const Site& site) {
  return {emitGather(site.emitter, Address(site, site[0]))};
}

template <Addressing (*Address)(const Site&, const View&)>
Views lowerScatterBy(const Site& site) {
  const View output = site.emitter.allocate(site.type(), site.shape());
  site.emitter.copy(site[0], output);
  const Addressing to = Address(site, output);
  site.emitter.emit(Scatter{to.indexing},
                    {site.emitter.reshape(site[2], to.table.shape), to.indices}, to.table);
  return {output};
}

Views lowerGather(const Site& site) {
  return {gatherAlong(site.emitter, site[0], site.options<IndexAxisOptions>().axis, site[1])};
}

}  // namespace

View gatherAlong(Emitter& emitter, const View& input, std::int64_t axis, const View& indices) {
  Shape shape = input.shape;
  shape[axis] = indices.elementCount();
  const View table = emitter.reshape(input, around(input.shape, axis));
  const View list = emitter.reshape(indices, {1, shape[axis], 1});
  return emitGather(emitter, addressMiddle(table, list)).split(shape);
}

Shape around(const Shape& shape, std::int64_t axis) {
  const std::span all(shape);
  return {elementCount(all.first(axis)), shape[axis], elementCount(all.subspan(axis + 1))};
}

Rules indexingRules() {
  return {{"gather", lowerGather},
          {"gatherElements", lowerGatherBy<addressElements>},
          {"gatherND", lowerGatherBy<addressTuples>},
          {"scatterElements", lowerScatterBy<addressElements>},
          {"scatterND", lowerScatterBy<addressTuples>}};
}

}  // namespace nnconform::compiler
