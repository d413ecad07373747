// The instructions that involve an integer, as scalar functions. Highway lacks many of them for 8
// and 64 bits, so the compiler vectorizes these, for the same instruction set, in fixed-size runs.

using compiler::Op;

constexpr Index kScalarRun = NNCONFORM_PORTABLE ? 1 : 32;

template <auto Function, class Result, class... Arguments>
FUNCTION void mapScalarRow(Index columns, Result* HWY_RESTRICT result,
                           const Arguments* HWY_RESTRICT... arguments) {
  // Few processors convert between floats and 64-bit integers in vectors.
  constexpr bool kVectorizes =
      !(std::is_same_v<Result, float> && ((sizeof(Arguments) == 8) || ...));
  for (Index next = 0; next < columns; next += kScalarRun) {
    const Index start = std::min(next, columns - kScalarRun);
    if constexpr (kVectorizes) {
#pragma omp simd
      for (Index i = 0; i < kScalarRun; ++i) result[start + i] = Function(arguments[start + i]...);
    } else {
#pragma GCC unroll 8
      for (Index i = 0; i < kScalarRun; ++i) result[start + i] = Function(arguments[start + i]...);
    }
  }
}

template <auto Function, class Result, class... Arguments, std::size_t... I>
FUNCTION void mapScalarRows(const Tile* operands, Index rows, Index columns,
                            Result (*)(Arguments...), std::index_sequence<I...>) {
  for (Index row = 0; row < rows; ++row) {
    mapScalarRow<Function>(columns, operands[0].row<Result>(row),
                           operands[I + 1].template row<const Arguments>(row)...);
  }
}

template <class Result, class... Arguments>
constexpr auto argumentIndices(Result (*)(Arguments...)) {
  return std::index_sequence_for<Arguments...>();
}

template <auto Function>
void mapScalars(const Tile* operands, Index rows, Index columns) {
  mapScalarRows<Function>(operands, rows, columns, Function, argumentIndices(Function));
}

template <auto Function>
constexpr ElementKernel kScalarKernel = {mapScalars<Function>, kScalarRun};

using Flag = std::uint8_t;

// clang-format off
// Arithmetic is unsigned, where it wraps. Signed types share these kernels.
template <class U> FUNCTION U wrappingAdd(U a, U b) { return a + b; }
template <class U> FUNCTION U wrappingSub(U a, U b) { return a - b; }
template <class U> FUNCTION U wrappingMul(U a, U b) { return a * b; }
template <class U> FUNCTION U wrappingNeg(U a) { return U{0} - a; }
template <class U> FUNCTION U selected(Flag flag, U a, U b) { return flag != 0 ? a : b; }

template <class T> FUNCTION T lesserOf(T a, T b) { return a < b ? a : b; }
template <class T> FUNCTION T greaterOf(T a, T b) { return a < b ? b : a; }
template <class T> FUNCTION T integerSign(T a) { return static_cast<T>((a > 0) - (a < 0)); }
template <class T> FUNCTION Flag isEqual(T a, T b) { return a == b; }
template <class T> FUNCTION Flag isNotEqual(T a, T b) { return a != b; }
template <class T> FUNCTION Flag isLess(T a, T b) { return a < b; }
template <class T> FUNCTION Flag isLessOrEqual(T a, T b) { return a <= b; }
FUNCTION Flag both(Flag a, Flag b) { return std::min(a, b) != 0; }
FUNCTION Flag either(Flag a, Flag b) { return (a | b) != 0; }
FUNCTION Flag justOne(Flag a, Flag b) { return (a == 0) != (b == 0); }
// clang-format on

template <class T>
FUNCTION T integerAbs(T a) {
  return a < 0 ? static_cast<T>(wrappingNeg<std::make_unsigned_t<T>>(a)) : a;
}

template <class T>
FUNCTION T integerPrelu(T a, T slope) {
  return a < 0 ? static_cast<T>(wrappingMul<std::make_unsigned_t<T>>(a, slope)) : a;
}

template <class T>
FUNCTION T integerDiv(T a, T b) {
  const bool negates = std::is_signed_v<T> && b == static_cast<T>(-1);
  const T divisor = b == 0 || negates ? 1 : b;
  // Floats divide in vectors, and a quotient that is not whole is too far from one to round to it.
  using Exact =
      std::conditional_t<sizeof(T) == 1, float, std::conditional_t<sizeof(T) == 4, double, T>>;
  const auto whole = static_cast<T>(static_cast<Exact>(a) / static_cast<Exact>(divisor));
  return b == 0 ? 0 : negates ? static_cast<T>(wrappingNeg<std::make_unsigned_t<T>>(a)) : whole;
}

