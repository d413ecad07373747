// The product of each line of floats. Exponents are summed apart from the significands, so no
// partial product overflows or underflows, in whatever order the factors are combined.

typedef struct {
  Tail tail;
  Lines lines;
} Plan;

/// significand * 2^exponent. The significand's magnitude is from 1 to 2, or 0, infinite or NaN.
typedef struct {
  Float significand;
  WIDE(long) exponent;
} ScaledFloat;

FUNCTION ScaledFloat splitFloat(Float x) {
  const Mask isSubnormal = magnitude(x) < FLT_MIN;
  x *= choose(isSubnormal, 0x1p24f, 1.0f);
  const Mask isNormal = isPositiveNormal(magnitude(x));
  const Bits exponent = (bitsOf(x) >> 23 & 255U) - chooseBits(isSubnormal, 127 + 24, 127);
  const ScaledFloat split = {
      choose(isNormal, fromBits((bitsOf(x) & 0x807fffffU) | bitsOf(1.0f)), x),
      CONVERT(long, AS(int, exponent))};
  return split;
}

FUNCTION ScaledFloat multiplyScaled(ScaledFloat a, ScaledFloat b) {
  ScaledFloat product = {a.significand * b.significand, a.exponent + b.exponent};
  const Mask carries = magnitude(product.significand) >= 2.0f;
  product.significand *= choose(carries, 0.5f, 1.0f);
  product.exponent += AS(long, truth(carries));
  return product;
}

/// The product of all lanes, in every lane.
FUNCTION ScaledFloat multiplyLanes(ScaledFloat x) {
  ScaledFloat product = splitFloat(combineLanes(MULTIPLY, FLOAT32, x.significand));
  long exponents[LANES];
  writeLanes(x.exponent, exponents);
  UNROLLED for (int i = 0; i < LANES; ++i) product.exponent += exponents[i];
  return product;
}

KERNEL multiply_lines(PARAMETERS) {
  const Plan plan = {PLAN};
  const Lines* lines = &plan.lines;
  const Line line = findLine(lines);
  const uint span = spanOf(lines);
  ScaledFloat product = splitFloat(toFloat(1.0f));
  for (uint i = line.slice * span; i < line.length; i += lines->slices * span) {
    const Bits index = lines->along ? i + LANE : (Bits)i;
    const Float factor = choose(index < line.length, loadLine(lines, &line, i), 1.0f);
    product = multiplyScaled(product, splitFloat(factor));
  }
  if (LANES > 1 && lines->along) product = multiplyLanes(product);

#if GROUP > 1
  local ScaledFloat shared[GROUP];
  local ScaledFloat* own = shared + get_local_id(0);
  *own = product;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint slice = 1; line.slice == 0 && slice < lines->slices; ++slice) {
    product = multiplyScaled(product, own[slice * distanceOfSlices(lines)]);
  }
#endif

  // `scaleAny` takes exponents up to 252, where any significand has overflowed or underflowed.
  const Float exponent = atMost(atLeast(CONVERT(float, product.exponent), -252.0f), 252.0f);
  finishLine(&plan.tail, lines, &line, scaleAny(product.significand, exponent + ROUNDING_SHIFT));
}
