#include "opset/defined/formula.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <span>
#include <utility>

#include "opset/descriptor.h"
#include "opset/require.h"

namespace nnconform {
namespace {

/// This also bounds how deep the parser recurses.
constexpr std::size_t kLongestFormula = 1000;
constexpr std::int64_t kLongestList = 1 << 16;

/// From the loosest to the tightest. A symbol stands before any that it starts with.
const std::array<std::vector<std::string_view>, 6> kBinarySymbols = {
    {{"??", "||"}, {"&&"}, {"==", "!="}, {"<=", ">=", "<", ">"}, {"+", "-"}, {"*", "/", "%"}}};

void requireFewValues(std::int64_t count) {
  constexpr std::int64_t kMostValues = 4 * kLongestList;
  if (count > kMostValues) fail(ErrorKind::BadFile, "a list holds over {} values", kMostValues);
}

/// Counts the values in a value. Without its bounds, a loop could double or deepen a list each
/// time.
std::int64_t boundedSize(const Json& value, std::size_t depth = 0) {
  if (depth > kMaxJsonNesting) fail(ErrorKind::BadFile, "lists nest over {} deep", kMaxJsonNesting);
  if (!value.is_structured()) return 1;
  std::int64_t size = 1;
  for (const Json& item : value) size += boundedSize(item, depth + 1);
  requireFewValues(size);
  return size;
}

/// Whether `left` is the value of `left symbol right` for any `right`.
bool isShortCircuited(std::string_view symbol, const Json& left) {
  if (symbol == "??") return !left.is_null();
  if (symbol == "||") return isTruthy(left);
  return symbol == "&&" && !isTruthy(left);
}

/// `a symbol b`, where that is not short-circuited.
Json combine(std::string_view symbol, const Json& a, const Json& b) {
  if (symbol == "??" || symbol == "||" || symbol == "&&") return b;
  if (symbol == "==") return a == b;
  if (symbol == "!=") return a != b;
  if (a.is_null() || b.is_null()) return {};
  const Number x = readNumber(a);
  const Number y = readNumber(b);
  if (symbol == "<") return x < y;
  if (symbol == "<=") return x <= y;
  if (symbol == ">") return x > y;
  if (symbol == ">=") return x >= y;
  if (symbol == "+") return writeNumber(x + y);
  if (symbol == "-") return writeNumber(x - y);
  if (symbol == "*") return writeNumber(x * y);
  return writeNumber(symbol == "/" ? x / y : std::fmod(x, y));
}

/// A negative position counts from the end.
std::int64_t positionIn(const Json& list, const Json& position) {
  const std::int64_t index = readInteger(position, -kMaxDimension, kMaxDimension);
  return index < 0 ? index + std::ssize(asList(list)) : index;
}

Json itemOf(const Json& list, const Json& position) {
  if (list.is_null() || position.is_null()) return {};
  const std::int64_t index = positionIn(list, position);
  return index >= 0 && index < std::ssize(asList(list)) ? list[index] : Json();
}

Json memberOf(const Json& value, std::string_view name) {
  constexpr std::array<std::string_view, 3> kMembers = {"shape", "dataType", "length"};
  findName("member", name, kMembers);
  if (value.is_null()) return {};
  return name == "length" ? Json(asList(value).size()) : requireMember(value, name);
}

struct FormulaFunction {
  std::string_view name;
  std::size_t arity;
  Json (*apply)(const Json& arguments);
};

constexpr std::array<FormulaFunction, 6> kFormulaFunctions = {{
    {"floor", 1, [](const Json& x) { return writeNumber(std::floor(readNumber(x[0]))); }},
    {"highest", 1,
     [](const Json& x) { return writeNumber(highest(parseDataType(asString(x[0])))); }},
    {"lowest", 1, [](const Json& x) { return writeNumber(lowest(parseDataType(asString(x[0])))); }},
    {"product", 1,
     [](const Json& x) {
       Number product = 1;
       for (const Json& item : asList(x[0])) product *= readNumber(item);
       return writeNumber(product);
     }},
    {"range", 2,
     [](const Json& x) {
       const std::int64_t first = readInteger(x[0], -kLongestList, kLongestList);
       const std::int64_t end = readInteger(x[1], -kLongestList, kLongestList);
       return Json(axisRange(first, std::max(first, end)));
     }},
    {"slice", 3,
     [](const Json& x) {
       const Json::array_t& list = asList(x[0]);
       const auto first = std::clamp<std::int64_t>(positionIn(x[0], x[1]), 0, std::ssize(list));
       const auto end = std::clamp<std::int64_t>(positionIn(x[0], x[2]), first, std::ssize(list));
       return Json(Json::array_t(list.begin() + first, list.begin() + end));
     }},
}};

Json callFunction(std::string_view name, const Json& arguments) {
  const auto* const found = std::ranges::find(kFormulaFunctions, name, &FormulaFunction::name);
  if (found == kFormulaFunctions.end()) {
    std::vector<std::string_view> known;
    known.reserve(std::size(kFormulaFunctions));
    for (const FormulaFunction& function : kFormulaFunctions) known.push_back(function.name);
    throw Error(ErrorKind::BadFile, unknownName("function", name, known));
  }
  if (arguments.size() != found->arity) {
    fail(ErrorKind::BadFile, "{} has {} arguments, and takes {}", name, arguments.size(),
         found->arity);
  }
  return std::ranges::any_of(asList(arguments), &Json::is_null) ? Json() : found->apply(arguments);
}

/// Evaluates as it parses, by recursive descent. In an operand that is short-circuited, every value
/// is null. Null passes through each operator, so only errors of syntax remain.
class FormulaReader {
 public:
  FormulaReader(std::string_view text, const Variables& variables)
      : rest_(text), variables_(variables) {}

