#pragma once

// Reading and replacing whole files. Each failure is a `BadFile` that names the file.

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <string>
#include <string_view>

namespace nnconform {

inline constexpr std::uintmax_t kMaxFileBytes = std::uintmax_t{1} << 30;

std::ifstream openFile(const std::filesystem::path& path, std::uintmax_t maxBytes = UINTMAX_MAX);
/// Refuses a file of over `kMaxFileBytes`.
std::string readFile(const std::filesystem::path& path);

/// The file `name` in `folder`. A file from a stranger must not pull in others from outside its own
/// folder, by ".." or through a link.
std::filesystem::path fileWithin(const std::filesystem::path& folder, const std::string& name);

/// Replaces a file in one step, so that a failure leaves the earlier one whole. Missing folders
/// are made. A device or a pipe is written in place, and "-" is standard output.
void writeFile(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write);
void writeFile(const std::filesystem::path& path, std::string_view bytes);

/// Whether `writeFile` would write in place.
bool isStream(const std::filesystem::path& path);

/// Fails now if `writeFile` is bound to fail later.
void requireWritable(const std::filesystem::path& path);

}  // namespace nnconform
