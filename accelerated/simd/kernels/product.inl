// Matrix products. Each element is summed in the order of k, whatever the tiling.

/// With two vectors a row, this leaves registers for a row of b and an element of a.
constexpr Index kProductRows = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON ? 8 : 6;

using ProductSums = Sums<kProductRows, 2>;

/// How many of the rows that are left to take next. The last two groups share theirs, because a
/// small group cannot fill the multipliers.
FUNCTION Index nextRowCount(Index left) {
  return left <= kProductRows ? left : std::min(kProductRows, (left + 1) / 2);
}

/// Calls `body` with the count as a constant.
template <Index Most = kProductRows, class Body>
FUNCTION void withRowCount(Index count, const Body& body) {
  if constexpr (Most > 1) {
    if (count < Most) return withRowCount<Most - 1>(count, body);
  }
  body(std::integral_constant<Index, Most>());
}

/// Adds the outer product of column k of a and one row of a panel.
template <Index Rows, Index Vectors>
FUNCTION void addProducts(ProductSums& sums, const std::array<const float*, Rows>& a, Index k,
                          const float* b) {
  std::array<Vector, Vectors> fromB;
  UNROLLED for (Index v = 0; v < Vectors; ++v) fromB[v] = hn::LoadU(kFloatTag, b + v * kLanes);
  UNROLLED for (Index r = 0; r < Rows; ++r) {
    const Vector fromA = hn::Set(kFloatTag, a[r][k]);
    UNROLLED for (Index v = 0; v < Vectors; ++v) {
      sums.at(r, v) = hn::MulAdd(fromA, fromB[v], sums.at(r, v));
    }
  }
}

template <Index Rows>
FUNCTION void addPanel(ProductSums& sums, const ProductJob& job, Index row, Index panel) {
  // Enough to hide the last cache, for the first rows of a panel.
  constexpr Index kStepsAhead = 24;
  std::array<const float*, Rows> a;
  UNROLLED for (Index r = 0; r < Rows; ++r) a[r] = job.a.row<float>(row + r);
  if (job.c != nullptr) {
    UNROLLED for (Index i = 0; i < 2 * Rows; ++i) {
      const float* c = job.c->row<float>(row + i / 2) + panel * kWidth;
      sums.at(i / 2, i % 2) = hn::LoadU(kFloatTag, c + i % 2 * kLanes);
    }
  }
  const Index stride = job.b.rowStride;
  const float* b = job.b.row<float>() + panel * job.b.columnStride;
  Index k = 0;
  do {
    addProducts<Rows, 2>(sums, a, k, b);
    b += stride;
    hwy::Prefetch(b + kStepsAhead * stride);
  } while (++k != job.depth);
}

HWY_NOINLINE FLATTENED void multiplyGroup(const ProductJob& job, Index row, Index count,
                                          Index panel,
                                          const std::array<Index, kProductRows>& rows) {
  ProductSums sums;
  withRowCount(count, [&](auto known) HWY_ATTR { addPanel<known>(sums, job, row, panel); });
  sums.finish(job.finish, rows, job.firstColumn + panel * kWidth);
}

/// A panel of b stays in the first cache while the rows of a pass by.
void multiply(const ProductJob& job) {
  const Tile& output = job.finish.stages[job.finish.count - 1].operand;
  const Index rowBytes = output.rowStride * sizeOf(output.type);
  for (Index panel = 0; panel < job.panels; ++panel) {
    const std::byte* next = output.at(job.firstRow, job.firstColumn + (panel + 1) * kWidth).data;
    for (Index row = 0, count = 0; row < job.rows; row += count) {
      count = nextRowCount(job.rows - row);
      // The next panel will write these.
      for (Index r = 0; r < count; ++r) hwy::Prefetch(next + (row + r) * rowBytes);
      multiplyGroup(job, row, count, panel, rowsFrom<kProductRows>(job.firstRow + row, count));
    }
  }
}

