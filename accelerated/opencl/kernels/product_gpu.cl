// The product for GPUs. A work-group of SIDE by SIDE items stages DEPTH channels of both operands
// in local memory, and each item keeps TILE_ROWS by TILE_COLUMNS sums in registers. The next
// channels are fetched while these are multiplied, into a second pair of stages.
//
// LEFT_WIDTH and RIGHT_WIDTH are the elements of one load: 4 where the operand's fours are aligned
// and whole, and otherwise 1.

#define TILE_ROWS (BLOCK_ROWS / SIDE)
#define TILE_COLUMNS (BLOCK_COLUMNS / SIDE)
#define LEFT_LOADS (BLOCK_ROWS * DEPTH / GROUP / LEFT_WIDTH)
#define RIGHT_LOADS (BLOCK_COLUMNS * DEPTH / GROUP / RIGHT_WIDTH)
/// In fours. The extra one spreads a stage's channels over the memory banks.
#define PITCH(length) ((length) / 4 + 1)
#define LEFT_STAGE (DEPTH * PITCH(BLOCK_ROWS))
#define RIGHT_STAGE (DEPTH * PITCH(BLOCK_COLUMNS))

/// The channel (x) and the row or column (y) of an item's nth load. Neighbouring items load
/// neighbours in memory.
FUNCTION uint2 placeOfLoad(uint n, uint width, uint length, bool channelsAdjoin) {
  const uint first = get_local_id(0) * width;
  const uint round = GROUP * width;
  return channelsAdjoin ? (uint2)(first % DEPTH, first / DEPTH + n * (round / DEPTH))
                        : (uint2)(first / length + n * (round / length), first % length);
}

FUNCTION float4 fetch(const View* view, uint at, uint width) {
  if (width == 1) return firstLane(load(view, at, 0, 1));
  if (view->type == FLOAT16) return vloada_half4(0, (global const half*)view->data + at);
  return *(global const float4*)((global const float*)view->data + at);
}

FUNCTION void stage(local float4* to, uint pitch, uint2 place, float4 x, uint width,
                    bool channelsAdjoin) {
  local float* at = (local float*)(to + place.x * pitch) + place.y;
  if (width == 1) {
    *at = x.x;
  } else if (!channelsAdjoin) {
    *(local float4*)at = x;
  } else {
    at[0] = x.x;
    at[4 * pitch] = x.y;
    at[8 * pitch] = x.z;
    at[12 * pitch] = x.w;
  }
}

/// The row or column of the block that is number `n` of an item's `count`. They lie in fours.
FUNCTION uint placeInBlock(uint item, uint n, uint count) {
  return n / 4 * (4 * SIDE) + item * min(count, 4U) + n % 4;
}

FUNCTION void readStage(local const float4* from, uint item, uint count, float* to) {
  UNROLLED for (uint n = 0; n < count; n += count < 4 ? 1 : 4) {
    if (count < 4) {
      to[n] = ((local const float*)from)[placeInBlock(item, n, count)];
    } else {
      vstore4(from[placeInBlock(item, n, count) / 4], 0, to + n);
    }
  }
}

