// The float32 element-wise algorithms, written once in the common subset of C++ and OpenCL C.
//
// The includer defines this vocabulary, for scalars or for vectors of any width. A literal may
// stand wherever a Float or a Bits is an argument.
//
//   FUNCTION                what precedes a function's definition
//   Float                   float32, with + - *, negation and comparisons; IEEE, never contracted
//   Bits                    uint32, with + - * & | ^, shifts by a count or by Bits, == and <
//   Mask                    what a comparison gives, with & | and !
//   anyOf(m)                whether m holds in some lane
//   choose(m, a, b)         m ? a : b, of Floats; chooseBits is the same of Bits
//   bitsOf(x), fromBits(b)  the same bits as the other type
//   fromSigned(b)           the value of b as an int32, rounded to a Float
//   mulHigh(a, b)           the high half of the product of two Bits
//   mulAdd(a, b, c)         a * b + c, rounded once; mulSub is a * b - c
//   quotient(a, b)          a / b, correctly rounded
//   magnitude(x)            |x|
//   nearest(x)              the nearest whole number, ties to even
//   atMost(x, limit)        x > limit ? limit : x, so NaN stays; atLeast is its mirror
//   minOf, maxOf, clampOf   `Op::Min`, `Op::Max` and `Op::Clamp`
//
// A branch on anyOf only skips work: no lane's result depends on its neighbours.
//
// Each function is within 4 ULP over the whole domain, and docs/simd.md gives the worst error of
// each. Polynomials are minimax fits of the function's relative error, rounded term by term.

// Adding this rounds a value below 2^22 to a whole number, which the low bits then hold.
#define ROUNDING_SHIFT 0x1.8p23f
// The same, but the low bits hold the exponent field of 2 to that power.
#define BIASED_SHIFT (ROUNDING_SHIFT + 127.0f)
#define SIGN_BIT 0x80000000u
// ln 2 in two parts. The first has 15 bits, so its product with any exponent is exact.
#define LN2_HIGH 0x1.62e4p-1f
#define LN2_LOW 0x1.7f7d1cp-20f
#define LN2 0x1.62e43p-1f
#define LOG2_E 0x1.715476p0f
// pi / 2 in three parts.
#define HALF_PI_HIGH 0x1.921fb6p0f
#define HALF_PI_MIDDLE (-0x1.777a5cp-25f)
#define HALF_PI_LOW (-0x1.ee59dap-50f)

// Selection: all exact.

/// `x`, which is not negative, with the sign of `model`.
FUNCTION Float signedLike(Float x, Float model) {
  return fromBits(bitsOf(x) | (bitsOf(model) & SIGN_BIT));
}

FUNCTION Float signOf(Float x) { return choose(x > 0.0f, 1.0f, choose(x < 0.0f, -1.0f, 0.0f)); }

// Rational functions.

FUNCTION Float preluOf(Float x, Float slope) { return choose(x < 0.0f, x * slope, x); }

FUNCTION Float quantizeOf(Float x, Float scale, Float zeroPoint) {
  const Float steps = nearest(quotient(x, scale));
  return choose(magnitude(steps) >= 0.0f, steps, 0.0f) + zeroPoint;
}

/// Beyond 2^26 the result rounds to 1, and the bound keeps infinity from giving NaN.
FUNCTION Float softsignOf(Float x) {
  const Float size = atMost(magnitude(x), 0x1p26f);
  return signedLike(quotient(size, size + 1.0f), x);
}

FUNCTION Float hardSwishOf(Float x) {
  const Float bounded = atLeast(x, -3.0f);
  return bounded * (atMost(bounded + 3.0f, 6.0f) * 0x1.555556p-3f);
}

// The exponential family. Each writes its exponent as n ln 2 + r, and keeps n in `shifted`, which
// is n + ROUNDING_SHIFT.

FUNCTION Float shiftedExponent(Float x) { return mulAdd(x, LOG2_E, ROUNDING_SHIFT); }

