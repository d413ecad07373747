#pragma once

// Each family builds ONNX operators from WebNN's, by the definitions in ONNX's docs/Operators.md.

#include <functional>
#include <map>
#include <optional>
#include <string_view>

#include "opset/onnx/import/node_reader.h"

namespace nnconform::onnx {

/// Gives a node's outputs. It may leave out trailing ones that WebNN cannot compute.
using Lowering = std::function<Operands(NodeReader&)>;
using Lowerings = std::map<std::string_view, Lowering>;

Lowerings attentionLowerings();
Lowerings elementwiseLowerings();
Lowerings indexingLowerings();
Lowerings matrixLowerings();
Lowerings normalizationLowerings();
Lowerings quantizationLowerings();
Lowerings recurrentLowerings();
Lowerings reductionLowerings();
Lowerings resizeLowerings();
Lowerings shapeLowerings();
Lowerings windowLowerings();

const Lowerings& allLowerings();

/// Gives the output of an operator that is always known at build time, or nothing if it is empty.
using Generator = std::optional<Tensor> (*)(NodeReader&);
const std::map<std::string_view, Generator>& allGenerators();

// What the families share.

/// `x` in float32 if it is float16, and otherwise as it is. A formula of several steps is computed
/// so, and cast back, lest a step or a constant overflow or round in float16.
Operand widenFloat16(const Operand& x);
/// The same, unless float16 holds each of `attributes`. ONNX's attributes are float32, and WebNN
/// rounds an option to the type of its operator's input.
Operand widenForAttributes(const Operand& x, std::initializer_list<double> attributes);
/// If the first input is float16, runs `lowering` on widened inputs and casts its outputs back.
Lowering computeInFloat32(Lowering lowering);

Operand select(const Operand& condition, const Operand& ifTrue, const Operand& ifFalse);
Operand sumOver(const Operand& x, const Ints& axes);
/// Pads one axis with `value`.
Operand padAxis(const Operand& x, std::int64_t axis, std::int64_t before, std::int64_t after,
                Number value = 0);
/// A one-dimensional operand, shaped to broadcast along `axis` of a tensor of that rank.
Operand alongAxis(const Operand& list, std::int64_t axis, std::int64_t rank);
/// NumPy's `matmul`, which takes vectors too.
Operand matrixProduct(const Operand& a, const Operand& b);
/// The node's Conv of these operands.
Operand convolve(NodeReader& node, const Operand& input, const Operand& filter,
                 const Operand& bias);

}  // namespace nnconform::onnx
