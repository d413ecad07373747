// Gathers and scatters: the same walk, with the copy in one direction or the other.

#include <cstring>

#include "accelerated/simd/operation.h"

namespace nnconform::simd {
namespace {

template <class Position>
Index clampIndex(Position position, Index extent) {
  const Index clamped = std::clamp<Index>(position, -extent, extent - 1);
  return clamped < 0 ? clamped + extent : clamped;
}

template <bool Scatters>
class IndexingOperation final : public Operation {
 public:
  IndexingOperation(const Step& step, compiler::Indexing indexing)
      : indexing_(std::move(indexing)),
        table_(Scatters ? step.outputs[0] : step.sources[0]),
        indices_(step.sources[1]),
        list_(Scatters ? step.sources[0] : step.outputs[0]) {
    // Updates along `count` may collide, so one task takes them all, in order.
    const Shape& shape = list_.shape;
    counts_ = {shape[1], Scatters ? shape[1] : kTaskElements / shape[2]};
    outers_ = {shape[0], kTaskElements / (counts_.longest() * shape[2])};
    tasks = outers_.count() * counts_.count();
    // Short runs that are the same for each outer position are worth listing.
    lists_ = !Scatters && shape[2] < 8 && outers_.longest() >= 4 && indices_.strides[0] == 0;
    if (lists_) reserve(counts_.longest() * shape[2], sizeof(Index));
  }

  void run(const Context& context, Index task) const override {
    if (indices_.type == DataType::Int32) return runWith<std::int32_t>(context, task);
    if (indices_.type == DataType::Uint32) return runWith<std::uint32_t>(context, task);
    runWith<std::int64_t>(context, task);
  }

 private:
  template <class Position>
  void runWith(const Context& context, Index task) const {
    const Index size = byteSize(table_.type);
    if (size == 1) return runAs<std::uint8_t, Position>(context, task);
    if (size == 2) return runAs<std::uint16_t, Position>(context, task);
    if (size == 4) return runAs<std::uint32_t, Position>(context, task);
    runAs<std::uint64_t, Position>(context, task);
  }

  template <class T, class Position>
  void runAs(const Context& context, Index task) const {
    const Range outers = outers_[task / counts_.count()];
    const Range counts = counts_[task % counts_.count()];
    const auto tileOf = [&](const View& view, Index outer) {
      return context.tile(view, outer * view.strides[0], view.strides[1], view.strides[2])
          .at(counts.first, 0);
    };
    auto* const offsets = context.local<Index>(0);
    const Index listed =
        lists_ ? listOffsets<Position>(tileOf(indices_, 0), counts.count, offsets) : 0;
    for (Index outer = outers.first; outer < outers.end(); ++outer) {
      const Tile table = tileOf(table_, outer);
      const Tile list = tileOf(list_, outer);
      if (!lists_) walk<T, Position>(table, tileOf(indices_, outer), list, counts.count);
      T* const inTable = table.row<T>();
      T* const inList = list.row<T>();
#pragma GCC unroll 4
      for (Index i = 0; i < listed; ++i) transfer(inTable + offsets[i], inList + i);
    }
  }

  template <class Position>
  Index listOffsets(const Tile& indices, Index rows, Index* offsets) const {
    const Index columns = list_.shape[2];
    for (Index row = 0; row < rows; ++row) {
      for (Index i = 0; i < columns; ++i) {
        *offsets++ = row * table_.strides[1] + i * table_.strides[2] +
                     pick(indices.at(row, i).row<Position>());
      }
    }
    return rows * columns;
  }

  template <class Position>
  Index pick(const Position* tuple) const {
    Index offset = 0;
    for (std::size_t j = 0; j < indexing_.extents.size(); ++j) {
      offset += clampIndex(tuple[j], indexing_.extents[j]) * indexing_.strides[j];
    }
    return offset;
  }

  template <class T>
  static void transfer(T* inTable, T* inList, Index count = 1) {
    std::memcpy(Scatters ? inTable : inList, Scatters ? inList : inTable, count * sizeof(T));
  }

  template <class T, class Position>
  void walk(Tile table, Tile indices, Tile list, Index rows) const {
    Index columns = list_.shape[2];
    if (columns >= 4 && indices.columnStride == 0 && table.columnStride == 1 &&
        list.columnStride == 1) {
      for (Index row = 0; row < rows; ++row) {
        transfer(table.row<T>(row) + pick(indices.row<Position>(row)), list.row<T>(row), columns);
      }
      return;
    }
    // Each column keeps its order, so a scatter's last update still wins.
    if (columns < 4) {
      for (Tile* tile : {&table, &indices, &list}) *tile = tile->transposed();
      std::swap(rows, columns);
    }
    const bool isSingle = indexing_.extents.size() == 1;
    const Index extent = indexing_.extents[0];
    const Index stride = indexing_.strides[0];
    for (Index row = 0; row < rows; ++row) {
      T* inTable = table.row<T>(row);
      T* inList = list.row<T>(row);
      const Position* tuples = indices.row<Position>(row);
      if (isSingle && indices.columnStride == 1 && list.columnStride == 1 &&
          table.columnStride == 0) {
#pragma GCC unroll 4
        for (Index i = 0; i < columns; ++i) {
          transfer(inTable + clampIndex(tuples[i], extent) * stride, inList + i);
        }
        continue;
      }
      for (Index i = 0; i < columns; ++i) {
        const Position* tuple = tuples + i * indices.columnStride;
        const Index offset = isSingle ? clampIndex(*tuple, extent) * stride : pick(tuple);
        transfer(inTable + i * table.columnStride + offset, inList + i * list.columnStride);
      }
    }
  }

  compiler::Indexing indexing_;
  View table_;
  View indices_;
  View list_;  ///< A gather's result, or a scatter's updates.
  Partition outers_, counts_;
  bool lists_ = false;
};

}  // namespace

Planned plan(Planner&, const Step& step, const compiler::Gather& gather) {
  return std::make_unique<IndexingOperation<false>>(step, gather);
}

Planned plan(Planner&, const Step& step, const compiler::Scatter& scatter) {
  return std::make_unique<IndexingOperation<true>>(step, scatter);
}

}  // namespace nnconform::simd
