#pragma once

// The two ways in which a model fails to load.

#include "opset/require.h"

namespace nnconform::onnx {

/// States a rule of ONNX: throws `BadFile` unless it holds.
template <class... Args>
void expect(bool holds, fmt::format_string<Args...> message, Args&&... args) {
  if (!holds) fail(ErrorKind::BadFile, message, std::forward<Args>(args)...);
}

/// States a limit of WebNN: throws `NotSupportedError` unless it holds.
template <class... Args>
void refuseUnless(bool holds, fmt::format_string<Args...> message, Args&&... args) {
  if (!holds) fail(ErrorKind::NotSupportedError, message, std::forward<Args>(args)...);
}

}  // namespace nnconform::onnx
