// Pools, and convolutions with so few channels in a group that a matrix product would not pay.
// The sweep's axes are [n, c, h, w], or with `channelsLast` [n, h, w, c].

/// As the compiler's `Pool::Kind`, and one more.
enum Kind { AVERAGE_POOL, L2_POOL, MAX_POOL, CONVOLUTION };

typedef struct {
  Tail tail;
  uint count;
  Divisor extent[4];
  View source;  ///< [n, c, h, w]
  View filter;  ///< [o, c, h, w]
  WindowAxis window[2];
  int kind;
  int channelsLast;  ///< Then each group has one input and one output channel.
  uint inputsPerGroup;
  Divisor outputsPerGroup;
  /// A row of a small window that starts before this offset has all its lanes in the buffer.
  uint safeEnd;
} Plan;

/// The windows of one vector of outputs.
typedef struct {
  uint top;
  Bits lefts;
  uint start;  ///< The offset of the first lane's first column in row 0, even if that is padding.
  int laneStride;
  uint weights;
  uint lanes;  ///< That have a channel, if `channelsLast`.
} Windows;

typedef struct {
  Elements total;
  Float cells;
} Tally;

#if FLOAT_SOURCE

FUNCTION Float emptyTotal(const Plan* plan) {
  return plan->kind == MAX_POOL ? keyOf(toFloat(-INFINITY)) : toFloat(-0.0f);
}

FUNCTION Float merge(const Plan* plan, Float a, Float b) {
  return plan->kind == MAX_POOL ? AS(float, max(AS(int, a), AS(int, b))) : a + b;
}

/// `weight` is the tap's offset from the first of the windows' weights.
FUNCTION Float addTap(const Plan* plan, const Windows* windows, Float total, Float x, long weight) {
  if (plan->kind == CONVOLUTION) {
    const View weights = advanced(&plan->filter, windows->weights + weight);
    const int stride = plan->channelsLast ? plan->filter.stride[0] : 0;
    return fma(x, load(&weights, 0, stride, windows->lanes), total);
  }
  if (plan->kind == L2_POOL) return fma(x, x, total);
  return merge(plan, total, plan->kind == MAX_POOL ? keyOf(x) : x);
}

#else

FUNCTION Integer emptyTotal(const Plan* plan) { return lowestOf(plan->source.type); }

FUNCTION Integer merge(const Plan* plan, Integer a, Integer b) {
  return integerMax(plan->source.type, a, b);
}

#define addTap(plan, windows, total, x, weight) merge(plan, total, x)

#endif

/// How many taps after the one at `cells` lie outside the source in every lane, as that one does.
FUNCTION uint tapsOutside(Bits cells, uint dilation) {
  uint gaps[LANES];
  writeLanes(~cells, gaps);
  uint least = gaps[0];
  UNROLLED for (int i = 1; i < LANES; ++i) least = min(least, gaps[i]);
  return least / dilation;
}

/// Any windows, with each float multiplied by `scale`.
FUNCTION Tally tallyAny(const Plan* plan, const Windows* windows, Float scale) {
  const int* stride = plan->source.stride;
  const int* filterStride = plan->filter.stride;
  const WindowAxis down = plan->window[0];
  const WindowAxis across = plan->window[1];
  Tally tally = {emptyTotal(plan), toFloat(0.0f)};
  // A window may be mostly padding, so the rows and columns outside are skipped at once.
  const uint skipped = as_int(windows->top) < 0 ? ~windows->top / down.dilation + 1 : 0;
  for (uint c = 0; c < plan->inputsPerGroup; ++c) {
    for (uint i = skipped; i < down.taps && windows->top + i * down.dilation < down.cells; ++i) {
      const uint row =
          windows->start + c * stride[1] + (windows->top + i * down.dilation) * stride[2];
      for (uint j = 0; j < across.taps; ++j) {
        const uint shift = j * across.dilation;
        const Mask inside = windows->lefts + shift < across.cells;
        if (across.taps > across.cells && !anyOf(inside)) {
          j += min(tapsOutside(windows->lefts + shift, across.dilation), across.taps - j);
          continue;
        }
        Elements x = loadLoosely(&plan->source, row + shift * stride[3], windows->laneStride);
#if FLOAT_SOURCE
        x *= scale;
#endif
        const int weight = c * filterStride[1] + i * filterStride[2] + j * filterStride[3];
        tally.total =
            chooseElements(inside, addTap(plan, windows, tally.total, x, weight), tally.total);
        tally.cells += choose(inside, 1.0f, 0.0f);
      }
    }
  }
  return tally;
}

