#include "opset/json.h"

#include <algorithm>
#include <bit>
#include <cfenv>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <sstream>
#include <utility>
#include <vector>

#include "opset/require.h"

namespace nnconform {
namespace {

/// Below this, a `double` holds every integer.
constexpr double kSafeInteger = 0x1p53;

/// Whether rounding `value` to a data type might differ from rounding the text that it came from.
/// A tie has one bit more than its type: 25 significant bits for float32, and 12 for float16.
bool mayRoundTwice(double value) {
  const int bits = 53 - std::countr_zero(std::bit_cast<std::uint64_t>(value) | 1ULL << 52);
  return std::abs(value) >= kSafeInteger || (bits <= 25 && static_cast<float>(value) != value) ||
         (bits <= 12 && static_cast<double>(Float16(value)) != value);
}

/// Builds a document from the events of nlohmann's parser, whose names these methods have.
// NOLINTBEGIN(readability-identifier-naming)
class DocumentBuilder {
 public:
  /// With this wider float type, the parser lets 1e999 through.
  using Source = nlohmann::basic_json<std::map, std::vector, std::string, bool, std::int64_t,
                                      std::uint64_t, long double>;

  DocumentBuilder(std::string_view list, const std::function<void(Json)>& onItem)
      : list_(list), onItem_(onItem) {}

