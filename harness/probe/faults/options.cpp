// Options and optional operands that are dropped, defaulted or misread.

#include <algorithm>

#include "harness/probe/faults/site.h"
#include "opset/operators/recurrent.h"

namespace nnconform::faults {
namespace {

void addScalarOptions(Catalogue& c) {
  c.add("elu leakyRelu", "takes alpha 0 for absent", [](Site& s) {
    if (s.option<double>("alpha") == 0) s.ignore("alpha");
  });
  c.add("hardSigmoid gemm", "takes beta 0 for absent", [](Site& s) {
    if (s.option<double>("beta") == 0) s.ignore("beta");
  });
  c.add("elu hardSigmoid", "drops the sign of alpha",
        [](Site& s) { s.option<double>("alpha") = std::abs(s.option<double>("alpha")); });
  c.add("linear leakyRelu gemm", "holds alpha as a float16",
        [](Site& s) { s.option<double>("alpha") = toHalf(s.option<double>("alpha")); });
  c.add("linear", "ignores beta when alpha is 1", [](Site& s) {
    if (s.option<double>("alpha") == 1) s.ignore("beta");
  });
  c.add("gemm", "ignores alpha when there is no c", [](Site& s) {
    if (!s.has(2)) s.ignore("alpha");
  });
  c.add("gemm", "scales c by alpha too",
        [](Site& s) { s.option<double>("beta") *= s.option<double>("alpha"); });
  c.add("gemm", "ignores aTranspose for a square matrix", [](Site& s) { s.ignore("aTranspose"); });
  c.add("batchNormalization layerNormalization instanceNormalization", "takes epsilon 0 for absent",
        [](Site& s) { s.option<double>("epsilon") == 0 ? s.ignore("epsilon") : void(); });
  c.add("batchNormalization layerNormalization instanceNormalization", "defaults epsilon to 1e-6",
        [](Site& s) {
          if (s.option<double>("epsilon") == 1e-5) s.option<double>("epsilon") = 1e-6;
        });
  c.add("batchNormalization layerNormalization instanceNormalization",
        "ignores the bias when there is no scale",
        [](Site& s) { s.has(s.input("scale")) ? void() : s.ignore("bias"); });
  c.add("clamp", "takes a maxValue of 0 for absent", [](Site& s) {
    if (s.option<Number>("maxValue") == 0) s.ignore("maxValue");
  });
  c.add("pad", "ignores its value for integers", [](Site& s) {
    if (!s.isFloat()) s.ignore("value");
  });
  c.add("pad", "repeats the edge for reflection at rank 5 and up", [](Site& s) {
    if (s.rank() >= 5 && s.choice("mode") == "reflection") s.choose("mode", "edge");
  });
  c.add("triangular", "takes a diagonal past the matrix for 0", [](Site& s) {
    if (s.option<std::int32_t>("diagonal") >= s.shape().back()) s.ignore("diagonal");
  });
  c.add("triangular", "overflows when it adds the diagonal to the row", [](Site& s) {
    auto& diagonal = s.option<std::int32_t>("diagonal");
    if (diagonal == INT32_MAX) diagonal = INT32_MIN;
  });
  c.add("cumulativeSum", "ignores exclusive when reversed", [](Site& s) {
    if (s.option<bool>("reversed")) s.ignore("exclusive");
  });
  c.add("argMax argMin", "writes int32 indices into an int64 output", [](Site& s) {
    if (s.result().dataType == DataType::Int64) s.skipFrom((s.out().size() + 1) / 2);
  });
  c.add("dequantizeLinear quantizeLinear", "ignores a zero point that is not constant",
        [](Site& s) { s.mapInput(2, [&](Number z) { return s.isConstant(2) ? z : 0; }); });
}

void addAxisOptions(Catalogue& c) {
  c.add("reduceL1 reduceL2 reduceLogSum reduceSumSquare", "copies its input for empty axes",
        [](Site& s) {
          if (s.maybeList("axes") == Ints{}) s.unary([](Number x, Number) { return x; });
        });
  c.add("reduceSum reduceProduct reduceLogSumExp reverse layerNormalization",
        "takes empty axes for absent", [](Site& s) {
          if (s.maybeList("axes") == Ints{}) s.ignore("axes");
        });
  c.add("layerNormalization", "sorts the axes but not the scale", [](Site& s) {
    if (s.maybeList("axes")) std::ranges::sort(*s.maybeList("axes"));
  });
  c.add("reduceMean reduceMax", "takes its axes as one run", [](Site& s) {
    std::optional<Ints>& axes = s.maybeList("axes");
    if (axes && !axes->empty())
      axes = axisRange(std::ranges::min(*axes), std::ranges::max(*axes) + 1);
  });
  c.add("softmax", "flattens the axes after its own", [](Site& s) {
    const std::int64_t outer = elementCount(std::span(s.shape()).first(s.axis()));
    s.buildOne([&](Call call) {
      call.inputs[0] = reshape(call[0], {outer, s.in().size() / outer});
      *std::get<std::int64_t*>(call.options.fields().front().value) = 1;
      return call[0].builder().add(call).front();
    });
  });
  c.add("batchNormalization", "finds its axis by the size of the mean", [](Site& s) {
    s.axis() = std::ranges::find(s.shape(), s.in(1).size()) - s.shape().begin();
  });
  c.add("transpose", "applies the inverse permutation at rank 5 and up", [](Site& s) {
    std::optional<Ints>& permutation = s.maybeList("permutation");
    if (!permutation || s.rank() < 5) return;
    const Ints given = *permutation;
    for (std::int64_t axis = 0; axis < s.rank(); ++axis) (*permutation)[given[axis]] = axis;
  });
  c.add("slice", "ignores the strides of outer axes", [](Site& s) {
    std::optional<Ints>& strides = s.maybeList("strides");
    if (strides && !strides->empty()) std::fill(strides->begin(), strides->end() - 1, 1);
  });
  c.add("resample2d", "sorts the axes but not the sizes",
        [](Site& s) { std::ranges::sort(s.list("axes")); });
  c.add("resample2d", "prefers scales to sizes", [](Site& s) {
    if (s.option<std::vector<float>>("scales") != std::vector<float>{1, 1}) s.ignore("sizes");
  });
  c.add("resample2d", "takes the nearest for 8-bit integers", [](Site& s) {
    if (!s.isFloat()) s.ignore("mode");
  });
}

void addRecurrentOptions(Catalogue& c) {
  c.add("gru gruCell lstm lstmCell", "ignores the recurrent bias when there is no bias",
        [](Site& s) { s.has(s.input("bias")) ? void() : s.ignore("recurrentBias"); });
  c.add("gru gruCell lstm lstmCell", "ignores the layout for constant weights",
        [](Site& s) { s.isConstant(1) ? s.ignore("layout") : void(); });
  c.add("gru gruCell", "ignores resetAfter for constant weights",
        [](Site& s) { s.isConstant(2) ? s.ignore("resetAfter") : void(); });
  c.add("lstm lstmCell", "ignores the peephole weights",
        [](Site& s) { s.ignore("peepholeWeight"); });
  c.add("lstm lstmCell", "orders the peephole weights by the layout", [](Site& s) {
    const std::size_t peephole = s.input("peepholeWeight");
    if (!s.has(peephole) || s.choice("layout") != "ifgo") return;
    const std::int64_t gateBytes = s.option<std::int64_t>("hiddenSize") * byteSize(s.type());
    const auto second = s.in(peephole).bytes().begin() + gateBytes;
    std::swap_ranges(second, second + gateBytes, second + gateBytes);
  });
  c.add("lstm lstmCell", "uses its second activation for the third", [](Site& s) {
    auto& activations = s.option<std::vector<Activation>>("activations");
    activations[2] = activations[1];
  });
  c.add("gru lstm", "ignores the activations when it runs both ways",
        [](Site& s) { s.choice("direction") == "both" ? s.ignore("activations") : void(); });
  c.add("lstm", "ignores the initial cell state when there is no hidden one", [](Site& s) {
    if (!s.has(LstmInput::kHidden)) s.ignore("initialCellState");
  });
  c.add("gru lstm", "stores a backward sequence in the order computed", [](Site& s) {
    if (s.choice("direction") != "backward" || !s.option<bool>("returnSequence")) return;
    const std::span bytes = s.out(s.op() == "gru" ? 1 : 2).bytes();
    const std::int64_t step = std::ssize(bytes) / s.shape()[0];
    std::ranges::reverse(bytes);
    for (auto at = bytes.begin(); at != bytes.end(); at += step) std::reverse(at, at + step);
  });
  c.add("lstm lstmCell", "clips the cell state at 10", [](Site& s) {
    s.mapInput(s.input(s.op() == "lstm" ? "initialCellState" : "cellState"),
               [](Number x) { return std::clamp<Number>(x, -10, 10); });
  });
}

}  // namespace

void addOptionFaults(Catalogue& catalogue) {
  catalogue.section(FaultKind::IgnoredOption);
  addScalarOptions(catalogue);
  addAxisOptions(catalogue);
  addRecurrentOptions(catalogue);
}

}  // namespace nnconform::faults
