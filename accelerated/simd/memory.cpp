#include "accelerated/simd/memory.h"

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <new>

#include <sys/mman.h>

namespace nnconform::simd {

Memory::Memory(std::int64_t size) : size_(size) {
  // On small pages, a strided walk over a large tensor misses the TLB at every step.
  constexpr std::int64_t kHugePage = 2 << 20;
  constexpr std::int64_t kCacheLine = 64;
  const bool isLarge = size >= kHugePage / 4;
  // Streams that all start on a huge page would compete for the same sets of every cache.
  static std::atomic<std::int64_t> made = 0;
  start_ = isLarge ? made++ % 16 * 69 * kCacheLine : 0;
  const std::int64_t reserved =
      isLarge ? (start_ + size + kHugePage - 1) / kHugePage * kHugePage : size;
  void* bytes = nullptr;
  if (posix_memalign(&bytes, isLarge ? kHugePage : kCacheLine, reserved) != 0) {
    throw std::bad_alloc();
  }
  bytes_.reset(static_cast<std::byte*>(bytes));
  if (isLarge) madvise(bytes, reserved, MADV_HUGEPAGE);
  std::memset(data(), 0, size);
}

void Memory::Free::operator()(std::byte* bytes) const { std::free(bytes); }

}  // namespace nnconform::simd
