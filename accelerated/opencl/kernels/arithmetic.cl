// The operations of the compiler's expressions, and the vocabulary of its float functions. No
// built-in with a loose error bound decides a result.

#define toFloat(x) ((Float)(x))
#define choose(mask, a, b) ((mask) ? (Float)(a) : (Float)(b))
#define chooseBits(mask, a, b) ((mask) ? (Bits)(a) : (Bits)(b))
#define chooseInteger(mask, a, b) (CONVERT(long, mask) ? (Integer)(a) : (Integer)(b))
#define bitsOf(x) AS(uint, (Float)(x))
#define fromBits(b) AS(float, (Bits)(b))
#define fromSigned(b) CONVERT(float, AS(int, (Bits)(b)))
#define mulHigh(a, b) CONVERT(uint, CONVERT(ulong, (Bits)(a)) * CONVERT(ulong, (Bits)(b)) >> 32)
#define mulAdd(a, b, c) fma((Float)(a), (Float)(b), (Float)(c))
#define mulSub(a, b, c) mulAdd(a, b, -(c))
#define magnitude(x) fromBits(bitsOf(x) & 0x7fffffffU)
#define atMost(x, limit) lesserOf((Float)(x), (Float)(limit))
#define atLeast(x, limit) greaterOf((Float)(x), (Float)(limit))
#define quotient(a, b) quotientOf((Float)(a), (Float)(b))
/// A comparison's result as 0 or 1.
#define truth(mask) (CONVERT(ulong, mask) & 1UL)

FUNCTION Float lesserOf(Float x, Float limit) { return x > limit ? limit : x; }
FUNCTION Float greaterOf(Float x, Float limit) { return x < limit ? limit : x; }
FUNCTION Mask isFinite(Float x) { return magnitude(x) < INFINITY; }

// Floats are ordered by a key: the bits of an int with the same order, in which -0 is below +0.
// Subtracting the number of negative NaNs wraps those around to the top, where the positive ones
// are. Unlike a float comparison, this orders subnormals on a device that flushes them.
#define NEGATIVE_NANS 0x7fffffU
FUNCTION Bits flipNegative(Bits x) { return x ^ AS(uint, AS(int, x) >> 31) >> 1; }
FUNCTION Float keyOf(Float x) { return fromBits(flipNegative(bitsOf(x)) - NEGATIVE_NANS); }
FUNCTION Float fromKey(Float key) { return fromBits(flipNegative(bitsOf(key) + NEGATIVE_NANS)); }

FUNCTION Float maxOf(Float a, Float b) { return AS(int, keyOf(a)) < AS(int, keyOf(b)) ? b : a; }
FUNCTION Float flipSign(Float x) { return fromBits(bitsOf(x) ^ 0x80000000U); }
FUNCTION Float minOf(Float a, Float b) { return flipSign(maxOf(flipSign(a), flipSign(b))); }

/// Also exact, and cheaper than two keys. Against a positive bound, floats are ordered as their
/// bits are as ints. Against a negative one, they are ordered in reverse of their bits as uints.
FUNCTION Float clampOf(Float x, Float low, Float high) {
  const Mask isLowNegative = AS(int, low) < 0;
  const Mask isHighNegative = AS(int, high) < 0;
  const Mask signedBits = min(max(AS(int, x), isLowNegative ? (Mask)INT_MIN : AS(int, low)),
                              isHighNegative ? (Mask)INT_MAX : AS(int, high));
  const Bits bits = min(max(AS(uint, signedBits), chooseBits(isHighNegative, bitsOf(high), 0)),
                        chooseBits(isLowNegative, bitsOf(low), UINT_MAX));
  return choose(x != x, x, fromBits(bits));
}

/// Floats from 2^23 up are whole, so adding that much rounds. PoCL's `rint` is five times as long.
FUNCTION Float nearest(Float x) {
  const Float rounded = magnitude(x) + 0x1p23f - 0x1p23f;
  return choose(magnitude(x) < 0x1p23f, fromBits(bitsOf(rounded) | (bitsOf(x) & 0x80000000U)), x);
}

#ifdef ROUNDS_DIVISION
FUNCTION Float quotientOf(Float a, Float b) { return a / b; }
FUNCTION Float squareRoot(Float x) { return sqrt(x); }
#else
// The device may be 3 ULP off. A Newton step on the exact residual leaves just over half an ULP.
// Scaling keeps the residual from underflowing, and the divisor's reciprocal normal.
FUNCTION Float quotientOf(Float a, Float b) {
  const Mask small = (magnitude(a) < 0x1p-80f) & (magnitude(b) < 0x1p70f);
  const Mask large = (magnitude(a) > 0x1p-80f) & (magnitude(b) > 0x1p120f);
  const Float scale = choose(small, 0x1p48f, choose(large, 0x1p-8f, 1.0f));
  a *= scale;
  b *= scale;
  const Float rough = a / b;
  const Float step = fma(-rough, b, a) / b;
  return choose(isFinite(step) & (step != 0.0f), rough + step, rough);
}

