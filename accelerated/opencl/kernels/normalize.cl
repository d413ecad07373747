// Softmax and standardization. When lanes run along a line, the tail's axes are in the order
// [outer, inner, extent].

/// Lines that are cut into parts take two launches, with the second PASS and then the third.
enum Pass { WHOLE_LINES, STORE_STATISTICS, MERGE_STATISTICS };

typedef struct {
  Tail tail;
  Lines lines;
  global uchar* statistics;  ///< Floats [outer, part, 3, inner]: each part's `Statistics`.
  uint epsilon;              ///< The bits of a float.
} Plan;

typedef struct {
  Guide guide;  ///< For softmax the maximum, and otherwise a scale and the scaled mean.
  Float total;  ///< Of the exponentials or of the squared deviations.
} Statistics;

FUNCTION Statistics measureLine(const Plan* plan, Line* line, float* terms, local Float* shared) {
  const Lines* lines = &plan->lines;
  Guide guide = {toFloat(0.0f), toFloat(1.0f)};
#if SOFTMAX
  // The lower bound makes the total of a part that is all minus infinity 0, and not NaN.
  guide.centre = atLeast(fold(lines, line, GREATEST_NUMBER, ITSELF, guide, 0, shared), -FLT_MAX);
#else
  const Float largest = fold(lines, line, GREATEST_NUMBER, MAGNITUDE, guide, 0, shared);
  guide.scale = scaleFor(atLeast(largest, squareRoot(magnitude(as_float(plan->epsilon)))));
  guide.centre = quotient(fold(lines, line, ADD, SCALED, guide, 0, shared), (float)line->length);
#endif
  const int term = SOFTMAX ? EXPONENTIAL : SQUARED_DEVIATION;
  const Statistics statistics = {guide, fold(lines, line, ADD, term, guide, terms, shared)};
  return statistics;
}

FUNCTION void storeStatistics(const Plan* plan, const Line* line, Statistics statistics) {
  const Lines* lines = &plan->lines;
  const Float fields[3] = {statistics.guide.centre, statistics.guide.scale, statistics.total};
  UNROLLED for (uint i = 0; i < 3; ++i) {
    storeFloats(plan->statistics, FLOAT32, (3 * line->row + i) * lines->inner + line->column, 1,
                countLaneLines(lines, line), fields[i]);
  }
}

FUNCTION Statistics loadStatistics(const Plan* plan, const Line* line, uint part) {
  const Lines* lines = &plan->lines;
  const uint row = line->outer * lines->parts.value + part;
  Float fields[3];
  UNROLLED for (uint i = 0; i < 3; ++i) {
    fields[i] = loadFloats(plan->statistics, FLOAT32, (3 * row + i) * lines->inner + line->column,
                           !lines->along, LANES);
  }
  const Statistics statistics = {{fields[0], fields[1]}, fields[2]};
  return statistics;
}

/// The statistics of a whole line from those of its parts, of which each slice takes at most one.
/// The variance adds each part's own to that of its mean (Chan, Golub and LeVeque).
FUNCTION Statistics mergeStatistics(const Plan* plan, const Line* line, local Float* shared) {
  const Lines* lines = &plan->lines;
  const uint index = min(line->slice, lines->parts.value - 1);
  const Statistics part = loadStatistics(plan, line, index);
  Guide guide = part.guide;
#if SOFTMAX
  guide.centre = combineSlices(lines, line, GREATEST_NUMBER, guide.centre, shared);
  const Float total = part.total * expOf(part.guide.centre - guide.centre);
#else
  const float length = min(lines->partLength, lines->extent - index * lines->partLength);
  guide.scale = combineSlices(lines, line, LEAST, guide.scale, shared);
  const Float ratio = quotient(guide.scale, part.guide.scale);
  const Float mean = part.guide.centre * ratio;
  const Float sum = index == line->slice ? mean * length : toFloat(-0.0f);
  guide.centre = quotient(combineSlices(lines, line, ADD, sum, shared), (float)lines->extent);
  const Float total =
      part.total * ratio * ratio + (mean - guide.centre) * (mean - guide.centre) * length;
#endif
  const Statistics statistics = {
      guide, combineSlices(lines, line, ADD, index == line->slice ? total : toFloat(0.0f), shared)};
  return statistics;
}

/// The factor of a softmax's exponentials, or the divisor of the scaled deviations.
FUNCTION Float computeNormalizer(const Plan* plan, Statistics statistics) {
  if (SOFTMAX) return quotient(1.0f, statistics.total);
  // Scaled down, a positive epsilon must not vanish, or a constant line would give 0 / 0.
  const Float epsilon = as_float(plan->epsilon);
  const Float scale = statistics.guide.scale;
  return squareRoot(quotient(statistics.total, (float)plan->lines.extent) +
                    atLeast(epsilon * scale * scale, choose(epsilon > 0.0f, FLT_MIN, -INFINITY)));
}

FUNCTION Float normalizeVector(Float x, bool isExponential, Guide guide, Float normalizer) {
  if (SOFTMAX) return (isExponential ? x : expOf(x - guide.centre)) * normalizer;
  return quotient(x * guide.scale - guide.centre, normalizer);
}

/// The position in the tail of the element at `index` in a part.
FUNCTION uint findPosition(const Lines* lines, const Line* line, uint index) {
  index += line->first;
  return lines->along ? (line->outer * lines->inner + line->column) * lines->extent + index
                      : (line->outer * lines->extent + index) * lines->inner + line->column;
}

KERNEL normalize_lines(PARAMETERS) {
  local Float shared[GROUP];
  const Plan plan = {PLAN};
  const Lines* lines = &plan.lines;
  Line line = findLine(lines);
  float results[RUN + LANES - 1];
  // On a CPU, a line that fits keeps its exponentials from the sum.
  const bool keeps = SOFTMAX && RUN > 1 && lines->along && line.length <= RUN;
  const Statistics statistics = PASS == MERGE_STATISTICS
                                    ? mergeStatistics(&plan, &line, shared)
                                    : measureLine(&plan, &line, keeps ? results : 0, shared);
  if (!line.active) return;
  if (PASS == STORE_STATISTICS) {
    if (line.slice == 0) storeStatistics(&plan, &line, statistics);
    return;
  }

  const Float normalizer = computeNormalizer(&plan, statistics);
#if GROUP > 1
  const bool isExponential = CACHED_VECTORS > 0 && PASS == WHOLE_LINES;
  FOR_EACH_VECTOR(lines, &line) {
    const Float x = CURRENT_VECTOR(lines, &line);
    finishLanes(&plan.tail, findPosition(lines, &line, i), LANES,
                normalizeVector(x, isExponential, statistics.guide, normalizer));
  }
#else
  const uint run = lines->along ? RUN : 1;
  for (uint first = 0; first < line.length; first += run) {
    const uint length = run == 1 ? 1 : min(run, line.length - first);
    for (uint i = 0; i < length; i += LANES) {
      const Float x = keeps ? readLanes(results + i) : loadLine(lines, &line, first + i);
      writeLanes(normalizeVector(x, keeps, statistics.guide, normalizer), results + i);
    }
    const uint lanes = LANES == 1 ? 1 : min(lines->inner - line.column, (uint)LANES);
    finish(&plan.tail, findPosition(lines, &line, first), lines->along ? length : lanes, results);
  }
#endif
}
