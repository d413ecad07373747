#include "opset/options.h"

#include <cmath>

#include "opset/require.h"

namespace nnconform {

bool sameValue(const Field& a, const Field& b) {
  return std::visit(
      [&]<class Pointer>(const Pointer& x) {
        const auto& y = std::get<Pointer>(b.value);
        if constexpr (std::is_same_v<Pointer, Choice>) {
          return *x.index == *y.index;
        } else if constexpr (std::is_floating_point_v<std::remove_pointer_t<Pointer>>) {
          return std::isnan(*x) ? std::isnan(*y) : *x == *y && std::signbit(*x) == std::signbit(*y);
        } else {
          return *x == *y;
        }
      },
      a.value);
}

void copyValue(const Field& from, const Field& to) {
  std::visit(
      [&]<class Pointer>(const Pointer& source) {
        if constexpr (std::is_same_v<Pointer, Choice>) {
          *std::get<Choice>(to.value).index = *source.index;
        } else {
          *std::get<Pointer>(to.value) = *source;
        }
      },
      from.value);
}

Ints* listIn(const Field& field) {
  return std::visit(Overloaded{[](Ints* list) { return list; },
                               [](std::optional<Ints>* list) { return *list ? &**list : nullptr; },
                               [](Splits* splits) { return std::get_if<Ints>(splits); },
                               [](auto) -> Ints* { return nullptr; }},
                    field.value);
}

void validate(const Field& field) {
  const auto unsignedLong = [&](std::int64_t value) {
    require(value >= 0 && value <= UINT32_MAX, "{} holds {}, which is not between 0 and {}",
            field.name, value, UINT32_MAX);
  };
  const auto unsignedLongs = [&](const Ints& values) {
    for (const std::int64_t value : values) unsignedLong(value);
  };
  const auto finite = [&](double value) {
    require(std::isfinite(value), "{} holds {}, which is not finite", field.name, value);
  };
  std::visit(
      Overloaded{
          [&](std::int64_t* value) { unsignedLong(*value); },
          [&](Ints* values) { unsignedLongs(*values); },
          [&](std::optional<Ints>* values) { unsignedLongs(values->value_or(Ints{})); },
          [&](Splits* splits) { std::visit(Overloaded{unsignedLong, unsignedLongs}, *splits); },
          [&](double* value) { finite(*value); },
          [&](std::vector<float>* values) {
            for (const float value : *values) finite(value);
          },
          [](auto) {},
      },
      field.value);
}

}  // namespace nnconform
