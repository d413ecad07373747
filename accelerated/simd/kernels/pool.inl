// One axis of a pool.

template <Pooling Kind>
struct Pooler {
  static constexpr bool kChecks = Kind == Pooling::CheckedMax;

  /// With a step of 2 it folds every column and keeps the even ones, which needs fewer shuffles.
  template <Index Step, class Group, class T>
  static FUNCTION void run(const T* cell, Index taps, Index tapStride, float* to,
                           BitsVector& doubts) {
    Group total = Group::load(cell);
    Group sum = total;
    if (Kind == Pooling::SumOfSquares) total = total * total;
    for (Index tap = 1; tap < taps; ++tap) {
      const Group x = Group::load(cell += tapStride);
      if (kChecks) sum = sum + x;
      total = Kind == Pooling::Sum            ? total + x
              : Kind == Pooling::SumOfSquares ? total + x * x
              : Kind == Pooling::ExactMax     ? maxOf(total, x)
                                              : atLeast(total, x);
    }
    constexpr Index kParts = Group::kCount / kLanes;
    if constexpr (kChecks) {
      // A plain maximum drops NaN, which a sum keeps, and may keep a -0 that came before a +0.
      auto doubtful = bitsOf(total) == SIGN_BIT;
      UNROLLED for (Index i = 1; i < kParts; ++i) {
        sum.v[0] += sum.v[i];
        doubtful.v[0] = hn::Or(doubtful.v[0], doubtful.v[i]);
      }
      doubts = hn::Or(
          doubts, bitsOf(hn::VecFromMask(kFloatTag, hn::Or(doubtful.v[0], hn::IsNaN(sum.v[0])))));
    }
    UNROLLED for (Index i = 0; i < kParts; i += Step) {
      Vector kept = total.v[i];
#if HWY_TARGET != HWY_SCALAR
      if constexpr (Step == 2) kept = hn::ConcatEven(kFloatTag, total.v[i + 1], kept);
#endif
      hn::StoreU(kept, kFloatTag, to + i / Step * kLanes);
    }
  }

  template <Index Step, class T>
  static FLATTENED bool rows(const PoolJob& job) {
    constexpr Index kLong = four::kRun / Step;
    constexpr Index kShort = kWidth / Step;
    const Index columns = job.columns;
    const Index taps = job.taps;
    const Index tapStride = job.tapStride;
    BitsVector doubts = hn::Zero(kBitsTag);
    for (Index row = 0; row < job.rows; ++row) {
      const T* in = job.source.row<T>(row);
      auto* out = job.result.row<float>(row);
      Index i = 0;
      for (; i + kLong <= columns; i += kLong) {
        run<Step, four::Float>(in + i * Step, taps, tapStride, out + i, doubts);
      }
      for (; i < columns; i += kShort) {
        const Index start = std::min(i, columns - kShort);
        run<Step, two::Float>(in + start * Step, taps, tapStride, out + start, doubts);
      }
    }
    return hn::AllTrue(kBitsTag, doubts == hn::Zero(kBitsTag));
  }

  static bool pool(const PoolJob& job) {
    if (job.source.type == DataType::Float16) return rows<1, Float16>(job);
    return job.source.columnStride == 1 ? rows<1, float>(job) : rows<2, float>(job);
  }
};

bool pool(const PoolJob& job) {
  static constexpr std::array kPoolers = {
      Pooler<Pooling::Sum>::pool, Pooler<Pooling::SumOfSquares>::pool,
      Pooler<Pooling::PlainMax>::pool, Pooler<Pooling::CheckedMax>::pool,
      Pooler<Pooling::ExactMax>::pool};
  return kPoolers[static_cast<std::size_t>(job.pooling)](job);
}
