#include "accelerated/opencl/binary_cache.h"

#include <algorithm>
#include <fstream>
#include <functional>
#include <sstream>
#include <tuple>
#include <vector>

#include <fmt/format.h>

#include "opset/file.h"

namespace nnconform::opencl {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".clbin";

std::string digest(std::string_view text) {
  return fmt::format("{:016x}", std::hash<std::string_view>{}(text));
}

/// What precedes a binary in its file. Drivers crash on damaged binaries, hence the digest.
std::string headerOf(std::string_view key, std::string_view binary) {
  return fmt::format("nnconform OpenCL program, version 1\n{}\n{}\n", digest(binary), key);
}

}  // namespace

fs::path BinaryCache::fileFor(std::string_view key) const {
  return folder_ / digest(key).append(kExtension);
}

std::optional<std::string> BinaryCache::find(std::string_view key) const {
  const fs::path file = fileFor(key);
  std::ostringstream stream;
  stream << std::ifstream(file, std::ios::binary).rdbuf();
  const std::string contents = std::move(stream).str();

  const std::size_t headerSize = headerOf(key, "").size();
  if (contents.size() <= headerSize) return std::nullopt;
  std::string binary = contents.substr(headerSize);
  if (!contents.starts_with(headerOf(key, binary))) return std::nullopt;

  std::error_code ignored;
  fs::last_write_time(file, fs::file_time_type::clock::now(), ignored);
  return binary;
}

void BinaryCache::store(std::string_view key, std::string_view binary) const {
  try {
    writeFile(fileFor(key), headerOf(key, binary).append(binary));
    evict();
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
    // On a full or read-only disk, the program is compiled again next time.
  }
}

void BinaryCache::evict() const {
  std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> files;
  std::error_code failure;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, failure)) {
    const std::uintmax_t size = entry.file_size(failure);
    if (failure || entry.path().extension() != kExtension) continue;
    files.emplace_back(entry.last_write_time(failure), size, entry.path());
  }
  std::ranges::sort(files, std::greater{});
  std::uintmax_t total = 0;
  for (const auto& [used, size, path] : files) {
    total += size;
    if (total > capacity_) fs::remove(path, failure);
  }
}

}  // namespace nnconform::opencl
