#include "reports/escape.h"

#include <fnmatch.h>
#include <gtest/gtest.h>

namespace nnconform {
namespace {

TEST(Escape, SpellsOutWhatATerminalWouldObey) {
  EXPECT_EQ(printable("a\x1b[2Jb\n"), "a\\x1b[2Jb\\x0a");
  EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");  // The one-character form of ESC [.
  EXPECT_EQ(printable("caf\xc3\xa9 \xf0\x9f\x99\x82"), "caf\xc3\xa9 \xf0\x9f\x99\x82");
}

TEST(Escape, SpellsOutBytesThatAreNotUtf8) {
  EXPECT_EQ(printable("\xff"), "\\xff");
  EXPECT_EQ(printable("\xc0\xbc"), "\\xc0\\xbc");           // An overlong '<'.
  EXPECT_EQ(printable("\xed\xa0\x80"), "\\xed\\xa0\\x80");  // A surrogate.
  EXPECT_EQ(printable("\xe2\x82"), "\\xe2\\x82");           // Cut short.
}

TEST(Escape, LeavesNoMarkup) {
  EXPECT_EQ(escapeXml("<a b=\"&\">\x01"), "&#60;a b=&#34;&#38;&#34;&#62;\\x01");
  EXPECT_EQ(escapeMarkdown("[x](y)|`*<b>"), "\\[x\\](y)\\|\\`\\*&#60;b&#62;");
}

TEST(Escape, QuotesForTheShellOnlyWhenItMust) {
  EXPECT_EQ(shellQuote("cases/a-1.json"), "cases/a-1.json");
  EXPECT_EQ(shellQuote(""), "''");
  EXPECT_EQ(shellQuote("it's $HOME"), "'it'\\''s $HOME'");
}

TEST(Escape, MakesAGlobThatMatchesTheNameAndNotItsExpansions) {
  for (const char* name : {"[a] *", "back\\slash?", "two\nlines", "\xff"}) {
    EXPECT_EQ(fnmatch(escapeGlob(name).c_str(), name, 0), 0) << name;
  }
  EXPECT_NE(fnmatch(escapeGlob("[a] *").c_str(), "a b", 0), 0);
}

}  // namespace
}  // namespace nnconform
