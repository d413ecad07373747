#pragma once

#include <any>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "opset/descriptor.h"

namespace nnconform {

/// An option of an enumeration type, seen as an index into the enumeration's names.
struct Choice {
  template <class Enum>
  Choice(Enum& value, std::span<const std::string_view> choices)
      : index(reinterpret_cast<std::uint8_t*>(&value)), names(choices) {
    static_assert(std::is_same_v<std::underlying_type_t<Enum>, std::uint8_t>);
  }
  Choice(std::uint8_t& value, std::span<const std::string_view> choices)
      : index(&value), names(choices) {}

  std::uint8_t* index;
  std::span<const std::string_view> names;
};

enum class Activation : std::uint8_t { Relu, Sigmoid, Tanh };
inline constexpr std::array<std::string_view, 3> kActivationNames = {"relu", "sigmoid", "tanh"};

/// A number of equal parts, or the size of each part.
using Splits = std::variant<std::int64_t, Ints>;

/// A named member of an options struct. The pointer's type gives the WebIDL type: `int64_t` is
/// `unsigned long`, `int32_t` is `long`, and `Number` is `MLNumber`.
struct Field {
  enum Place : std::uint8_t {
    kOption,     ///< A member of the `options` dictionary, with a default.
    kParameter,  ///< A required argument that follows the required operands.
  };

  std::string_view name;
  std::variant<bool*, std::int64_t*, std::int32_t*, double*, Number*, Ints*, std::optional<Ints>*,
               std::vector<float>*, std::vector<Activation>*, Splits*, Choice>
      value;
  Place place = kOption;
};

/// Whether two fields of the same type hold the same value. The two zeros differ; NaNs do not.
bool sameValue(const Field& a, const Field& b);

/// Sets a field from another of the same type.
void copyValue(const Field& from, const Field& to);

/// Null unless the field holds a list of integers.
Ints* listIn(const Field& field);

struct NoOptions {
  static std::vector<Field> fields() { return {}; }
};

/// Every argument of an operator that is not an operand. It holds any struct that lists its members
/// in `fields()`, from which reading, writing, range checks and documentation all derive.
class Options {
 public:
  Options() : Options(NoOptions{}) {}

  template <class Struct, class = decltype(std::declval<Struct&>().fields()),
            class = std::enable_if_t<!std::is_same_v<Struct, Options>>>
  Options(Struct options)  // NOLINT(google-explicit-constructor): each such struct is an Options.
      : value_(std::move(options)),
        fields_([](std::any& value) { return std::any_cast<Struct&>(value).fields(); }) {}

  template <class Struct>
  const Struct& as() const {
    return std::any_cast<const Struct&>(value_);
  }
  template <class Struct>
  Struct& as() {
    return std::any_cast<Struct&>(value_);
  }
  const std::type_info& type() const { return value_.type(); }

  std::vector<Field> fields() { return fields_(value_); }

 private:
  std::any value_;
  std::vector<Field> (*fields_)(std::any&);
};

/// Throws the `TypeError` that WebIDL would: an integer out of range, or a `double` not finite.
void validate(const Field& field);

/// Builds a visitor for `std::visit` from lambdas.
template <class... Lambdas>
struct Overloaded : Lambdas... {
  using Lambdas::operator()...;
};
template <class... Lambdas>
Overloaded(Lambdas...) -> Overloaded<Lambdas...>;

}  // namespace nnconform
