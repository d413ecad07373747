// Of the updates that aim at one element, the last must win on every device. The lanes of a vector
// share one tuple.

enum Pass {
  IN_ORDER,  ///< A work-item makes all the updates that can collide, one after another.
  // For when that leaves too few work-items. Each has one update, and the passes come in turn.
  CLEAR_CLAIMS,
  CLAIM,
  WRITE_IF_LAST,
};

typedef struct {
  View updates;
  View output;
  /// A uint for each of `claimCount` output elements from `firstClaim`: its last update's index.
  global uchar* claims;
  uint firstClaim;
  uint claimCount;
  Indexing indexing;
  int pass;
  uint tasks;
  Divisor tasksAcross;
  Divisor batches;
  uint batchLength;  ///< The updates that one work-item makes.
  uint inner;
} Plan;

KERNEL scatter(PARAMETERS) {
  const Plan plan = {PLAN};
  uint outer = get_global_id(0);
  if (outer >= plan.tasks) return;
  const uint inner = takeDigit(&outer, plan.tasksAcross) * LANES;
  const uint first = takeDigit(&outer, plan.batches) * plan.batchLength;
  const uint lanes = plan.inner - inner;
  const View* output = &plan.output;

  for (uint i = first; i < first + plan.batchLength; ++i) {
    const uint at = placeIn(output, outer, i, inner) + pick(&plan.indexing, outer, i, inner);
    if (plan.pass != IN_ORDER && at - plan.firstClaim >= plan.claimCount) continue;
    global uint* claim = (global uint*)plan.claims + (at - plan.firstClaim);
    if (plan.pass == CLEAR_CLAIMS) {
      atomic_xchg(claim, 0);
    } else if (plan.pass == CLAIM) {
      atomic_max(claim, i);
    } else if (plan.pass == IN_ORDER || *claim == i) {
      const View* updates = &plan.updates;
      const Integer x = load(updates, placeIn(updates, outer, i, inner), updates->stride[2], lanes);
      storeIntegers(output->data, output->type, at, output->stride[2], lanes, x);
    }
  }
}