FUNCTION Float remainderOfExponent(Float x, Float shifted) {
  const Float n = shifted - ROUNDING_SHIFT;
  return mulAdd(n, -LN2_LOW, mulAdd(n, -LN2_HIGH, x));
}

/// (e^r - 1 - r) / r^2, for |r| up to ln(2) / 2.
FUNCTION Float expCurvature(Float r) {
  Float p = mulAdd(r, 0x1.6b718p-10f, 0x1.1227b8p-7f);
  p = mulAdd(p, r, 0x1.555718p-5f);
  p = mulAdd(p, r, 0x1.5554bp-3f);
  return mulAdd(p, r, 0x1.fffffep-2f);
}

/// e^r on the same range, with one term fewer.
FUNCTION Float expNearZero(Float r) {
  Float p = mulAdd(r, 0x1.0fa432p-7f, 0x1.573b96p-5f);
  p = mulAdd(p, r, 0x1.555a7ap-3f);
  p = mulAdd(p, r, 0x1.fffdc2p-2f);
  return mulAdd(mulAdd(p, r, 0x1.fffff6p-1f), r, 1.0f);
}

/// x 2^n, where x and the result are normal.
FUNCTION Float scaleNormal(Float x, Float shifted) {
  return fromBits(bitsOf(x) + (bitsOf(shifted) << 23));
}

/// x 2^n for |n| up to 252, in two factors so that it overflows and underflows as it should.
FUNCTION Float scaleAny(Float x, Float shifted) {
  const Bits both = bitsOf(shifted) - bitsOf(ROUNDING_SHIFT) + 254u;
  const Bits first = both >> 1;
  return x * fromBits(first << 23) * fromBits((both - first) << 23);
}

/// e^(x + tail) for any x, where `tail` is finite and tiny. Below -104 it is 0, and above 89
/// infinite.
FUNCTION Float expAnywhere(Float x, Float tail) {
  const Float bounded = atMost(atLeast(x, -104.0f), 89.0f);
  const Float shifted = shiftedExponent(bounded);
  return scaleAny(expNearZero(remainderOfExponent(bounded, shifted) + tail), shifted);
}

/// e^x for |x| below 87.
FUNCTION Float expNormal(Float x) {
  const Float shifted = shiftedExponent(x);
  return scaleNormal(expNearZero(remainderOfExponent(x, shifted)), shifted);
}

FUNCTION Float expOf(Float x) {
  return anyOf(!(magnitude(x) < 87.0f)) ? expAnywhere(x, 0.0f) : expNormal(x);
}

/// `expOf` with a cheaper test, for an x that is not above 0.
FUNCTION Float expOfNonPositive(Float x) {
  return anyOf(!(x > -87.0f)) ? expAnywhere(x, 0.0f) : expNormal(x);
}

/// e^x - 1 for |x| up to 20, or NaN. There the error of a one-part ln 2 is small enough.
FUNCTION Float expm1Bounded(Float x) {
  const Float shifted = mulAdd(x, LOG2_E, BIASED_SHIFT);
  const Float r = mulAdd(shifted - BIASED_SHIFT, -LN2, x);
  const Float power = fromBits(bitsOf(shifted) << 23);
  // Written so that -0 stays -0.
  return mulSub(power, mulAdd(expCurvature(r), r, 1.0f) * r, 1.0f - power);
}

FUNCTION Float sigmoidOf(Float x) {
  const Float e = expOfNonPositive(fromBits(bitsOf(x) | SIGN_BIT));
  return quotient(choose(x < 0.0f, e, 1.0f), e + 1.0f);
}

/// From 10 on, the result rounds to 1.
FUNCTION Float tanhOf(Float x) {
  const Float t = expm1Bounded(atMost(atLeast(x + x, -20.0f), 20.0f));
  return quotient(t, t + 2.0f);
}

FUNCTION Float eluOf(Float x, Float alpha) {
  return choose(x < 0.0f, alpha * expm1Bounded(atLeast(x, -20.0f)), x);
}

