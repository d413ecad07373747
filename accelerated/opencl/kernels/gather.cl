// The sweep's axes are [1, outer, count, inner]. The lanes of a vector share one tuple.

typedef struct {
  Tail tail;
  uint count;
  Divisor extent[4];
  View table;
  Indexing indexing;
} Plan;

FUNCTION Integer compute(const Plan* plan, uint unit, uint outer, uint count, uint inner) {
  const View* table = &plan->table;
  const uint at = placeIn(table, outer, count, inner) + pick(&plan->indexing, outer, count, inner);
  return load(table, at, table->stride[2], plan->extent[3].value - inner);
}
