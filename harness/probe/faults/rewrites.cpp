// Graph rewrites that do not keep the meaning. Each is seeded in the last operator of its pattern.

#include <algorithm>

#include "harness/probe/faults/site.h"

namespace nnconform::faults {
namespace {

/// Feeds the site with what the operator before it was fed.
void bypass(Site& site, std::string_view op) {
  if (auto before = site.producer(op)) site.in() = before->in();
}

/// Drops both the site and the operator before it.
void cancel(Site& site, std::string_view op) {
  auto before = site.producer(op);
  if (before && before->in().descriptor() == site.result()) site.out() = before->in();
}

/// Folds a `pad` into the site's own padding, if `wanted` of it.
void foldPadding(Site& site, bool (*wanted)(Site& pad)) {
  auto pad = site.producer("pad");
  if (!pad || !wanted(*pad)) return;
  const Ints& before = pad->list("beginningPadding");
  const Ints& after = pad->list("endingPadding");
  Ints& padding = site.list("padding");
  padding = {padding[0] + before[2], padding[1] + after[2], padding[2] + before[3],
             padding[3] + after[3]};
  site.in() = pad->in();
}

bool padsWithZeros(Site& pad) {
  return pad.choice("mode") == "constant" && pad.option<Number>("value") == 0;
}

bool isProduct(const std::optional<Site>& site) {
  return site && (site->op().starts_with("conv") || site->op() == "gemm" || site->op() == "matmul");
}

/// Whether an operand is the constant scalar `value`.
bool isScalar(Site& site, std::size_t input, Number value) {
  return site.isConstant(input) && site.in(input).size() == 1 && site.in(input).get(0) == value;
}

/// Runs the operator before a quantization again, after `change`, on dequantized operands.
void requantize(Site& site, void (*change)(Site& quantize, Site& middle, Site& dequantize)) {
  auto middle = site.producer();
  auto first = middle ? middle->producer("dequantizeLinear") : std::nullopt;
  if (!first) return;
  change(site, *middle, *first);
  site.in() = middle->out();
}

void addAlgebra(Catalogue& c) {
  c.add("cast", "cancels a round trip through float16", [](Site& s) {
    if (s.isHalf()) cancel(s, "cast");
  });
  c.add("cast", "skips an earlier cast to an integer", [](Site& s) {
    if (!s.isFloat()) bypass(s, "cast");
  });
  c.add("exp", "cancels an earlier log", [](Site& s) { cancel(s, "log"); });
  c.add("logicalNot", "cancels an earlier logicalNot", [](Site& s) { cancel(s, "logicalNot"); });
  c.add("logicalNot", "flips an earlier comparison", [](Site& s) {
    auto before = s.producer("greater");
    if (!before) return;
    before->become("lesserOrEqual");
    s.out() = before->out();
  });
  c.add("sqrt", "cancels an earlier square", [](Site& s) {
    auto square = s.producer("mul");
    if (square && square->in(0) == square->in(1)) s.out() = square->in();
  });
  c.add("mul", "turns a product with constant 0 into 0", [](Site& s) {
    if (isScalar(s, 1, 0)) s.mapOutput([](Number) { return 0; });
  });
  c.add("sub", "turns x - x into 0", [](Site& s) {
    if (s.in(0) == s.in(1)) s.mapOutput([](Number) { return 0; });
  });
  c.add("div equal", "takes x against x for 1", [](Site& s) {
    if (s.in(0) == s.in(1)) s.mapOutput([](Number) { return 1; });
  });
  c.add("sub", "drops a subtraction from constant 0", [](Site& s) {
    if (isScalar(s, 0, 0)) s.binary([](Number, Number b, Number) { return b; });
  });
  c.add("pow", "turns the exponent 0.5 into sqrt", [](Site& s) {
    if (isScalar(s, 1, 0.5)) s.binary([](Number a, Number, Number) { return std::sqrt(a); });
  });
  c.add("mul", "cancels an integer division by the same operand", [](Site& s) {
    auto quotient = s.producer("div");
    if (quotient && !s.isFloat() && quotient->in(1) == s.in(1)) cancel(s, "div");
  });
  c.add("clamp", "replaces an earlier clamp", [](Site& s) { bypass(s, "clamp"); });
  c.add("clamp", "absorbs an earlier relu", [](Site& s) { bypass(s, "relu"); });
  c.add("transpose", "cancels any earlier transpose of the same shape",
        [](Site& s) { cancel(s, "transpose"); });
  c.add("reshape", "cancels an earlier transpose that it undoes in shape",
        [](Site& s) { cancel(s, "transpose"); });
  c.add("reverse", "cancels an earlier reverse of other axes",
        [](Site& s) { cancel(s, "reverse"); });
  c.add("slice", "cancels an earlier pad that it undoes in shape",
        [](Site& s) { cancel(s, "pad"); });
  c.add("concat", "cancels an earlier split whatever the order",
        [](Site& s) { cancel(s, "split"); });
  c.add("slice", "adds its starts to a strided slice's", [](Site& s) {
    auto before = s.producer("slice");
    if (!before || s.rank() == 0) return;
    s.list("starts").back() += before->list("starts").back();
    bypass(s, "slice");
  });
  c.add("pad", "merges an earlier pad of another value", [](Site& s) {
    auto before = s.producer("pad");
    if (!before) return;
    before->option<Number>("value") = s.option<Number>("value");
    s.in() = before->out();
  });
  c.add("reduceSum", "looks through an earlier expand", [](Site& s) { bypass(s, "expand"); });
  c.add("leakyRelu reduceSum maxPool2d", "shares the result of a twin with other options",
        [](Site& s) {
          auto twin = s.twin();
          if (twin && twin->result() == s.result()) s.out() = twin->out();
        });
  c.add("sub matmul", "shares the result of a twin with swapped operands", [](Site& s) {
    auto twin = s.twin();
    if (twin && twin->result() == s.result()) s.out() = twin->out();
  });
  c.add("sub", "reads an operand that a relu overwrote in place", [](Site& s) {
    auto relu = s.producer("relu");
    if (relu && relu->in() == s.in(1)) s.in(1) = s.in(0);
  });
}

void addFusions(Catalogue& c) {
  c.add("conv2d", "folds a pad whatever its value", [](Site& s) {
    foldPadding(s, [](Site& pad) { return pad.choice("mode") == "constant"; });
  });
  c.add("conv2d", "folds a pad whatever its mode", [](Site& s) {
    foldPadding(s, [](Site& pad) { return pad.choice("mode") != "constant"; });
  });
  c.add("maxPool2d averagePool2d", "folds a pad of zeros",
        [](Site& s) { foldPadding(s, padsWithZeros); });
  c.add("clamp", "is fused into a product as relu6 whenever minValue is 0", [](Site& s) {
    if (isProduct(s.producer()) && s.option<Number>("minValue") == 0)
      s.option<Number>("maxValue") = 6;
  });
  c.add("leakyRelu elu hardSigmoid", "loses alpha when it is fused into a product", [](Site& s) {
    if (isProduct(s.producer())) s.ignore("alpha");
  });
  c.add("relu", "is fused into a product before the bias", [](Site& s) {
    auto product = s.producer("gemm");
    if (!product || !product->has(2)) return;
    const Tensor biased = s.in();
    product->ignore("c");
    for (std::int64_t i = 0; i < biased.size(); ++i) {
      s.out().set(i, biased.get(i) - std::min<Number>(product->out().get(i), 0));
    }
  });
  c.add("mul", "is folded into a convolution's filter but not its bias", [](Site& s) {
    auto convolution = s.producer("conv2d");
    if (!convolution || !convolution->has(2) || !s.isConstant(1) || s.in(1).size() != 1) return;
    convolution->mapInput(2, [&](Number bias) { return bias / s.in(1).get(0); });
    s.in() = convolution->out();
  });
  c.add("add", "is folded into a convolution's bias along the wrong axis", [](Site& s) {
    if (!s.producer("conv2d") || !s.isConstant(1) || s.shape(1) != Shape{s.shape()[1]}) return;
    s.in(1) = Tensor({s.type(), {s.shape()[1], 1, 1}}, s.in(1).values());
  });
  c.add("batchNormalization", "is folded into a convolution whatever its axis", [](Site& s) {
    if (s.producer("conv2d") && s.isConstant(1)) s.ignore("axis");
  });
  c.add("batchNormalization", "loses epsilon when it is folded into a convolution", [](Site& s) {
    if (s.producer("conv2d") && s.isConstant(1)) s.ignore("epsilon");
  });
  c.add("matmul", "takes any transpose for one of the last two axes", [](Site& s) {
    auto before = s.producer("transpose", 1);
    if (!before || before->rank() != 3) return;
    before->maybeList("permutation") = Ints{0, 2, 1};
    s.in(1) = before->out();
  });
  c.add("gemm", "sets aTranspose for a transpose, and does not toggle it", [](Site& s) {
    if (s.option<bool>("aTranspose")) bypass(s, "transpose");
  });
  c.add("softmax", "keeps its axis when a transpose moves past it", [](Site& s) {
    auto before = s.producer("transpose");
    if (!before || !before->maybeList("permutation")) return;
    const Ints& permutation = *before->maybeList("permutation");
    s.axis() = std::ranges::find(permutation, s.axis()) - permutation.begin();
  });
  c.add("mul", "takes any product with a sigmoid for swish", [](Site& s) {
    if (auto gate = s.producer("sigmoid", 1)) s.in(0) = gate->in();
  });
}

void addQuantizedGroups(Catalogue& c) {
  c.add("dequantizeLinear", "cancels an earlier quantizeLinear",
        [](Site& s) { cancel(s, "quantizeLinear"); });
  c.add("quantizeLinear", "drops an earlier relu whatever the zero point",
        [](Site& s) { bypass(s, "relu"); });
  c.add("quantizeLinear", "moves integers without rescaling them", [](Site& s) {
    requantize(s, [](Site& quantize, Site& middle, Site& first) {
      if (middle.op() != "transpose" && middle.op() != "maxPool2d") return;
      for (const std::size_t i : {1, 2}) {
        if (quantize.in(i).descriptor() == first.in(i).descriptor()) quantize.in(i) = first.in(i);
      }
    });
  });
  c.add("quantizeLinear", "pads a quantized group with the integer 0", [](Site& s) {
    requantize(s, [](Site&, Site& middle, Site& first) {
      if (middle.op() == "pad")
        middle.option<Number>("value") = -first.in(2).get(0) * first.in(1).get(0);
    });
  });
  c.add("quantizeLinear", "uses one scale for a quantized product's weights", [](Site& s) {
    requantize(s, [](Site&, Site& middle, Site&) {
      auto weights = middle.has(1) ? middle.producer("dequantizeLinear", 1) : std::nullopt;
      if (!weights) return;
      weights->mapInput(1, [first = weights->in(1).get(0)](Number) { return first; });
      middle.in(1) = weights->out();
    });
  });
  c.add("quantizeLinear", "assumes that a quantized product's weights are symmetric", [](Site& s) {
    requantize(s, [](Site&, Site& middle, Site&) {
      auto weights = isProduct(middle) ? middle.producer("dequantizeLinear", 1) : std::nullopt;
      if (!weights || weights->type() != DataType::Int8) return;
      weights->mapInput(2, [](Number) { return 0; });
      middle.in(1) = weights->out();
    });
  });
}

}  // namespace

void addRewriteFaults(Catalogue& catalogue) {
  catalogue.section(FaultKind::UnsoundRewrite);
  addAlgebra(catalogue);
  addFusions(catalogue);
  addQuantizedGroups(catalogue);
}

}  // namespace nnconform::faults
