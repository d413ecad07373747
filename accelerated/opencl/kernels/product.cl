// A matrix product whose right operand is seen through a window, which makes it a convolution too:
//
//   result[batch, row, n, y, x] = sum over taps (i, j) and channels c of
//                      left[batch, row, i, j, c] * right[batch, n, c, cell(y, i), cell(x, j)]
//
// A column is a pixel (n, y, x) of one of the images. A plain product has one tap, and one image
// that is one cell high.

typedef struct {
  Tail tail;
  View left;   ///< Its axes are those of `LeftAxis`.
  View right;  ///< Its axes are those of `RightAxis`.
  int leftChannelsAdjoin;  ///< Whether the channels have a stride of 1.
  int rightChannelsAdjoin;
  uint batchRank;
  Divisor batch[MAX_BATCH_RANK];  ///< From the innermost.
  uint rows;
  uint columns;
  uint channels;
  int windowed;
  WindowAxis window[2];
  Divisor width;
  Divisor height;
  int hasManyImages;
  Divisor blocksAcross;  ///< A work-group computes one block of the result.
  Divisor blocksDown;
  uint blockRows;
  // A deep product with few blocks is cut into parts by channel, whose results a later step adds.
  uint partLength;
  // For matrix units: the digits of a term's index, in which each tap takes whole chunks.
  Divisor termsPerTap;
  Divisor tapsAcross;
} Plan;

enum LeftAxis { ROW, LEFT_CHANNEL, TAP_DOWN, TAP_ACROSS, LEFT_BATCH };
enum RightAxis { CHANNEL, DOWN, ACROSS, IMAGE, RIGHT_BATCH };

typedef struct {
  uint row;
  uint column;
  uint channels;  ///< Of this part.
  uint left;      ///< The offsets of this batch and part.
  uint right;
  uint position;  ///< Of the result's first element in this batch and part.
} Block;

FUNCTION Block findBlock(const Plan* plan, uint blockColumns) {
  Block block;
  uint rest = get_group_id(0);
  block.row = takeDigit(&rest, plan->blocksDown) * plan->blockRows;
  block.column = takeDigit(&rest, plan->blocksAcross) * blockColumns;
  block.position = rest * plan->rows * plan->columns;
  block.left = plan->left.offset;
  block.right = plan->right.offset;
  UNROLLED for (uint axis = 0; axis < MAX_BATCH_RANK; ++axis) {
    if (axis >= plan->batchRank) break;
    const uint index = takeDigit(&rest, plan->batch[axis]);
    block.left += index * plan->left.stride[LEFT_BATCH + axis];
    block.right += index * plan->right.stride[RIGHT_BATCH + axis];
  }
  const uint skipped = rest * plan->partLength;
  block.channels = min(plan->partLength, plan->channels - skipped);
  block.left += skipped * plan->left.stride[LEFT_CHANNEL];
  block.right += skipped * plan->right.stride[CHANNEL];
  return block;
}

/// Where one tap of some columns lies in a channel of the right operand.
typedef struct {
  Bits at;
  Mask inside;
} Cells;

FUNCTION Cells findCells(const Plan* plan, Bits column, uint i, uint j) {
  Cells cells = {column * (uint)plan->right.stride[ACROSS], column < plan->columns};
  if (plan->windowed) {
    const Bits x = takeDigits(&column, plan->width);
    const Bits y = plan->hasManyImages ? takeDigits(&column, plan->height) : column;
    const Bits down = firstCell(plan->window[0], y) + i * plan->window[0].dilation;
    const Bits across = firstCell(plan->window[1], x) + j * plan->window[1].dilation;
    cells.at = down * (uint)plan->right.stride[DOWN] + across * (uint)plan->right.stride[ACROSS];
    if (plan->hasManyImages) cells.at += column * (uint)plan->right.stride[IMAGE];
    cells.inside &= (down < plan->window[0].cells) & (across < plan->window[1].cells);
  }
  return cells;
}

/// One element of a block, in a slow loop that skips the padding. The tiles multiply padding as
/// zeros, which gives NaN for a weight that is not finite, so each NaN is computed again here.
FUNCTION float sumWithoutPadding(const Plan* plan, const Block* block, uint row, uint column) {
  const int* stride = plan->left.stride;
  float sum = -0.0f;
  for (uint i = 0; i < plan->window[0].taps; ++i) {
    for (uint j = 0; j < plan->window[1].taps && !isnan(sum); ++j) {
      const Cells cells = findCells(plan, (Bits)(block->column + column), i, j);
      if (!firstLane(cells.inside)) continue;
      const uint left = block->left + (block->row + row) * stride[ROW] + i * stride[TAP_DOWN] +
                        j * stride[TAP_ACROSS];
      const uint right = block->right + firstLane(cells.at);
      for (uint c = 0; c < block->channels; ++c) {
        const Float weight = load(&plan->left, left + c * stride[LEFT_CHANNEL], 0, 1);
        const Float x = load(&plan->right, right + c * plan->right.stride[CHANNEL], 0, 1);
        sum = fma(firstLane(weight), firstLane(x), sum);
      }
    }
  }
  return sum;
}
