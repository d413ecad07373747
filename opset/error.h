#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace nnconform {

/// WebNN's error kinds, and `BadFile` for input that is not a graph at all.
enum class ErrorKind : std::uint8_t {
  TypeError,
  InvalidStateError,
  OperationError,
  NotSupportedError,
  UnknownError,
  BadFile,
};

std::string_view name(ErrorKind kind);

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  ErrorKind kind() const { return kind_; }

  /// The same error, with the place where it happened put first.
  Error within(std::string_view place) const { return {kind_, std::string(place) + ": " + what()}; }

 private:
  ErrorKind kind_;
};

/// Calls `read`, and puts `place` before the message of any error.
template <class Read>
decltype(auto) readAt(std::string_view place, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    throw error.within(place);
  }
}

/// A message such as "unknown option 'strids'; did you mean 'strides'?".
std::string unknownName(std::string_view what, std::string_view found,
                        std::span<const std::string_view> known);

/// The place of `found` among `known`. Throws `BadFile` with that message if it is not there.
std::size_t findName(std::string_view what, std::string_view found,
                     std::span<const std::string_view> known);

/// The value of the key `name` in `map`, or the same error.
template <class Map, class Key>
auto& findNamed(std::string_view what, const Key& name, Map& map) {
  if (const auto found = map.find(name); found != map.end()) return found->second;
  std::vector<std::string_view> known;
  known.reserve(map.size());
  for (const auto& item : map) known.emplace_back(item.first);
  throw Error(ErrorKind::BadFile, unknownName(what, name, known));
}

/// Whether `found` is one slip from a known name, or two from a long one.
bool looksMisspelt(std::string_view found, std::span<const std::string_view> known);

}  // namespace nnconform
