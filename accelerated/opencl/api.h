#pragma once

// The Khronos C++ bindings, which check every call, and the translation of their failures.

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120

#include <string>

#include <CL/opencl.hpp>

#include "opset/error.h"

namespace nnconform::opencl {

/// Names the call and its status, and says what the status usually means.
std::string describe(const cl::Error& failure);

/// Runs `calls`, and rethrows a failure of OpenCL as an `Error` of the given kind.
template <class Calls>
decltype(auto) checked(ErrorKind kind, Calls&& calls) {
  try {
    return calls();
  } catch (const cl::Error& failure) {
    throw Error(kind, describe(failure));
  }
}

}  // namespace nnconform::opencl
