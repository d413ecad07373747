// A `Finish`, applied to a tile of sums while it is still in registers.

/// `count` rows from `first` on, and then the last of them again.
template <Index Rows>
FUNCTION std::array<Index, Rows> rowsFrom(Index first, Index count) {
  std::array<Index, Rows> rows;
  UNROLLED for (Index r = 0; r < Rows; ++r) rows[r] = first + std::min(r, count - 1);
  return rows;
}

template <Index Rows, Index Vectors>
class Sums {
 public:
  static constexpr Index kCount = Rows * Vectors;

  FUNCTION Sums() { UNROLLED for (Vector& sum : sums_) sum = hn::Zero(kFloatTag); }

  FUNCTION Vector& at(Index row, Index vector) { return sums_[row * Vectors + vector]; }

  /// Says where the sums lie in the operands: in these rows, at `column`, and `spacing` further for
  /// the second vector. Unused sums may repeat an earlier place, because the first of them wins.
  /// `ReadsAhead` says that the same columns of the following rows will be stored soon.
  template <bool ReadsAhead = false>
  FUNCTION void finish(const Finish& finish, const std::array<Index, Rows>& rows, Index column,
                       Index spacing = kLanes) {
    HWY_ALIGN std::array<float, kCount * kLanes> kept;
    for (const Finish::Stage& stage : std::span(finish.stages.data(), finish.count)) {
      const Tile& operand = stage.operand;
      const bool isHalf = operand.type == DataType::Float16;
      if (stage.link == Link::Store) {
        isHalf ? store<Float16, ReadsAhead>(operand, rows, column, spacing)
               : store<float, ReadsAhead>(operand, rows, column, spacing);
      } else if (stage.link == Link::Keep) {
        UNROLLED for (Index i = 0; i < kCount; ++i) {
          hn::Store(sums_[i], kFloatTag, &kept[i * kLanes]);
        }
      } else if (operand.data == nullptr) {
        link(stage.link, [&](Index r, Index v) HWY_ATTR {
          return hn::Load(kFloatTag, &kept[(r * Vectors + v) * kLanes]);
        });
      } else if (operand.rowStride == 0) {
        std::array<Vector, Vectors> row;
        UNROLLED for (Index v = 0; v < Vectors; ++v) row[v] = read(operand, column + v * spacing);
        link<true>(stage.link, [&](Index, Index v) HWY_ATTR { return row[v]; });
      } else if (isHalf) {
        HWY_ALIGN std::array<float, kCount * kLanes> wide;
#pragma GCC unroll 1
        for (Index r = 0; r < Rows; ++r) {
          UNROLLED for (Index v = 0; v < Vectors; ++v) {
            hn::Store(read(operand, column + v * spacing, rows[r]), kFloatTag,
                      &wide[(r * Vectors + v) * kLanes]);
          }
        }
        link(stage.link, [&](Index r, Index v) HWY_ATTR {
          return hn::Load(kFloatTag, &wide[(r * Vectors + v) * kLanes]);
        });
      } else if (operand.columnStride == 0) {
        link(stage.link, [&](Index r, Index)
                             HWY_ATTR { return hn::Set(kFloatTag, *operand.row<float>(rows[r])); });
      } else {
        link(stage.link, [&](Index r, Index v) HWY_ATTR {
          return hn::LoadU(kFloatTag, operand.row<float>(rows[r]) + column + v * spacing);
        });
      }
    }
  }

 private:
  static FUNCTION Vector read(const Tile& tile, Index column, Index row = 0) {
    if (tile.type == DataType::Float32) {
      const float* floats = tile.row<float>(row);
      return tile.columnStride == 0 ? hn::Set(kFloatTag, *floats)
                                    : hn::LoadU(kFloatTag, floats + column);
    }
    const Float16* halves = tile.row<Float16>(row);
    return tile.columnStride == 0
               ? hn::Set(kFloatTag, hn::GetLane(loadLanes(hn::CappedTag<float, 1>(), halves)))
               : loadLanes(kFloatTag, halves + column);
  }

  template <class T, bool ReadsAhead>
  FUNCTION void store(const Tile& tile, const std::array<Index, Rows>& rows, Index column,
                      Index spacing) {
    T* const first = tile.row<T>() + column;
    const Index stride = tile.rowStride;
    UNROLLED for (Index r = Rows - 1; r >= 0; --r) {
      T* const row = first + rows[r] * stride;
      if (ReadsAhead) hwy::Prefetch(row + Rows * stride);
      UNROLLED for (Index v = Vectors - 1; v >= 0; --v) {
        storeLanes(kFloatTag, at(r, v), row + v * spacing);
      }
    }
  }

  template <Link Kind, class Operand>
  FUNCTION void linkAs(const Operand& operand) {
    UNROLLED for (Index i = 0; i < kCount; ++i) {
      sums_[i] = linked<Kind>(sums_[i], operand(i / Vectors, i % Vectors));
    }
  }

  template <bool MayBound = false, class Operand>
  FUNCTION void link(Link kind, const Operand& operand) {
    if (kind == Link::Add) return linkAs<Link::Add>(operand);
    if (kind == Link::Mul) return linkAs<Link::Mul>(operand);
    if constexpr (MayBound) {
      if (kind == Link::RaiseTo) return linkAs<Link::RaiseTo>(operand);
      if (kind == Link::LowerTo) return linkAs<Link::LowerTo>(operand);
    }
    kind == Link::Sub ? linkAs<Link::Sub>(operand) : linkAs<Link::Div>(operand);
  }

  std::array<Vector, kCount> sums_;
};
