#include "reports/error_plot.h"

#include <algorithm>
#include <cmath>
#include <ostream>
#include <vector>

#include <fmt/format.h>

#include "reports/escape.h"

namespace nnconform {
namespace {

// The frame of the bars, in pixels.
constexpr double kPlotLeft = 80;
constexpr double kPlotWidth = 780;
constexpr double kPlotBottom = 330;
constexpr double kPlotHeight = 280;

void writeLabel(std::ostream& out, double x, double y, std::string_view anchor,
                std::string_view text) {
  out << fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>\n", x, y, anchor,
                     escapeXml(text));
}

}  // namespace

void writeErrorPlot(std::ostream& out, std::string_view title, std::span<const ErrorRange> ranges) {
  std::vector<ErrorRange> bars(ranges.begin(), ranges.end());
  std::erase_if(bars, [](const ErrorRange& range) { return std::isnan(range.low); });
  std::ranges::stable_sort(bars, {}, &ErrorRange::low);
  int topBits = 2;
  for (const ErrorRange& bar : bars) {
    if (!std::isfinite(bar.worstUlps)) continue;
    topBits =
        std::max(topBits, static_cast<int>(std::ceil(std::log2(std::max(bar.worstUlps, 1.0)))));
  }
  // log(1 + ULP) has a place for 0.
  const auto heightOf = [&](double ulps) {
    return kPlotHeight * std::min(1.0, std::log1p(ulps) / std::log1p(std::ldexp(1, topBits)));
  };

  out << "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 900 380' font-family='sans-serif' "
         "font-size='12'>\n<rect width='900' height='380' fill='white'/>\n";
  writeLabel(out, kPlotLeft, 20, "start", title);
  writeLabel(out, kPlotLeft, 38, "start",
             "Worst error in ULP. A mark under a bar means that it fails.");
  writeLabel(out, kPlotLeft + kPlotWidth / 2, 374, "middle", "input");
  constexpr int kTicks = 8;
  writeLabel(out, kPlotLeft - 6, kPlotBottom + 4, "end", "0");
  for (int bits = 0; bits <= topBits; bits += topBits / kTicks + 1) {
    const double y = kPlotBottom - heightOf(std::ldexp(1, bits));
    out << fmt::format("<path d='M{} {:.1f}h{}' stroke='#ddd'/>\n", kPlotLeft, y, kPlotWidth);
    writeLabel(out, kPlotLeft - 6, y + 4, "end", fmt::format("{:.4g}", std::ldexp(1, bits)));
  }
  const double width = kPlotWidth / static_cast<double>(std::max<std::size_t>(bars.size(), 1));
  for (std::size_t i = 0; i < bars.size(); ++i) {
    const ErrorRange& bar = bars[i];
    const double x = kPlotLeft + width * static_cast<double>(i);
    out << fmt::format(
        "<path d='M{0:.2f} {1}v-{2:.1f}h{3:.2f}v{2:.1f}z{4}' fill='{5}'>"
        "<title>{6:.6g} to {7:.6g}: {8:.3g} ULP</title></path>\n",
        x, kPlotBottom, heightOf(bar.worstUlps), width,
        bar.failed ? fmt::format("m0 3v6h{:.2f}v-6z", width) : "",
        bar.failed ? "#a40e26" : "#5b7fa6", bar.low, bar.high, bar.worstUlps);
    if (i % std::max<std::size_t>(bars.size() / kTicks, 1) != 0) continue;
    out << fmt::format("<path d='M{:.1f} {}v13' stroke='black'/>\n", x, kPlotBottom);
    writeLabel(out, x, kPlotBottom + 26, "middle", fmt::format("{:.2g}", bar.low));
  }
  out << fmt::format("<path d='M{} {}h{}' stroke='black'/>\n</svg>\n", kPlotLeft, kPlotBottom,
                     kPlotWidth);
}

}  // namespace nnconform
