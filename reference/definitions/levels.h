#pragma once

// A definition is a template over a number type T, and means its exact value. Not every number
// type takes every definition.

#include <type_traits>

namespace nnconform::reference {

struct Integer;
struct Plain;

/// Whether T takes the definitions that are only for floats.
template <class T>
inline constexpr bool kIsFloat = !std::is_same_v<T, Integer>;

/// Whether T takes the definitions that may round more than once.
template <class T>
inline constexpr bool kIsComposable = !std::is_same_v<T, Plain>;

}  // namespace nnconform::reference
