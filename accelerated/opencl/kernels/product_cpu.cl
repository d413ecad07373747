// The product for CPUs. A work-item multiplies a few rows at a time, in vector registers, by a
// panel of the right operand that stays in cache. A tile is TILE_ROWS by TILE_VECTORS vectors.
//
// The left operand is float32 unless HALF_LEFT, and its taps and channels form one evenly strided
// axis. If PACKED, the right operand is a list of whole panels. Otherwise the work-item copies the
// panels it needs.

#if HALF_LEFT
typedef half LeftElement;
#define readLeft(address) vload_half(0, address)
#else
typedef float LeftElement;
#define readLeft(address) (*(address))
#endif

#define PANELS (BLOCK_VECTORS / TILE_VECTORS)
#define PANEL_COLUMNS (TILE_VECTORS * LANES)
#define BLOCK_COLUMNS (BLOCK_VECTORS * LANES)
/// A panel of this depth takes at most half of a 32 KiB cache.
#define SLAB_DEPTH (PANEL_COLUMNS > 16 ? 4096 / PANEL_COLUMNS : 256)

typedef Float Panel[SLAB_DEPTH][TILE_VECTORS];

/// Whether a block's columns are consecutive in memory, and all exist.
FUNCTION bool isPlain(const Plan* plan, const Block* block) {
  return !plan->windowed && plan->right.stride[ACROSS] == 1 &&
         block->column + BLOCK_COLUMNS <= plan->columns;
}

/// Copies `count` channels of one vector of columns, at one tap.
FUNCTION void packCells(const Plan* plan, uint start, Cells cells, uint count, Float* to) {
  const View* right = &plan->right;
  const int step = plan->window[1].stride * right->stride[ACROSS];
  const uint first = firstLane(cells.at);
  const bool even = !anyOf(cells.inside & (cells.at != first + LANE * (uint)step));
  for (uint c = 0; c < count; ++c, start += right->stride[CHANNEL]) {
    const Float x =
        even ? loadLoosely(right, start + first, step) : gatherLoosely(right, start + cells.at);
    to[c * TILE_VECTORS] = choose(cells.inside, x, 0.0f);
  }
}

FUNCTION void packSlab(const Plan* plan, const Block* block, uint first, uint depth, uint panels,
                       Panel* slab) {
  const View* right = &plan->right;
  if (isPlain(plan, block)) {
    for (uint k = 0; k < depth; ++k) {
      const View row =
          advanced(right, block->right + block->column + (first + k) * right->stride[CHANNEL]);
      UNROLLED for (uint v = 0; v < BLOCK_VECTORS; ++v) {
        slab[v / TILE_VECTORS][k][v % TILE_VECTORS] = load(&row, v * LANES, 1, LANES);
      }
    }
    return;
  }
  for (uint k = 0, count = 0; k < depth; k += count) {
    const uint tap = (first + k) / plan->channels;
    const uint channel = (first + k) % plan->channels;
    const uint start = block->right + channel * right->stride[CHANNEL];
    count = min(depth - k, plan->channels - channel);
    for (uint v = 0; v < panels * TILE_VECTORS; ++v) {
      const Cells cells = findCells(plan, block->column + v * LANES + LANE,
                                    tap / plan->window[1].taps, tap % plan->window[1].taps);
      packCells(plan, start, cells, count, &slab[v / TILE_VECTORS][k][v % TILE_VECTORS]);
    }
  }
}

