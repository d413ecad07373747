#include "accelerated/simd/operation.h"

namespace nnconform::simd {

Range inside(Index origin, Index step, Index size, Range within) {
  const auto reaching = [&](Index cell) {
    const Index distance = std::max<Index>(cell - origin, 0);
    return std::clamp(step == 1 ? distance : divideUp(distance, step), within.first, within.end());
  };
  const Index first = reaching(0);
  return {first, std::max(reaching(size), first) - first};
}

std::shared_ptr<const Memory> Planner::pack(const View& view, Ints form, Index bytes,
                                            const std::function<void(std::byte*)>& fill) {
  ++packedReads_[view.storage];
  form.insert(form.begin(), std::ssize(form));
  form.insert(form.end(), {view.storage, view.offset, view.rank()});
  form.insert(form.end(), view.shape.begin(), view.shape.end());
  form.insert(form.end(), view.strides.begin(), view.strides.end());
  std::shared_ptr<const Memory>& memory = packed_[form];
  if (!memory) {
    memory = std::make_shared<const Memory>(bytes);
    fill(memory->data());
  }
  return memory;
}

void Planner::forgetPacked() {
  packed_.clear();
  std::ranges::fill(packedReads_, 0);
}

void fill(const Kernels& kernels, const Tile& tile, Index rows, Index columns, float value) {
  if (rows > 0 && columns > 0) kernels.copy(tile, floatTile(&value, 0, 0), rows, columns);
}

double readFloat(const Tile& tile, Index row, Index column) {
  const Tile cell = tile.at(row, column);
  return tile.type == DataType::Float16 ? static_cast<double>(*cell.row<Float16>())
                                        : *cell.row<float>();
}

}  // namespace nnconform::simd
