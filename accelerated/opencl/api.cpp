#include "accelerated/opencl/api.h"

#include <string_view>

#include <fmt/format.h>

namespace nnconform::opencl {
namespace {

std::string_view meaningOf(cl_int status) {
  switch (status) {
    case CL_DEVICE_NOT_AVAILABLE:
      return "CL_DEVICE_NOT_AVAILABLE: the device is lost, or another program holds it";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
      return "CL_MEM_OBJECT_ALLOCATION_FAILURE: the device is out of memory";
    case CL_OUT_OF_RESOURCES:
      return "CL_OUT_OF_RESOURCES: the device is out of memory, or was lost";
    case CL_OUT_OF_HOST_MEMORY:
      return "CL_OUT_OF_HOST_MEMORY: the driver is out of memory";
    case CL_BUILD_PROGRAM_FAILURE:
      return "CL_BUILD_PROGRAM_FAILURE: the driver could not compile a kernel";
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
      return "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST: earlier work on the device failed";
    case CL_INVALID_COMMAND_QUEUE:
      return "CL_INVALID_COMMAND_QUEUE: the queue is not valid, or its device was lost";
    case CL_INVALID_MEM_OBJECT:
      return "CL_INVALID_MEM_OBJECT: the buffer is not valid";
    case CL_INVALID_BUFFER_SIZE:
      return "CL_INVALID_BUFFER_SIZE: the device cannot hold a buffer of that size";
    default:
      return "see CL/cl.h";
  }
}

}  // namespace

std::string describe(const cl::Error& failure) {
  return fmt::format("OpenCL's {} failed with status {} ({})", failure.what(), failure.err(),
                     meaningOf(failure.err()));
}

}  // namespace nnconform::opencl
