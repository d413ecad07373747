// Copies between tiles of any strides. Many are only a few vectors long, so a tile's fields travel
// as separate arguments: copying the struct would wait for the stores that have just built it.

/// `Lane` is the type in which an element travels: an unsigned integer of its size, or float when
/// one side is float16 and the other float32.
template <class Lane, class To, class From>
struct Copier {
  static constexpr hn::ScalableTag<Lane> kTag = {};
  static constexpr hn::CappedTag<Lane, 1> kOneTag = {};
  static constexpr Index kCount = hn::MaxLanes(kTag);

  static HWY_NOINLINE void oneByOne(To* to, Index toRow, Index toColumn, const From* from,
                                    Index fromRow, Index fromColumn, Index rows, Index columns) {
    if (columns < 8 && rows > columns) {
      return oneByOne(to, toColumn, toRow, from, fromColumn, fromRow, columns, rows);
    }
    for (Index row = 0; row < rows; ++row, to += toRow, from += fromRow) {
#pragma GCC unroll 4
      for (Index i = 0; i < columns; ++i) {
        if constexpr (std::is_same_v<To, From>) {
          to[i * toColumn] = from[i * fromColumn];
        } else {
          storeLanes(kOneTag, loadLanes(kOneTag, from + i * fromColumn), to + i * toColumn);
        }
      }
    }
  }

  /// One vector of a row whose column stride is `Step`. The last reads nothing beyond the row.
  template <int Step, bool IsLast, class Tag>
  static FUNCTION hn::Vec<Tag> read(Tag tag, const From* from) {
    [[maybe_unused]] constexpr Index kSize = hn::MaxLanes(Tag());
    if constexpr (Step == 1) {
      return loadLanes(tag, from);
#if !NNCONFORM_PORTABLE
    } else if constexpr (Step == -1) {
      return hn::Reverse(tag, loadLanes(tag, from - (kSize - 1)));
    } else if constexpr (Step == 2) {
      const auto late = IsLast ? hn::Reverse2(tag, loadLanes(tag, from + kSize - 1))
                               : loadLanes(tag, from + kSize);
      return hn::ConcatEven(tag, late, loadLanes(tag, from));
#endif
    } else {
      return hn::Set(tag, hn::GetLane(loadLanes(kOneTag, from)));
    }
  }

  template <int Step, class Tag = decltype(kTag)>
  static HWY_NOINLINE void byRows(To* to, Index toRow, const From* from, Index fromRow, Index rows,
                                  Index columns) {
    constexpr std::remove_const_t<Tag> kRowTag;
    constexpr Index kSize = hn::MaxLanes(kRowTag);
    const Index last = columns - kSize;
    for (Index row = 0; row < rows; ++row, to += toRow, from += fromRow) {
      const auto end = read<Step, true>(kRowTag, from + last * Step);
      Index i = 0;
      for (; i + kSize < last; i += 2 * kSize) {
        const auto first = Step == 0 ? end : read<Step, false>(kRowTag, from + i * Step);
        const auto second = Step == 0 ? end : read<Step, false>(kRowTag, from + (i + kSize) * Step);
        storeLanes(kRowTag, first, to + i);
        storeLanes(kRowTag, second, to + i + kSize);
      }
      if (i < last) storeLanes(kRowTag, read<Step, false>(kRowTag, from + i * Step), to + i);
      storeLanes(kRowTag, end, to + last);
    }
  }

#if !NNCONFORM_PORTABLE
  // A square of 16-byte rows transposes with in-block shuffles alone. Wide vectors take two at
  // once.
  static constexpr Index kSide = 16 / sizeof(Lane);
  static constexpr Index kSquares = kCount > kSide ? 2 : 1;

  static FUNCTION void transposeSquares(To* to, Index toStride, const From* from,
                                        Index fromStride) {
    const hn::FixedTag<Lane, kSide> block;
    const hn::FixedTag<Lane, kSide * kSquares> tag;
    std::array<hn::Vec<decltype(tag)>, kSide> rows;
    UNROLLED for (Index i = 0; i < kSide; ++i) {
      const auto low = loadLanes(block, from + i * fromStride);
      if constexpr (kSquares == 1) {
        rows[i] = low;
      } else {
        rows[i] = hn::Combine(tag, loadLanes(block, from + (i + kSide) * fromStride), low);
      }
    }
    constexpr Index kRounds = std::countr_zero(std::size_t{kSide});
    UNROLLED for (Index round = 0; round < kRounds; ++round) {
      const auto before = rows;
      UNROLLED for (Index i = 0; i < kSide / 2; ++i) {
        rows[2 * i] = hn::InterleaveLower(tag, before[i], before[i + kSide / 2]);
        rows[2 * i + 1] = hn::InterleaveUpper(tag, before[i], before[i + kSide / 2]);
      }
    }
    UNROLLED for (Index i = 0; i < kSide; ++i) storeLanes(tag, rows[i], to + i * toStride);
  }

