#include "accelerated/compiler/steps.h"

#include <utility>

namespace nnconform::compiler {

View addStorage(std::vector<Storage>& storages, Storage::Kind kind, DataType type,
                const Shape& shape) {
  const auto id = static_cast<StorageId>(storages.size());
  storages.push_back({kind, elementCount(shape) * byteSize(type)});
  return {id, type, 0, shape, rowMajorStrides(shape)};
}

Step copyStep(const View& from, const View& to) {
  const Expression move = {{{Op::Input, widened(from.type)}}, {0}};
  return {Map{}, {}, to.shape, move, {from}, {to}};
}

Step storeStep(Primitive primitive, std::vector<View> sources, const View& output) {
  const Expression move = {{{Op::Result, widened(output.type)}}, {0}};
  return {std::move(primitive), std::move(sources), output.shape, move, {}, {output}};
}

void collapseMap(Step& map) {
  const Ints order = map.outputs.front().memoryOrder();
  std::vector<View> views;
  views.reserve(map.outputs.size());
  for (const View& view : map.outputs) views.push_back(view.permuted(order));
  for (const View& view : map.inputs) views.push_back(view.permuted(order));
  collapse(views);
  const auto firstInput = views.begin() + std::ssize(map.outputs);
  map.outputs.assign(views.begin(), firstInput);
  map.inputs.assign(firstInput, views.end());
  map.shape = views.front().shape;
}

Ints tailAxesOf(const Step& step, const Ints& axes) {
  const Shape& split = step.outputs.front().shape;
  std::vector<Ints> runs(step.shape.size());
  std::int64_t next = 0;
  for (std::size_t axis = 0; axis < runs.size(); ++axis) {
    for (std::int64_t covered = 1; covered < step.shape[axis]; covered *= split.at(next++)) {
      if (split.at(next) > 1) runs[axis].push_back(next);
    }
  }
  Ints joined;
  for (const std::int64_t axis : axes) {
    joined.insert(joined.end(), runs[axis].begin(), runs[axis].end());
  }
  return joined;
}

double multiplyAddsOf(const Step& step) {
  const std::int64_t terms = step.is<Product>() ? step.sources[0].shape.back()
                             : step.is<Convolution>()
                                 ? step.sources[1].elementCount() / step.shape[1]
                                 : 0;
  return static_cast<double>(elementCount(step.shape)) * static_cast<double>(terms);
}

}  // namespace nnconform::compiler
