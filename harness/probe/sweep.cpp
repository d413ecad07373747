#include "harness/probe/sweep.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <mutex>
#include <ostream>

#include "harness/probe/crew.h"
#include "opset/graph_json.h"
#include "opset/require.h"
#include "reports/error_plot.h"
#include "reports/report_json.h"
#include "reports/summary.h"
#include "reports/terminal.h"
#include "testcases/recipe.h"

namespace nnconform {
namespace {

/// Large enough to hide the cost of a dispatch, and small enough to stay in cache.
constexpr std::int64_t kPieceLength = 1 << 18;

/// Some bit patterns of one range, `stride` apart.
struct Piece {
  std::size_t range;
  std::int64_t first;
  std::int64_t length;
};

std::int64_t patternOf(Number value, DataType type) {
  std::int64_t pattern = 0;
  std::memcpy(&pattern, Tensor({type, {}}, {value}).bytes().data(), byteSize(type));
  return pattern;
}

/// The ranges part where functions usually change their method.
void divide(const SweepPlan& plan, const Operator& op, std::vector<SweptRange>& ranges,
            std::vector<Piece>& pieces) {
  const DataType type = plan.dataType;
  std::vector<Number> bounds = {0,       smallestNormal(type), 0x1p-10, 0x1p-3, 1, 4, 16, 128, 8192,
                                INFINITY};
  const std::int64_t signBit = patternOf(-0.0, type);
  for (const std::int64_t sign : {signBit, std::int64_t{0}}) {
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      const bool isLast = i + 1 == bounds.size();
      const std::string range =
          isLast ? "Infinity and NaN" : fmt::format("[{:.3g}, {:.4g})", bounds[i], bounds[i + 1]);
      const std::int64_t end = sign + (isLast ? signBit : patternOf(bounds[i + 1], type));
      for (std::int64_t first = sign + patternOf(bounds[i], type); first < end;
           first += kPieceLength * plan.stride) {
        const std::int64_t left = (end - first + plan.stride - 1) / plan.stride;
        pieces.push_back({ranges.size(), first, std::min(left, kPieceLength)});
      }
      const auto near = static_cast<double>(bounds[i]);
      const auto far = static_cast<double>(bounds[isLast ? i : i + 1]);
      ranges.push_back(sign != 0 ? SweptRange{&op, "-" + range, -far, -near}
                                 : SweptRange{&op, "+" + range, near, far});
    }
  }
}

Graph sweepGraph(const SweepPlan& plan, const Operator& op, const Descriptor& descriptor) {
  Json options = plan.options;
  Json arguments = Json::array({{{op.inputs.front().name, "x"}}});
  if (op.name == "cast") {
    arguments.push_back({{"dataType", requireMember(options, "dataType")}});
    options.erase("dataType");
  }
  arguments.push_back({{"options", options}});
  const Json call = {{"name", op.name}, {"arguments", arguments}, {"outputs", "y"}};
  return readGraph({{"inputs", {{"x", {{"descriptor", writeDescriptor(descriptor)}}}}},
                    {"operators", Json::array({call})}});
}

Case pieceCase(const SweepPlan& plan, const Operator& op, const Piece& piece) {
  std::vector<Tensor> inputs;
  Tensor& x = inputs.emplace_back(Descriptor{plan.dataType, {piece.length}});
  const auto fill = [&]<class Bits>(std::span<Bits> patterns) {
    for (std::int64_t i = 0; i < piece.length; ++i) {
      patterns[i] = static_cast<Bits>(piece.first + i * plan.stride);
    }
  };
  plan.dataType == DataType::Float16 ? fill(x.elements<std::uint16_t>())
                                     : fill(x.elements<std::uint32_t>());
  Graph graph = sweepGraph(plan, op, x.descriptor());
  return {fmt::format("{} from bits {:#x}", op.name, piece.first), std::move(graph),
          std::move(inputs)};
}

int severity(const Result& result) {
  return isFailure(result.status()) ? 2 : result.status() == Status::Pass ? 0 : 1;
}

void record(SweptRange& range, const Piece& piece, Result result) {
  range.inputs += piece.length;
  range.wrong += result.verdict.wrongElements;
  range.worstUlps = std::max(range.worstUlps, result.verdict.worstUlps);
  range.allowanceUsed = std::max(range.allowanceUsed, result.verdict.allowanceUsed);
  const auto order = [](const Result& of) { return std::pair(severity(of), -of.index); };
  if (order(result) > order(range.result)) range.result = std::move(result);
}

}  // namespace

