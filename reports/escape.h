#pragma once

// Names, messages and logs come from users and vendors. These keep them text in each format.

#include <string>
#include <string_view>

namespace nnconform {

/// Valid UTF-8 on one line. Control characters, direction overrides and stray bytes are spelt out,
/// as in `\x1b`.
std::string printable(std::string_view text);

/// For XML and HTML, in an element or a quoted attribute. Line breaks are kept.
std::string escapeXml(std::string_view text);

/// For a line or a table cell of GitHub's Markdown.
std::string escapeMarkdown(std::string_view text);

/// One word of a POSIX shell.
std::string shellQuote(std::string_view text);

/// A glob that matches `text`, and is printable.
std::string escapeGlob(std::string_view text);

}  // namespace nnconform