  /// Works down the source's contiguous columns, so that each of its cache lines is used up at
  /// once.
  static HWY_NOINLINE void transpose(To* to, Index toRow, const From* from, Index fromColumn,
                                     Index rows, Index columns) {
    for (Index column = 0; column < columns; column = nextRun(column, kSide * kSquares, columns)) {
      // Each line of the wider side is a stream, and there are too many for the processor to
      // follow.
      const bool fetchesTarget = toRow > fromColumn;
      const Index parity = column / (kSide * kSquares) % 2;  // A cache line lasts two passes.
      for (Index i = 0; i < kSide * kSquares && !fetchesTarget; ++i) {
        const From* ahead = from + (column + i) * fromColumn + rows;
        for (Index row = 0; row < rows; row += 64 / sizeof(From)) hwy::Prefetch(ahead + row);
      }
      for (Index row = 0; row < rows; row = nextRun(row, kSide, rows)) {
        if (fetchesTarget) {
          UNROLLED for (Index i = 0; i < kSide; i += 2) {
            hwy::Prefetch(to + (row + i + parity) * toRow + column + 128 / sizeof(To));
          }
        }
        transposeSquares(to + row * toRow + column, toRow, from + column * fromColumn + row,
                         fromColumn);
      }
    }
  }

  /// Three planes to an image of three channels, or back.
  template <bool Joins>
  static HWY_NOINLINE void transposeThree(To* to, const From* from, Index plane, Index pixels) {
    for (Index i = 0; i < pixels; i = nextRun(i, kCount, pixels)) {
      if constexpr (Joins) {
        hn::StoreInterleaved3(hn::LoadU(kTag, from + i), hn::LoadU(kTag, from + plane + i),
                              hn::LoadU(kTag, from + 2 * plane + i), kTag, to + 3 * i);
      } else {
        std::array<hn::Vec<decltype(kTag)>, 3> planes;
        hn::LoadInterleaved3(kTag, from + 3 * i, planes[0], planes[1], planes[2]);
        UNROLLED for (Index c = 0; c < 3; ++c) hn::StoreU(planes[c], kTag, to + c * plane + i);
      }
    }
  }
#endif

  static FUNCTION void run(To* to, Index toRow, Index toColumn, const From* from, Index fromRow,
                           Index fromColumn, Index rows, Index columns) {
    if (toColumn == 1 && columns >= kCount) {
      if (fromColumn == 1) return byRows<1>(to, toRow, from, fromRow, rows, columns);
      if (fromColumn == 0) return byRows<0>(to, toRow, from, fromRow, rows, columns);
#if !NNCONFORM_PORTABLE
      if constexpr (sizeof(Lane) == 2 || sizeof(Lane) == 4) {
        if (fromColumn == 2) return byRows<2>(to, toRow, from, fromRow, rows, columns);
        if (fromColumn == -1) return byRows<-1>(to, toRow, from, fromRow, rows, columns);
      }
#endif
    }
#if !NNCONFORM_PORTABLE
    if (toColumn == 1 && fromColumn == 1 && columns >= kSide) {
      return byRows<1, hn::FixedTag<Lane, kSide>>(to, toRow, from, fromRow, rows, columns);
    }
    if (toColumn == 1 && fromRow == 1 && rows >= kSide && columns >= kSide * kSquares) {
      return transpose(to, toRow, from, fromColumn, rows, columns);
    }
    if constexpr (std::is_same_v<To, From> && sizeof(Lane) < 8) {
      if (toColumn == 1 && fromRow == 1 && columns == 3 && toRow == 3 && rows >= kCount) {
        return transposeThree<true>(to, from, fromColumn, rows);
      }
      if (toColumn == 1 && fromRow == 1 && rows == 3 && fromColumn == 3 && columns >= kCount) {
        return transposeThree<false>(to, from, toRow, columns);
      }
    }
#endif
    oneByOne(to, toRow, toColumn, from, fromRow, fromColumn, rows, columns);
  }

  /// Turns the tiles so that the target's rows are contiguous, and joins rows that follow on.
  static void copy(const Tile& to, const Tile& from, Index rows, Index columns) {
    const bool turns = columns == 1 || (to.columnStride != 1 && to.rowStride == 1);
    const Index toRow = turns ? to.columnStride : to.rowStride;
    const Index toColumn = turns ? to.rowStride : to.columnStride;
    const Index fromRow = turns ? from.columnStride : from.rowStride;
    const Index fromColumn = turns ? from.rowStride : from.columnStride;
    if (turns) std::swap(rows, columns);
    if (toRow == columns * toColumn && fromRow == columns * fromColumn) {
      columns *= std::exchange(rows, 1);
    }
    run(to.row<To>(), toRow, toColumn, from.row<From>(), fromRow, fromColumn, rows, columns);
  }
};

template <class Lane>
using PlainCopier = Copier<Lane, Lane, Lane>;

void copy(const Tile& to, const Tile& from, Index rows, Index columns) {
  const Index size = sizeOf(from.type);
  if (sizeOf(to.type) > size) return Copier<float, float, Float16>::copy(to, from, rows, columns);
  if (sizeOf(to.type) < size) return Copier<float, Float16, float>::copy(to, from, rows, columns);
  if (size == 4) return PlainCopier<std::uint32_t>::copy(to, from, rows, columns);
  if (size == 2) return PlainCopier<std::uint16_t>::copy(to, from, rows, columns);
  if (size == 1) return PlainCopier<std::uint8_t>::copy(to, from, rows, columns);
  PlainCopier<std::uint64_t>::copy(to, from, rows, columns);
}
