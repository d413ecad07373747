// The vocabulary of functions.inl, where a value is a group of `kGroup` vectors. The includer sets
// that. A group interleaves independent chains of instructions, which a processor cannot find by
// itself across a polynomial of a dozen dependent steps.

constexpr Index kRun = kGroup * kLanes;

// NOLINTBEGIN(google-explicit-constructor): a literal stands for a group, as in OpenCL C.
struct Float {
  static constexpr Index kCount = kRun;

  Float() = default;
  FUNCTION Float(float value) { UNROLLED for (Vector& part : v) part = hn::Set(kFloatTag, value); }

  template <class T>
  static FUNCTION Float load(const T* from) {
    Float result;
    UNROLLED for (Index i = 0; i < kGroup; ++i) result.v[i] =
        loadLanes(kFloatTag, from + i * kLanes);
    return result;
  }
  template <class T>
  FUNCTION void store(T* to) const {
    UNROLLED for (Index i = 0; i < kGroup; ++i) storeLanes(kFloatTag, v[i], to + i * kLanes);
  }

  Vector v[kGroup];
};

struct Bits {
  Bits() = default;
  FUNCTION Bits(std::uint32_t value) {
    UNROLLED for (BitsVector& part : v) part = hn::Set(kBitsTag, value);
  }

  BitsVector v[kGroup];
};
// NOLINTEND(google-explicit-constructor)

struct Mask {
  VectorMask v[kGroup];
};

/// Defines a function on groups from what it gives for part i.
#define NNCONFORM_EACH(Result, signature, part)                       \
  FUNCTION Result signature {                                         \
    Result result;                                                    \
    UNROLLED for (Index i = 0; i < kGroup; ++i) result.v[i] = (part); \
    return result;                                                    \
  }

// clang-format off
NNCONFORM_EACH(Float, operator+(Float x, Float y), x.v[i] + y.v[i])
NNCONFORM_EACH(Float, operator-(Float x, Float y), x.v[i] - y.v[i])
NNCONFORM_EACH(Float, operator*(Float x, Float y), x.v[i] * y.v[i])
NNCONFORM_EACH(Float, operator-(Float x), hn::Neg(x.v[i]))
NNCONFORM_EACH(Float, quotient(Float x, Float y), single::quotient(x.v[i], y.v[i]))
NNCONFORM_EACH(Float, mulAdd(Float x, Float y, Float z), single::mulAdd(x.v[i], y.v[i], z.v[i]))
NNCONFORM_EACH(Float, mulSub(Float x, Float y, Float z), single::mulSub(x.v[i], y.v[i], z.v[i]))
NNCONFORM_EACH(Float, atMost(Float x, Float y), single::atMost(x.v[i], y.v[i]))
NNCONFORM_EACH(Float, atLeast(Float x, Float y), single::atLeast(x.v[i], y.v[i]))
NNCONFORM_EACH(Float, nearest(Float x), single::nearest(x.v[i]))
NNCONFORM_EACH(Float, floorOf(Float x), single::floorOf(x.v[i]))
NNCONFORM_EACH(Float, ceilOf(Float x), single::ceilOf(x.v[i]))
NNCONFORM_EACH(Float, roundToHalf(Float x), single::roundToHalf(x.v[i]))
NNCONFORM_EACH(Float, sqrtOf(Float x), hn::Sqrt(x.v[i]))
NNCONFORM_EACH(Float, choose(Mask m, Float x, Float y), hn::IfThenElse(m.v[i], x.v[i], y.v[i]))
NNCONFORM_EACH(Float, fromBits(Bits x), single::fromBits(x.v[i]))
NNCONFORM_EACH(Float, fromSigned(Bits x), single::fromSigned(x.v[i]))