/// max(x, 0) + ln(1 + e^-|x|).
FUNCTION Float softplusOf(Float x) {
  const Float e = expOfNonPositive(fromBits(bitsOf(x) | SIGN_BIT));
  Float p = mulAdd(e, 0x1.5fa0dap-8f, -0x1.eca398p-6f);
  p = mulAdd(p, e, 0x1.44707ap-4f);
  p = mulAdd(p, e, -0x1.19af8ep-3f);
  p = mulAdd(p, e, 0x1.884554p-3f);
  p = mulAdd(p, e, -0x1.fd1368p-3f);
  p = mulAdd(p, e, 0x1.5535dep-2f);
  p = mulAdd(p, e, -0x1.ffff14p-2f);
  return atLeast(x, 0.0f) + mulAdd(p * e, e, e);
}

/// 1 - e^(-a - a p(a)) with a = |x|: one formula for every a. From 4 on it rounds to 1.
FUNCTION Float erfOf(Float x) {
  const Float a = atMost(magnitude(x), 4.0f);
  Float p = mulAdd(a, -0x1.54eeap-15f, 0x1.8efcbp-12f);
  p = mulAdd(p, a, -0x1.47c196p-10f);
  p = mulAdd(p, a, -0x1.b3d0c6p-13f);
  p = mulAdd(p, a, 0x1.3c97aep-6f);
  p = mulAdd(p, a, -0x1.a52152p-4f);
  p = mulAdd(p, a, -0x1.45f296p-1f);
  p = mulAdd(p, a, -0x1.06ebaep-3f);
  return signedLike(magnitude(expm1Bounded(mulAdd(p, a, -a))), x);
}

/// max(x, 0) - a Phi(-a) with a = |x|, which never cancels. The second term is
/// u p(u - 1/2) e^(-a^2 / 2) with u = a / (a + 3), and is 0 from 14.5 on.
FUNCTION Float geluOf(Float x) {
  const Float a = atMost(magnitude(x), 14.5f);
  const Float u = quotient(a, a + 3.0f);
  const Float v = u - 0.5f;
  Float p = mulAdd(v, 0x1.e15876p-6f, -0x1.a70f6ep-5f);
  p = mulAdd(p, v, -0x1.f6cfcap-4f);
  p = mulAdd(p, v, 0x1.0950ap-4f);
  p = mulAdd(p, v, 0x1.c73038p-3f);
  p = mulAdd(p, v, -0x1.56bd7ep-3f);
  p = mulAdd(p, v, -0x1.8327f2p-2f);
  p = mulAdd(p, v, 0x1.d7134p-1f);
  p = mulAdd(p, v, -0x1.04c72ap+0f);
  p = mulAdd(p, v, 0x1.754a76p-1f) * u;

  // The square enters the remainder unrounded: near 14, its rounding alone would cost 60 ULP.
  const Float negativeHalf = a * -0.5f;
  const Float shifted = shiftedExponent(negativeHalf * a);
  const Float n = shifted - ROUNDING_SHIFT;
  const Float r = mulAdd(n, -LN2_LOW, mulAdd(negativeHalf, a, n * -LN2_HIGH));
  p = mulAdd(p, mulAdd(expCurvature(r) * r, r, r), p);
  const Mask isOrdinary = bitsOf(a) - bitsOf(0x1p-120f) < bitsOf(13.0f) - bitsOf(0x1p-120f);
  if (!anyOf(!isOrdinary)) return atLeast(x, -0.0f) - scaleNormal(p, shifted);
  // Below 2^-120 the result rounds to x / 2, and a device may flush the subnormal u to zero.
  return choose(a < 0x1p-120f, x * 0.5f, atLeast(x, -0.0f) - scaleAny(p, shifted));
}

// Logarithms and powers.

FUNCTION Mask isPositiveNormal(Float x) { return bitsOf(x) - 0x00800000u < 0x7f000000u; }