KERNEL product_gpu(PARAMETERS) {
  local float4 leftStages[2 * LEFT_STAGE];
  local float4 rightStages[2 * RIGHT_STAGE];
  const Plan plan = {PLAN};
  const View* left = &plan.left;
  const View* right = &plan.right;
  const Block block = findBlock(&plan, BLOCK_COLUMNS);
  const bool leftAdjoins = plan.leftChannelsAdjoin;
  const bool rightAdjoins = plan.rightChannelsAdjoin;
  // 32 neighbours cover 4 rows by 8 columns of items, in pairs that read the same four from a
  // stage. Hardware serves such a pair at once.
  const uint member = get_local_id(0);
  const uint x = member / 2 % 8 + member / (8 * SIDE) * 8;
  const uint y = member % 2 + member / 16 % (SIDE / 2) * 2;

  float sums[TILE_ROWS][TILE_COLUMNS];
  UNROLLED for (uint r = 0; r < TILE_ROWS; ++r) {
    UNROLLED for (uint c = 0; c < TILE_COLUMNS; ++c) sums[r][c] = -0.0f;
  }

  // Round t fetches step t and multiplies step t - 1. A step is DEPTH channels of one tap.
  const uint steps = plan.window[0].taps * plan.window[1].taps * ((block.channels - 1) / DEPTH + 1);
  uint channel = 0;
  uint i = 0;
  uint j = 0;
  for (uint t = 0; t <= steps; ++t) {
    const uint remaining = t < steps ? block.channels - channel : 0;
    float4 lefts[LEFT_LOADS];
    float4 rights[RIGHT_LOADS];
    UNROLLED for (uint n = 0; n < LEFT_LOADS; ++n) {
      const uint2 place = placeOfLoad(n, LEFT_WIDTH, BLOCK_ROWS, leftAdjoins);
      const uint row = block.row + place.y;
      const uint at = block.left + row * left->stride[ROW] + i * left->stride[TAP_DOWN] +
                      j * left->stride[TAP_ACROSS] +
                      (channel + place.x) * left->stride[LEFT_CHANNEL];
      // Past the last channel the terms are -0, which changes no sum.
      lefts[n] = row < plan.rows && place.x < remaining ? fetch(left, at, LEFT_WIDTH) : -0.0f;
    }
    UNROLLED for (uint n = 0; n < RIGHT_LOADS; ++n) {
      const uint2 place = placeOfLoad(n, RIGHT_WIDTH, BLOCK_COLUMNS, rightAdjoins);
      const Cells cells = findCells(&plan, (Bits)(block.column + place.y), i, j);
      const uint at =
          block.right + firstLane(cells.at) + (channel + place.x) * right->stride[CHANNEL];
      const bool exists = firstLane(cells.inside) && place.x < remaining;
      rights[n] = exists ? fetch(right, at, RIGHT_WIDTH) : 0.0f;
    }
    channel += DEPTH;
    if (plan.windowed && channel >= block.channels) {
      channel = 0;
      j = j + 1 < plan.window[1].taps ? j + 1 : 0;
      i += j == 0;
    }

    if (t > 0) {
      UNROLLED_IF_SPECIALIZED for (uint k = 0; k < DEPTH; ++k) {
        float a[TILE_ROWS];
        float b[TILE_COLUMNS];
        readStage(leftStages + (~t & 1) * LEFT_STAGE + k * PITCH(BLOCK_ROWS), y, TILE_ROWS, a);
        readStage(rightStages + (~t & 1) * RIGHT_STAGE + k * PITCH(BLOCK_COLUMNS), x, TILE_COLUMNS,
                  b);
        UNROLLED for (uint r = 0; r < TILE_ROWS; ++r) {
          UNROLLED for (uint c = 0; c < TILE_COLUMNS; ++c) sums[r][c] = fma(a[r], b[c], sums[r][c]);
        }
      }
    }

    UNROLLED for (uint n = 0; n < LEFT_LOADS; ++n) {
      stage(leftStages + (t & 1) * LEFT_STAGE, PITCH(BLOCK_ROWS),
            placeOfLoad(n, LEFT_WIDTH, BLOCK_ROWS, leftAdjoins), lefts[n], LEFT_WIDTH, leftAdjoins);
    }
    UNROLLED for (uint n = 0; n < RIGHT_LOADS; ++n) {
      stage(rightStages + (t & 1) * RIGHT_STAGE, PITCH(BLOCK_COLUMNS),
            placeOfLoad(n, RIGHT_WIDTH, BLOCK_COLUMNS, rightAdjoins), rights[n], RIGHT_WIDTH,
            rightAdjoins);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  // In each round, every item stages one line of its tile.
  const uint lineCount = LINE_COUNT / SIDE;
  const uint lineLength = LINE_LENGTH / SIDE;
  const uint pitch = 4 * PITCH(LINE_LENGTH);
  local float* staged = (local float*)(TRANSPOSED_RESULT ? leftStages : rightStages);
  local float* own = staged + (TRANSPOSED_RESULT ? x : y) * pitch;
  _Pragma("unroll 1") for (uint round = 0; round < lineCount; ++round) {
    UNROLLED for (uint line = 0; line < lineCount; ++line) {
      if (line != round) continue;
      UNROLLED for (uint n = 0; n < lineLength; ++n) {
        own[placeInBlock(TRANSPOSED_RESULT ? y : x, n, lineLength)] =
            TRANSPOSED_RESULT ? sums[n][line] : sums[line][n];
      }
    }
    finishStagedLines(&plan, &block, staged, pitch, SIDE, placeInBlock(0, round, lineCount),
                      min(lineCount, 4U));
  }
}
