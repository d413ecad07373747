// A step that is all tail. A work-item takes `itemLength` consecutive positions from each of
// `rows` rows. There is more than one row when lanes run along an axis that is not the innermost.

typedef struct {
  Tail tail;
  uint rows;
  uint width;
  uint itemLength;
  Divisor itemsAcross;
  uint items;
} Plan;

KERNEL map(PARAMETERS) {
  const Plan plan = {PLAN};
  uint batch = get_global_id(0);
  if (batch >= plan.items) return;
  const uint column = takeDigit(&batch, plan.itemsAcross) * plan.itemLength;
  const bool isWhole = ALIGNED || plan.itemLength == 1;
  const uint count = isWhole ? plan.itemLength : min(plan.itemLength, plan.width - column);
  for (uint row = 0; row < plan.rows; ++row) {
    finish(&plan.tail, (batch * plan.rows + row) * plan.width + column, count, 0);
  }
}
