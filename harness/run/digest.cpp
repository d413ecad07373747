#include "harness/run/digest.h"

#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "opset/file.h"

namespace nnconform {

Digest::Digest() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  EVP_DigestInit(context_.get(), EVP_sha256());
}

Digest& Digest::add(std::span<const std::byte> bytes) {
  EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
  return *this;
}

Digest& Digest::addFile(const std::filesystem::path& file) {
  std::ifstream stream = openFile(file);
  std::array<char, 1 << 16> chunk{};
  while (stream.read(chunk.data(), chunk.size()).gcount() > 0) {
    add(std::string_view(chunk.data(), stream.gcount()));
  }
  return *this;
}

std::string Digest::hex() {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> value{};
  EVP_DigestFinal(context_.get(), value.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(value, ""));
}

}  // namespace nnconform
