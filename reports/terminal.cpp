#include "reports/terminal.h"

#include <algorithm>
#include <iostream>
#include <map>

#include <fmt/color.h>
#include <unistd.h>

#include "reports/escape.h"
#include "reports/summary.h"

namespace nnconform {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";

class TerminalWriter {
 public:
  TerminalWriter(std::ostream& out, const Report& report, const TerminalStyle& style)
      : out_(out), report_(report), style_(style) {}

  void write() {
    writeResults(report_.results, isBlocking, "failure", true);
    writeResults(report_.missing, [](const Result&) { return true; }, "lost pass", true);
    const auto isNews = [](const Result& result) {
      return result.change == Change::Fixed || result.change == Change::Flake;
    };
    writeResults(report_.results, isNews, "unexpected pass or known flake", false);
    // With nothing else to show, say why nothing was judged.
    if (std::ranges::none_of(report_.results, [](const Result& result) {
          return result.status() == Status::Pass || isFailure(result.status());
        })) {
      writeResults(
          report_.results, [](const Result& result) { return !isBlocking(result); }, "result",
          true);
    }
    writeNotes();
    if (const Table table = failingOperatorsTable(report_); !table.empty()) {
      writeAligned(out_, table);
      out_ << '\n';
    }
    writeSummary();
  }

 private:
  std::string paint(std::string_view text, bool good) const {
    if (!style_.colour) return std::string(text);
    const auto colour = good ? fmt::terminal_color::green : fmt::terminal_color::red;
    return fmt::format(fmt::emphasis::bold | fmt::fg(colour), "{}", text);
  }

  void writeResults(const std::vector<Result>& results, bool (*wanted)(const Result&),
                    std::string_view noun, bool inFull) {
    std::int64_t count = 0;
    for (const Result& result : results) {
      if (!wanted(result) || ++count > style_.shown) continue;
      const bool isMissing = &results == &report_.missing;
      out_ << fmt::format(
          "{}: {}\n  on {}, in {}\n",
          paint(isMissing ? "lost" : describeStatus(result), !isMissing && !isBlocking(result)),
          printable(result.name), printable(result.backend), printable(result.file));
      if (inFull) {
        for (const std::string& line : explainResult(result)) out_ << "  " << line << '\n';
      }
      out_ << '\n';
    }
    if (count > style_.shown) {
      out_ << fmt::format("Not shown: {}. See --show, --html or --json.\n\n",
                          counted(count - style_.shown, noun));
    }
  }

  /// The notes on results that are not shown, each with the first case that has it.
  void writeNotes() {
    struct Uses {
      const Result* first;
      std::int64_t count = 0;
    };
    std::map<std::pair<std::string_view, std::string_view>, Uses> notes;
    for (const Result& result : report_.results) {
      if (isFailure(result.status())) continue;
      for (const std::string& note : result.verdict.notes) {
        ++notes.try_emplace({result.backend, note}, Uses{&result}).first->second.count;
      }
    }
    std::int64_t count = 0;
    for (const auto& [key, uses] : notes) {
      if (++count > style_.shown) break;
      out_ << fmt::format("note on {}: {}\n  in {}{}\n", printable(key.first),
                          printable(key.second), printable(uses.first->name),
                          uses.count > 1 ? fmt::format(", and {} more", uses.count - 1) : "");
    }
    if (count > style_.shown) {
      out_ << "Not shown: " << counted(std::ssize(notes) - style_.shown, "note") << ".\n";
    }
    if (count > 0) out_ << '\n';
  }

  void writeSummary() {
    out_ << fmt::format("{}, {:.1f} s\n", printable(describeRun(report_)), report_.seconds);
    for (const BackendRecord& backend : report_.backends) {
      if (!backend.version.empty()) out_ << "  " << printable(describe(backend)) << '\n';
    }
    out_ << '\n';
    writeAligned(out_, conformanceTable(report_));
    out_ << '\n';
    for (const std::string& remark : remarks(report_)) out_ << printable(remark) << '\n';
    out_ << paint(conclusion(report_), succeeded(report_)) << '\n';
  }

  std::ostream& out_;
  const Report& report_;
  TerminalStyle style_;
};

}  // namespace

void writeTerminal(std::ostream& out, const Report& report, const TerminalStyle& style) {
  TerminalWriter(out, report, style).write();
}

Progress::Progress(std::int64_t total) : total_(total), interactive_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (interactive_ && lastShown_ != start_) std::cerr << kClearLine;
}

void Progress::add(const Result& result) {
  using namespace std::chrono_literals;
  ++done_;
  if (isFailure(result.status())) ++failures_;
  const Clock::time_point now = Clock::now();
  if (now - lastShown_ < (interactive_ ? 200ms : 10s)) return;
  lastShown_ = now;
  const double seconds = std::chrono::duration<double>(now - start_).count();
  const std::string line =
      fmt::format("{} of {} results, {} failing, about {:.0f} s to go", done_, total_, failures_,
                  seconds * static_cast<double>(total_ - done_) / static_cast<double>(done_));
  std::cerr << (interactive_ ? std::string(kClearLine) + line : line + '\n');
}

}  // namespace nnconform
