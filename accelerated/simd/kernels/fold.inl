// Reductions of a float tile along its rows or its columns. The order of the terms depends only on
// the length of a lane, never on how lanes are grouped in tiles.

FUNCTION two::Float pairOf(Vector first, Vector second) {
  two::Float pair;
  pair.v[0] = first;
  pair.v[1] = second;
  return pair;
}

template <Fold Kind>
struct Folder {
  static constexpr bool kShifts =
      Kind == Fold::SumOfSquaredDeviations || Kind == Fold::SumOfExponentials;
  /// A maximum is the negated minimum of the negated terms, which takes fewer instructions.
  static constexpr bool kIsMinimum = Kind == Fold::Min || Kind == Fold::Max;
  static constexpr float kNeutral = Kind == Fold::Product ? 1.0F
                                    : kIsMinimum          ? INFINITY
                                    : Kind == Fold::Peak  ? -INFINITY
                                                          : -0.0F;

  template <class Group>
  static FUNCTION Group term(Group x, Group shift, float* kept, Index at) {
    if constexpr (kShifts) {
      x = x - shift;
      if constexpr (Kind == Fold::SumOfExponentials) x = expOfNonPositive(x);
      x.store(kept + at);
    }
    if (Kind == Fold::SumOfSquares || Kind == Fold::SumOfSquaredDeviations) return x * x;
    return Kind == Fold::SumOfMagnitudes ? magnitude(x) : finish(x);
  }

  template <class Group>
  static FUNCTION Group combine(Group total, Group x) {
    if (kIsMinimum) return minOf(total, x);
    if (Kind == Fold::Peak) return atLeast(total, x);
    if (Kind != Fold::Product) return total + x;
    // A subnormal has lost bits that a later factor could bring back into view. A zero lasts, and
    // has its lane computed again.
    const Group product = total * x;
    return choose(magnitude(product) < std::numeric_limits<float>::min(), 0.0F, product);
  }

  template <class Group>
  static FUNCTION Group finish(Group total) {
    return Kind == Fold::Max ? -total : total;
  }

  static FUNCTION float combineLanes(two::Float total) {
    total = combine(total, pairOf(total.v[1], total.v[0]));
#if HWY_TARGET != HWY_SCALAR
    const hn::ScalableTag<std::int32_t> tag;
    UNROLLED for (int distance = 1; distance < kLanes; distance *= 2) {
      const auto partners =
          hn::IndicesFromVec(kFloatTag, hn::Xor(hn::Iota(tag, 0), hn::Set(tag, distance)));
      const Vector other = hn::TableLookupLanes(total.v[0], partners);
      total = combine(total, pairOf(other, other));
    }
#endif
    return hn::GetLane(finish(total).v[0]);
  }

  template <class T>
  static FLATTENED void rows(const FoldJob& job) {
    const Index columns = job.columns;
    const two::Float positions = pairOf(hn::Iota(kFloatTag, 0), hn::Iota(kFloatTag, kLanes));
    for (Index row = 0; row < job.rows; ++row) {
      const T* in = job.source.row<T>(row);
      auto* kept = job.kept.row<float>(row);
      const float shift = kShifts ? job.shifts[row] : 0;
      const T* upcoming = job.source.row<T>(row + job.rows);
      const T* output = job.output.row<T>(row);
      four::Float wide = kNeutral;
      Index i = 0;
      for (; i + four::kRun <= columns; i += four::kRun) {
        // This pass has the least to read and the most to compute, so it fetches for the others.
        if (kShifts) prefetch(upcoming + i, four::kRun);
        if (kShifts) prefetch(output + i, four::kRun);
        wide = combine(wide, term<four::Float>(four::Float::load(in + i), shift, kept, i));
      }
      two::Float total = combine(pairOf(wide.v[0], wide.v[1]), pairOf(wide.v[2], wide.v[3]));
      for (; i < columns; i += kWidth) {
        const Index start = std::min(i, columns - kWidth);
        const auto x = term<two::Float>(two::Float::load(in + start), shift, kept, start);
        total = combine(total, choose(positions < static_cast<float>(i - start), kNeutral, x));
      }
      job.results[row] = combineLanes(total);
    }
  }

  /// Takes a few rows at a time, so that memory is read in long runs and totals stay in registers.
  template <class T>
  static FLATTENED void columns(const FoldJob& given) {
    using Group = two::Float;
    constexpr Index kBand = 8;
    const FoldJob job = given;
    const Index last = job.columns - kWidth;
    for (Index top = 0; top < job.rows; top += kBand) {
      const Index bottom = std::min(top + kBand, job.rows);
      // The last run overlaps the one before, so its totals are read before that one is stored.
      const Group lastTotal = top == 0 ? kNeutral : finish(Group::load(job.results + last));
      for (Index next = 0; next < job.columns; next += kWidth) {
        const Index i = std::min(next, last);
        const Group shift = kShifts ? Group::load(job.shifts + i) : 0;
        Group total = top == 0 || i == last ? lastTotal : finish(Group::load(job.results + i));
        for (Index row = top; row < bottom; ++row) {
          total = combine(total, term(Group::load(job.source.row<T>(row) + i), shift,
                                      job.kept.row<float>(row), i));
        }
        finish(total).store(job.results + i);
      }
    }
  }
};

template <bool AlongRows, Fold Kind, class T>
void foldAs(const FoldJob& job) {
  if constexpr (AlongRows) {
    Folder<Kind>::template rows<T>(job);
  } else {
    Folder<Kind>::template columns<T>(job);
  }
}

template <bool AlongRows, Fold Kind = Fold::Sum>
void fold(const FoldJob& job) {
  if constexpr (Kind != Fold::SumOfExponentials) {
    if (job.fold != Kind) return fold<AlongRows, Fold{static_cast<int>(Kind) + 1}>(job);
  }
  if (job.source.type == DataType::Float16) return foldAs<AlongRows, Kind, Float16>(job);
  foldAs<AlongRows, Kind, float>(job);
}

Index findOutside(const float* values, Index count, float low, float high) {
  Index i = 0;
  for (; i + kWidth <= count; i += kWidth) {
    const two::Float x = two::Float::load(values + i);
    if (!allOf((x >= low) & (x <= high))) break;
  }
  while (i < count && values[i] >= low && values[i] <= high) ++i;
  return i;
}