FUNCTION Float squareRoot(Float x) {
  const Mask small = x < 0x1p-80f;
  x *= choose(small, 0x1p48f, 1.0f);
  const Float rough = sqrt(x);
  const Float step = fma(-rough, rough, x) / (rough + rough);
  return choose(isFinite(step), rough + step, rough) * choose(small, 0x1p-24f, 1.0f);
}
#endif

// These two built-ins are exact, and need no extension.
FUNCTION Float fromHalf(WIDE(ushort) bits) { return WIDE(vload_half)(0, (const half*)&bits); }

FUNCTION WIDE(ushort) toHalf(Float x) {
  WIDE(ushort) bits;
  JOIN(WIDE(vstore_half), _rte)(x, 0, (half*)&bits);
  return bits;
}

/// As the host's `DataType`. Four-bit integers take a byte, and count as eight-bit ones.
enum DataType { FLOAT32, FLOAT16, INT64, UINT64, INT32, UINT32, INT8, UINT8 };

FUNCTION bool isSigned(int type) { return type == INT64 || type == INT32 || type == INT8; }

FUNCTION int widthOf(int type) {
  if (type == INT64 || type == UINT64) return 64;
  if (type == INT8 || type == UINT8) return 8;
  return type == FLOAT16 ? 16 : 32;
}

FUNCTION ulong highestOf(int type) { return ULONG_MAX >> (64 - widthOf(type) + isSigned(type)); }
FUNCTION ulong lowestOf(int type) { return isSigned(type) ? ~highestOf(type) : 0; }

/// Keeps the bits that `type` has, and extends them.
FUNCTION Integer wrap(int type, Integer x) {
  if (type == INT32) return CONVERT(ulong, AS(int, CONVERT(uint, x)));
  if (type == INT8) return CONVERT(ulong, AS(char, CONVERT(uchar, x)));
  return type == INT64 ? x : x & highestOf(type);
}

FUNCTION Mask isLess(int type, Integer a, Integer b) {
  return CONVERT(int, type == UINT64 ? a < b : AS(long, a) < AS(long, b));
}

FUNCTION Mask isNegative(int type, Integer x) { return isLess(type, x, (Integer)0); }
FUNCTION Mask isTrue(Integer x) { return CONVERT(int, x != 0UL); }

FUNCTION Integer integerMin(int type, Integer a, Integer b) {
  return chooseInteger(isLess(type, b, a), b, a);
}

FUNCTION Integer integerMax(int type, Integer a, Integer b) {
  return chooseInteger(isLess(type, a, b), b, a);
}

/// No lane divides by 0, or a signed number by -1: either can trap.
FUNCTION Integer integerQuotient(int type, Integer a, Integer b) {
  const Integer divisor = chooseInteger(isTrue(b), b, 1);
  const Integer dividend = chooseInteger(isTrue(b), a, 0);
  if (!isSigned(type)) return dividend / divisor;
  const Mask negative = isNegative(type, a);
  const Mask flips = isNegative(type, b);
  const Integer size = chooseInteger(negative, -dividend, dividend) /
                       chooseInteger(flips, -divisor, divisor);
  return chooseInteger(negative ^ flips, -size, size);
}

FUNCTION Integer integerPower(int type, Integer base, Integer exponent) {
  // Bases of 1 and -1 need only the exponent's lowest bit, which is right if it is negative too.
  const Mask vanishes = isNegative(type, exponent) & isTrue(base - 1UL) & isTrue(base + 1UL);
  Integer power = 1;
  for (; anyOf(isTrue(exponent)); exponent >>= 1, base *= base) {
    power = chooseInteger(isTrue(exponent & 1UL), power * base, power);
  }
  return chooseInteger(vanishes, 0, power);
}

FUNCTION Float integerToFloat(int type, Integer x) {
  return type == UINT64 ? CONVERT(float, x) : CONVERT(float, AS(long, x));
}

/// Saturates by itself, since PoCL's `convert_int_sat` does not turn NaN into 0.
FUNCTION Integer floatToInteger(int type, Float x) {
  const float end = 2.0f * (float)(highestOf(type) / 2 + 1);
  const Float inRange = choose(x < end, atLeast(x, isSigned(type) ? -end : 0.0f), 0.0f);
  const Integer truncated = type == UINT64  ? CONVERT(ulong, inRange)
                            : end > 0x1p31f ? AS(ulong, CONVERT(long, inRange))
                                            : CONVERT(ulong, CONVERT(int, inRange));
  return chooseInteger(x >= end, highestOf(type), truncated);
}
