// Running sums. Each slice takes a stretch of the line, and starts from the sum of those before it.
// Vector lanes never run along a line.

typedef struct {
  Tail tail;
  Lines lines;
  int exclusive;
} Plan;

KERNEL scan(PARAMETERS) {
  const Plan plan = {PLAN};
  const Lines* lines = &plan.lines;
  const Line line = findLine(lines);
  const uint stretch = (line.length - 1) / lines->slices + 1;
  const uint first = line.slice * stretch;
  const uint end = min(first + stretch, line.length);
  Elements sum = identityOf(ADD, lines->source.type);

#if GROUP > 1
  local Elements shared[GROUP];
  local Elements* own = shared + get_local_id(0);
  Elements part = sum;
  if (end < line.length) {
    for (uint i = first; i < end; ++i) part += loadLine(lines, &line, i);
  }
  *own = part;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (first >= end) return;
  for (uint back = line.slice; back > 0; --back) sum += *(own - back * distanceOfSlices(lines));
#endif
  if (!line.active) return;

  for (uint i = first; i < end; ++i) {
    const Elements before = i == 0 ? (Elements)0 : sum;
    sum += loadLine(lines, &line, i);
    finishLanes(&plan.tail, (line.row * lines->extent + i) * lines->inner + line.column,
                lines->inner - line.column, plan.exclusive ? before : sum);
  }
}
