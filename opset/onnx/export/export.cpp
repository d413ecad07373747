#include "opset/onnx/export.h"

#include "opset/onnx/export/narrow.h"
#include "opset/onnx/export/type_constraints.h"
#include "opset/onnx/export/writers.h"
#include "opset/require.h"

namespace nnconform {

ExportedModel exportOnnx(const Graph& graph) {
  static const onnx::Writers kWriters = [] {
    onnx::Writers all = onnx::arithmeticWriters();
    all.merge(onnx::layerWriters());
    all.merge(onnx::movementWriters());
    return all;
  }();
  const Graph narrowed = onnx::satisfyTypeConstraints(onnx::narrow(graph, kWriters));
  return onnx::GraphWriter(narrowed).write([](onnx::GraphWriter& writer) {
    const auto found = kWriters.find(writer.node().op->name);
    if (found == kWriters.end()) {
      fail(ErrorKind::NotSupportedError, "{} has no ONNX form", writer.node().op->name);
    }
    found->second(writer);
  });
}

}  // namespace nnconform
