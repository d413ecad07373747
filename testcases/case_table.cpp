#include "testcases/case_table.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <vector>

#include "opset/require.h"

namespace nnconform {
namespace {

/// This bounds how deep `forEachBinding` recurses, and what a row copies from those around it.
constexpr std::size_t kMostVaried = 64;

/// A member such as `"each a b": [[1, 2], [3, 4]]`.
struct Axis {
  std::vector<std::string_view> names;
  const Json* choices;
};

/// What a row has bound.
struct Scope {
  const Scope* outer = nullptr;
  std::map<std::string_view, const Json*> variables;
  std::vector<Axis> axes;  ///< With those that it inherits.

  const Json& valueOf(std::string_view name) const {
    for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
      const auto found = scope->variables.find(name);
      if (found != scope->variables.end()) return *found->second;
    }
    std::vector<std::string_view> known;
    for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
      for (const auto& variable : scope->variables) known.push_back(variable.first);
    }
    throw Error(ErrorKind::BadFile, unknownName("variable", name, known));
  }
};

/// The letters and digits at the start of `text`.
std::string_view leadingName(std::string_view text) {
  const auto* const end =
      std::ranges::find_if(text, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  return {text.begin(), end};
}

/// The variable's name if `json` is just "$name", or else nothing.
std::string_view referenceIn(const Json& json) {
  if (!json.is_string() || !asString(json).starts_with('$')) return {};
  const std::string_view rest = std::string_view{asString(json)}.substr(1);
  return leadingName(rest) == rest ? rest : "";
}

/// A value as part of a name: "2x3", or "axis=1 exclusive=true". Brackets would upset a filter.
std::string asWords(const Json& value) {
  if (value.is_string()) return asString(value);
  if (value.is_number()) return fmt::format("{}", value.get<double>());
  if (!value.is_structured()) return excerpt(value);
  std::vector<std::string> parts;
  if (value.is_array()) {
    for (const Json& item : asList(value)) parts.push_back(asWords(item));
    const bool numeric = std::ranges::all_of(asList(value), &Json::is_number);
    return parts.empty() ? "()" : fmt::format("{}", fmt::join(parts, numeric ? "x" : ","));
  }
  for (const auto& [key, member] : asObject(value)) parts.push_back(key + "=" + asWords(member));
  std::ranges::sort(parts);
  return parts.empty() ? "defaults" : fmt::format("{}", fmt::join(parts, " "));
}

/// Makes one test of a table.
class Substitution {
 public:
  explicit Substitution(const Scope& scope) : scope_(scope) {}

  std::int64_t size() const { return size_; }

  /// Members and items that come out null are left out.
  Json apply(const Json& json, std::size_t depth) {
    if (depth > kMaxJsonNesting) {
      fail(ErrorKind::BadFile, "a variable refers to itself, or nests deeper than {}",
           kMaxJsonNesting);
    }
    grow(1);
    if (const std::string_view name = referenceIn(json); !name.empty()) {
      return apply(scope_.valueOf(name), depth + 1);
    }
    if (json.is_string()) return interpolate(asString(json), depth);
    if (json.is_array()) {
      Json::array_t items;
      for (const Json& item : asList(json)) {
        if (Json value = apply(item, depth + 1); !value.is_null()) {
          items.push_back(std::move(value));
        }
      }
      return items;
    }
    if (!json.is_object()) return json;
    Json::object_t members;
    members.reserve(json.size());
    for (const auto& [key, member] : asObject(json)) {
      if (depth == 0 && key == "with") continue;
      grow(std::ssize(key));
      if (Json value = apply(member, depth + 1); !value.is_null()) {
        members.emplace_back(key, std::move(value));
      }
    }
    return members;
  }

 private:
  void grow(std::int64_t amount) {
    size_ += amount;
    if (size_ <= TableExpander::kMaxTestSize) return;
    fail(ErrorKind::BadFile, "a test of a table may have at most {} values and characters",
         TableExpander::kMaxTestSize);
  }

  std::string interpolate(std::string_view text, std::size_t depth) {
    grow(std::ssize(text));
    std::string result;
    for (std::size_t sign = 0; (sign = text.find('$')) != std::string_view::npos;) {
      const std::string_view name = leadingName(text.substr(sign + 1));
      result += text.substr(0, sign);
      result += name.empty() ? "$" : asWords(apply(scope_.valueOf(name), depth + 1));
      text.remove_prefix(sign + 1 + name.size());
    }
    return result += text;
  }

  const Scope& scope_;
  std::int64_t size_ = 0;
};

/// A row's own binding of a variable replaces one that it inherits.
Scope enter(const Scope& outer, const Json& row) {
  Scope scope{.outer = &outer, .axes = outer.axes};
  std::set<std::string_view> own;
  const auto release = [&](std::string_view name) {
    if (!own.insert(name).second) fail(ErrorKind::BadFile, "the row binds {} twice", excerpt(name));
    std::erase_if(scope.axes,
                  [&](const Axis& axis) { return std::ranges::count(axis.names, name); });
  };
  constexpr std::string_view kEach = "each ";
  for (const auto& [key, value] : asObject(row)) {
    if (key == "rows") continue;
    if (!key.starts_with(kEach)) {
      release(key);
      scope.variables[key] = &value;
      continue;
    }
    Axis axis{{}, &value};
    for (std::string_view rest = std::string_view{key}.substr(kEach.size()); !rest.empty();) {
      release(axis.names.emplace_back(leadingName(rest)));
      rest.remove_prefix(std::min(rest.size(), axis.names.back().size() + 1));
    }
    if (scope.axes.size() == kMostVaried || axis.names.size() > kMostVaried) {
      fail(ErrorKind::BadFile, "a row may have at most {0} \"each\" members, of {0} names",
           kMostVaried);
    }
    scope.axes.push_back(std::move(axis));
  }
  return scope;
}

using OnBinding = std::function<void(const Scope&)>;

void forEachBinding(Scope& scope, std::span<const Axis> axes, const OnBinding& onBinding) {
  if (axes.empty()) return onBinding(scope);
  const auto& [names, choices] = axes.front();
  const std::string_view reference = referenceIn(*choices);
  const Json& list = reference.empty() ? *choices : scope.valueOf(reference);
  const auto refuse = [&](const Json& found, std::string_view wanted) {
    fail(ErrorKind::BadFile, "each {}: found {}, and expected {}",
         fmt::join(axes.front().names, " "), excerpt(found), wanted);
  };
  if (!list.is_array() || list.empty()) refuse(list, "a list that is not empty");
  for (const Json& choice : asList(list)) {
    if (names.size() != 1 && (!choice.is_array() || choice.size() != names.size())) {
      refuse(choice, "a value for each name");
    }
    for (std::size_t i = 0; i < names.size(); ++i) {
      scope.variables[names[i]] = names.size() == 1 ? &choice : &choice[i];
    }
    forEachBinding(scope, axes.subspan(1), onBinding);
  }
}

void expandRow(const Scope& outer, const Json& row, const OnBinding& onBinding) {
  Scope scope = enter(outer, row);
  if (findMember(row, "rows") == nullptr) {
    return forEachBinding(scope, scope.axes, onBinding);
  }
  const Json::array_t& rows = readMember(row, "rows", asList);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    readAt(fmt::format("rows[{}]", i), [&] { expandRow(scope, rows[i], onBinding); });
  }
}

}  // namespace

void TableExpander::expand(const Json& table, std::string_view prefix,
                           const std::function<void(const Json&)>& onTest) {
  readMember(table, "with", [&](const Json& row) {
    expandRow({}, row, [&](const Scope& scope) {
      const auto name = [&] { return Substitution(scope).apply(requireMember(table, "name"), 1); };
      if (!prefix.empty() && !asString(name()).starts_with(prefix)) return;
      Substitution substitution(scope);
      const Json test = substitution.apply(table, 0);
      size_ += substitution.size();
      if (++tests_ > kMaxTests || size_ > kMaxSize) {
        fail(ErrorKind::BadFile,
             "a file's tables may expand to at most {} tests, and {} values and characters",
             kMaxTests, kMaxSize);
      }
      onTest(test);
    });
  });
}

}  // namespace nnconform
