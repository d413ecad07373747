// Convolutions whose vectors run along the channels. They read the image where it lies, and visit
// only the taps that fall inside it, row by row.

/// Up to `kProductRows` output pixels of a job, taken in row-major order.
struct PixelGroup {
  Index count = 0;
  bool isLine = false;  ///< Whether they are a full group in one row, with three taps as far apart
                        ///< as they are.
  std::array<const void*, kProductRows> cells;  ///< The first tap of each.
  std::array<Index, kProductRows> rows;         ///< Of the finish.
};

struct DenseTaps {
  template <Index Rows, Index Vectors>
  static FUNCTION void add(ProductSums& sums, WindowJob& job, const PixelGroup& pixels, Index k,
                           const float* b) {
    std::array<const float*, Rows> a;
    UNROLLED for (Index r = 0; r < Rows; ++r) a[r] = static_cast<const float*>(pixels.cells[r]);
    const std::byte* upcoming = job.upcoming;
    const Index pace = job.upcomingPace;
    // One loop for all the runs, because the setup of nested ones would outlast a shallow sum.
    for (Index runs = job.down.taps * job.across.taps, x = 0; runs > 0; --runs) {
      const Index end = k + job.depth;
      do {
        addProducts<Rows, Vectors>(sums, a, k, b);
        b += kWidth;
        hwy::Prefetch(upcoming += pace);
      } while (++k != end);
      k += job.across.sourceGap;
      if (++x < job.across.taps) continue;
      x = 0;
      k += job.down.sourceGap;
      b += job.weightGap;
    }
    job.upcoming = upcoming;
  }

  static FUNCTION void add(ProductSums& sums, WindowJob& job, const PixelGroup& pixels,
                           const Panel& panel, const float* weights) {
    withRowCount(pixels.count, [&](auto rows) HWY_ATTR {
      panel.spacing == 0 ? add<rows, 1>(sums, job, pixels, panel.source, weights)
                         : add<rows, 2>(sums, job, pixels, panel.source, weights);
    });
  }
};

struct DepthwiseTaps {
  static constexpr Index kStack = 3;

  /// Where pixels and taps are both `step` apart, each cell that is loaded serves three taps.
  template <class T>
  static FUNCTION void addStacks(ProductSums& sums, Index v, const WindowJob& job, const T* cell,
                                 const float* b) {
    const Index step = job.source.columnStride;
    for (Index y = 0; y < job.down.taps; ++y, b += kStack * kWidth + job.weightGap) {
      std::array<Vector, kStack> weights;
      UNROLLED for (Index i = 0; i < kStack; ++i) weights[i] = hn::LoadU(kFloatTag, b + i * kWidth);
      UNROLLED for (Index r = 0; r < kProductRows + kStack - 1; ++r, cell += step) {
        const Vector x = loadLanes(kFloatTag, cell);
        UNROLLED for (Index i = kStack - 1; i >= 0; --i) {
          if (r < i || r - i >= kProductRows) continue;
          sums.at(r - i, v) = hn::MulAdd(x, weights[i], sums.at(r - i, v));
        }
      }
      cell += job.down.sourceGap - (kProductRows - 1) * step;
    }
  }

  template <class T>
  static FUNCTION void addAs(ProductSums& sums, const WindowJob& job, const PixelGroup& pixels,
                             const Panel& panel, const float* b) {
    if (pixels.isLine) {
      const T* first = static_cast<const T*>(pixels.cells[0]) + panel.source;
      addStacks(sums, 0, job, first, b);
      if (panel.spacing != 0) addStacks(sums, 1, job, first + panel.spacing, b + kLanes);
      return;
    }
    std::array<const T*, kProductRows> cells;
    UNROLLED for (Index r = 0; r < kProductRows; ++r) cells[r] =
        static_cast<const T*>(pixels.cells[r]);
    Index k = panel.source;
    for (Index y = 0; y < job.down.taps; ++y, k += job.down.sourceGap, b += job.weightGap) {
      for (Index x = 0; x < job.across.taps; ++x, k += 1 + job.across.sourceGap, b += kWidth) {
        UNROLLED for (Index v = 0; v < 2; ++v) {
          const Vector weight = hn::LoadU(kFloatTag, b + v * kLanes);
          UNROLLED for (Index r = 0; r < kProductRows; ++r) {
            const Vector cell = loadLanes(kFloatTag, cells[r] + (k + v * panel.spacing));
            sums.at(r, v) = hn::MulAdd(cell, weight, sums.at(r, v));
          }
        }
      }
    }
  }

  static FUNCTION void add(ProductSums& sums, const WindowJob& job, const PixelGroup& pixels,
                           const Panel& panel, const float* weights) {
    job.source.type == DataType::Float16 ? addAs<Float16>(sums, job, pixels, panel, weights)
                                         : addAs<float>(sums, job, pixels, panel, weights);
  }
};

template <class Taps>
HWY_NOINLINE FLATTENED void slidePanels(WindowJob& job, const PixelGroup& pixels) {
  const float* weights = job.weights;
  for (const Panel& panel : job.panels) {
    ProductSums sums;
    Taps::add(sums, job, pixels, panel, weights);
    sums.template finish<true>(job.finish, pixels.rows, panel.column, panel.spacing);
    weights += job.panelStride;
  }
}

template <class Taps>
void slide(WindowJob& job) {
  PixelGroup pixels;
  const Index width = job.across.outputs;
  const Index step = job.source.columnStride * sizeOf(job.source.type);
  const std::byte* cell = job.source.data;
  Index row = job.firstRow;
  const bool stacks = job.across.taps == DepthwiseTaps::kStack &&
                      job.source.columnStride == 1 + job.across.sourceGap;
  for (Index left = job.down.outputs * width, x = 0; left > 0; left -= pixels.count) {
    pixels.count = nextRowCount(left);
    pixels.isLine = stacks && x + kProductRows <= width && pixels.count == kProductRows;
    UNROLLED for (Index r = 0; r < kProductRows; ++r) {
      pixels.cells[r] = cell;
      pixels.rows[r] = row;
      // The places beyond the count repeat the last pixel.
      if (r + 1 >= pixels.count && r + 1 < kProductRows) continue;
      cell += step;
      ++row;
      if (HWY_LIKELY(++x < width)) continue;
      x = 0;
      cell += job.source.rowStride * sizeOf(job.source.type) - width * step;
      row += job.rowsPerLine - width;
    }
    slidePanels<Taps>(job, pixels);
  }
}