bool canSweep(const Operator& op) {
  Options options = op.defaults;
  const std::vector<Field> fields = options.fields();
  const auto isNumber = [](const Field& field) {
    return std::holds_alternative<double*>(field.value) ||
           std::holds_alternative<Number*>(field.value);
  };
  return op.inputs.size() == 1 && op.inputs[0].allowed.dataTypes.contains(DataType::Float32) &&
         (op.name == "cast" || std::ranges::all_of(fields, isNumber));
}

std::vector<SweptRange> sweep(const SweepPlan& plan) {
  std::vector<SweptRange> ranges;
  std::vector<Piece> pieces;
  for (const Operator* const op : plan.operators) {
    require(canSweep(*op), "{} is not an element-wise operator of one float input", op->name);
    readAt("--options", [&] { sweepGraph(plan, *op, {plan.dataType, {1}}); });
    divide(plan, *op, ranges, pieces);
  }
  std::int64_t number = 0;
  std::erase_if(pieces, [&](const Piece&) { return !plan.shard.holds(number++); });

  std::mutex mutex;
  Progress progress(std::ssize(pieces));
  workThrough(plan.makeBackend, plan.jobs, [&](Backend& backend, std::int64_t index) {
    if (index >= std::ssize(pieces)) return false;
    const Piece& piece = pieces[index];
    SweptRange& range = ranges[piece.range];
    Result result = Trial(plan.profile, pieceCase(plan, *range.op, piece)).run(backend);
    result.index = index;
    const std::scoped_lock lock(mutex);
    progress.add(result);
    record(range, piece, std::move(result));
    return true;
  });
  std::erase_if(ranges, [](const SweptRange& range) { return range.inputs == 0; });
  return ranges;
}

void writeSweepJson(std::ostream& out, const SweepPlan& plan,
                    const std::vector<SweptRange>& ranges) {
  std::string heading = jsonLine({{"version", 1},
                                  {"profile", plan.profile.name},
                                  {"dataType", name(plan.dataType)},
                                  {"options", plan.options},
                                  {"stride", plan.stride},
                                  {"shard", {plan.shard.index, plan.shard.count}}});
  heading.back() = ',';
  out << heading << "\"ranges\":[";
  std::string_view separator = "\n";
  for (const SweptRange& range : ranges) {
    Json json = {{"operator", range.op->name},
                 {"range", range.range},
                 {"status", name(range.result.status())},
                 {"inputs", range.inputs},
                 {"wrong", range.wrong},
                 {"worstUlps", writeNumber(range.worstUlps)},
                 {"allowanceUsed", writeNumber(range.allowanceUsed)}};
    if (severity(range.result) > 0) appendMember(json, "result", writeResult(range.result));
    out << std::exchange(separator, ",\n") << jsonLine(json);
  }
  out << "\n]}\n";
}

void writeSweepPlot(std::ostream& out, const SweepPlan& plan,
                    const std::vector<SweptRange>& ranges) {
  std::vector<ErrorRange> bars;
  for (const SweptRange& range : ranges) {
    if (range.low == range.high) continue;
    bars.push_back({range.low, range.high, range.worstUlps, isFailure(range.result.status())});
  }
  std::ranges::sort(bars, {}, &ErrorRange::low);
  writeErrorPlot(out, fmt::format("{} in {}", plan.operators.front()->name, name(plan.dataType)),
                 bars);
}

void writeSweepSummary(std::ostream& out, const std::vector<SweptRange>& ranges) {
  Table table{
      {{"operator", "inputs", "count", "worst ULP", "of allowance", "wrong", "status"}}, 2, 6};
  const Operator* explained = nullptr;
  std::int64_t inputs = 0;
  std::int64_t failures = 0;
  for (const SweptRange& range : ranges) {
    table.rows.push_back({std::string(range.op->name), range.range, fmt::to_string(range.inputs),
                          fmt::format("{:.3g}", range.worstUlps),
                          fmt::format("{:.3g}%", 100 * range.allowanceUsed),
                          fmt::to_string(range.wrong), std::string(name(range.result.status()))});
    inputs += range.inputs;
    if (!isFailure(range.result.status())) continue;
    ++failures;
    if (std::exchange(explained, range.op) == range.op) continue;
    out << fmt::format("{} on {}\n", range.op->name, range.range);
    for (const std::string& line : explainResult(range.result)) out << "  " << line << '\n';
    out << '\n';
  }
  writeAligned(out, table);
  out << fmt::format("\n{} in {}, of which {} failed.\n", counted(inputs, "input"),
                     counted(std::ssize(ranges), "range"), failures);
}

}  // namespace nnconform
