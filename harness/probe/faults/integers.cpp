// Faults of integer arithmetic, conversion and rounding.

#include <algorithm>

#include "harness/probe/faults/site.h"
#include "opset/require.h"

namespace nnconform::faults {
namespace {

void mapIntegers(Site& site, Number (*map)(Number)) {
  for (std::size_t i = 0; i < site.inputCount(); ++i) {
    if (site.has(i) && site.in(i).dataType() == site.type() && !site.isFloat())
      site.mapInput(i, map);
  }
}

/// A quantization with one scale, whose quotient is rounded by `round`.
void quantizeWith(Site& site, Number (*round)(Number quotient, Number zeroPoint)) {
  if (site.in(1).size() != 1) return;
  site.unary([&](Number x, Number y) {
    return std::isfinite(x) ? round(x / site.in(1).get(0), site.in(2).get(0)) : y;
  });
}

void addWidths(Catalogue& c) {
  c.section(FaultKind::IntegersThroughFloats);
  c.add(
      "add sub mul div max min abs neg relu prelu clamp equal notEqual greater lesserOrEqual "
      "where argMax reduceSum reduceMax reduceL1 cumulativeSum maxPool2d gather pad",
      "passes integers through float32", [](Site& s) { mapIntegers(s, toFloat); });
  c.add("add div min greaterOrEqual lesser argMin reduceMin identity scatterND cast",
        "passes 64-bit integers through double", [](Site& s) { mapIntegers(s, toDouble); });
  c.add("pow reduceProduct reduceSumSquare", "computes integers in double", [](Site& s) {
    if (!s.isFloat()) s.mapOutput(toDouble);
  });
  c.add("mul equal sign concat tile expand reverse triangular", "keeps 32 bits of an int64",
        [](Site& s) {
          if (s.type() == DataType::Int64) mapIntegers(s, [](Number x) { return wrapped(x, 32); });
        });
  c.add("clamp", "holds its bounds as float32", [](Site& s) {
    for (const auto* bound : {"minValue", "maxValue"}) {
      s.option<Number>(bound) = toFloat(s.option<Number>(bound));
    }
  });
  c.add("pad", "holds its value as a double",
        [](Site& s) { s.option<Number>("value") = toDouble(s.option<Number>("value")); });
  c.add("argMax argMin", "holds its index in a float16", [](Site& s) {
    if (s.isHalf()) s.mapOutput(toHalf);
  });

  c.section(FaultKind::IntegerTrap);
  c.add("div", "traps on the lowest integer over -1", [](Site& s) {
    s.binary([&](Number a, Number b, Number y) {
      if (s.isFloat() || a != lowest(s.type()) || b != -1) return y;
      fail(ErrorKind::OperationError, "floating point exception");
    });
  });
  c.add("div", "abandons an integer tensor at a zero divisor", [](Site& s) {
    bool abandoned = false;
    s.binary(
        [&](Number, Number b, Number y) { return (abandoned |= !s.isFloat() && b == 0) ? 0 : y; });
  });
  c.add("greater lesser max min div reduceMax argMin", "reads uint32 as signed", [](Site& s) {
    if (s.type() != DataType::Uint32) return;
    s.buildOne([&](Call call) {
      for (Operand& x : call.inputs) x = cast(x, DataType::Int32);
      return cast(call[0].builder().add(call).front(), s.result().dataType);
    });
  });
  c.add("greater lesser", "tests the sign of an integer difference", [](Site& s) {
    if (s.type() != DataType::Int32) return;
    s.binary([](Number a, Number b, Number y) { return wrapped(a - b, 32) == a - b ? y : 1 - y; });
  });
  c.addStrict("add", "saturates integers", [](Site& s) {
    s.binary([&](Number a, Number b, Number y) { return s.isFloat() ? y : a + b; });
  });
  c.add("cast", "saturates from integer to integer", [](Site& s) {
    if (!s.isFloat()) s.unary([](Number x, Number) { return x; });
  });
  c.add("cast", "extends int8 with zeros", [](Site& s) {
    if (s.type() != DataType::Int8 || !kWideIntegers.contains(s.result().dataType)) return;
    s.unary([](Number x, Number) { return x < 0 ? x + 256 : x; });
  });
  c.add("cast", "reaches unsigned types through signed ones", [](Site& s) {
    const Number top = highest(s.result().dataType);
    if (!s.isFloat() || lowest(s.result().dataType) < 0 || top < UINT32_MAX) return;
    s.mapOutput([&](Number y) { return std::min(y, (top + 1) / 2); });
  });
  c.add("dequantizeLinear", "subtracts the zero point in 8 bits", [](Site& s) {
    if (s.type() != DataType::Int8 || s.in(1).size() != 1) return;
    s.unary([&](Number x, Number) { return wrapped(x - s.in(2).get(0), 8) * s.in(1).get(0); });
  });
  c.add("dequantizeLinear", "does not extend the sign of int4", [](Site& s) {
    if (s.type() != DataType::Int4 || s.in(1).size() != 1) return;
    s.unary([&](Number x, Number y) { return x < 0 ? y + 16 * s.in(1).get(0) : y; });
  });
  c.add("logicalAnd logicalOr logicalXor logicalNot where", "tests only the lowest bit",
        [](Site& s) {
          for (std::size_t i = 0; i < (s.op() == "where" ? 1 : s.inputCount()); ++i) {
            s.mapInput(i, [](Number x) { return std::fmod(x, Number{2}); });
          }
        });
  c.add("logicalAnd logicalOr logicalNot where", "takes a byte above 127 as false",
        [](Site& s) { s.mapInput(0, [](Number x) { return x > 127 ? 0 : x; }); });
  c.add("logicalXor", "tests whether the bytes differ",
        [](Site& s) { s.binary([](Number a, Number b, Number) { return a != b; }); });
}

void addRoundings(Catalogue& c) {
  c.section(FaultKind::WrongRounding);
  c.add("quantizeLinear", "truncates", [](Site& s) {
    quantizeWith(s, [](Number q, Number zero) { return std::trunc(q) + zero; });
  });
  c.add("quantizeLinear", "rounds ties away from zero", [](Site& s) {
    quantizeWith(s, [](Number q, Number zero) { return std::round(q) + zero; });
  });
  c.add("quantizeLinear", "adds the zero point before it rounds",
        [](Site& s) { quantizeWith(s, [](Number q, Number zero) { return q + zero; }); });
  c.add("quantizeLinear", "wraps instead of saturating", [](Site& s) {
    if (s.result().dataType != DataType::Int8) return;
    quantizeWith(s, [](Number q, Number zero) { return wrapped(std::rint(q) + zero, 8); });
  });
  c.add("quantizeLinear", "converts to int32 before it saturates", [](Site& s) {
    quantizeWith(
        s, [](Number q, Number zero) { return (q < 0x1p31 ? std::rint(q) : -0x1p31) + zero; });
  });
  c.add("quantizeLinear", "stops at -127",
        [](Site& s) { s.mapOutput([](Number y) { return y == -128 ? -127 : y; }); });
  c.add("roundEven", "rounds ties away from zero",
        [](Site& s) { s.unary([](Number x, Number) { return std::round(x); }); });
  c.add("roundEven", "adds and subtracts 2^23 whatever the size", [](Site& s) {
    s.unary([](Number x, Number) {
      return std::copysign(toFloat(toFloat(std::abs(x) + 0x1p23) - 0x1p23), x);
    });
  });
  c.add("floor ceil roundEven", "goes through int32", [](Site& s) {
    s.mapOutput([](Number y) { return std::abs(y) >= 0x1p31 && std::isfinite(y) ? -0x1p31 : y; });
  });
  c.add("floor", "is one too low for negative whole numbers",
        [](Site& s) { s.unary([](Number x, Number y) { return x < 0 && x == y ? y - 1 : y; }); });
  c.add("ceil", "is floor plus one",
        [](Site& s) { s.unary([](Number x, Number) { return std::floor(x) + 1; }); });
  c.add("div", "floors integers", [](Site& s) {
    if (s.isFloat()) return;
    s.binary([](Number a, Number b, Number y) { return a * b < 0 && y * b != a ? y - 1 : y; });
  });
  c.add("div", "shifts by a constant power of two", [](Site& s) {
    if (s.isFloat() || !s.isConstant(1)) return;
    s.binary([](Number a, Number b, Number y) {
      return b > 1 && toBits(b, 1) == b ? std::floor(a / b) : y;
    });
  });
  c.add("cast", "rounds floats to the nearest integer", [](Site& s) {
    if (s.isFloat()) s.unary([](Number x, Number) { return x; });
  });
  c.add("cast", "truncates to float16", [](Site& s) {
    if (s.result().dataType != DataType::Float16) return;
    s.unary([](Number x, Number y) {
      return std::abs(y) > std::abs(x) && std::isnormal(y) ? toBits(y * (1 - 0x1.8p-11), 11) : y;
    });
  });
  c.add("cast", "rounds float16 ties away from zero", [](Site& s) {
    if (s.result().dataType != DataType::Float16) return;
    s.unary([](Number x, Number) { return x * (1 + 0x1p-40); });
  });
  c.add("cast", "saturates at the greatest float16", [](Site& s) {
    if (s.result().dataType != DataType::Float16) return;
    s.unary([](Number x, Number y) {
      return std::isfinite(x) ? std::clamp<Number>(y, -65504, 65504) : y;
    });
  });
  c.addStrict("clamp", "truncates fractional integer bounds", [](Site& s) {
    if (!s.isFloat()) s.option<Number>("minValue") = std::trunc(s.option<Number>("minValue"));
  });
  c.addStrict("add mul", "rounds float32 results toward zero", [](Site& s) {
    if (s.type() != DataType::Float32) return;
    s.binary([&](Number a, Number b, Number y) -> Number {
      if (std::isinf(y)) return y;
      const Number exact = s.op() == "add" ? a + b : a * b;
      return std::abs(y) > std::abs(exact) ? std::nextafter(static_cast<float>(y), 0.0F) : y;
    });
  });
}

}  // namespace

void addIntegerFaults(Catalogue& catalogue) {
  addWidths(catalogue);
  addRoundings(catalogue);
}

}  // namespace nnconform::faults
