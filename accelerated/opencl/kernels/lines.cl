// Folds along the middle axis of a source [outer, extent, inner]. A line is that axis at one place.
//
// A work-item's lanes either run along one line, or each follow a line of their own. On a GPU,
// `slices` work-items share a line, and combine what they find through local memory. Unless
// CACHED_VECTORS is 0, each loads its share of the line once, into that many vectors of registers.

typedef struct {
  View source;
  View weights;  ///< If WEIGHTED, each element of the source is multiplied by one of these.
  uint extent;
  uint inner;
  uint tasks;
  Divisor tasksAcross;  ///< For each outer place and part: one for each line, or vector of lines.
  Divisor parts;        ///< A long line is cut into parts, which count as lines of their own.
  uint partLength;
  uint along;  ///< Whether neighbouring lanes and work-items are neighbours on a line.
  uint slices;
} Lines;

/// A work-item's share.
typedef struct {
  bool active;  ///< An idle work-item repeats the last task, since it must reach each barrier.
  uint row;     ///< The outer place and the part, as one number.
  uint column;  ///< The inner place of the first lane.
  uint outer;
  uint first;   ///< The index in the whole line at which this part starts.
  uint length;
  uint slice;
  Elements cache[CACHED_VECTORS + 1];
} Line;

FUNCTION uint distanceOfSlices(const Lines* lines) {
  return lines->along ? 1 : GROUP / lines->slices;
}

/// How many elements of a line one vector holds.
FUNCTION uint spanOf(const Lines* lines) { return lines->along ? LANES : 1; }

FUNCTION Elements loadFromView(const Lines* lines, const Line* line, const View* view, uint index) {
  const int* stride = view->stride;
  const uint at = view->offset + line->outer * stride[0] + (line->first + index) * stride[1] +
                  line->column * stride[2];
  const int laneStride = lines->along ? stride[1] : stride[2];
  return LANES == 1 || ALIGNED ? load(view, at, laneStride, LANES)
                               : loadLoosely(view, at, laneStride);
}

/// Lanes past the end of the line, or past the last line, hold other elements.
FUNCTION Elements loadLine(const Lines* lines, const Line* line, uint index) {
  const Elements x = loadFromView(lines, line, &lines->source, index);
  return WEIGHTED ? x * loadFromView(lines, line, &lines->weights, index) : x;
}

/// Loops over a work-item's share of a line. Its vector number `n` starts at the index `i`.
#if CACHED_VECTORS > 0
#define FOR_EACH_VECTOR(lines, line)                                                    \
  UNROLLED for (uint n = 0, i = (line)->slice * spanOf(lines); n < CACHED_VECTORS;      \
                ++n, i += (lines)->slices * spanOf(lines)) if (i < (line)->length)
#define CURRENT_VECTOR(lines, line) (line)->cache[n]
#else
#define FOR_EACH_VECTOR(lines, line)                                      \
  for (uint n = 0, i = (line)->slice * spanOf(lines); i < (line)->length; \
       i += (lines)->slices * spanOf(lines))
#define CURRENT_VECTOR(lines, line) loadLine(lines, line, i)
#endif

FUNCTION Line findLine(const Lines* lines) {
  const uint member = GROUP == 1 ? 0 : get_local_id(0);
  const uint perGroup = GROUP / lines->slices;
  const uint task =
      get_group_id(0) * perGroup + (lines->along ? member / lines->slices : member % perGroup);
  Line line;
  line.active = task < lines->tasks;
  line.slice = member / distanceOfSlices(lines) % lines->slices;
  line.row = min(task, lines->tasks - 1);
  line.column = takeDigit(&line.row, lines->tasksAcross) * (lines->along ? 1 : LANES);
  line.outer = line.row;
  line.first = takeDigit(&line.outer, lines->parts) * lines->partLength;
  line.length = min(lines->partLength, lines->extent - line.first);
  // With no branch between the loads, all are in flight at once.
  UNROLLED for (int n = 0; n < CACHED_VECTORS; ++n) {
    const uint index = (line.slice + n * lines->slices) * spanOf(lines);
    line.cache[n] = loadLine(lines, &line, index < line.length ? index : 0);
  }
  return line;
}

/// GREATEST_NUMBER passes over NaN, which is quicker.
enum Combination { ADD, MULTIPLY, LEAST, GREATEST, GREATEST_NUMBER, LEAST_INDEX };

/// What a fold takes from each element x, given a `Guide`.
enum Term {
  ITSELF,
  MAGNITUDE,
  SQUARE,
  SCALED,             ///< x * scale
  SQUARED_DEVIATION,  ///< (x * scale - centre)^2
  EXPONENTIAL,        ///< exp(x - centre)
  INDEX_OF_CENTRE,    ///< The element's index if it equals the centre or is NaN.
};

typedef struct {
  Elements centre;
  Elements scale;
} Guide;

#if FLOAT_SOURCE

// An index travels through a fold as the bits of a float.
FUNCTION Float identityOf(int how, int type) {
  if (how == LEAST_INDEX) return fromBits(INT_MAX);
  return how == ADD ? -0.0f : how == MULTIPLY ? 1.0f : how == LEAST ? INFINITY : -INFINITY;
}

FUNCTION Float combine(int how, int type, Float a, Float b) {
  if (how == GREATEST_NUMBER) return atLeast(a, b);
  if (how == LEAST_INDEX) return fromBits(min(bitsOf(a), bitsOf(b)));
  return how == ADD ? a + b : how == MULTIPLY ? a * b : how == LEAST ? minOf(a, b) : maxOf(a, b);
}

