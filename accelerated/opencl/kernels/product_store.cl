// How both products for GPUs store a block. Its sums pass through local memory, a few lines at a
// time, so that the tail takes them in coalesced vectors. A line is a row of the block, or with
// TRANSPOSED_RESULT a column, in which case the tail's positions are in column-major order too.

#define LINE_COUNT (TRANSPOSED_RESULT ? BLOCK_COLUMNS : BLOCK_ROWS)
#define LINE_LENGTH (TRANSPOSED_RESULT ? BLOCK_ROWS : BLOCK_COLUMNS)

/// Computes again each lane that is NaN. The first lane is at `row` and `column` of the block.
FUNCTION Float repairLanes(const Plan* plan, const Block* block, uint row, uint column,
                           Float sums) {
  for (uint lane = 0; lane < LANES; ++lane) {
    const Mask isInvalid = (LANE == lane) & (sums != sums);
    if (!anyOf(isInvalid)) continue;
    const float sum = sumWithoutPadding(plan, block, row + (TRANSPOSED_RESULT ? lane : 0),
                                        column + (TRANSPOSED_RESULT ? 0 : lane));
    sums = choose(isInvalid, sum, sums);
  }
  return sums;
}

/// Applies the tail to `lineCount` lines that lie `pitch` floats apart in `staged`. They are the
/// block's lines from `firstLine`, `lineStep` apart. `pitch` is a multiple of LANES. All work-items
/// must call it.
FUNCTION void finishStagedLines(const Plan* plan, const Block* block, local const float* staged,
                                uint pitch, uint lineCount, uint firstLine, uint lineStep) {
  barrier(CLK_LOCAL_MEM_FENCE);
  _Pragma("unroll 1") for (uint n = get_local_id(0) * LANES; n < lineCount * LINE_LENGTH;
                           n += GROUP * LANES) {
    const uint line = firstLine + n / LINE_LENGTH * lineStep;
    const uint index = n % LINE_LENGTH;
    const uint row = block->row + (TRANSPOSED_RESULT ? index : line);
    const uint column = block->column + (TRANSPOSED_RESULT ? line : index);
    if (row >= plan->rows || column >= plan->columns) continue;
    Float sums = *(local const Float*)(staged + n / LINE_LENGTH * pitch + index);
    if (plan->windowed && anyOf(sums != sums)) {
      sums = repairLanes(plan, block, row - block->row, column - block->column, sums);
    }
    const uint position =
        TRANSPOSED_RESULT ? column * plan->rows + row : row * plan->columns + column;
    finishLanes(&plan->tail, block->position + position, LANES, sums);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}
