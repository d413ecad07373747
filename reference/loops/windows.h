#pragma once

// The loop for operators whose results each depend on a small patch of one plane of the input.

#include <array>
#include <functional>

#include "reference/loops/elements.h"

namespace nnconform::reference {

/// Gives the input positions along spatial axis 0 or 1 that an output position reads.
using Reach = std::function<Run(int axis, std::int64_t position)>;

/// The part of a window that lies on the input, and not on padding.
Run clipWindow(std::int64_t start, std::int64_t size, std::int64_t dilation,
               std::int64_t inputSize);

/// Gives a result from its position along the two spatial axes, and its patch by rows.
template <class T>
using PatchFormula = std::function<T(std::array<std::int64_t, 2>, const Row<T>&)>;

template <class T>
void mapPatches(Pass<T>& pass, const Ints& axes, const Reach& reach,
                const PatchFormula<T>& formula) {
  const Shape& output = pass.outputShape();
  const Ints others = otherAxes(axes, 4);
  const Walk inputPlanes = Walk::along(pass.inputShape(0), others);
  const Walk outputPlanes = Walk::along(output, others);
  const Ints in = pick(stridesOf(pass.inputShape(0)), axes);
  const Ints out = pick(stridesOf(output), axes);
  const std::int64_t height = output[axes[0]];
  const std::int64_t width = output[axes[1]];
  std::vector<Run> columns;
  columns.reserve(width);
  for (std::int64_t x = 0; x < width; ++x) columns.push_back(reach(1, x));

  const std::int64_t cost = width * (1 + reach(0, 0).count * columns[0].count);
  pass.divide(inputPlanes.size() * height, cost, [&](std::int64_t first, std::int64_t end) {
    Ints offsets;
    std::vector<typename T::Stored> patch;
    std::vector<T> results(width);
    for (std::int64_t line = first; line < end; ++line) {
      const std::int64_t y = line % height;
      const std::int64_t plane = inputPlanes[line / height];
      const Run run = {outputPlanes[line / height] + y * out[0], width, out[1]};
      const Run rows = reach(0, y);
      for (std::int64_t x = 0; x < width; ++x) {
        if (!pass.wants(run[x])) continue;
        offsets.clear();
        for (std::int64_t i = 0; i < rows.count; ++i) {
          for (std::int64_t j = 0; j < columns[x].count; ++j) {
            offsets.push_back(plane + rows[i] * in[0] + columns[x][j] * in[1]);
          }
        }
        patch.resize(offsets.size());
        pass.gather(0, offsets, patch.data());
        results[x] = formula({y, x}, {patch.data(), std::ssize(patch)});
      }
      pass.store(0, run, results.data());
    }
  });
}

}  // namespace nnconform::reference