HWY_NOINLINE FLATTENED void finishPanel(const ProductJob& job, Index row, Index panel, Vector first,
                                        Vector second) {
  Sums<1, 2> sums;
  sums.at(0, 0) = first;
  sums.at(0, 1) = second;
  sums.finish(job.finish, {job.firstRow + row}, job.firstColumn + panel * kWidth);
}

/// One row of several panels.
template <class T, Index Panels>
HWY_NOINLINE void multiplyRow(const ProductJob& job, Index row, Index panel) {
  std::array<Vector, 2 * Panels> sums;
  UNROLLED for (Index v = 0; v < 2 * Panels; ++v) {
    sums[v] = job.c == nullptr
                  ? hn::Zero(kFloatTag)
                  : hn::LoadU(kFloatTag, job.c->row<float>(row) + panel * kWidth + v * kLanes);
  }
  const Index panelStride = job.b.columnStride;
  const T* b = job.b.row<T>() + panel * panelStride;
  for (const float a : std::span(job.a.row<float>(row), job.depth)) {
    UNROLLED for (Index v = 0; v < 2 * Panels; ++v) {
      const Vector fromB = loadLanes(kFloatTag, b + v / 2 * panelStride + v % 2 * kLanes);
      sums[v] = hn::MulAdd(hn::Set(kFloatTag, a), fromB, sums[v]);
    }
    b += job.b.rowStride;
  }
  UNROLLED for (Index i = 0; i < Panels; ++i) {
    finishPanel(job, row, panel + i, sums[2 * i], sums[2 * i + 1]);
  }
}

template <class T>
void multiplyThinAs(const ProductJob& job) {
  constexpr Index kPanels = 4;
  for (Index panel = 0; panel < job.panels;) {
    const bool many = panel + kPanels <= job.panels;
    for (Index row = 0; row < job.rows; ++row) {
      many ? multiplyRow<T, kPanels>(job, row, panel) : multiplyRow<T, 1>(job, row, panel);
    }
    panel += many ? kPanels : 1;
  }
}

void multiplyThin(const ProductJob& job) {
  job.b.type == DataType::Float16 ? multiplyThinAs<Float16>(job) : multiplyThinAs<float>(job);
}

template <class T>
FLATTENED void dotRowsAs(float* results, const float* row, const Tile& tile, Index rows,
                         Index columns) {
  const two::Float positions = pairOf(hn::Iota(kFloatTag, 0), hn::Iota(kFloatTag, kLanes));
  for (Index r = 0; r < rows; ++r) {
    const T* other = tile.row<T>(r);
    four::Float wide = 0.0F;
    Index i = 0;
    for (; i + four::kRun <= columns; i += four::kRun) {
      wide = mulAdd(four::Float::load(row + i), four::Float::load(other + i), wide);
    }
    two::Float sum = pairOf(wide.v[0] + wide.v[2], wide.v[1] + wide.v[3]);
    for (; i < columns; i += kWidth) {
      const Index start = std::min(i, columns - kWidth);
      const two::Float terms = two::Float::load(row + start) * two::Float::load(other + start);
      sum = sum + choose(positions < static_cast<float>(i - start), 0.0F, terms);
    }
    results[r] = Folder<Fold::Sum>::combineLanes(sum);
  }
}

void dotRows(float* results, const float* row, const Tile& tile, Index rows, Index columns) {
  const auto kernel = tile.type == DataType::Float16 ? dotRowsAs<Float16> : dotRowsAs<float>;
  kernel(results, row, tile, rows, columns);
}

Index exerciseMultipliers(Index rounds) {
  constexpr Index kChains = 2 * kProductRows;
  volatile float opaque = 0.5F;
  const Vector factor = hn::Set(kFloatTag, opaque);
  std::array<Vector, kChains> sums;
  UNROLLED for (Index i = 0; i < kChains; ++i) sums[i] = hn::Set(kFloatTag, opaque);
  for (Index round = 0; round < rounds; ++round) {
    UNROLLED for (Index i = 0; i < kChains; ++i) sums[i] = hn::MulAdd(sums[i], factor, factor);
  }
  UNROLLED for (Index i = 0; i < kChains; ++i) opaque = hn::GetLane(sums[i]);
  return rounds * kChains * kLanes;
}
