#pragma once

// Sharing a queue and buffers with a program's own OpenCL code, without copies.

#include <memory>

#include "accelerated/opencl/backend.h"

// As <CL/cl.h> declares them, so that the includer is free to choose its OpenCL version.
using cl_command_queue = struct _cl_command_queue*;
using cl_mem = struct _cl_mem*;

namespace nnconform {

/// A backend that retains an in-order queue and works on it, so that its work is ordered with the
/// caller's. The queue's device and context are used, whatever `options` says of device or threads.
std::unique_ptr<Backend> wrapOpenClQueue(
    cl_command_queue queue, const OpenClOptions& options = OpenClOptions::fromEnvironment());

/// A tensor in the first bytes of `memory`, which is retained and keeps its contents. It must be a
/// readable and writable buffer of the backend's context; anything else is a `TypeError`.
std::unique_ptr<Buffer> wrapOpenClBuffer(Backend& backend, cl_mem memory,
                                         const Descriptor& descriptor);

/// The handles behind an OpenCL backend and its buffers. They stay valid while those objects live.
cl_command_queue openClQueueOf(Backend& backend);
cl_mem openClMemoryOf(Buffer& buffer);

}  // namespace nnconform