  Json take() { return std::move(open_.front().items.front()); }

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  /// Only text with a minus sign comes here.
  bool number_integer(std::int64_t value) { return value == 0 ? add(-0.0) : add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_float(long double /*value*/, const std::string& text) {
    double value = 0;
    const bool inRange =
        std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc{};
    return inRange && !mayRoundTwice(value) ? add(value) : add(text);
  }
  bool string(std::string& value) { return add(value); }
  static bool binary(Source::binary_t& /*value*/) { return false; }

  bool start_array(std::size_t /*size*/) { return start(); }
  bool end_array() { return add(finish().items); }

  bool start_object(std::size_t /*size*/) { return start(); }
  bool key(std::string& key) {
    open_.back().keys.push_back(key);
    return true;
  }
  bool end_object() {
    Container members = finish();
    std::vector<std::string_view> sorted(members.keys.begin(), members.keys.end());
    std::ranges::sort(sorted);
    if (const auto twin = std::ranges::adjacent_find(sorted); twin != sorted.end()) {
      fail(ErrorKind::BadFile, "{}: the key {} appears twice", place(), excerpt(*twin));
    }
    Json::object_t object;
    object.reserve(members.keys.size());
    for (std::size_t i = 0; i < members.keys.size(); ++i) {
      object.emplace_back(std::move(members.keys[i]), std::move(members.items[i]));
    }
    return add(std::move(object));
  }

  [[noreturn]] bool parse_error(std::size_t /*offset*/, const std::string& /*token*/,
                                const nlohmann::detail::exception& error) const {
    constexpr std::size_t kLongestMessage = 240;
    const std::string_view message = error.what();
    fail(ErrorKind::BadFile, "{}: {}", place(),
         message.substr(message.find("] ") + 2, kLongestMessage));
  }

 private:
  struct Container {
    std::vector<std::string> keys;
    Json::array_t items;
    std::size_t handedOver = 0;
  };

  bool start() {
    if (open_.size() > kMaxJsonNesting) {
      fail(ErrorKind::BadFile, "the nesting is deeper than the limit, {}", kMaxJsonNesting);
    }
    open_.emplace_back();
    return true;
  }

  Container finish() {
    Container last = std::move(open_.back());
    open_.pop_back();
    return last;
  }

  bool add(Json value) {
    if (open_.size() == 3 && onItem_ && open_[2].keys.empty() && !open_[1].keys.empty() &&
        open_[1].keys.back() == list_) {
      ++open_[2].handedOver;
      onItem_(std::move(value));
    } else {
      open_.back().items.push_back(std::move(value));
    }
    return true;
  }

  /// Such as "tests[3].graph".
  std::string place() const {
    std::string path;
    for (const Container& container : std::span(open_).subspan(1)) {
      if (!container.keys.empty()) {
        path += fmt::format("{}{:.80}", path.empty() ? "" : ".", container.keys.back());
      } else if (&container != &open_.back() || !container.items.empty()) {
        path += fmt::format("[{}]", container.items.size() + container.handedOver);
      }
    }
    return path.empty() ? "top level" : path;
  }

  std::string_view list_;
  const std::function<void(Json)>& onItem_;
  std::vector<Container> open_ = std::vector<Container>(1);
};
// NOLINTEND(readability-identifier-naming)

[[noreturn]] void failKind(const Json& found, std::string_view wanted) {
  fail(ErrorKind::BadFile, "found {}, and expected {}", excerpt(found), wanted);
}

/// Rounds to odd, after which a second rounding to fewer bits is as good as a single one.
std::optional<Number> parseDecimal(const std::string& text) {
  if (text.empty() || text.find_first_not_of("0123456789+-.eE") != std::string::npos) {
    return std::nullopt;
  }
  char* end = nullptr;
  const int callersMode = std::fegetround();
  std::fesetround(FE_DOWNWARD);
  const Number below = std::strtold(text.c_str(), &end);
  std::fesetround(FE_UPWARD);
  const Number above = std::strtold(text.c_str(), &end);
  std::fesetround(callersMode);
  if (end != text.data() + text.size()) return std::nullopt;
  if (below == above || std::isinf(above)) return below;
  return std::fmod(below / (above - below), Number{2}) != 0 && std::isfinite(below) ? below : above;
}

void rejectKeys(const Json& object, std::span<const std::string_view> known, bool onlySlips) {
  for (const auto& member : asObject(object)) {
    const std::string& key = member.first;
    if (std::ranges::count(known, key) != 0 || (onlySlips && !looksMisspelt(key, known))) continue;
    throw Error(ErrorKind::BadFile, unknownName("key", key, known));
  }
}

}  // namespace

Json parseJson(std::string_view text) {
  std::istringstream stream{std::string(text)};
  return parseJson(stream, {}, {});
}

Json parseJson(std::istream& text, std::string_view list, const std::function<void(Json)>& onItem) {
  DocumentBuilder builder(list, onItem);
  DocumentBuilder::Source::sax_parse(text, &builder);
  // The parser takes a zero byte for the end, and would drop what a damaged file has after it.
  if (!text.eof()) fail(ErrorKind::BadFile, "there is a zero byte after the JSON");
  return builder.take();
}

std::string excerpt(const Json& value) {
  if (value.is_array()) return fmt::format("a list of {}", value.size());
  if (value.is_object()) return "an object";
  constexpr std::size_t kLongest = 120;
  const bool isLong = value.is_string() && asString(value).size() > kLongest;
  return (isLong ? Json(asString(value).substr(0, kLongest) + "...") : value)
      .dump(-1, ' ', false, Json::error_handler_t::ignore);
}

const Json::object_t& asObject(const Json& value) {
  if (!value.is_object()) failKind(value, "an object");
  return value.get_ref<const Json::object_t&>();
}

const Json::array_t& asList(const Json& value) {
  if (!value.is_array()) failKind(value, "a list");
  return value.get_ref<const Json::array_t&>();
}

const std::string& asString(const Json& value) {
  if (!value.is_string()) failKind(value, "a string");
  return value.get_ref<const std::string&>();
}

bool asBool(const Json& value) {
  if (!value.is_boolean()) failKind(value, "true or false");
  return value.get<bool>();
}

Number readNumber(const Json& value) {
  if (value.is_number_float()) return value.get<double>();
  if (value.is_number_unsigned()) return value.get<std::uint64_t>();
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (value.is_string()) {
    const std::string& text = asString(value);
    if (text == "NaN") return NAN;
    if (text == "Infinity") return INFINITY;
    if (text == "-Infinity") return -INFINITY;
    if (const auto number = parseDecimal(text)) return *number;
  }
  failKind(value, R"(a number, a decimal string, "NaN", "Infinity" or "-Infinity")");
}

std::int64_t readInteger(const Json& value, std::int64_t least, std::int64_t most) {
  const Number number = readNumber(value);
  if (!(number >= least && number <= most && number == std::trunc(number))) {
    failKind(value, fmt::format("a whole number from {} to {}", least, most));
  }
  return static_cast<std::int64_t>(number);
}

Json writeNumber(Number value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  const auto nearest = static_cast<double>(value);
  if (std::abs(nearest) < kSafeInteger) {
    const auto whole = static_cast<std::int64_t>(nearest);
    const bool isNegativeZero = nearest == 0 && std::signbit(nearest);
    return static_cast<double>(whole) == nearest && !isNegativeZero ? Json(whole) : Json(nearest);
  }
  // JavaScript would round a 64-bit integer, and its shortest digits name another one.
  if (std::abs(value) <= 0x1p64) return fmt::format("{:.0f}", value);
  return std::isinf(nearest) ? Json(fmt::format("{:.20e}", value)) : Json(nearest);
}

const Json* findMember(const Json& object, std::string_view key) {
  for (const auto& [name, value] : asObject(object)) {
    if (name == key) return value.is_null() ? nullptr : &value;
  }
  return nullptr;
}

const Json& requireMember(const Json& object, std::string_view key) {
  const Json* const member = findMember(object, key);
  if (member == nullptr) fail(ErrorKind::BadFile, "\"{}\" is missing", key);
  return *member;
}

void appendMember(Json& object, std::string key, Json value) {
  if (object.is_null()) object = Json::object();
  auto& members = object.get_ref<Json::object_t&>();
  if (members.size() == members.capacity()) {
    // The keys are const, so the vector would grow by copying every value.
    Json::object_t grown;
    grown.reserve(2 * members.size() + 2);
    for (auto& member : members) grown.emplace_back(member.first, std::move(member.second));
    members.swap(grown);
  }
  members.emplace_back(std::move(key), std::move(value));
}

void requireVersion(const Json& json, std::string_view format, int newest) {
  const std::int64_t version = readMember(
      json, "version", [](const Json& number) { return readInteger(number, 1, INT32_MAX); });
  if (version > newest) {
    fail(ErrorKind::BadFile,
         "this is version {} of the {} format, and the newest that this nnconform reads is {}",
         version, format, newest);
  }
}

void rejectUnknownKeys(const Json& object, std::initializer_list<std::string_view> known) {
  rejectKeys(object, known, false);
}

void rejectMisspeltKeys(const Json& object, std::initializer_list<std::string_view> known) {
  rejectKeys(object, known, true);
}

}  // namespace nnconform
