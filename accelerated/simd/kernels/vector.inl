// Single vectors: what Highway lacks or gets wrong, and the loads and stores of both float types.

namespace hn = hwy::HWY_NAMESPACE;

// A sanitizer instruments each inlined and unrolled copy, which takes many minutes to compile.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define FUNCTION inline
#define FLATTENED
#define UNROLLED
#else
#define FUNCTION HWY_INLINE
#define FLATTENED HWY_FLATTEN
#define UNROLLED _Pragma("GCC unroll 16")
#endif

/// Without hardware for them, Highway's multiply-add rounds twice, its float16 truncates, its
/// rounding loses the sign of zero, and its division by zero gives 0.
#define NNCONFORM_PORTABLE (HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128)

constexpr hn::ScalableTag<float> kFloatTag;
constexpr hn::ScalableTag<std::uint32_t> kBitsTag;
using Vector = hn::Vec<decltype(kFloatTag)>;
using BitsVector = hn::Vec<decltype(kBitsTag)>;
using VectorMask = hn::Mask<decltype(kFloatTag)>;

constexpr Index kLanes = hn::MaxLanes(kFloatTag);
constexpr Index kWidth = 2 * kLanes;

template <class Tag>
FUNCTION hn::Vec<Tag> loadLanes(Tag tag, const hn::TFromD<Tag>* from) {
  return hn::LoadU(tag, from);
}
template <class Tag>
FUNCTION void storeLanes(Tag tag, hn::Vec<Tag> value, hn::TFromD<Tag>* to) {
  hn::StoreU(value, tag, to);
}

template <class Byte>
  requires(sizeof(Byte) == 1)
FUNCTION Vector loadLanes(decltype(kFloatTag) tag, const Byte* from) {
  const hn::Rebind<Byte, decltype(tag)> bytes;
  return hn::ConvertTo(tag,
                       hn::PromoteTo(hn::RebindToSigned<decltype(tag)>(), hn::LoadU(bytes, from)));
}

#if NNCONFORM_PORTABLE

HWY_NOINLINE float widen(Float16 x) { return static_cast<float>(static_cast<double>(x)); }
HWY_NOINLINE Float16 narrow(float x) { return Float16(x); }
FUNCTION float divided(float x, float y) { return x / y; }

template <class Tag>
FUNCTION hn::Vec<Tag> loadLanes(Tag tag, const Float16* from) {
  std::array<float, hn::MaxLanes(Tag())> lanes;
  std::transform(from, from + lanes.size(), lanes.begin(), widen);
  return hn::LoadU(tag, lanes.data());
}

template <class Tag>
FUNCTION void storeLanes(Tag tag, hn::Vec<Tag> value, Float16* to) {
  std::array<float, hn::MaxLanes(Tag())> lanes;
  hn::StoreU(value, tag, lanes.data());
  std::transform(lanes.begin(), lanes.end(), to, narrow);
}

template <auto Function, class... Vectors>
FUNCTION Vector eachLane(Vectors... vectors) {
  std::array<float, kLanes> lanes;
  for (Index i = 0; i < kLanes; ++i) lanes[i] = Function(hn::ExtractLane(vectors, i)...);
  return hn::LoadU(kFloatTag, lanes.data());
}

FUNCTION Vector mulAdd(Vector x, Vector y, Vector z) { return eachLane<fmaf>(x, y, z); }
FUNCTION Vector mulSub(Vector x, Vector y, Vector z) { return mulAdd(x, y, hn::Neg(z)); }
FUNCTION Vector quotient(Vector x, Vector y) { return eachLane<divided>(x, y); }
FUNCTION Vector nearest(Vector x) { return eachLane<nearbyintf>(x); }
FUNCTION Vector floorOf(Vector x) { return eachLane<floorf>(x); }
FUNCTION Vector ceilOf(Vector x) { return eachLane<ceilf>(x); }

#else

template <class Tag>
FUNCTION hn::Vec<Tag> loadLanes(Tag tag, const Float16* from) {
  const hn::Rebind<hwy::float16_t, Tag> halves;
  return hn::PromoteTo(tag, hn::LoadU(halves, reinterpret_cast<const hwy::float16_t*>(from)));
}

template <class Tag>
FUNCTION void storeLanes(Tag tag, hn::Vec<Tag> value, Float16* to) {
  const hn::Rebind<hwy::float16_t, decltype(tag)> halves;
  hn::StoreU(hn::DemoteTo(halves, value), halves, reinterpret_cast<hwy::float16_t*>(to));
}

FUNCTION Vector mulAdd(Vector x, Vector y, Vector z) { return hn::MulAdd(x, y, z); }
FUNCTION Vector mulSub(Vector x, Vector y, Vector z) { return hn::MulSub(x, y, z); }
FUNCTION Vector quotient(Vector x, Vector y) { return x / y; }
FUNCTION Vector nearest(Vector x) { return hn::Round(x); }
FUNCTION Vector floorOf(Vector x) { return hn::Floor(x); }
FUNCTION Vector ceilOf(Vector x) { return hn::Ceil(x); }

#endif

// x86's minimum and maximum give their second argument when the two are equal or unordered.
#if HWY_ARCH_X86 && !NNCONFORM_PORTABLE
FUNCTION Vector atMost(Vector x, Vector limit) { return hn::Min(limit, x); }
FUNCTION Vector atLeast(Vector x, Vector limit) { return hn::Max(limit, x); }
#else
FUNCTION Vector atMost(Vector x, Vector limit) { return hn::IfThenElse(x > limit, limit, x); }
FUNCTION Vector atLeast(Vector x, Vector limit) { return hn::IfThenElse(x < limit, limit, x); }
#endif

/// The bound is neither NaN nor -0. Adding a zero of its sign changes only a -0 that it should
/// raise.
FUNCTION Vector raisedTo(Vector x, Vector low) {
  return atLeast(x, low) + hn::And(low, hn::SignBit(kFloatTag));
}

FUNCTION BitsVector bitsOf(Vector x) { return hn::BitCast(kBitsTag, x); }
FUNCTION Vector fromBits(BitsVector x) { return hn::BitCast(kFloatTag, x); }
FUNCTION Vector fromSigned(BitsVector x) {
  return hn::ConvertTo(kFloatTag, hn::BitCast(hn::ScalableTag<std::int32_t>(), x));
}

FUNCTION Vector roundToHalf(Vector x) {
  std::array<Float16, kLanes> halves;
  storeLanes(kFloatTag, x, halves.data());
  return loadLanes(kFloatTag, halves.data());
}

/// The start of the run after the one at `start`, in a row of at least `size`. The last run moves
/// back to end with the row, so nothing is read or written beyond it, and no scalar loop is needed.
FUNCTION Index nextRun(Index start, Index size, Index length) {
  return start + size == length ? length : std::min(start + size, length - size);
}

/// How far ahead to ask for a stream of memory.
constexpr Index kPrefetchBytes = 2048;

/// Asks for the cache lines of `count` elements. The address need not be valid.
template <class T>
FUNCTION void prefetch(const T* first, Index count) {
  UNROLLED for (Index i = 0; i < count; i += 64 / sizeof(T)) hwy::Prefetch(first + i);
}
