#include "reference/movement/movement.h"

#include "opset/operators/resample.h"

namespace nnconform::reference {
namespace {

const Movements& copies() {
  static const Movements kCopies = [] {
    Movements all;
    defineCopies(all);
    defineIndexing(all);
    return all;
  }();
  return kCopies;
}

}  // namespace

bool onlyCopies(const Node& node) {
  if (node.op->name == "resample2d") {
    return node.options.as<Resample2dOptions>().mode == Interpolation::NearestNeighbor;
  }
  return copies().contains(node.op->name);
}

bool evaluateMovement(const Site& site, const NodeTensors& tensors) {
  static const Movements kDiscrete = [] {
    Movements all;
    defineDiscrete(all);
    return all;
  }();
  const Movements& table = onlyCopies(site.node) ? copies() : kDiscrete;
  const auto found = table.find(site.node.op->name);
  if (found == table.end()) return false;
  found->second(site, tensors);
  return true;
}

}  // namespace nnconform::reference