/// Writes a positive finite x as m 2^exponent, with m within a factor of sqrt(2) of 1.
FUNCTION Float splitExponent(Float x, Float* exponent) {
  Float bias = 128.0f;
  if (anyOf(x < 0x1p-126f)) {
    bias = choose(x < 0x1p-126f, 152.0f, bias);
    x = choose(x < 0x1p-126f, x * 0x1p24f, x);
  }
  const Bits rootHalf = 0x3f3504f3u;
  const Bits moved = bitsOf(x) - rootHalf + (128u << 23);
  *exponent = fromSigned(moved >> 23) - bias;
  return fromBits((moved & 0x007fffffu) + rootHalf);
}

/// `finite` where x is positive and finite, and otherwise IEEE's logarithm.
FUNCTION Float withLogLimits(Float x, Float finite) {
  if (!anyOf(!isPositiveNormal(x))) return finite;
  const Float limit = choose(x == 0.0f, -INFINITY, choose(x < 0.0f, NAN, x));
  return choose((x > 0.0f) & (x < INFINITY), finite, limit);
}

FUNCTION Float logOf(Float x) {
  Float exponent = 0.0f;
  const Float f = splitExponent(x, &exponent) - 1.0f;
  Float p = mulAdd(f, 0x1.660904p-4f, -0x1.251ap-3f);
  p = mulAdd(p, f, 0x1.31821ep-3f);
  p = mulAdd(p, f, -0x1.535994p-3f);
  p = mulAdd(p, f, 0x1.98d2b6p-3f);
  p = mulAdd(p, f, -0x1.0004b2p-2f);
  p = mulAdd(p, f, 0x1.5556f4p-2f);
  p = mulAdd(p, f, -0x1.fffffap-2f);
  return withLogLimits(x, mulAdd(exponent, LN2, mulAdd(p * f, f, f)));
}

/// ln x as the result plus `*tail`, to about 33 bits: a power multiplies its error by up to 104.
/// With s = (m - 1) / (m + 1), ln m is 2s + 2s^3 / 3 + s^5 p(s^2). Each "Low" is a rounding error.
FUNCTION Float logWithTail(Float x, Float* tail) {
  Float exponent = 0.0f;
  const Float m = splitExponent(x, &exponent);
  const Float sum = m + 1.0f;
  const Float inverse = quotient(1.0f, sum);
  const Float s = (m - 1.0f) * inverse;
  const Float sLow = mulAdd(s, (sum - 1.0f) - m, mulAdd(-s, sum, m - 1.0f)) * inverse;
  const Float square = s * s;
  const Float cube = square * s;
  const Float cubeLow = mulAdd(mulAdd(s, s, -square), s, mulAdd(square, s, -cube));
  const Float twoThirds = 0x1.555556p-1f;
  const Float third = cube * twoThirds;

  Float p = mulAdd(mulAdd(square, 0x1.dfa1b8p-3f, 0x1.24527ep-2f), square, 0x1.999ap-2f);
  p = mulAdd(p, square, -0x1.555556p-26f);  // What `twoThirds` lacks.
  Float low = mulAdd(cubeLow, twoThirds, mulAdd(cube, twoThirds, -third));
  low = mulAdd(sLow, mulAdd(square, 2.0f, 2.0f), low);
  const Float series = mulAdd(s, 2.0f, third);
  low = low + (mulAdd(s, 2.0f, -series) + third);
  const Float high = mulAdd(exponent, LN2_HIGH, series);
  low = low + (mulAdd(exponent, LN2_HIGH, -high) + series);
  low = mulAdd(exponent, LN2_LOW, mulAdd(cube, p, low));

  const Float total = high + low;
  *tail = (high - total) + low;
  return withLogLimits(x, total);
}

