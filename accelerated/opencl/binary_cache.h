#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace nnconform::opencl {

/// Compiled programs on disk, one file for each. Any number of processes may share the folder. The
/// cache never fails: a file that is damaged or cannot be written is a miss.
class BinaryCache {
 public:
  /// Room for a few thousand programs.
  static constexpr std::uintmax_t kDefaultCapacity = 512 << 20;

  explicit BinaryCache(std::filesystem::path folder, std::uintmax_t capacity = kDefaultCapacity)
      : folder_(std::move(folder)), capacity_(capacity) {}

  /// `key` is all that the binary depends on. It is stored and compared whole.
  std::optional<std::string> find(std::string_view key) const;
  /// Past the capacity in bytes, the files that were used least recently go.
  void store(std::string_view key, std::string_view binary) const;

 private:
  std::filesystem::path fileFor(std::string_view key) const;
  void evict() const;

  std::filesystem::path folder_;
  std::uintmax_t capacity_;
};

}  // namespace nnconform::opencl
