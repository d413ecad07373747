#include "tools/benchmarks/scoreboard.h"

#include <algorithm>
#include <cmath>
#include <ostream>

#include <fmt/format.h>

#include "opset/json.h"
#include "reports/escape.h"
#include "reports/summary.h"

namespace nnconform {
namespace {

constexpr int kScoreboardVersion = 1;

std::optional<double> ratioOf(const CaseTimings& row, std::size_t backend) {
  const Timing& first = row.timings.front();
  const Timing& other = row.timings[backend];
  if (!first.isComparable() || !other.isComparable()) return std::nullopt;
  return other.seconds.value() / first.seconds.value();
}

std::optional<double> shareOfLimit(const CaseTimings& row, const Timing& timing) {
  if (!timing.seconds || !timing.ranOnCpu) return std::nullopt;
  return row.leastSeconds / *timing.seconds;
}

std::string timeText(const Timing& timing) {
  if (!timing.seconds) return std::string(name(timing.status.value_or(Status::Refused)));
  const double milliseconds = *timing.seconds * 1e3;
  const int decimals = milliseconds < 0.1 ? 4 : milliseconds < 10 ? 3 : milliseconds < 1000 ? 1 : 0;
  return fmt::format("{}{:.{}f}", timing.isComparable() ? "" : "WRONG ", milliseconds, decimals);
}

std::size_t columnWidth(const std::string& backend) {
  return std::max<std::size_t>(backend.size() + 3, 12);
}

void writeRatios(std::ostream& out, const Scoreboard& board, std::size_t backend) {
  const std::optional<double> mean = board.meanRatio(backend);
  if (!mean) return;
  const CaseTimings* worst = nullptr;
  double least = INFINITY;
  std::int64_t count = 0;
  for (const CaseTimings& row : board.cases) {
    const std::optional<double> ratio = ratioOf(row, backend);
    if (!ratio) continue;
    ++count;
    if (*ratio >= least) continue;
    least = *ratio;
    worst = &row;
  }
  out << fmt::format("\n{} is {:.2f}x as fast as {} (the geometric mean of {})\n",
                     board.backends[0], *mean, board.backends[backend], counted(count, "case"));
  for (const DataType type : kFloats.members()) {
    if (const auto part = board.meanRatio(backend, type)) {
      out << fmt::format("  {}: {:.2f}x\n", name(type), *part);
    }
  }
  if (worst != nullptr) out << fmt::format("  least: {:.2f}x, {}\n", least, printable(worst->name));
}

}  // namespace

bool Scoreboard::succeeded() const {
  return std::ranges::all_of(cases, [](const CaseTimings& row) {
    return std::ranges::none_of(row.timings, [](const Timing& timing) {
      return timing.status && isFailure(*timing.status);
    });
  });
}

std::optional<double> Scoreboard::meanRatio(std::size_t backend,
                                            std::optional<DataType> type) const {
  double logarithms = 0;
  int count = 0;
  for (const CaseTimings& row : cases) {
    const std::optional<double> ratio = ratioOf(row, backend);
    if (!ratio || row.dataType != type.value_or(row.dataType)) continue;
    logarithms += std::log(*ratio);
    ++count;
  }
  return count == 0 ? std::nullopt : std::optional(std::exp(logarithms / count));
}

void writeHeading(std::ostream& out, const Scoreboard& board) {
  out << fmt::format(
      "Median milliseconds for a dispatch on {}. \"limit\" is the share of this processor's "
      "measured limit.\n\n",
      counted(board.threads, "thread"));
  for (std::size_t i = 0; i < board.backends.size(); ++i) {
    out << fmt::format("{:>{}} {:>5}", board.backends[i], columnWidth(board.backends[i]), "limit");
    if (i > 0) out << fmt::format(" {:>7}", "ratio");
  }
  out << "  case\n" << std::flush;
}

void writeRow(std::ostream& out, const Scoreboard& board, const CaseTimings& row) {
  for (std::size_t i = 0; i < board.backends.size(); ++i) {
    const std::optional<double> share = shareOfLimit(row, row.timings[i]);
    out << fmt::format("{:>{}} {:>5}", timeText(row.timings[i]), columnWidth(board.backends[i]),
                       share ? fmt::format("{:.0f}%", 100 * *share) : "");
    const std::optional<double> ratio = ratioOf(row, i);
    if (i > 0) out << fmt::format(" {:>7}", ratio ? fmt::format("{:.2f}x", *ratio) : "");
  }
  out << "  " << printable(row.name) << '\n' << std::flush;
}

void writeSummary(std::ostream& out, const Scoreboard& board) {
  for (std::size_t backend = 1; backend < board.backends.size(); ++backend) {
    writeRatios(out, board, backend);
  }
  if (!board.succeeded()) out << '\n';
  for (const CaseTimings& row : board.cases) {
    for (std::size_t i = 0; i < row.timings.size(); ++i) {
      const Timing& timing = row.timings[i];
      if (!timing.status || !isFailure(*timing.status)) continue;
      out << printable(fmt::format("{} on {}: {}: {}", name(*timing.status), board.backends[i],
                                   row.name, timing.reason))
          << '\n';
    }
  }
}

void writeJson(std::ostream& out, const Scoreboard& board) {
  const auto orNull = [](std::optional<double> value) { return value ? Json(*value) : Json(); };
  Json backends = Json::array();
  for (std::size_t i = 0; i < board.backends.size(); ++i) {
    Json devices = Json::array();
    for (const Device& device : board.infos[i].devices) devices.push_back(device.name);
    backends.push_back({{"name", board.backends[i]},
                        {"version", board.infos[i].version},
                        {"devices", devices},
                        {"meanRatio", orNull(board.meanRatio(i))}});
  }
  Json results = Json::array();
  for (const CaseTimings& row : board.cases) {
    for (std::size_t i = 0; i < row.timings.size(); ++i) {
      const Timing& timing = row.timings[i];
      Json result = {{"case", row.name},
                     {"file", row.file},
                     {"backend", board.backends[i]},
                     {"status", timing.status ? name(*timing.status) : "unchecked"},
                     {"seconds", orNull(timing.seconds)}};
      if (!timing.reason.empty()) result["reason"] = timing.reason;
      if (timing.seconds) {
        result.update({{"bestSeconds", timing.bestSeconds},
                       {"dispatches", timing.dispatches},
                       {"compileSeconds", timing.compileSeconds},
                       {"ratio", orNull(ratioOf(row, i))},
                       {"shareOfLimit", orNull(shareOfLimit(row, timing))}});
      }
      results.push_back(std::move(result));
    }
  }
  const Json file = {{"version", kScoreboardVersion},
                     {"threads", board.threads},
                     {"backends", backends},
                     {"results", results}};
  out << file.dump(1, ' ', false, Json::error_handler_t::replace) << '\n';
}

}  // namespace nnconform