template <class T>
FUNCTION T integerPow(T base, T exponent) {
  using U = std::make_unsigned_t<T>;
  U power = 1;
  auto square = static_cast<U>(base);
  auto bits = static_cast<U>(exponent);
  // A byte takes all eight rounds, so that the loop over the elements has no branch.
  const auto round = [&] {
    power *= bits % 2 != 0 ? square : U{1};
    square *= square;
    bits >>= 1;
  };
  if constexpr (sizeof(T) == 1) {
    UNROLLED for (int i = 0; i < 8; ++i) round();
  } else {
    while (bits != 0) round();
  }
  if constexpr (std::is_signed_v<T>) {
    if (exponent < 0 && base != 1 && base != -1) return 0;
  }
  return static_cast<T>(power);
}

template <class To, class From>
FUNCTION To converted(From x) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    constexpr auto kLeast = static_cast<float>(Limits::min());
    constexpr To kHalfRange = Limits::max() / 2 + 1;
    constexpr float kBeyond = 2 * static_cast<float>(kHalfRange);
    constexpr float kLastBelow = kBeyond * (1 - 0x1p-24F);
    if (sizeof(To) == 8 && HWY_LIKELY(x > kLeast && x < kBeyond)) return static_cast<To>(x);
    float inside = std::isnan(x) ? 0 : x;
    inside = inside < kLeast ? kLeast : inside;
    inside = inside < kLastBelow ? inside : kLastBelow;
    const auto whole =
        static_cast<To>(static_cast<std::conditional_t<sizeof(To) == 1, std::int32_t, To>>(inside));
    return sizeof(To) > 1 && x >= kBeyond ? Limits::max() : whole;
  } else {
    return static_cast<To>(x);  // NOLINT(bugprone-signed-char-misuse): an int8 is a number.
  }
}

/// The unsigned type whose kernels an integer type shares. A float stays itself.
template <class T>
using Signless =
    std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;

template <class T>
ElementKernel findIntegerKernel(Op op) {
  using U = Signless<T>;
  using S = std::make_signed_t<T>;
  switch (op) {
      // clang-format off
    case Op::Add:   return kScalarKernel<wrappingAdd<U>>;
    case Op::Sub:   return kScalarKernel<wrappingSub<U>>;
    case Op::Mul:   return kScalarKernel<wrappingMul<U>>;
    case Op::Neg:   return kScalarKernel<wrappingNeg<U>>;
    case Op::Div:   return kScalarKernel<integerDiv<T>>;
    case Op::Pow:   return kScalarKernel<integerPow<T>>;
    case Op::Min:   return kScalarKernel<lesserOf<T>>;
    case Op::Max:   return kScalarKernel<greaterOf<T>>;
    case Op::Abs:   return kScalarKernel<integerAbs<S>>;
    case Op::Sign:  return kScalarKernel<integerSign<S>>;
    case Op::Prelu: return kScalarKernel<integerPrelu<S>>;
    case Op::And:   return kScalarKernel<both>;
    case Op::Or:    return kScalarKernel<either>;
    case Op::Xor:   return kScalarKernel<justOne>;
    default:        return {};
      // clang-format on
  }
}

template <class From>
struct FindConversion {
  template <class To>
  ElementKernel operator()(To) const {
    if constexpr (std::is_same_v<To, Float16>) {
      return {};
    } else {
      return kScalarKernel<
          converted<std::conditional_t<std::is_integral_v<From>, Signless<To>, To>, From>>;
    }
  }
};

struct FindScalarKernel {
  Op op;
  DataType type;

  ElementKernel operator()(Float16) const { return {}; }

  template <class T>
  ElementKernel operator()(T) const {
    switch (op) {
        // clang-format off
      case Op::Convert:     return withElementType(type, FindConversion<T>());
      case Op::Select:      return kScalarKernel<selected<hwy::MakeUnsigned<T>>>;
      case Op::Equal:       return kScalarKernel<isEqual<Signless<T>>>;
      case Op::NotEqual:    return kScalarKernel<isNotEqual<Signless<T>>>;
      case Op::Less:        return kScalarKernel<isLess<T>>;
      case Op::LessOrEqual: return kScalarKernel<isLessOrEqual<T>>;
      // clang-format on
      default:
        if constexpr (std::is_integral_v<T>) return findIntegerKernel<T>(op);
        return {};
    }
  }
};

ElementKernel findScalarKernel(Op op, DataType type, DataType from) {
  return withElementType(from, FindScalarKernel{op, type});
}
