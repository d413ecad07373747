// Faults of one kernel among several: they show only at some sizes, ranks or kinds of operand.

#include <algorithm>

#include "harness/probe/faults/site.h"
#include "opset/operators/layout.h"

namespace nnconform::faults {
namespace {

std::int64_t roundedDown(std::int64_t size, std::int64_t width) { return size / width * width; }

/// Gives each element the value at `source(index)`.
void reread(Tensor& tensor, const std::function<std::int64_t(std::int64_t)>& source) {
  const Tensor original = tensor;
  for (std::int64_t i = 0; i < tensor.size(); ++i) tensor.set(i, original.get(source(i)));
}

std::int64_t channelAxis(Site& site) {
  const bool convolves = site.op().starts_with("conv");
  return layoutPermutation(site.choice(convolves ? "inputLayout" : "layout"), "c").front();
}

void addTailsOfLoops(Catalogue& c) {
  c.section(FaultKind::BodyAndTail);
  c.add("abs neg ceil tan erf hardSigmoid softsign linear sub lesser logicalOr isNaN cast",
        "skips what is left after blocks of 32", [](Site& s) {
          if (s.out().size() > 32) s.skipFrom(roundedDown(s.out().size(), 32));
        });
  c.add("sqrt leakyRelu prelu notEqual logicalNot isInfinite where quantizeLinear",
        "skips the last vector of a multiple of 64", [](Site& s) {
          if (s.out().size() % 64 == 0) s.skipFrom(s.out().size() - 8);
        });
  c.add("exp gelu mul relu dequantizeLinear batchNormalization",
        "loses the odd element between two threads", [](Site& s) {
          if (s.out().size() > 16384 && s.out().size() % 2 == 1) s.skipFrom(s.out().size() - 1);
        });
  c.add("sigmoid add tile", "launches at most 65,535 items", [](Site& s) { s.skipFrom(65535); });
  c.add("tanh log reciprocal", "reads float16's last odd element as its neighbour", [](Site& s) {
    const std::int64_t last = s.in().size() - 1;
    if (s.isHalf() && last % 2 == 0 && last > 0) s.in().set(last, s.in().get(last - 1));
  });
  c.addStrict("relu", "keeps NaN only in the vector body", [](Site& s) {
    for (std::int64_t i = roundedDown(s.out().size(), 4); i < s.out().size(); ++i) {
      if (std::isnan(s.out().get(i))) s.out().set(i, 0);
    }
  });
  c.addStrict("maxPool2d", "keeps NaN only in whole groups of four channels", [](Site& s) {
    if (channelAxis(s) != 3) return;
    for (std::int64_t i = 0; i < s.in().size(); ++i) {
      const bool inTail = i % s.shape()[3] >= roundedDown(s.shape()[3], 4);
      if (inTail && std::isnan(s.in().get(i))) s.in().set(i, -INFINITY);
    }
  });
  c.add("roundEven", "rounds ties away from zero in the scalar tail", [](Site& s) {
    for (std::int64_t i = roundedDown(s.out().size(), 8); i < s.out().size(); ++i) {
      s.out().set(i, std::round(s.in().get(i)));
    }
  });
  c.add("reduceSum reduceMean reduceL1 reduceL2 reduceSumSquare reduceLogSum",
        "drops what is left of a long row after blocks of 256", [](Site& s) {
          if (s.rank() == 0 || s.shape().back() < 256) return;
          fillFrom(s.in(), -1, roundedDown(s.shape().back(), 256), 0);
        });
  c.add("reduceMax argMax reduceLogSumExp softmax", "misses the last of over 64 values",
        [](Site& s) {
          if (s.rank() == 0 || s.shape().back() <= 64 || s.shape().back() % 8 != 1) return;
          fillFrom(s.in(), -1, s.shape().back() - 1, lowest(s.type()));
        });
  c.add("reduceMin reduceProduct", "fills the lanes past a row's end with zeros", [](Site& s) {
    if (s.reducedCount() > 8 && s.reducedCount() % 8 != 0) {
      s.mapOutput([&](Number y) { return s.op() == "reduceMin" ? std::min<Number>(y, 0) : 0; });
    }
  });
  c.add("reduceMean", "divides by the padded length", [](Site& s) {
    const std::int64_t count = s.reducedCount();
    if (count > 1024) s.mapOutput([&](Number y) { return y * count / roundedDown(count + 3, 4); });
  });
  c.add("matmul gemm", "drops one term of a depth over 1,024", [](Site& s) {
    if (s.shape().back() > 1024) fillFrom(s.in(), -1, s.shape().back() - 1, 0);
  });
  c.add("matmul gemm", "skips the columns after whole tiles of 48", [](Site& s) {
    const std::int64_t columns = s.result().shape.back();
    if (columns > 48) s.skipFrom(roundedDown(columns, 48), -1);
  });
  c.add("matmul", "skips a fifth row that is left after tiles of 6", [](Site& s) {
    const std::int64_t rows = s.result().shape.end()[-2];
    if (rows > 6 && rows % 6 == 5) s.skipFrom(rows - 1, -2);
  });
  c.add("gemm", "adds c once for each block of 256 terms", [](Site& s) {
    const std::int64_t depth = s.shape()[s.option<bool>("aTranspose") ? 0 : 1];
    const std::int64_t blocks = (depth + 255) / 256;
    s.option<double>("beta") *= static_cast<double>(blocks);
  });
  c.add("conv2d convTranspose2d", "drops the input channels after blocks of 16", [](Site& s) {
    const std::int64_t channels = s.shape()[channelAxis(s)];
    if (channels > 16) fillFrom(s.in(), channelAxis(s), roundedDown(channels, 16), 0);
  });
  c.add("conv2d averagePool2d l2Pool2d instanceNormalization", "skips the last of 8n + 1 channels",
        [](Site& s) {
          const std::int64_t channels = s.result().shape[channelAxis(s)];
          if (channels > 8 && channels % 8 == 1) s.skipFrom(channels - 1, channelAxis(s));
        });
  c.add("cumulativeSum", "loses its carry between blocks of 1,024", [](Site& s) {
    const std::int64_t length = s.shape().back();
    if (s.axis() != s.rank() - 1 || length <= 1024) return;
    const Tensor sums = s.out();
    for (std::int64_t i = 0; i < sums.size(); ++i) {
      if (i % length >= 1024) s.out().set(i, sums.get(i) - sums.get(i - i % length % 1024 - 1));
    }
  });
  c.add("transpose", "skips the rows after whole tiles of 16", [](Site& s) {
    const std::int64_t rows = s.rank() < 2 ? 0 : s.result().shape.end()[-2];
    if (rows > 16) s.skipFrom(roundedDown(rows, 16), -2);
  });
  c.add("concat split slice pad gather", "copies rows of bytes in whole words", [](Site& s) {
    if (byteSize(s.type()) != 1 || s.result().rank() == 0 || s.result().shape.back() < 16) return;
    s.skipFrom(roundedDown(s.result().shape.back(), 4), -1);
  });
  c.add("gru lstm gruCell lstmCell", "drops the inputs after blocks of 8", [](Site& s) {
    if (s.shape().back() > 8) fillFrom(s.in(), -1, roundedDown(s.shape().back(), 8), 0);
  });
}

void addSecondPaths(Catalogue& c) {
  c.section(FaultKind::SecondCodePath);
  c.add("add greater where transpose pad reduceSum softmax gatherElements expand matmul",
        "ignores the outermost of six axes", [](Site& s) {
          if (s.result().rank() < 6) return;
          const std::int64_t inner = s.out().size() / s.result().shape[0];
          reread(s.out(), [&](std::int64_t i) { return i % inner; });
        });
  c.add("cos hardSwish min reshape reduceProduct", "writes nothing for a scalar", [](Site& s) {
    if (s.rank() == 0) s.skipFrom(0);
  });
  c.add("sub div pow lesser", "swaps its operands when the first is a scalar", [](Site& s) {
    if (s.in(0).size() == 1 && s.in(1).size() > 1) std::swap(s.in(0), s.in(1));
  });
  c.add("sub div greaterOrEqual", "swaps its operands when only the first is constant",
        [](Site& s) {
          if (s.isConstant(0) && !s.isConstant(1)) std::swap(s.in(0), s.in(1));
        });
  c.add("add mul max prelu logicalAnd", "broadcasts a column as if it were a row", [](Site& s) {
    const Shape& b = s.shape(1);
    if (b.size() != 2 || b[1] != 1 || s.shape() != Shape{b[0], b[0]}) return;
    s.in(1) = Tensor({s.type(), {1, b[0]}}, s.in(1).values());
  });
  c.add("gemm", "broadcasts a column of c as if it were a row", [](Site& s) {
    if (!s.has(2) || s.shape(2) != Shape{s.result().shape[1], 1}) return;
    s.in(2) = Tensor({s.type(), {s.in(2).size()}}, s.in(2).values());
  });
  c.add("prelu", "uses one value of a constant slope", [](Site& s) {
    if (s.isConstant(1)) reread(s.in(1), [](std::int64_t) { return 0; });
  });
  c.add("matmul", "packs only the first batch of constant weights", [](Site& s) {
    const std::int64_t matrix = s.shape(1).back() * s.shape(1).end()[-2];
    if (s.isConstant(1)) reread(s.in(1), [&](std::int64_t i) { return i % matrix; });
  });
  c.add("conv2d convTranspose2d", "drops a bias that is not constant",
        [](Site& s) { s.isConstant(2) ? void() : s.ignore("bias"); });
  c.add("conv2d convTranspose2d", "gives every group the first one's bias", [](Site& s) {
    const std::int64_t groups = s.option<std::int64_t>("groups");
    if (!s.has(2) || groups == s.in(2).size()) return;
    reread(s.in(2), [&](std::int64_t i) { return i % (s.in(2).size() / groups); });
  });
  c.add("conv2d convTranspose2d maxPool2d instanceNormalization resample2d",
        "repeats the first image of a batch", [](Site& s) {
          const std::int64_t image = s.in().size() / s.shape()[0];
          if (s.isHalf()) reread(s.in(), [&](std::int64_t i) { return i % image; });
        });
  c.add("quantizeLinear dequantizeLinear", "uses one zero point for all constant channels",
        [](Site& s) {
          if (s.isConstant(2)) reread(s.in(2), [](std::int64_t) { return 0; });
        });
  c.add("quantizeLinear dequantizeLinear", "takes the scales of a square's columns for its rows'",
        [](Site& s) {
          if (s.rank() != 2 || s.shape(1) != Shape{1, s.shape()[0]}) return;
          for (const std::size_t i : {1, 2}) {
            s.in(i) = Tensor({s.in(i).dataType(), {s.shape()[0], 1}}, s.in(i).values());
          }
        });
  c.add("dequantizeLinear", "drops the last of an odd number of four-bit values", [](Site& s) {
    if (kFourBitIntegers.contains(s.type())) s.skipFrom(roundedDown(s.out().size(), 2));
  });
  c.add("concat", "takes at most eight inputs", [](Site& s) {
    for (std::size_t i = 8; i < s.inputCount(); ++i) s.mapInput(i, [](Number) { return 0; });
  });
  c.add("split", "writes at most sixteen outputs", [](Site& s) {
    const auto* const count = std::get_if<std::int64_t>(&s.option<Splits>("splits"));
    if (count != nullptr && *count > 16) s.out(16) = Tensor(s.result(16));
  });
  c.add("reverse slice tile", "moves 64-bit elements as 32-bit ones", [](Site& s) {
    if (byteSize(s.type()) == 8) s.skipFrom((s.out().size() + 1) / 2);
  });
  c.add("transpose", "takes a result of the same shape for a copy", [](Site& s) {
    if (s.result().shape == s.shape()) s.out() = s.in();
  });
  c.add("floor sigmoid cast reduceMean", "folds a constant float16 input as if it were zeros",
        [](Site& s) {
          if (s.isConstant(0) && s.isHalf()) s.mapInput(0, [](Number) { return 0; });
        });
}

}  // namespace

void addCodePathFaults(Catalogue& catalogue) {
  addTailsOfLoops(catalogue);
  addSecondPaths(catalogue);
}

}  // namespace nnconform::faults
