// A map whose `source` runs down the columns of the matrix that the tail takes row by row. Tiles
// pass through a stage, so that both are read and written along their cache lines.

typedef struct {
  Tail tail;
  View source;  ///< Its axes are the row, the column, and then the batch's from the innermost.
  Divisor batch[BATCH_RANK];
  uint height;
  uint width;
  Divisor tilesAcross;
  Divisor tilesDown;
} Plan;

KERNEL transpose(PARAMETERS) {
#if GROUP > 1
  local  // The odd width spreads a column over the memory banks.
#endif
      Element stage[SIDE][SIDE + (GROUP > 1 ? 1 : LANES)];
  const Plan plan = {PLAN};
  const View* source = &plan.source;
  const uint member = GROUP == 1 ? 0 : get_local_id(0);
  uint rest = get_group_id(0);
  const uint left = takeDigit(&rest, plan.tilesAcross) * SIDE;
  const uint top = takeDigit(&rest, plan.tilesDown) * SIDE;
  const uint rows = min((uint)SIDE, plan.height - top);
  const uint columns = min((uint)SIDE, plan.width - left);
  const uint position = (rest * plan.height + top) * plan.width + left;
  uint corner = source->offset + top * source->stride[0] + left * source->stride[1];
  UNROLLED for (int axis = 0; axis < BATCH_RANK; ++axis) {
    corner += takeDigit(&rest, plan.batch[axis]) * source->stride[2 + axis];
  }

  for (uint i = member * LANES; i < SIDE * SIDE; i += GROUP * LANES) {
    const uint column = i / SIDE;
    const uint row = i % SIDE;
    if (row >= rows || column >= columns) continue;
    const uint at = corner + row * source->stride[0] + column * source->stride[1];
    Element values[LANES];
    writeLanes(load(source, at, source->stride[0], rows - row), values);
    UNROLLED for (uint lane = 0; lane < LANES; ++lane) stage[row + lane][column] = values[lane];
  }

#if GROUP > 1
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint column = member % SIDE;
  for (uint row = member / SIDE; row < rows && column < columns; row += GROUP / SIDE) {
    finishLanes(&plan.tail, position + row * plan.width + column, 1, stage[row][column]);
  }
#else
  for (uint row = 0; row < rows; ++row) {
    finish(&plan.tail, position + row * plan.width, columns, stage[row]);
  }
#endif
}
