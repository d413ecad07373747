// The two passes of linear resampling.

template <class Tag, class T>
FUNCTION void blendRowsWith(Tag tag, T* to, const float* first, const float* second,
                            float firstWeight, float secondWeight, Index count) {
  constexpr Index kSize = hn::MaxLanes(Tag());
  const auto firstShare = hn::Set(tag, firstWeight);
  const auto secondShare = hn::Set(tag, secondWeight);
  const Index last = count - kSize;
  Index i = 0;
  for (; i + 4 * kSize <= count; i += 4 * kSize) {
    constexpr Index kAhead = kPrefetchBytes / sizeof(T);
    prefetch(to + i + kAhead, 4 * kSize);
    UNROLLED for (Index part = 0; part < 4; ++part) {
      const Index j = i + part * kSize;
      storeLanes(tag,
                 hn::MulAdd(hn::LoadU(tag, second + j), secondShare,
                            hn::LoadU(tag, first + j) * firstShare),
                 to + j);
    }
  }
  for (; i < count; i += kSize) {
    const Index j = std::min(i, last);
    storeLanes(
        tag,
        hn::MulAdd(hn::LoadU(tag, second + j), secondShare, hn::LoadU(tag, first + j) * firstShare),
        to + j);
  }
}

template <class T>
void blendRowsTo(T* to, const float* first, const float* second, float firstWeight,
                 float secondWeight, Index count) {
  if (count >= kLanes) {
    return blendRowsWith(kFloatTag, to, first, second, firstWeight, secondWeight, count);
  }
  blendRowsWith(hn::CappedTag<float, 1>(), to, first, second, firstWeight, secondWeight, count);
}

void blendRows(const Tile& to, const float* first, const float* second, float firstWeight,
               float secondWeight, Index count) {
  if (secondWeight == 0) return copy(to, floatTile(const_cast<float*>(first), 0), 1, count);
  if (to.type == DataType::Float16) {
    return blendRowsTo(to.row<Float16>(), first, second, firstWeight, secondWeight, count);
  }
  blendRowsTo(to.row<float>(), first, second, firstWeight, secondWeight, count);
}

FLATTENED void blendPixels(float* to, const Tile& from, Index count, Index depth,
                           const BlendTable& table) {
  const auto blendAs = [&]<class T>(const T* cells) HWY_ATTR {
    for (Index x = 0; x < count; ++x, to += depth) {
      const T* first = cells + table.first[x] * from.columnStride;
      const T* second = cells + table.second[x] * from.columnStride;
      const Vector firstShare = hn::Set(kFloatTag, table.firstWeight[x]);
      const Vector secondShare = hn::Set(kFloatTag, table.secondWeight[x]);
      const bool blends = table.secondWeight[x] != 0;
      const auto blendAt = [&](Index i) HWY_ATTR {
        Vector y = loadLanes(kFloatTag, first + i);
        if (blends) y = hn::MulAdd(loadLanes(kFloatTag, second + i), secondShare, y * firstShare);
        hn::StoreU(y, kFloatTag, to + i);
      };
      for (Index i = 0; i + kLanes < depth; i += kLanes) blendAt(i);
      blendAt(depth - kLanes);
    }
  };
  from.type == DataType::Float16 ? blendAs(from.row<Float16>()) : blendAs(from.row<float>());
}

/// Shuffles stay within 16 bytes, so each such part of a vector reads its own window of the row.
template <class Tag>
FUNCTION hn::Vec<Tag> loadWindows(Tag tag, const float* row, const Index* cells) {
  if constexpr (hn::MaxLanes(Tag()) <= BlendTable::kWindow) {
    return hn::LoadU(tag, row + *cells);
#if !NNCONFORM_PORTABLE
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag,
                       loadWindows(half, row, cells + hn::MaxLanes(half) / BlendTable::kWindow),
                       loadWindows(half, row, cells));
#endif
  }
}

/// A vector of the table stays in registers for all the rows.
void blendCells(const Tile& to, const Tile& from, Index rows, const BlendTable& table) {
  const hn::ScalableTag<std::int32_t> cellTag;
  const Index toStride = to.rowStride;
  const Index fromStride = from.rowStride;
  for (Index i = 0; i < std::ssize(table.first); i += kLanes) {
    const Vector firstWeight = hn::LoadU(kFloatTag, &table.firstWeight[i]);
    const Vector secondWeight = hn::LoadU(kFloatTag, &table.secondWeight[i]);
    const float* in = from.row<float>();
    float* out = to.row<float>() + i;
#if !NNCONFORM_PORTABLE
    if (!table.firstBytes.empty()) {
      const auto firstBytes = hn::LoadU(cellTag, &table.firstBytes[i]);
      const auto secondBytes = hn::LoadU(cellTag, &table.secondBytes[i]);
      std::array<Index, kLanes / BlendTable::kWindow> starts;
      for (Index part = 0; part < std::ssize(starts); ++part) {
        starts[part] = table.first[i + part * BlendTable::kWindow];
      }
      for (Index row = 0; row < rows; ++row, in += fromStride, out += toStride) {
        const auto windows = hn::BitCast(cellTag, loadWindows(kFloatTag, in, starts.data()));
        const Vector a = hn::BitCast(kFloatTag, hn::TableLookupBytes(windows, firstBytes));
        const Vector b = hn::BitCast(kFloatTag, hn::TableLookupBytesOr0(windows, secondBytes));
        hn::StoreU(hn::MulAdd(b, secondWeight, a * firstWeight), kFloatTag, out);
      }
      continue;
    }
#endif
    const auto first = hn::LoadU(cellTag, &table.first[i]);
    const auto second = hn::LoadU(cellTag, &table.second[i]);
    for (Index row = 0; row < rows; ++row, in += fromStride, out += toStride) {
      const Vector a = hn::GatherIndex(kFloatTag, in, first);
      const Vector blend =
          hn::MulAdd(hn::GatherIndex(kFloatTag, in, second), secondWeight, a * firstWeight);
      hn::StoreU(hn::IfThenElse(secondWeight == hn::Zero(kFloatTag), a, blend), kFloatTag, out);
    }
  }
}
