#pragma once

// A context on a program's own OpenCL queue, whose tensors can be its own buffers.

#include "accelerated/opencl/interop.h"
#include "accelerated/runtime/context.h"

namespace nnconform::ml {

/// The queue must be in order, and names the OpenCL context and device. Work reaches it from the
/// timeline, so wait for `Context::finish` before enqueuing anything that depends on that work.
Context createContext(cl_command_queue queue);

/// A tensor in the first bytes of `memory`, without a copy. Throws a `TypeError` unless the buffer
/// is large enough, readable, writable and of the same OpenCL context.
Tensor importBuffer(const Context& context, cl_mem memory, const TensorDescriptor& descriptor);

}  // namespace nnconform::ml
