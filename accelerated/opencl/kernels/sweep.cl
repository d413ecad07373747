// The kernel for primitives whose results are independent of each other. It follows a file that
// defines `Plan`, with a `tail`, a `count` and four extents, and `compute`, which gives the results
// from some coordinates on along the last axis. Lanes past that axis's end are dropped.

KERNEL sweep(PARAMETERS) {
  const Plan plan = {PLAN};
  const uint first = get_global_id(0) * RUN;
  if (first >= plan.count) return;
  const uint count = GROUP > 1 ? RUN : min((uint)RUN, plan.count - first);

  Result results[RUN + LANES - 1];
  for (uint done = 0, length = 0; done < count; done += length) {
    uint4 place;
    uint rest = first + done;
    place.w = takeDigit(&rest, plan.extent[3]);
    place.z = takeDigit(&rest, plan.extent[2]);
    place.y = takeDigit(&rest, plan.extent[1]);
    place.x = rest;
    length = GROUP > 1 ? RUN : min(count - done, plan.extent[3].value - place.w);
    for (uint i = 0; i < length; i += LANES) {
      writeLanes(compute(&plan, place.x, place.y, place.z, place.w + i), results + done + i);
    }
  }
  finish(&plan.tail, first, count, results);
}
