#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace nnconform::simd {

/// Zeroed bytes that start on a cache line.
class Memory {
 public:
  Memory() = default;
  explicit Memory(std::int64_t size);

  std::byte* data() const { return bytes_.get() + start_; }
  std::int64_t size() const { return size_; }

 private:
  struct Free {
    void operator()(std::byte* bytes) const;
  };

  std::unique_ptr<std::byte, Free> bytes_;
  std::int64_t start_ = 0;
  std::int64_t size_ = 0;
};

}  // namespace nnconform::simd
