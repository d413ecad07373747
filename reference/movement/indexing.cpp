#include "opset/operators/indexing.h"

#include "reference/movement/movement.h"

namespace nnconform::reference {
namespace {

/// Slices of the input, each of `length` consecutive elements. A gather copies them out in turn,
/// and a scatter writes them in turn, so the last write to an element wins.
struct Slices {
  Ints starts;
  std::int64_t length;
};

/// An index is clamped to [-size, size - 1], and a negative one counts from the end.
std::int64_t resolve(std::int64_t index, std::int64_t size) {
  const std::int64_t clamped = std::clamp(index, -size, size - 1);
  return clamped < 0 ? clamped + size : clamped;
}

Ints readIndices(const Tensor& indices) {
  Ints values(indices.size());
  loadRun(indices, {0, indices.size()}, values.data());
  return values;
}

/// `gather`: every index is applied under every position of the earlier axes.
Slices slicesAlongAxis(const Site& site, const Tensor& indices) {
  const Shape& shape = site.inputShape(0);
  const std::int64_t axis = site.options<IndexAxisOptions>().axis;
  Slices slices = {{}, stridesOf(shape)[axis]};
  const Ints values = readIndices(indices);
  for (std::int64_t base = 0; base < elementCount(shape); base += shape[axis] * slices.length) {
    for (const std::int64_t index : values) {
      slices.starts.push_back(base + resolve(index, shape[axis]) * slices.length);
    }
  }
  return slices;
}

/// `gatherElements` and `scatterElements`: each index replaces one coordinate of its own position.
Slices slicesOfElements(const Site& site, const Tensor& indices) {
  const Shape& shape = site.inputShape(0);
  const std::int64_t axis = site.options<IndexAxisOptions>().axis;
  Ints strides = stridesOf(shape);
  const std::int64_t step = std::exchange(strides[axis], 0);
  Ints starts = readIndices(indices);
  Walk(indices.shape(), strides).forEachRun(0, 0, indices.size(), [&](std::int64_t done, Run run) {
    for (std::int64_t i = 0; i < run.count; ++i) {
      starts[done + i] = run[i] + resolve(starts[done + i], shape[axis]) * step;
    }
  });
  return {std::move(starts), 1};
}

/// `gatherND` and `scatterND`: each row of indices gives the first coordinates of a slice.
Slices slicesAtCoordinates(const Site& site, const Tensor& indices) {
  const Shape& shape = site.inputShape(0);
  const Ints strides = stridesOf(shape);
  const std::int64_t depth = indices.shape().back();
  const Ints values = readIndices(indices);
  Slices slices = {Ints(indices.size() / depth), strides[depth - 1]};
  for (std::int64_t i = 0; i < indices.size(); ++i) {
    slices.starts[i / depth] += resolve(values[i], shape[i % depth]) * strides[i % depth];
  }
  return slices;
}

template <auto Locate>
void gather(const Site& site, const NodeTensors& tensors) {
  const Slices slices = Locate(site, *tensors.inputs[1]);
  withBitsOf(*tensors.inputs[0], [&]<class E>(E) {
    E* next = tensors.outputs[0]->elements<E>().data();
    for (const std::int64_t start : slices.starts) {
      next = std::copy_n(&tensors.inputs[0]->elements<E>()[start], slices.length, next);
    }
  });
}

void scatter(const Site& site, const NodeTensors& tensors) {
  std::ranges::copy(tensors.inputs[0]->bytes(), tensors.outputs[0]->bytes().begin());
  withBitsOf(*tensors.inputs[0], [&]<class E>(E) {
    const E* update = tensors.inputs[2]->elements<E>().data();
    for (const std::int64_t target : scatterTargets(site, *tensors.inputs[1])) {
      tensors.outputs[0]->elements<E>()[target] = *update++;
    }
  });
}

}  // namespace

Ints scatterTargets(const Site& site, const Tensor& indices) {
  const Slices slices = site.node.op->name == "scatterND" ? slicesAtCoordinates(site, indices)
                                                          : slicesOfElements(site, indices);
  Ints targets;
  for (const std::int64_t start : slices.starts) {
    for (std::int64_t i = 0; i < slices.length; ++i) targets.push_back(start + i);
  }
  return targets;
}

void defineIndexing(Movements& all) {
  all.insert({{"gather", gather<slicesAlongAxis>},
              {"gatherElements", gather<slicesOfElements>},
              {"gatherND", gather<slicesAtCoordinates>},
              {"scatterElements", scatter},
              {"scatterND", scatter}});
}

}  // namespace nnconform::reference
