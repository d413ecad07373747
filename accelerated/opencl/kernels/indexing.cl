// What gather and scatter share. Both move bits, so they read every type as an integer.

typedef struct {
  View tuples;  ///< [outer, count, inner], at the first index of each tuple.
  uint length;
  uint extent[MAX_RANK];
  int stride[MAX_RANK];
} Indexing;

FUNCTION uint placeIn(const View* view, uint outer, uint count, uint inner) {
  return view->offset + outer * view->stride[0] + count * view->stride[1] + inner * view->stride[2];
}

/// The offset that the tuple at some coordinates picks.
FUNCTION uint pick(const Indexing* indexing, uint outer, uint count, uint inner) {
  const View* tuples = &indexing->tuples;
  const uint at = placeIn(tuples, outer, count, inner);
  uint offset = 0;
  UNROLLED_IF_SPECIALIZED for (uint j = 0; j < MAX_RANK; ++j) {
    if (j >= indexing->length) break;
    const Integer loaded = loadIntegers(tuples->data, tuples->type, at + j, 0, 1);
    const long extent = indexing->extent[j];
    const long index = clamp(as_long(firstLane(loaded)), -extent, extent - 1);
    offset += (uint)(index < 0 ? index + extent : index) * indexing->stride[j];
  }
  return offset;
}
