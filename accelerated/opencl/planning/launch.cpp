#include "accelerated/opencl/planning/launch.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <utility>

#include <fmt/format.h>

namespace nnconform::opencl {
namespace {

/// Every device takes 1,024 bytes of arguments. This leaves room for 32 buffers.
constexpr std::size_t kMaxWords = 192;

}  // namespace

int typeCode(DataType type) {
  return static_cast<int>(isFloat(type) ? type : compiler::widened(type));
}

LaunchWriter::LaunchWriter(Kernel kernel, const Variant& variant, std::int64_t groupSize,
                           bool specialized, std::span<const compiler::Storage> storages)
    : launch_{.kernel = kernel, .groupSize = groupSize},
      specialized_(specialized),
      storages_(storages) {
  define("KERNEL_NUMBER", static_cast<int>(kernel));
  define("LANES", variant.lanes);
  define("GROUP", groupSize);
  define("RUN", variant.run);
  define("FLOAT_SOURCE", variant.floatSource);
  define("FLOAT_RESULT", variant.floatResult);
  define("ALIGNED", variant.aligned);
  define("SPECIALIZED", specialized);
  define("UNROLLED_IF_SPECIALIZED", specialized ? "UNROLLED" : "");
}

void LaunchWriter::define(std::string_view macro, std::string_view text) {
  fmt::format_to(std::back_inserter(launch_.definitions), "#define {} {}\n", macro, text);
}

void LaunchWriter::define(std::string_view macro, std::int64_t value) {
  define(macro, std::to_string(value));
}

void LaunchWriter::literal(std::string_view field, std::int64_t value) {
  fmt::format_to(std::back_inserter(plan_), " \\\n  .{} = {}U,", field,
                 static_cast<std::uint32_t>(value));
}

void LaunchWriter::argument(std::string_view field, std::int64_t value) {
  if (launch_.words.size() == kMaxWords) return literal(field, value);
  fmt::format_to(std::back_inserter(plan_), " \\\n  .{} = words.at[{}],", field,
                 launch_.words.size());
  launch_.words.push_back(static_cast<std::uint32_t>(value));
}

void LaunchWriter::form(std::string_view field, std::int64_t value) {
  specialized_ ? literal(field, value) : argument(field, value);
}

void LaunchWriter::size(std::string_view field, std::int64_t value, std::int64_t small) {
  value >= 0 && value <= small ? form(field, value) : argument(field, value);
}

void LaunchWriter::divisor(std::string_view field, std::int64_t value) {
  const int shift = std::bit_width(static_cast<std::uint64_t>(value - 1));
  const auto write = value == 1 ? &LaunchWriter::form : &LaunchWriter::argument;
  (this->*write)(fmt::format("{}.value", field), value);
  (this->*write)(fmt::format("{}.multiplier", field), divideUp(1LL << (31 + shift), value));
  (this->*write)(fmt::format("{}.shift", field), shift);
}

void LaunchWriter::buffer(std::string_view field, compiler::StorageId storage) {
  fmt::format_to(std::back_inserter(plan_), " \\\n  .{} = buffer{},", field,
                 launch_.storages.size());
  launch_.storages.push_back(storage);
}

void LaunchWriter::view(std::string_view field, const compiler::View& view, std::int64_t small) {
  buffer(fmt::format("{}.data", field), view.storage);
  form(fmt::format("{}.type", field), typeCode(view.type));
  argument(fmt::format("{}.size", field), storages_[view.storage].byteLength / byteSize(view.type));
  argument(fmt::format("{}.offset", field), view.offset);
  for (std::size_t axis = 0; axis < view.strides.size(); ++axis) {
    size(fmt::format("{}.stride[{}]", field, axis), view.strides[axis], small);
  }
}

void LaunchWriter::window(const compiler::Window& window, const Shape& source,
                          const Shape& result) {
  for (std::size_t i = 0; i < 2; ++i) {
    const compiler::WindowAxis& axis = window[i];
    const auto field = [&](std::string_view name) { return fmt::format("window[{}].{}", i, name); };
    const std::int64_t cells = source[source.size() - 2 + i];
    const std::int64_t outputs = result[result.size() - 2 + i];
    const auto firstStartingAt = [&](std::int64_t cell) {
      return std::min(divideUp(std::max<std::int64_t>(cell + axis.padding, 0), axis.stride),
                      outputs);
    };
    const std::int64_t first = firstStartingAt(-(axis.size - 1) * axis.dilation);
    argument(field("cells"), cells);
    size(field("taps"), axis.size);
    size(field("stride"), axis.stride, 2);
    size(field("dilation"), axis.dilation);
    argument(field("padding"), axis.padding);
    argument(field("firstOutput"), first);
    argument(field("outputs"), firstStartingAt(cells) - first);
  }
}

Launch LaunchWriter::finish(std::int64_t groups) && {
  std::string parameters = "Words words";
  for (std::size_t i = 0; i < launch_.storages.size(); ++i) {
    parameters += fmt::format(", global uchar* buffer{}", i);
  }
  define("WORDS", std::ssize(launch_.words));
  define("PARAMETERS", parameters);
  define("PLAN", plan_);
  launch_.groups = groups;
  return std::move(launch_);
}

}  // namespace nnconform::opencl
