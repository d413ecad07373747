#include "reference/loops/elements.h"

#include "opset/operators/normalization.h"

namespace nnconform::reference {

Readings broadcasting(const Site& site) {
  const Shape& output = site.outputShape();
  Readings readings;
  for (std::size_t i = 0; i < site.node.inputs.size(); ++i) {
    readings.push_back({Walk(output, broadcastStrides(site.inputShape(i), output))});
  }
  return readings;
}

Readings blockwise(const Site& site) {
  const Shape& shape = site.inputShape(0);
  const Shape& blocks = site.inputShape(1);
  const Ints blockStrides = stridesOf(blocks);
  // Each axis splits into the block's number and the place within the block.
  Shape split;
  Ints strides;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    split.insert(split.end(), {blocks[axis], shape[axis] / blocks[axis]});
    strides.insert(strides.end(), {blockStrides[axis], 0});
  }
  Readings readings(site.node.inputs.size(), {Walk(split, strides)});
  readings.front() = {Walk(shape, stridesOf(shape))};
  return readings;
}

Readings pointwiseReadings(const Site& site) {
  if (site.node.op->name.ends_with("uantizeLinear")) return blockwise(site);
  if (site.node.op->name != "batchNormalization") return broadcasting(site);
  const Shape& shape = site.outputShape();
  Ints alongAxis(shape.size(), 0);
  alongAxis[site.options<BatchNormalizationOptions>().axis] = 1;
  Readings readings(site.node.inputs.size(), {Walk(shape, alongAxis)});
  readings.front() = {Walk(shape, stridesOf(shape))};
  return readings;
}

}  // namespace nnconform::reference
