#include "reference/loops/parallel.h"

#include <algorithm>

#include <oneapi/tbb/parallel_for.h>

namespace nnconform::reference {

StandardFloats::StandardFloats() {
  std::fegetenv(&callers_);
  std::fesetenv(FE_DFL_ENV);
}

StandardFloats::~StandardFloats() { std::fesetenv(&callers_); }

void inParallel(std::int64_t count, std::int64_t cost, const Task& task) {
  constexpr std::int64_t kElementsPerTask = 1 << 16;  // About 100 us, which hides waking a thread.
  const std::int64_t grain = std::max<std::int64_t>(1, kElementsPerTask / cost);
  if (count <= grain) return task(0, count);
  tbb::parallel_for(std::int64_t{0}, count, grain, [&](std::int64_t first) {
    const StandardFloats standard;
    task(first, std::min(count, first + grain));
  });
}

}  // namespace nnconform::reference