/// C99's pow.
FUNCTION Float powOf(Float x, Float y) {
  Float logTail = 0.0f;
  const Float logHead = logWithTail(magnitude(x), &logTail);
  const Float z = y * logHead;
  const Float zTail = mulAdd(y, logTail, mulAdd(y, logHead, -z));
  Float power = expAnywhere(z, choose(magnitude(z) < 104.0f, zTail, 0.0f));
  if (anyOf(!(bitsOf(x) < SIGN_BIT))) {
    const Mask whole = nearest(y) == y;
    const Mask odd = whole & !(nearest(y * 0.5f) == y * 0.5f);
    power = choose((x == -1.0f) & whole, 1.0f, power);
    power = choose(odd, signedLike(power, x), power);
    power = choose((x < 0.0f) & (x > -INFINITY) & !whole, NAN, power);
  }
  return choose((x == 1.0f) | (y == 0.0f), 1.0f, power);
}

// Trigonometry. An angle is written as k pi / 2 + r, with |r| up to pi / 4.

/// Word `index` of the binary fraction of 2 / pi, counted from 1. Word 0 is the whole part.
FUNCTION Bits wordOfTwoOverPi(Bits index) {
  Bits word = chooseBits(index == 1u, 0xa2f9836eu, 0u);
  word = chooseBits(index == 2u, 0x4e441529u, word);
  word = chooseBits(index == 3u, 0xfc2757d1u, word);
  word = chooseBits(index == 4u, 0xf534ddc0u, word);
  word = chooseBits(index == 5u, 0xdb629599u, word);
  word = chooseBits(index == 6u, 0x3c439041u, word);
  return chooseBits(index == 7u, 0xfe5163abu, word);
}

/// The 32 bits of 2 / pi that end at bit `last` of its fraction.
FUNCTION Bits bitsOfTwoOverPi(Bits last) {
  const Bits shift = last & 31u;
  const Bits next = wordOfTwoOverPi((last >> 5) + 1u);
  return (wordOfTwoOverPi(last >> 5) << shift) | (next >> 1 >> (31u - shift));
}

/// Payne and Hanek's reduction, for a from 2^15 on. It multiplies the significand by the 96 bits of
/// 2 / pi that matter, for quarter turns with 62 fraction bits. A float32 cancels at most 30.
FUNCTION Float reduceHugeAngle(Float a, Bits* k) {
  const Bits significand = (bitsOf(a) & 0x007fffffu) | 0x00800000u;
  const Bits last = (bitsOf(a) >> 23) - 56u;
  const Bits middle = bitsOfTwoOverPi(last - 32u);
  const Bits carried = mulHigh(significand, bitsOfTwoOverPi(last));
  const Bits low = significand * middle + carried;
  Bits high = significand * bitsOfTwoOverPi(last - 64u) + mulHigh(significand, middle);
  high = high + chooseBits(low < carried, 1u, 0u);
  *k = (high + (1u << 29)) >> 30;
  high = high - (*k << 30);

  // Three pieces of at most 24 bits convert exactly.
  const Float first = fromSigned(high & 0xffffff00u) * 0x1p-30f;
  const Float second = fromSigned(((high & 0xffu) << 16) | (low >> 16)) * 0x1p-46f;
  const Float head = first + second;
  const Float tail = mulAdd(fromSigned(low & 0xffffu), 0x1p-62f, (first - head) + second);
  const Float r = mulAdd(head, HALF_PI_HIGH, mulAdd(head, HALF_PI_MIDDLE, tail * HALF_PI_HIGH));
  return choose(a < INFINITY, r, NAN);
}

/// For an angle that is not negative. Only the two low bits of k mean anything.
FUNCTION Float reduceAngle(Float a, Bits* k) {
  const Float shifted = mulAdd(a, 0x1.45f306p-1f, ROUNDING_SHIFT);
  const Float n = ROUNDING_SHIFT - shifted;
  const Float r = mulAdd(n, HALF_PI_LOW, mulAdd(n, HALF_PI_MIDDLE, mulAdd(n, HALF_PI_HIGH, a)));
  *k = bitsOf(shifted);
  const Mask huge = a >= 0x1p15f;
  if (!anyOf(huge)) return r;
  Bits hugeK = 0u;
  const Float hugeR = reduceHugeAngle(a, &hugeK);
  *k = chooseBits(huge, hugeK, *k);
  return choose(huge, hugeR, r);
}