  Json whole() {
    Json value = conditional();
    if (!accept("") || !rest_.empty()) failAt("an operator or the end");
    return value;
  }

 private:
  [[noreturn]] void failAt(std::string_view wanted) const {
    fail(ErrorKind::BadFile, "found {}, and expected {}",
         rest_.empty() ? "the end" : excerpt(std::string(rest_)), wanted);
  }

  template <class Test>
  std::string_view takeWhile(Test test) {
    const auto end = std::ranges::find_if_not(rest_, test) - rest_.begin();
    return std::exchange(rest_, rest_.substr(end)).substr(0, end);
  }

  bool accept(std::string_view symbol) {
    takeWhile([](unsigned char letter) { return std::isspace(letter) != 0; });
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(symbol.size());
    return true;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) failAt(fmt::format("'{}'", symbol));
  }

  std::string_view word() {
    return takeWhile(
        [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; });
  }

  /// Calls `parse`, which only checks the syntax if `isSkipped`.
  template <class Parse>
  Json parseOperand(bool isSkipped, const Parse& parse) {
    const bool wasSkipping = std::exchange(isSkipping_, isSkipping_ || isSkipped);
    Json value = parse();
    isSkipping_ = wasSkipping;
    return value;
  }

  Json nullIfSkipping(Json value) const { return isSkipping_ ? Json() : std::move(value); }

  Json conditional() {
    Json condition = binary(0);
    if (!accept("?")) return condition;
    const bool isTrue = isTruthy(condition);
    const Json ifTrue = parseOperand(!isTrue, [&] { return conditional(); });
    expect(":");
    const Json ifFalse = parseOperand(isTrue, [&] { return conditional(); });
    return isTrue ? ifTrue : ifFalse;
  }

  Json binary(std::size_t level) {
    if (level == kBinarySymbols.size()) return unary();
    const std::vector<std::string_view>& symbols = kBinarySymbols[level];
    for (Json value = binary(level + 1);;) {
      const auto symbol =
          std::ranges::find_if(symbols, [&](std::string_view text) { return accept(text); });
      if (symbol == symbols.end()) return value;
      const bool skipsRight = isShortCircuited(*symbol, value);
      const Json right = parseOperand(skipsRight, [&] { return binary(level + 1); });
      if (!skipsRight) value = nullIfSkipping(combine(*symbol, value, right));
    }
  }

  Json unary() {
    if (accept("!")) return nullIfSkipping(!isTruthy(unary()));
    if (accept("-")) return combine("*", -1, unary());
    for (Json value = nullIfSkipping(primary());;) {
      if (accept(".")) {
        value = memberOf(value, word());
      } else if (accept("[")) {
        value = itemOf(value, conditional());
        expect("]");
      } else {
        return value;
      }
    }
  }

  Json primary() {
    if (accept("[")) return items("]");
    if (accept("(")) {
      Json value = conditional();
      expect(")");
      return value;
    }
    if (accept("'")) {
      const std::string_view text = takeWhile([](char letter) { return letter != '\''; });
      expect("'");
      return text;
    }
    if (!rest_.empty() && std::isdigit(static_cast<unsigned char>(rest_[0])) != 0) return number();
    const std::string_view name = word();
    if (name.empty()) failAt("a value");
    if (!accept("(")) return valueOf(name);
    const Json arguments = items(")");
    return isSkipping_ ? Json() : callFunction(name, arguments);
  }

  Json number() {
    char last = 0;
    const std::string_view text = takeWhile([&](unsigned char letter) {
      const bool inExponent =
          std::exchange(last, letter) == 'e' && (letter == '-' || letter == '+');
      return inExponent || std::isdigit(letter) != 0 || letter == '.' || letter == 'e';
    });
    return writeNumber(readNumber(text));
  }

  Json items(std::string_view close) {
    Json::array_t list;
    std::int64_t size = 0;
    for (bool first = true; !accept(close); first = false) {
      if (!first) expect(",");
      const bool spreads = accept("...");
      const Json value = conditional();
      if (!spreads) {
        list.push_back(value);
      } else if (!value.is_null()) {
        std::ranges::copy(asList(value), std::back_inserter(list));
      }
      size += boundedSize(value);
      requireFewValues(size);
    }
    return list;
  }

  Json valueOf(std::string_view name) const {
    if (isSkipping_) return {};
    if (!variables_.contains(name)) {
      if (name == "null" || name == "true" || name == "false") return parseJson(name);
      if (name == "Infinity" || name == "NaN") return name;
    }
    return findNamed("name", name, variables_);
  }

  std::string_view rest_;
  const Variables& variables_;
  bool isSkipping_ = false;
};

}  // namespace

Json evaluateFormula(std::string_view text, const Variables& variables) {
  if (text.size() > kLongestFormula) {
    fail(ErrorKind::BadFile, "a formula has {} characters, and may have {}", text.size(),
         kLongestFormula);
  }
  return FormulaReader(text, variables).whole();
}

Json withFormulasEvaluated(const Json& json, const Variables& variables) {
  if (json.is_string() && asString(json).starts_with('$')) {
    return readAt(excerpt(json),
                  [&] { return evaluateFormula(asString(json).substr(1), variables); });
  }
  Json result = json;
  if (!json.is_structured()) return result;
  std::int64_t size = 0;
  for (Json& item : result) {
    item = withFormulasEvaluated(item, variables);
    size += boundedSize(item);
    requireFewValues(size);
  }
  return result;
}

bool isTruthy(const Json& value) {
  if (value.is_boolean()) return asBool(value);
  if (value.is_number()) return readNumber(value) != 0;
  return value.is_string() ? !asString(value).empty() : !value.is_null();
}

}  // namespace nnconform