FUNCTION Float termOf(int term, int type, Float x, Bits index, Guide guide) {
  switch (term) {
    case MAGNITUDE:
      return magnitude(x);
    case SQUARE:
      return x * x;
    case SCALED:
      return x * guide.scale;
    case SQUARED_DEVIATION:
      x = x * guide.scale - guide.centre;
      return x * x;
    case EXPONENTIAL:
      return expOf(x - guide.centre);
    case INDEX_OF_CENTRE:
      return fromBits(chooseBits((x == guide.centre) | (x != x), index, INT_MAX));
    default:
      return x;
  }
}

/// A power of two that takes `size` to somewhere from 2^-23 to 4, where neither a sum of 2^31 such
/// numbers nor their squares can leave the range.
FUNCTION Float scaleFor(Float size) {
  return fromBits((254U - clamp(bitsOf(size) >> 23 & 255U, (Bits)1, (Bits)253)) << 23);
}

#else

FUNCTION Integer identityOf(int how, int type) {
  if (how == LEAST_INDEX) return INT_MAX;
  return how == ADD ? 0 : how == MULTIPLY ? 1 : how == LEAST ? highestOf(type) : lowestOf(type);
}

FUNCTION Integer combine(int how, int type, Integer a, Integer b) {
  if (how == ADD || how == MULTIPLY) return how == ADD ? a + b : a * b;
  return how == GREATEST ? integerMax(type, a, b) : integerMin(type, a, b);
}

FUNCTION Integer termOf(int term, int type, Integer x, Bits index, Guide guide) {
  if (term == INDEX_OF_CENTRE) {
    return chooseInteger(isTrue(x ^ guide.centre), INT_MAX, CONVERT(ulong, index));
  }
  if (term == MAGNITUDE) return chooseInteger(isNegative(type, x), -x, x);
  return term == SQUARE ? x * x : x;
}

#endif

/// Gives every lane the combination of all of them.
FUNCTION Elements combineLanes(int how, int type, Elements x) {
#if LANES > 1
  x = combine(how, type, x, (Elements)(x.hi, x.lo));
  x = combine(how, type, x, (Elements)(x.lo.hi, x.lo.lo, x.hi));
#endif
#if LANES > 4
  x = combine(how, type, x, (Elements)(x.lo.lo.hi, x.lo.lo.lo, x.lo.hi, x.hi));
#endif
#if LANES > 8
  x = combine(how, type, x, (Elements)(x.s1));
#endif
  return firstLane(x);
}

#if GROUP > 1

/// Where lanes run along a line they are equal by now, so one element stands for them.
FUNCTION Elements readSlot(const Lines* lines, local const Elements* shared, uint slot) {
  if (!lines->along) return shared[slot];
  return ((local const Element*)shared)[slot];
}

FUNCTION void writeSlot(const Lines* lines, local Elements* shared, uint slot, Elements x) {
  if (lines->along) {
    ((local Element*)shared)[slot] = firstLane(x);
  } else {
    shared[slot] = x;
  }
}

/// Gives every work-item of a line the combination of what each of them holds. The first `radix`
/// slices each combine a share of the slots, and then every slice combines theirs.
FUNCTION Elements combineSlices(const Lines* lines, const Line* line, int how, Elements x,
                                local Elements* shared) {
  const int type = lines->source.type;
  const uint own = get_local_id(0);
  const uint distance = distanceOfSlices(lines);
  const uint radix = lines->slices > 64 ? 16 : min(lines->slices, 8U);
  writeSlot(lines, shared, own, x);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (line->slice < radix && radix < lines->slices) {
    UNROLLED_IF_SPECIALIZED for (uint slice = radix; slice < lines->slices; slice += radix) {
      x = combine(how, type, x, readSlot(lines, shared, own + slice * distance));
    }
    writeSlot(lines, shared, own, x);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint first = own - line->slice * distance;
  x = readSlot(lines, shared, first);
  UNROLLED_IF_SPECIALIZED for (uint slice = 1; slice < radix; ++slice) {
    x = combine(how, type, x, readSlot(lines, shared, first + slice * distance));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return x;
}

#else
#define combineSlices(lines, line, how, x, shared) (x)
#endif

/// Combines the terms of a line. Unless `terms` is null, it also receives them. Exponentials
/// replace the elements in the line's cache.
FUNCTION Elements fold(const Lines* lines, Line* line, int how, int term, Guide guide,
                       Element* terms, local Elements* shared) {
  const int type = lines->source.type;
  Elements total = identityOf(how, type);
  FOR_EACH_VECTOR(lines, line) {
    const Bits index = lines->along ? i + LANE : (Bits)i;
    Elements x = termOf(term, type, CURRENT_VECTOR(lines, line), index, guide);
    if (terms) writeLanes(x, terms + i);
    if (CACHED_VECTORS > 0 && term == EXPONENTIAL) line->cache[n] = x;
    if (!ALIGNED && line->length - i < spanOf(lines)) {
      x = chooseElements(index < line->length, x, identityOf(how, type));
    }
    total = combine(how, type, total, x);
  }
  if (lines->along) total = combineLanes(how, type, total);
  return combineSlices(lines, line, how, total, shared);
}

/// How many lines the lanes of a vector belong to.
FUNCTION uint countLaneLines(const Lines* lines, const Line* line) {
  return lines->along ? 1 : ALIGNED ? LANES : lines->inner - line->column;
}

/// Applies the tail to a line's one result, which its first slice holds.
FUNCTION void finishLine(const Tail* tail, const Lines* lines, const Line* line, Results result) {
  if (!line->active || line->slice != 0) return;
  finishLanes(tail, line->row * lines->inner + line->column, countLaneLines(lines, line), result);
}
