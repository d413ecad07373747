// Linear interpolation along one of the sweep's axes. A resampling is two of these, or where their
// intermediate would not fit in a buffer, one with an AXIS_COUNT of 2.

typedef struct {
  View cells;    ///< For each output along an axis, the two cells that it blends,
  View weights;  ///< and their weights.
} Table;

typedef struct {
  Tail tail;
  uint count;
  Divisor extent[4];
  View source;
  Table tables[AXIS_COUNT];  ///< For adjacent axes, of which the last is `axis`.
  int axis;
} Plan;

FUNCTION Bits loadCells(const Table* table, uint index, int step, uint count) {
  return load_uint((global const uint*)table->cells.data, table->cells.offset + index, step, count);
}

/// Blends the two samples of an output. The table's entries for each lane are `step` apart.
FUNCTION Float blendSamples(const Table* table, uint output, int step, uint count,
                            const Float* samples) {
  const uint at = table->weights.offset + 2 * output;
  const Float first = loadFloats(table->weights.data, FLOAT32, at, step, count);
  const Float second = loadFloats(table->weights.data, FLOAT32, at + 1, step, count);
  // Weights that round up could take the result past both samples, even to infinity.
  const Float mixed = atMost(
      atLeast(fma(samples[0], first, samples[1] * second), atMost(samples[0], samples[1])),
      atLeast(samples[0], samples[1]));
  return choose(second == 0.0f, samples[0], mixed);
}

FUNCTION Float interpolateAlongAxis(const Plan* plan, uint a, uint b, uint c, uint d) {
  const View* source = &plan->source;
  const Table* table = &plan->tables[AXIS_COUNT - 1];
  const uint count = plan->extent[3].value - d;
  const uint place[4] = {a, b, c, d};
  uint start = source->offset;
  uint output = 0;
  uint stride = 0;
  UNROLLED for (int axis = 0; axis < 4; ++axis) {
    if (axis == plan->axis) {
      output = place[axis];
      stride = source->stride[axis];
    } else {
      start += place[axis] * source->stride[axis];
    }
  }

  const int step = plan->axis == 3 ? 2 : 0;
  Float samples[2];
  UNROLLED for (int i = 0; i < 2; ++i) {
    const Bits at = start + loadCells(table, 2 * output + i, step, count) * stride;
    const Elements x = plan->axis == 3 ? gatherElements(source->data, source->type, at)
                                       : load(source, firstLane(at), source->stride[3], count);
#if FLOAT_SOURCE
    samples[i] = x;
#else
    samples[i] = integerToFloat(source->type, x);
#endif
  }
  return blendSamples(table, output, step, count, samples);
}

FUNCTION Float compute(const Plan* plan, uint a, uint b, uint c, uint d) {
  if (AXIS_COUNT == 1) return interpolateAlongAxis(plan, a, b, c, d);
  const bool channelsLast = plan->axis == 2;
  const uint output = channelsLast ? b : c;
  Float samples[2];
  UNROLLED for (int i = 0; i < 2; ++i) {
    const Bits cells = loadCells(&plan->tables[0], 2 * output + i, 0, 1);
    const uint row = firstLane(cells);
    samples[i] = interpolateAlongAxis(plan, a, channelsLast ? row : b, channelsLast ? c : row, d);
  }
  return blendSamples(&plan->tables[0], output, 0, 1, samples);
}
