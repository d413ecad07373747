// The product of float16 operands on matrix units. Each operand lies in aligned chunks: along its
// channels, or in a plain product possibly along its rows or columns. A ring of STAGES stages in
// local memory is filled ahead of the multiplication, with DEPTH terms in each. WHOLE_CHUNKS says
// that no line of either operand ends inside a chunk.
//
// The sub-groups form a grid of SUBGROUPS_DOWN by SUBGROUPS_ACROSS over the block's lines, as
// `product_store.cl` defines those, and take its tiles in turn.

#define SUBGROUPS_ACROSS (GROUP / SUBGROUP / SUBGROUPS_DOWN)
#define TILES_DOWN (LINE_COUNT / TILE / SUBGROUPS_DOWN)
#define TILES_ACROSS (LINE_LENGTH / TILE / SUBGROUPS_ACROSS)
#define STAGE_CHUNKS ((BLOCK_ROWS + BLOCK_COLUMNS) * DEPTH / CHUNK)

FUNCTION Stage getLeftStage(const Plan* plan, local ushort8* slot) {
  const Stage stage = {slot, BLOCK_ROWS, plan->leftChannelsAdjoin};
  return stage;
}

FUNCTION Stage getRightStage(const Plan* plan, local ushort8* slot) {
  const Stage stage = {slot + BLOCK_ROWS * DEPTH / CHUNK, BLOCK_COLUMNS, plan->rightChannelsAdjoin};
  return stage;
}

/// The term (x) and the row or column (y) at which a work-item's nth chunk of a stage starts.
FUNCTION uint2 locateChunk(Stage stage, uint n) {
  const uint chunksPerLine = (stage.termsAdjoin ? DEPTH : stage.length) / CHUNK;
  const uint line = (uint)get_local_id(0) / chunksPerLine + n * (GROUP / chunksPerLine);
  const uint offset = (uint)get_local_id(0) % chunksPerLine * CHUNK;
  return stage.termsAdjoin ? (uint2)(offset, line) : (uint2)(line, offset);
}

typedef struct {
  uint channel;
  uint i;
  uint j;
  int remaining;  ///< The channels from this one on. It is not positive past the last term.
} Term;

FUNCTION Term findTerm(const Plan* plan, const Block* block, uint index) {
  Term term = {index, 0, 0};
  if (plan->windowed) {
    term.channel = takeDigit(&index, plan->termsPerTap);
    term.j = takeDigit(&index, plan->tapsAcross);
    term.i = index;
  }
  term.remaining = term.i < plan->window[0].taps ? block->channels - term.channel : 0;
  return term;
}

/// The elements of a chunk that exist, where `remaining` rows or columns do from its first.
FUNCTION uint countElements(Stage stage, Term term, int remaining) {
  const int count =
      WHOLE_CHUNKS ? CHUNK : min(stage.termsAdjoin ? term.remaining : remaining, CHUNK);
  return term.remaining > 0 && remaining > 0 ? count : 0;
}

/// Starts to copy DEPTH terms. The swizzle repeats between a work-item's chunks, so they lie GROUP
/// apart in a stage.
FUNCTION void fillStages(const Plan* plan, const Block* block, local ushort8* slot,
                         uint firstTerm) {
  const Stage left = getLeftStage(plan, slot);
  local ushort8* to = findChunk(left, locateChunk(left, 0).y, locateChunk(left, 0).x);
  UNROLLED for (uint n = 0; n < BLOCK_ROWS * DEPTH / CHUNK / GROUP; ++n) {
    const uint2 chunk = locateChunk(left, n);
    const Term term = findTerm(plan, block, firstTerm + chunk.x);
    const uint row = block->row + chunk.y;
    const int* stride = plan->left.stride;
    const uint at = block->left + row * stride[ROW] + term.channel * stride[LEFT_CHANNEL] +
                    term.i * stride[TAP_DOWN] + term.j * stride[TAP_ACROSS];
    copyChunk(to + n * GROUP, (global const ushort*)plan->left.data + at,
              countElements(left, term, plan->rows - row));
  }
  const Stage right = getRightStage(plan, slot);
  to = findChunk(right, locateChunk(right, 0).y, locateChunk(right, 0).x);
  UNROLLED for (uint n = 0; n < BLOCK_COLUMNS * DEPTH / CHUNK / GROUP; ++n) {
    const uint2 chunk = locateChunk(right, n);
    const Term term = findTerm(plan, block, firstTerm + chunk.x);
    const uint column = block->column + chunk.y;
    const Cells cells = findCells(plan, (Bits)column, term.i, term.j);
    const uint at = block->right + firstLane(cells.at) + term.channel * plan->right.stride[CHANNEL];
    copyChunk(to + n * GROUP, (global const ushort*)plan->right.data + at,
              firstLane(cells.inside) ? countElements(right, term, plan->columns - column) : 0);
  }
  commitCopies();
}

