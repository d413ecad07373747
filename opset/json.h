#pragma once

// JSON as the project reads it: bounded, in the order written, and with numbers that lose nothing.

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include "opset/data_type.h"
#include "opset/error.h"

namespace nnconform {

using Json = nlohmann::ordered_json;

inline constexpr std::size_t kMaxJsonNesting = 64;

/// Throws `BadFile` for bad syntax, a repeated key or deep nesting. `-0` stays negative, and a
/// number that a `double` would spoil is kept as a string, which `readNumber` takes.
Json parseJson(std::string_view text);

/// The same, but the items of the top-level member `list` go to `onItem` as they end, and are not
/// kept.
Json parseJson(std::istream& text, std::string_view list, const std::function<void(Json)>& onItem);

/// A short rendering of a value, for a message.
std::string excerpt(const Json& value);

// Each of these throws `BadFile`, saying what was found, unless the value is of its kind.
const Json::object_t& asObject(const Json& value);
const Json::array_t& asList(const Json& value);
const std::string& asString(const Json& value);
bool asBool(const Json& value);

/// A number, a decimal string, "NaN", "Infinity" or "-Infinity". Rounding the result to a data type
/// gives what rounding the decimal text would.
Number readNumber(const Json& value);
/// A whole number from `least` to `most`.
std::int64_t readInteger(const Json& value, std::int64_t least, std::int64_t most);
/// The inverse of `readNumber`, for a `double` or an integer.
Json writeNumber(Number value);

/// Null if the member is absent, or is JSON's null.
const Json* findMember(const Json& object, std::string_view key);
const Json& requireMember(const Json& object, std::string_view key);
/// Adds a member that is not there yet, in constant time.
void appendMember(Json& object, std::string key, Json value);

/// Throws `BadFile` unless the object has a `version`, of at most `newest`.
void requireVersion(const Json& json, std::string_view format, int newest);

/// Throws `BadFile` for a key that is not one of `known`.
void rejectUnknownKeys(const Json& object, std::initializer_list<std::string_view> known);
/// The same only for a key that looks like a slip for one of them. Others are the author's notes.
void rejectMisspeltKeys(const Json& object, std::initializer_list<std::string_view> known);

/// Gives `read` of a member that must be there.
template <class Read>
decltype(auto) readMember(const Json& object, std::string_view key, const Read& read) {
  const Json& member = requireMember(object, key);
  return readAt(key, [&]() -> decltype(auto) { return read(member); });
}

/// Sets `target` to `read` of a member, if it is there.
template <class Target, class Read>
void readOptional(const Json& object, std::string_view key, Target& target, const Read& read) {
  if (findMember(object, key) != nullptr) target = readMember(object, key, read);
}

}  // namespace nnconform
