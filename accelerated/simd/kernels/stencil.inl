// The sliding window of a depthwise convolution, with vectors along the rows of a plane.

constexpr Index kStencilRows = 8;
using StencilSums = Sums<kStencilRows, 1>;

/// One vector of `Rows` rows. With a `Stack` of 3, each row that is loaded serves three taps.
template <Index Rows, Index Stack>
FUNCTION void addTaps(StencilSums& sums, const StencilJob& job, Index top, Index column) {
  const Index stride = job.source.rowStride;
  const float* in = job.source.row<float>(top) + column;
  for (Index tap = 0; tap < job.taps; tap += Stack) {
    std::array<Vector, Stack> factors;
    UNROLLED for (Index i = 0; i < Stack; ++i) factors[i] =
        hn::Set(kFloatTag, job.weights[tap + i]);
    const float* cell = in + job.offsets[tap];
    UNROLLED for (Index row = 0; row < Rows + Stack - 1; ++row) {
      const Vector x = hn::LoadU(kFloatTag, cell + row * stride);
      UNROLLED for (Index i = 0; i < Stack; ++i) {
        if (row < i || row - i >= Rows) continue;
        sums.at(row - i, 0) = hn::MulAdd(x, factors[i], sums.at(row - i, 0));
      }
    }
  }
}

FLATTENED void stencil(const StencilJob& job) {
  // A row that is shorter than a vector spills into the next, so those are stored one by one.
  const Index most = job.columns < kLanes ? 1 : kStencilRows;
  const Index height = std::min<Index>(std::bit_floor<std::size_t>(job.rows), most);
  const Index last = std::max<Index>(job.columns - kLanes, 0);
  for (Index top = 0; top < job.rows; top = nextRun(top, height, job.rows)) {
    const auto rows = rowsFrom<kStencilRows>(top, height);
    for (Index next = 0; next < job.columns; next += kLanes) {
      const Index column = std::min(next, last);
      StencilSums sums;
      if (height == kStencilRows) {
        job.stacked ? addTaps<kStencilRows, 3>(sums, job, top, column)
                    : addTaps<kStencilRows, 1>(sums, job, top, column);
      } else if (height == 4) {
        addTaps<4, 1>(sums, job, top, column);
      } else {
        height == 2 ? addTaps<2, 1>(sums, job, top, column) : addTaps<1, 1>(sums, job, top, column);
      }
      sums.finish(job.finish, rows, column);
    }
  }
}
