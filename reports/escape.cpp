#include "reports/escape.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>

#include <fmt/format.h>

namespace nnconform {
namespace {

/// The length of the character that `text` starts with, or 0 if it is not safe to show.
std::size_t safeLength(std::string_view text) {
  const auto first = static_cast<unsigned char>(text.front());
  if (first < 0x80) return first >= ' ' && first != 0x7f ? 1 : 0;
  const std::size_t length = std::countl_one(first);
  if (length < 2 || length > 4 || length > text.size()) return 0;
  char32_t code = first & (0x7f >> length);
  for (const unsigned char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  // A smaller code is an overlong form, or a C1 control.
  constexpr std::array<char32_t, 5> kLeast = {0, 0, 0xa0, 0x800, 0x10000};
  const auto within = [&](char32_t low, char32_t high) { return code >= low && code <= high; };
  const bool reorders = within(0x2028, 0x202e) || within(0x2066, 0x2069);
  const bool notXml = within(0xd800, 0xdfff) || within(0xfffe, 0xffff);
  return within(kLeast.at(length), 0x10ffff) && !reorders && !notXml ? length : 0;
}

/// Copies `text`, with `replace` for each ASCII character and each unsafe byte. An empty
/// replacement means the usual one.
std::string escapeWith(std::string_view text, std::string (*replace)(char byte, bool safe)) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = safeLength(text);
    const std::string replacement = length <= 1 ? replace(text.front(), length == 1) : "";
    if (!replacement.empty()) {
      result += replacement;
    } else if (length == 0) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    } else {
      result += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

bool isOneOf(char byte, std::string_view set) { return set.find(byte) != std::string_view::npos; }

}  // namespace

std::string printable(std::string_view text) {
  return escapeWith(text, [](char /*byte*/, bool /*safe*/) { return std::string(); });
}

std::string escapeXml(std::string_view text) {
  return escapeWith(text, [](char byte, bool /*safe*/) {
    return isOneOf(byte, "&<>\"'\n\t") ? fmt::format("&#{};", int{byte}) : "";
  });
}

std::string escapeMarkdown(std::string_view text) {
  return escapeWith(text, [](char byte, bool /*safe*/) -> std::string {
    // A word joiner keeps @name and #12 from notifying a person or linking to an issue.
    if (isOneOf(byte, "@#")) return fmt::format("\\{}&#8288;", byte);
    if (isOneOf(byte, "&<>")) return fmt::format("&#{};", int{byte});
    return isOneOf(byte, "\\`*_[]|~!$:") ? std::string{'\\', byte} : "";
  });
}

std::string shellQuote(std::string_view text) {
  const auto isPlain = [](char byte) {
    return std::isalnum(static_cast<unsigned char>(byte)) != 0 || isOneOf(byte, "_-./:=,+@%");
  };
  if (!text.empty() && std::ranges::all_of(text, isPlain)) return std::string(text);
  std::string quoted = "'";
  for (const char byte : text) quoted += byte == '\'' ? "'\\''" : std::string{byte};
  return quoted + "'";
}

std::string escapeGlob(std::string_view text) {
  return escapeWith(text, [](char byte, bool safe) -> std::string {
    if (!safe) return "?";
    return isOneOf(byte, "\\*?[") ? std::string{'\\', byte} : "";
  });
}

}  // namespace nnconform
