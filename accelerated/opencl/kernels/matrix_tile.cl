// The interface to matrix units. A sub-group of SUBGROUP work-items multiplies tiles of 16 by 16
// float16 elements, and adds the products to a tile of float32 accumulators that is spread over its
// members. Operands move from global to local memory in chunks of 8 elements.
//
//   copyChunk(to, from, count)              starts to copy `count` elements, and zeros the rest
//   commitCopies()                          ends a batch of copies
//   waitForCopies(pending)                  waits for all but the `pending` latest batches
//   loadRowFragment(stage, index, term)     an operand's tile, which spans rows of the result
//   loadColumnFragment(stage, index, term)  an operand's tile, which spans columns of the result
//   multiplyFragments(rows, columns, sums)  the sums plus the product of two fragments
//   locateSum(element)                      the column (x) and row (y) of a member's accumulator
//
// MATRIX_PTX selects NVIDIA's instructions, and otherwise portable code emulates them.

#define SUBGROUP 32
#define TILE 16
#define CHUNK 8

typedef float8 Accumulators;

/// DEPTH terms for each of an operand's `length` rows or columns, in local memory.
typedef struct {
  local ushort8* chunks;
  uint length;
  bool termsAdjoin;  ///< Whether a chunk runs along the terms, or along the rows or columns.
} Stage;

/// The chunk that holds a term of a row or column. A swizzle puts the same chunk of eight
/// successive lines of memory in different banks.
FUNCTION local ushort8* findChunk(Stage stage, uint index, uint term) {
  const uint chunksPerLine = (stage.termsAdjoin ? DEPTH : stage.length) / CHUNK;
  const uint line = stage.termsAdjoin ? index : term;
  const uint period = min(chunksPerLine, 8U);
  const uint swizzle = line / (8 / period) % period;
  const uint chunk = (stage.termsAdjoin ? term : index) / CHUNK;
  return stage.chunks + line * chunksPerLine + (chunk ^ swizzle);
}

/// The layout of two accumulators of PTX's mma.m16n8k16, side by side.
FUNCTION uint2 locateSum(uint element) {
  const uint member = get_local_id(0) % SUBGROUP;
  return (uint2)(element / 4 * 8 + member % 4 * 2 + element % 2, element / 2 % 2 * 8 + member / 4);
}

#if MATRIX_PTX

// Other compilers may abort on these instructions, where they should report an error.
#ifndef NVIDIA_DRIVER
#error "inline PTX needs NVIDIA's driver"
#endif

typedef uint4 Fragment;

FUNCTION void copyChunk(local ushort8* to, global const ushort* from, uint count) {
  __asm__ volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"((uint)(size_t)to),
                   "l"((ulong)from), "r"(2 * count));
}

#define commitCopies() __asm__ volatile("cp.async.commit_group;")
#define waitForCopies(pending) __asm__ volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory")

/// Four matrices of 8 by 8, for each of which eight members give the addresses of its chunks. The
/// second matrix follows the first along the terms if `termsFirst`, and otherwise along the lines.
FUNCTION Fragment loadFragment(Stage stage, uint index, uint term, bool termsFirst) {
  const uint member = get_local_id(0) % SUBGROUP;
  const uint2 matrix = (uint2)(member / 8 % 2, member / 16) * 8;
  index += (termsFirst ? matrix.y : matrix.x) + (stage.termsAdjoin ? member % 8 : 0);
  term += (termsFirst ? matrix.x : matrix.y) + (stage.termsAdjoin ? 0 : member % 8);
  const uint address = (uint)(size_t)findChunk(stage, index, term);
  uint x, y, z, w;
  if (stage.termsAdjoin) {
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w) : "r"(address));
  } else {
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w) : "r"(address));
  }
  return (Fragment)(x, y, z, w);
}

#define loadRowFragment(stage, index, term) loadFragment(stage, index, term, false)
#define loadColumnFragment(stage, index, term) loadFragment(stage, index, term, true)

FUNCTION float4 multiplyHalfTile(Fragment rows, uint2 columns, float4 sums) {
  float x = sums.x, y = sums.y, z = sums.z, w = sums.w;
  __asm__ volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                   "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                   : "+f"(x), "+f"(y), "+f"(z), "+f"(w)
                   : "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w), "r"(columns.x),
                     "r"(columns.y));
  return (float4)(x, y, z, w);
}

FUNCTION Accumulators multiplyFragments(Fragment rows, Fragment columns, Accumulators sums) {
  return (Accumulators)(multiplyHalfTile(rows, columns.lo, sums.lo),
                        multiplyHalfTile(rows, columns.hi, sums.hi));
}

#else

/// For each term, the factor that each of the member's accumulators takes from the operand.
typedef struct {
  Accumulators factors[TILE];
} Fragment;

/// These are called many times in unrolled loops, and need not be fast.
#define EMULATION static __attribute__((noinline))

EMULATION void copyChunk(local ushort8* to, global const ushort* from, uint count) {
  for (uint i = 0; i < CHUNK; ++i) ((local ushort*)to)[i] = i < count ? from[i] : 0;
}

#define commitCopies()
#define waitForCopies(pending)

EMULATION Fragment loadFragment(Stage stage, uint index, uint term, uint8 offsets) {
  Fragment fragment;
  for (uint n = 0; n < TILE * 8; ++n) {
    const uint i = index + ((const uint*)&offsets)[n % 8];
    const uint k = term + n / 8;
    ((float*)fragment.factors)[n] = vload_half((stage.termsAdjoin ? k : i) % CHUNK,
                                               (local const half*)findChunk(stage, i, k));
  }
  return fragment;
}

#define LOCATE_SUMS(axis)                                                           \
  (uint8)(locateSum(0).axis, locateSum(1).axis, locateSum(2).axis, locateSum(3).axis, \
          locateSum(4).axis, locateSum(5).axis, locateSum(6).axis, locateSum(7).axis)
#define loadRowFragment(stage, index, term) loadFragment(stage, index, term, LOCATE_SUMS(y))
#define loadColumnFragment(stage, index, term) loadFragment(stage, index, term, LOCATE_SUMS(x))

EMULATION Accumulators multiplyFragments(Fragment rows, Fragment columns, Accumulators sums) {
  for (uint k = 0; k < TILE; ++k) sums = fma(rows.factors[k], columns.factors[k], sums);
  return sums;
}

#endif
