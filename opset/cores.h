#pragma once

#include <sched.h>

namespace nnconform {

/// The cores that this process may run on, which in a container can be few of the machine's.
inline int availableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace nnconform