/// A sub-group's operands for TILE terms.
typedef struct {
  Fragment rows[TILES_DOWN];
  Fragment columns[TILES_ACROSS];
} Fragments;

/// `corner` is the column (x) and the row (y) of the sub-group's first tile.
FUNCTION void loadFragments(const Plan* plan, local ushort8* slot, uint2 corner, uint term,
                            Fragments* fragments) {
  const Stage left = getLeftStage(plan, slot);
  const Stage right = getRightStage(plan, slot);
  UNROLLED for (uint r = 0; r < TILES_DOWN; ++r) {
    fragments->rows[r] = loadRowFragment(TRANSPOSED_RESULT ? right : left,
                                         corner.y + r * SUBGROUPS_DOWN * TILE, term);
  }
  UNROLLED for (uint c = 0; c < TILES_ACROSS; ++c) {
    fragments->columns[c] = loadColumnFragment(TRANSPOSED_RESULT ? left : right,
                                               corner.x + c * SUBGROUPS_ACROSS * TILE, term);
  }
}

KERNEL product_matrix(PARAMETERS) {
  local ushort8 ring[STAGES * STAGE_CHUNKS] __attribute__((aligned(128)));
  const Plan plan = {PLAN};
  const Block block = findBlock(&plan, BLOCK_COLUMNS);
  const uint subgroup = (uint)get_local_id(0) / SUBGROUP;
  const uint2 corner = (uint2)(subgroup % SUBGROUPS_ACROSS, subgroup / SUBGROUPS_ACROSS) * TILE;
  const uint termCount = plan.windowed
                             ? plan.window[0].taps * plan.window[1].taps * plan.termsPerTap.value
                             : block.channels;

  Accumulators sums[TILES_DOWN][TILES_ACROSS] = {0};
  UNROLLED for (uint s = 0; s < STAGES - 1; ++s) {
    fillStages(&plan, &block, ring + s * STAGE_CHUNKS, s * DEPTH);
  }
  waitForCopies(STAGES - 2);
  barrier(CLK_LOCAL_MEM_FENCE);

  // The next fragments are loaded while these are multiplied, even from the next stage.
  Fragments fragments[2];
  loadFragments(&plan, ring, corner, 0, &fragments[0]);
  uint slot = 0;
  uint freeSlot = (STAGES - 1) * STAGE_CHUNKS;
  _Pragma("unroll 1") for (uint term = 0; term < termCount; term += DEPTH) {
    UNROLLED for (uint k = 0; k < DEPTH / TILE; ++k) {
      if (k + 1 == DEPTH / TILE) {
        waitForCopies(STAGES - 2);
        barrier(CLK_LOCAL_MEM_FENCE);
        freeSlot = slot;
        slot = slot == (STAGES - 1) * STAGE_CHUNKS ? 0 : slot + STAGE_CHUNKS;
      }
      loadFragments(&plan, ring + slot, corner, (k + 1) * TILE % DEPTH, &fragments[(k + 1) % 2]);
      if (k == 0) fillStages(&plan, &block, ring + freeSlot, term + (STAGES - 1) * DEPTH);
      const Fragments* current = &fragments[k % 2];
      UNROLLED for (uint r = 0; r < TILES_DOWN; ++r) {
        UNROLLED for (uint c = 0; c < TILES_ACROSS; ++c) {
          sums[r][c] = multiplyFragments(current->rows[r], current->columns[c], sums[r][c]);
        }
      }
    }
  }
  waitForCopies(0);
  barrier(CLK_LOCAL_MEM_FENCE);

  // In each round, every sub-group stages one row of its tiles. The pitch avoids bank conflicts.
  local float* staged = (local float*)ring;
  const uint pitch = LINE_LENGTH + 8;
  _Pragma("unroll 1") for (uint round = 0; round < TILES_DOWN; ++round) {
    UNROLLED for (uint r = 0; r < TILES_DOWN; ++r) {
      if (r != round) continue;
      UNROLLED for (uint c = 0; c < TILES_ACROSS; ++c) {
        float elements[8];
        vstore8(sums[r][c], 0, elements);
        UNROLLED for (uint e = 0; e < 8; ++e) {
          const uint2 at = corner + locateSum(e);
          staged[at.y * pitch + at.x + c * SUBGROUPS_ACROSS * TILE] = elements[e];
        }
      }
    }
    finishStagedLines(&plan, &block, staged, pitch, SUBGROUPS_DOWN * TILE,
                      round * SUBGROUPS_DOWN * TILE, 1);
  }
}