NNCONFORM_EACH(Bits, bitsOf(Float x), single::bitsOf(x.v[i]))
NNCONFORM_EACH(Bits, operator+(Bits x, Bits y), x.v[i] + y.v[i])
NNCONFORM_EACH(Bits, operator-(Bits x, Bits y), x.v[i] - y.v[i])
NNCONFORM_EACH(Bits, operator*(Bits x, Bits y), x.v[i] * y.v[i])
NNCONFORM_EACH(Bits, operator&(Bits x, Bits y), hn::And(x.v[i], y.v[i]))
NNCONFORM_EACH(Bits, operator|(Bits x, Bits y), hn::Or(x.v[i], y.v[i]))
NNCONFORM_EACH(Bits, operator^(Bits x, Bits y), hn::Xor(x.v[i], y.v[i]))
NNCONFORM_EACH(Bits, operator<<(Bits x, Bits y), hn::Shl(x.v[i], y.v[i]))
NNCONFORM_EACH(Bits, operator>>(Bits x, Bits y), hn::Shr(x.v[i], y.v[i]))
NNCONFORM_EACH(Bits, operator<<(Bits x, int count), hn::ShiftLeftSame(x.v[i], count))
NNCONFORM_EACH(Bits, operator>>(Bits x, int count), hn::ShiftRightSame(x.v[i], count))

NNCONFORM_EACH(Mask, operator==(Float x, Float y), x.v[i] == y.v[i])
NNCONFORM_EACH(Mask, operator<(Float x, Float y), x.v[i] < y.v[i])
NNCONFORM_EACH(Mask, operator<=(Float x, Float y), x.v[i] <= y.v[i])
NNCONFORM_EACH(Mask, operator>(Float x, Float y), x.v[i] > y.v[i])
NNCONFORM_EACH(Mask, operator>=(Float x, Float y), x.v[i] >= y.v[i])
NNCONFORM_EACH(Mask, operator==(Bits x, Bits y), hn::RebindMask(kFloatTag, x.v[i] == y.v[i]))
NNCONFORM_EACH(Mask, operator<(Bits x, Bits y), hn::RebindMask(kFloatTag, x.v[i] < y.v[i]))
NNCONFORM_EACH(Mask, operator&(Mask x, Mask y), hn::And(x.v[i], y.v[i]))
NNCONFORM_EACH(Mask, operator|(Mask x, Mask y), hn::Or(x.v[i], y.v[i]))
NNCONFORM_EACH(Mask, inverted(Mask x), hn::Not(x.v[i]))
// clang-format on

FUNCTION bool allOf(Mask m) {
  UNROLLED for (Index i = 1; i < kGroup; ++i) m.v[0] = hn::And(m.v[0], m.v[i]);
  return hn::AllTrue(kFloatTag, m.v[0]);
}

/// A mask that is inverted only if something other than `anyOf` needs it.
struct Negation {
  FUNCTION operator Mask() const { return inverted(of); }  // NOLINT(google-explicit-constructor)
  Mask of;
};
FUNCTION Negation operator!(Mask m) { return {m}; }
FUNCTION bool anyOf(Negation m) { return !allOf(m.of); }

FUNCTION Float magnitude(Float x) { return fromBits(bitsOf(x) & 0x7fffffffU); }

FUNCTION Bits chooseBits(Mask m, Bits x, Bits y) {
  return bitsOf(choose(m, fromBits(x), fromBits(y)));
}

FUNCTION bool anyOf(Mask m) {
  UNROLLED for (Index i = 1; i < kGroup; ++i) m.v[0] = hn::Or(m.v[0], m.v[i]);
  return !hn::AllFalse(kFloatTag, m.v[0]);
}

/// From 16-bit halves, which is all that every instruction set can multiply without loss.
FUNCTION Bits mulHigh(Bits x, Bits y) {
  const Bits mixed = (x >> 16) * (y & 0xffffU) + (((x & 0xffffU) * (y & 0xffffU)) >> 16);
  const Bits other = (x & 0xffffU) * (y >> 16) + (mixed & 0xffffU);
  return (x >> 16) * (y >> 16) + (mixed >> 16) + (other >> 16);
}

/// The two orders differ only for zeros and NaN, where their union has the sign or is NaN.
FUNCTION Float minOf(Float a, Float b) {
  return fromBits(bitsOf(atMost(a, b)) | bitsOf(atMost(b, a)));
}

FUNCTION Float maxOf(Float a, Float b) { return -minOf(-a, -b); }

/// `maxOf`, for a bound that is neither NaN nor -0.
FUNCTION Float raisedTo(Float x, Float low) { return choose(x <= low, low, x); }

FUNCTION Float clampOf(Float x, Float low, Float high) { return atMost(raisedTo(x, low), high); }

#include "accelerated/compiler/functions.inl"
