#pragma once

#include "opset/onnx/export/writers.h"

namespace nnconform::onnx {

/// An equal graph within the part of WebNN that maps onto ONNX operator by operator:
///
/// - Layouts are nchw, oihw and iohw, and gates are in ONNX's order.
/// - Pools round down, and pad by less than their window.
/// - Normalizations have all their parameters, and run along the axes that ONNX's do.
/// - Reductions name at least one axis, and no scalar is moved about.
/// - A linear `resample2d` is along axes 2 and 3, or 1 and 2.
/// - There is no cell, no peephole and no 32-bit zero point but 0.
/// - Any other operator that has no writer, such as `linear`, is decomposed.
Graph narrow(const Graph& graph, const Writers& writers);

}  // namespace nnconform::onnx