#if SMALL_WINDOW
/// The same for one input channel and a literal size, with one mask for each column of taps. It
/// declines windows near the ends of the buffer.
FUNCTION bool tallySmall(const Plan* plan, const Windows* windows, Tally* tally) {
  const int* stride = plan->source.stride;
  const int* filterStride = plan->filter.stride;
  const WindowAxis down = plan->window[0];
  const WindowAxis across = plan->window[1];
  Elements columns[WINDOW_WIDTH];
  UNROLLED for (uint j = 0; j < WINDOW_WIDTH; ++j) columns[j] = emptyTotal(plan);
  float rows = 0.0f;
  UNROLLED for (int i = 0; i < WINDOW_HEIGHT; ++i) {
    const uint y = windows->top + i * down.dilation;
    if (y >= down.cells) continue;
    const uint at = windows->start + y * stride[2];
    if (at >= plan->safeEnd) return false;
    const View row = advanced(&plan->source, at);
    UNROLLED for (int j = 0; j < WINDOW_WIDTH; ++j) {
      const Elements x = load(&row, j * across.dilation * stride[3], windows->laneStride, LANES);
      columns[j] = addTap(plan, windows, columns[j], x, i * filterStride[2] + j * filterStride[3]);
    }
    rows += 1.0f;
  }

  tally->total = emptyTotal(plan);
  tally->cells = 0.0f;
  UNROLLED for (uint j = 0; j < WINDOW_WIDTH; ++j) {
    const Mask inside = windows->lefts + j * across.dilation < across.cells;
    tally->total = merge(plan, tally->total, chooseElements(inside, columns[j], emptyTotal(plan)));
    tally->cells += choose(inside, rows, 0.0f);
  }
  return true;
}
#else
#define tallySmall(plan, windows, tally) false
#endif

FUNCTION Results compute(const Plan* plan, uint batch, uint a, uint b, uint c) {
  const uint channel = plan->channelsLast ? c : a;
  const uint y = plan->channelsLast ? a : b;
  const uint x = plan->channelsLast ? b : c;
  const int* stride = plan->source.stride;
  const WindowAxis across = plan->window[1];
  uint group = channel;
  takeDigit(&group, plan->outputsPerGroup);
  const Windows windows = {
      .top = firstCell(plan->window[0], y),
      .lefts = firstCell(across, plan->channelsLast ? (Bits)x : x + LANE),
      .start = plan->source.offset + batch * stride[0] + group * plan->inputsPerGroup * stride[1] +
               (x * across.stride - across.padding) * stride[3],
      .laneStride = plan->channelsLast ? stride[1] : across.stride * stride[3],
      .weights = plan->filter.offset + channel * plan->filter.stride[0],
      .lanes = ALIGNED ? LANES : plan->extent[3].value - c};

  Tally tally;
  if (!tallySmall(plan, &windows, &tally)) tally = tallyAny(plan, &windows, toFloat(1.0f));
#if FLOAT_SOURCE
  if (plan->kind == CONVOLUTION) return tally.total;
  if (plan->kind == MAX_POOL) return fromKey(tally.total);

  // A sum that left the range is taken again, with terms that are scaled to keep it inside.
  const bool squares = plan->kind == L2_POOL;
  Float scale = choose(isFinite(tally.total), 1.0f, squares ? 0x1p-80f : 0x1p-32f);
  if (squares) scale = choose(tally.total < 0x1p-80f, 0x1p100f, scale);
  const bool rescales = anyOf(scale != 1.0f);
  if (rescales) tally = tallyAny(plan, &windows, scale);
  Float result = squares ? squareRoot(tally.total) : quotient(tally.total, tally.cells);
  if (rescales) result = quotient(result, scale);
  return choose(tally.cells > 0.0f, result, 0.0f);
#else
  return tally.total;
#endif
}