/// Adds `depth` terms to one tile of `sums`. If `panel` is null, the panel is in the right operand
/// from the offset `start`, with its rows `pitch` apart.
FUNCTION void multiplyTile(const Plan* plan, const Block* block, uint row, uint first, uint depth,
                           const Panel* panel, uint start, long pitch, Float* sums) {
  const View* left = &plan->left;
  const long step = left->stride[LEFT_CHANNEL];
  global const LeftElement* rows[TILE_ROWS];
  Float tile[TILE_ROWS][TILE_VECTORS];
  UNROLLED for (uint r = 0; r < TILE_ROWS; ++r) {
    const uint at = block->left + min(row + r, plan->rows - 1) * left->stride[ROW];
    rows[r] = (global const LeftElement*)left->data + at + first * step;
    UNROLLED for (uint v = 0; v < TILE_VECTORS; ++v) {
      tile[r][v] = first == 0 ? toFloat(-0.0f) : sums[r * BLOCK_VECTORS + v];
    }
  }
  for (long k = 0; k < depth; ++k) {
    const View stored = advanced(&plan->right, start + (first + k) * pitch);
    Float x[TILE_VECTORS];
    UNROLLED for (uint v = 0; v < TILE_VECTORS; ++v) {
      x[v] = panel ? (*panel)[k][v] : load(&stored, v * LANES, 1, LANES);
    }
    UNROLLED for (uint r = 0; r < TILE_ROWS; ++r) {
      const Float factor = readLeft(rows[r] + k * step);
      UNROLLED for (uint v = 0; v < TILE_VECTORS; ++v) tile[r][v] = fma(factor, x[v], tile[r][v]);
    }
  }
  UNROLLED for (uint r = 0; r < TILE_ROWS; ++r) {
    UNROLLED for (uint v = 0; v < TILE_VECTORS; ++v) sums[r * BLOCK_VECTORS + v] = tile[r][v];
  }
}

/// Computes again each NaN among the first `columns` sums of a row of the block.
FUNCTION void repairRow(const Plan* plan, const Block* block, uint row, uint columns, Float* sums) {
  Mask hasNaN = 0;
  for (uint v = 0; v * LANES < columns; ++v) hasNaN |= sums[v] != sums[v];
  if (!anyOf(hasNaN)) return;
  float* elements = (float*)sums;
  for (uint c = 0; c < columns; ++c) {
    if (isnan(elements[c])) elements[c] = sumWithoutPadding(plan, block, row, c);
  }
}

KERNEL product_cpu(PARAMETERS) {
  const Plan plan = {PLAN};
  const Block block = findBlock(&plan, BLOCK_COLUMNS);
  const uint rows = min(plan.blockRows, plan.rows - block.row);
  const uint columns = min((uint)BLOCK_COLUMNS, plan.columns - block.column);
  const uint panels = (columns - 1) / PANEL_COLUMNS + 1;
  const uint terms = plan.window[0].taps * plan.window[1].taps * plan.channels;
  Panel slab[PANELS];
  Float sums[MAX_BLOCK_ROWS * BLOCK_VECTORS + 1];

  if (!PACKED && PANELS == 1 && rows == 1 && isPlain(&plan, &block)) {
    // A panel that is used once is not worth copying.
    multiplyTile(&plan, &block, block.row, 0, terms, 0, block.right + block.column,
                 plan.right.stride[CHANNEL], sums);
  } else {
    for (uint first = 0; first < terms; first += SLAB_DEPTH) {
      const uint depth = min((uint)SLAB_DEPTH, terms - first);
      if (!PACKED) packSlab(&plan, &block, first, depth, panels, slab);
      for (uint p = 0; p < panels; ++p) {
        for (uint r = 0; r < rows; r += TILE_ROWS) {
          multiplyTile(&plan, &block, block.row + r, first, depth, PACKED ? 0 : &slab[p],
                       (block.column + p * PANEL_COLUMNS) * terms, PANEL_COLUMNS,
                       sums + r * BLOCK_VECTORS + p * TILE_VECTORS);
        }
      }
    }
  }
  for (uint r = 0; r < rows; ++r) {
    if (plan.windowed) repairRow(&plan, &block, r, columns, sums + r * BLOCK_VECTORS);
    finish(&plan.tail, block.position + (block.row + r) * plan.columns + block.column, columns,
           (const float*)(sums + r * BLOCK_VECTORS));
  }
}
