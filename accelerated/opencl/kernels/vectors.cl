// Types and operations that are the same for scalars and for vectors of any width.
//
// The host defines these before every program:
//   LANES                the elements that a work-item handles at once: 1, 4, 8 or 16
//   GROUP                the work-items in a work-group
//   RUN                  the most consecutive results that a work-item gathers for the tail
//   FLOAT_SOURCE         whether the primitive reads floats
//   FLOAT_RESULT         whether it gives floats
//   ALIGNED              whether each vector lies within one row of a view, and a consecutive one
//                        starts at a multiple of LANES. A GPU then moves it in one instruction.
//   SPECIALIZED          whether the fields that decide which code runs are literals
//   PARAMETERS, PLAN     the kernel's parameters, and the initializer of its `Plan` from them
// Any field of a plan may be a literal, so everything is inlined, and the unused paths fold away.

#pragma OPENCL FP_CONTRACT OFF

#define FUNCTION static inline __attribute__((always_inline))
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define UNROLLED _Pragma("unroll")

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

#if LANES == 1
#define WIDE(name) name
#define readLanes(from) (*(from))
#define writeLanes(value, to) (*(to) = (value))
#define firstLane(x) (x)
#else
#define WIDE(name) JOIN(name, LANES)
#define readLanes(from) WIDE(vload)(0, from)
#define writeLanes(value, to) WIDE(vstore)(value, 0, to)
#define firstLane(x) (x).s0
#endif

// PoCL's `any` branches on each pair of lanes. Packed into one integer, they take one test.
#if LANES == 1
#define anyOf(mask) ((mask) != 0)
#elif LANES == 4
#define anyOf(mask) (as_uint(convert_char4(mask)) != 0)
#elif LANES == 8
#define anyOf(mask) (as_ulong(convert_char8(mask)) != 0)
#else
#define anyOf(mask) (as_ulong(convert_char8((mask).lo | (mask).hi)) != 0)
#endif

#define AS(type, x) WIDE(as_##type)(x)
#define CONVERT(type, x) WIDE(convert_##type)(x)

typedef WIDE(float) Float;
typedef WIDE(uint) Bits;
typedef WIDE(int) Mask;
/// An integer of any type, extended to 64 bits. Where the type is a literal, compilers narrow it.
typedef WIDE(ulong) Integer;

#if FLOAT_SOURCE
typedef float Element;
typedef Float Elements;
#else
typedef ulong Element;
typedef Integer Elements;
#endif

#if FLOAT_RESULT
typedef float Result;
typedef Float Results;
#else
typedef ulong Result;
typedef Integer Results;
#endif

#define LANES_1 0
#define LANES_4 0, 1, 2, 3
#define LANES_8 LANES_4, 4, 5, 6, 7
#define LANES_16 LANES_8, 8, 9, 10, 11, 12, 13, 14, 15
/// Each lane's own number.
#define LANE ((Bits)(JOIN(LANES_, LANES)))

/// The run-time values in a plan.
typedef struct {
  uint at[WORDS];
} Words;

/// A number below 2^31, and what divides by it with a multiplication (Granlund and Montgomery,
/// "Division by invariant integers using multiplication", 1994).
typedef struct {
  uint value;
  uint multiplier;
  uint shift;
} Divisor;

/// Removes the lowest digit from a mixed-radix number below 2^31, and returns that digit.
FUNCTION uint takeDigit(uint* number, Divisor radix) {
  const uint whole = *number;
  *number = (uint)((ulong)whole * radix.multiplier >> 31) >> radix.shift;
  return whole - *number * radix.value;
}

FUNCTION Bits takeDigits(Bits* number, Divisor radix) {
  const Bits whole = *number;
  *number = CONVERT(uint, CONVERT(ulong, whole) * (ulong)radix.multiplier >> 31) >> radix.shift;
  return whole - *number * radix.value;
}
