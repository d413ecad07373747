// Loads and stores of any data type and any stride. None reaches outside its buffer.

/// The host's `View`. Offsets are unsigned so that a place outside the buffer wraps harmlessly.
typedef struct {
  global uchar* data;
  int type;
  uint size;  ///< The elements in the buffer.
  uint offset;
  int stride[MAX_VIEW_RANK];
} View;

/// Lane i of a load is the element `at + i * stride`. Lanes from `count` on repeat the last one.
#define DEFINE_ACCESS(T)                                                                        \
  FUNCTION WIDE(T) gather_##T(global const T* data, Bits at) {                                  \
    uint places[LANES];                                                                         \
    T values[LANES];                                                                            \
    writeLanes(at, places);                                                                     \
    UNROLLED for (int i = 0; i < LANES; ++i) values[i] = data[places[i]];                       \
    return readLanes(values);                                                                   \
  }                                                                                             \
                                                                                                \
  FUNCTION WIDE(T) load_##T(global const T* data, uint at, int stride, uint count) {            \
    if (LANES == 1 || stride == 0) return data[at];                                             \
    if (stride == 1 && count >= LANES) {                                                        \
      return ALIGNED ? *(global const WIDE(T)*)(data + at) : readLanes(data + at);              \
    }                                                                                           \
    if (stride == 2 && count >= LANES) return EVERY_OTHER(T, data + at);                        \
    if (count < LANES) return gather_##T(data, at + min(LANE, (Bits)count - 1) * stride);       \
    T values[LANES];                                                                            \
    UNROLLED for (long i = 0; i < LANES; ++i) values[i] = data[at + i * stride];                \
    return readLanes(values);                                                                   \
  }                                                                                             \
                                                                                                \
  FUNCTION void store_##T(global T* data, uint at, int stride, uint count, WIDE(T) value) {     \
    if (LANES == 1 || (stride == 1 && count >= LANES)) {                                        \
      if (ALIGNED) *(global WIDE(T)*)(data + at) = value;                                       \
      if (!ALIGNED) writeLanes(value, data + at);                                               \
      return;                                                                                   \
    }                                                                                           \
    T values[LANES];                                                                            \
    writeLanes(value, values);                                                                  \
    UNROLLED for (uint i = 0; i < LANES; ++i) {                                                 \
      if (i < count) data[at + i * stride] = values[i];                                         \
    }                                                                                           \
  }

#if LANES == 1
#define EVERY_OTHER(T, from) (*(from))
#else
// The two loads overlap by one element, so that the second ends at the last one wanted.
#define EVERY_OTHER(T, from) (WIDE(T))(readLanes(from).even, readLanes(from + LANES - 1).odd)
#endif

DEFINE_ACCESS(uchar)
DEFINE_ACCESS(ushort)
DEFINE_ACCESS(uint)
DEFINE_ACCESS(ulong)

FUNCTION Float loadFloats(global const uchar* data, int type, uint at, int stride, uint count) {
  if (type == FLOAT16) return fromHalf(load_ushort((global const ushort*)data, at, stride, count));
  return AS(float, load_uint((global const uint*)data, at, stride, count));
}

FUNCTION Float gatherFloats(global const uchar* data, int type, Bits at) {
  if (type == FLOAT16) return fromHalf(gather_ushort((global const ushort*)data, at));
  return AS(float, gather_uint((global const uint*)data, at));
}

/// Of a float type, it gives the bits.
FUNCTION Integer loadIntegers(global const uchar* data, int type, uint at, int stride, uint count) {
  switch (widthOf(type)) {
    case 8:
      return wrap(type, CONVERT(ulong, load_uchar(data, at, stride, count)));
    case 16:
      return CONVERT(ulong, load_ushort((global const ushort*)data, at, stride, count));
    case 32:
      return wrap(type, CONVERT(ulong, load_uint((global const uint*)data, at, stride, count)));
    default:
      return load_ulong((global const ulong*)data, at, stride, count);
  }
}

FUNCTION Integer gatherIntegers(global const uchar* data, int type, Bits at) {
  uint places[LANES];
  ulong values[LANES];
  writeLanes(at, places);
  for (int i = 0; i < LANES; ++i) {
    const Integer value = loadIntegers(data, type, places[i], 0, 1);
    values[i] = firstLane(value);
  }
  return readLanes(values);
}

FUNCTION void storeFloats(global uchar* data, int type, uint at, int stride, uint count, Float x) {
  if (type == FLOAT16) {
    store_ushort((global ushort*)data, at, stride, count, toHalf(x));
  } else {
    store_uint((global uint*)data, at, stride, count, AS(uint, x));
  }
}

FUNCTION void storeIntegers(global uchar* data, int type, uint at, int stride, uint count,
                            Integer x) {
  switch (widthOf(type)) {
    case 8:
      store_uchar(data, at, stride, count, CONVERT(uchar, x));
      break;
    case 16:
      store_ushort((global ushort*)data, at, stride, count, CONVERT(ushort, x));
      break;
    case 32:
      store_uint((global uint*)data, at, stride, count, CONVERT(uint, x));
      break;
    default:
      store_ulong((global ulong*)data, at, stride, count, x);
  }
}

#if FLOAT_SOURCE
#define loadElements loadFloats
#define gatherElements gatherFloats
#define chooseElements choose
#else
#define loadElements loadIntegers
#define gatherElements gatherIntegers
#define chooseElements chooseInteger
#endif

FUNCTION Elements load(const View* view, uint at, int stride, uint count) {
  return loadElements(view->data, view->type, at, stride, count);
}

/// The view's buffer from an element on. Small offsets from there fold into addresses.
FUNCTION View advanced(const View* view, long at) {
  const View rest = {view->data + at * (widthOf(view->type) / 8), view->type};
  return rest;
}

/// For lanes that the caller will mask: one that lies outside the buffer gets some other element.
FUNCTION Elements gatherLoosely(const View* view, Bits at) {
  return gatherElements(view->data, view->type, min(at, (Bits)view->size - 1));
}

FUNCTION Elements loadLoosely(const View* view, uint at, int stride) {
  const ulong last = at + (long)stride * (LANES - 1);
  if (at < view->size && last < view->size) return load(view, at, stride, LANES);
  return gatherLoosely(view, at + LANE * (uint)stride);
}
