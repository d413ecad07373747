#pragma once

#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "opset/error.h"

namespace nnconform {

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> message, Args&&... args) {
  throw Error(kind, fmt::format(message, std::forward<Args>(args)...));
}

/// States a validation rule: throws a `TypeError` unless it holds.
template <class... Args>
void require(bool holds, fmt::format_string<Args...> message, Args&&... args) {
  if (!holds) fail(ErrorKind::TypeError, message, std::forward<Args>(args)...);
}

}  // namespace nnconform
