#include "harness/run/memory.h"

#include <algorithm>
#include <fstream>

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

namespace nnconform {

std::int64_t usableMemory() {
  const std::uint64_t page = sysconf(_SC_PAGESIZE);
  std::uint64_t least = sysconf(_SC_PHYS_PAGES) * page;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) {
      least = std::min<std::uint64_t>(least, limit.rlim_cur);
    }
  }
  // A container sees its own control group at the root, in either version of that interface.
  for (const char* const file :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (std::uint64_t limit = 0; std::ifstream(file) >> limit) least = std::min(least, limit);
  }
  std::uint64_t mappedPages = 0;
  std::ifstream("/proc/self/statm") >> mappedPages;
  // A sanitizer maps terabytes that it never uses.
  return static_cast<std::int64_t>(least - std::min(least / 2, mappedPages * page));
}

void spareAddressSpace() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) mallopt(M_ARENA_MAX, 1);
}

std::int64_t estimateMemory(const CaseEntry& entry, CaseUse use) {
  // The worker holds every operand, and we hold what it computed and what the reference did.
  constexpr std::int64_t kCopies = 3;
  // One operand at a time is widened, to as much as a `Range` of 32 bytes and two indices.
  constexpr std::int64_t kBytesPerWidenedElement = 48;
  // A wrong element has a range, an error and a place in several lists. With every element wrong,
  // 24 kinds of graph took up to 122 bytes more than the two terms above.
  constexpr std::int64_t kBytesPerLiveElement = 128;
  if (use == CaseUse::Listing) return 0;
  // A case that is only built has fewer bytes than elements.
  return kCopies * entry.bytes + kBytesPerWidenedElement * std::min(entry.elements, entry.bytes) +
         (use == CaseUse::Judging ? kBytesPerLiveElement * entry.liveElements : 0);
}

}  // namespace nnconform