/// The sine of k pi / 2 + r.
FUNCTION Float sineInQuadrant(Float r, Bits k) {
  const Float z = r * r;
  const Float p = mulAdd(mulAdd(z, -0x1.991fccp-13f, 0x1.1106cep-7f), z, -0x1.555544p-3f);
  const Float q = mulAdd(mulAdd(z, 0x1.99e0fep-16f, -0x1.6c0c1ap-10f), z, 0x1.55554ap-5f);
  const Float sine = mulAdd(p * z, r, r);
  const Float cosine = mulAdd(mulAdd(q, z, -0.5f), z, 1.0f);
  return fromBits(bitsOf(choose((k & 1u) == 0u, sine, cosine)) ^ ((k << 30) & SIGN_BIT));
}

/// An odd function's value at x, from its value at |x|.
FUNCTION Float mirrored(Float value, Float x) {
  return fromBits(bitsOf(value) ^ (bitsOf(x) & SIGN_BIT));
}

FUNCTION Float sinOf(Float x) {
  Bits k = 0u;
  const Float r = reduceAngle(magnitude(x), &k);
  return mirrored(sineInQuadrant(r, k), x);
}

FUNCTION Float cosOf(Float x) {
  Bits k = 0u;
  const Float r = reduceAngle(magnitude(x), &k);
  return sineInQuadrant(r, k + 1u);
}

FUNCTION Float tanOf(Float x) {
  Bits k = 0u;
  const Float r = reduceAngle(magnitude(x), &k);
  return mirrored(quotient(sineInQuadrant(r, k), sineInQuadrant(r, k + 1u)), x);
}

// Shorter forms, for a result that is at once rounded to float16. Each is off by under 0.4 of that
// type's ULP before the rounding.

/// e^x for x from -80 to 80, or NaN.
FUNCTION Float expRoughly(Float x) {
  const Float shifted = mulAdd(x, LOG2_E, BIASED_SHIFT);
  const Float r = mulAdd(shifted - BIASED_SHIFT, -LN2, x);
  const Float p = mulAdd(mulAdd(r, 0x1.5247d2p-3f, 0x1.021e76p-1f), r, 0x1.000ce4p+0f);
  return mulAdd(p, r, 1.0f) * fromBits(bitsOf(shifted) << 23);
}

FUNCTION Float expForHalf(Float x) { return expRoughly(atMost(atLeast(x, -80.0f), 80.0f)); }

FUNCTION Float sigmoidForHalf(Float x) { return quotient(1.0f, expForHalf(-x) + 1.0f); }

/// A rational function, whose value at 4.6 rounds to 1.
FUNCTION Float tanhForHalf(Float x) {
  const Float a = atMost(atLeast(x, -4.6f), 4.6f);
  const Float z = a * a;
  return quotient(mulAdd(mulAdd(z, 0x1.782556p-11f, 0x1.a9a706p-4f), z, 1.0f) * a,
                  mulAdd(mulAdd(z, 0x1.b32afep-7f, 0x1.bf9918p-2f), z, 1.0f));
}

/// As `geluOf`, with a polynomial for the logarithm of Phi(-a). From 6 on, the second term is 0.
FUNCTION Float geluForHalf(Float x) {
  const Float a = atMost(magnitude(x), 6.0f);
  Float p = mulAdd(a, -0x1.d17e0cp-13f, 0x1.0895dap-8f);
  p = mulAdd(p, a, -0x1.11d9fep-5f);
  p = mulAdd(p, a, -0x1.496efep-2f);
  p = mulAdd(p, a, -0x1.97d4acp-1f);
  return atLeast(x, -0.0f) - a * expRoughly(mulAdd(p, a, -0x1.62ef2ep-1f));
}
