#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace nnconform {

/// SHA-256.
class Digest {
 public:
  Digest();

  Digest& add(std::span<const std::byte> bytes);
  Digest& add(std::string_view text) { return add(std::as_bytes(std::span(text))); }
  Digest& addFile(const std::filesystem::path& file);

  /// Ends the digest, and gives it in hexadecimal.
  std::string hex();
  /// Its first 64 bits, which is enough to tell versions apart.
  std::string shortHex() { return hex().substr(0, 16); }

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace nnconform
