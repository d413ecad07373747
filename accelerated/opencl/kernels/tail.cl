// The element-wise tail of a step, through which every kernel stores its results.

typedef struct {
  Divisor extent[TAIL_RANK];
  View view[TAIL_VIEWS];  ///< The inputs, then the outputs.
  uint constants[TAIL_CONSTANTS + 1][2];  ///< The low half, then the high half.
} Tail;

// The host writes the step's expression, EXPRESSION, in terms of these.
#define PLACE(v) at[v] + i * (uint)tail->view[v].stride[TAIL_RANK - 1]
#define ACCESS(v) \
  tail->view[v].data, tail->view[v].type, PLACE(v), tail->view[v].stride[TAIL_RANK - 1], length - i
#define IMMEDIATE(n) upsample(tail->constants[n][1], tail->constants[n][0])
#define RESULT readLanes(results + done + i)

/// Applies the tail to `count` results that are consecutive in row-major order from `position`.
/// `results` has room for LANES - 1 more.
FUNCTION void finish(const Tail* tail, uint position, uint count, const Result* results) {
  for (uint done = 0, length = 0; done < count; done += length) {
    uint at[TAIL_VIEWS];
    UNROLLED for (int v = 0; v < TAIL_VIEWS; ++v) at[v] = tail->view[v].offset;
    length = count - done;
    uint rest = position + done;
    UNROLLED for (int axis = TAIL_RANK - 1; axis >= 0; --axis) {
      const uint index = axis > 0 ? takeDigit(&rest, tail->extent[axis]) : rest;
      UNROLLED for (int v = 0; v < TAIL_VIEWS; ++v) at[v] += index * tail->view[v].stride[axis];
      if (axis > 0 && axis == TAIL_RANK - 1 && count > (ALIGNED ? LANES : 1)) {
        length = min(length, tail->extent[axis].value - index);
      }
    }
    for (uint i = 0; i < length; i += LANES) {
      EXPRESSION
    }
  }
}

/// The same for the first `count` lanes of one vector.
FUNCTION void finishLanes(const Tail* tail, uint position, uint count, Results value) {
  Result results[2 * LANES - 1] = {0};
  writeLanes(value, results);
  finish(tail, position, LANES == 1 ? 1 : min(count, (uint)LANES), results);
}
