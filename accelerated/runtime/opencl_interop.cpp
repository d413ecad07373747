#include "accelerated/runtime/opencl_interop.h"

namespace nnconform::ml {

Context createContext(cl_command_queue queue) {
  return Context(
      Selection{.chosen = describeDevice("opencl", [=] { return wrapOpenClQueue(queue); }),
                .explanation = {"the caller's own OpenCL queue"}});
}

Tensor importBuffer(const Context& context, cl_mem memory, const TensorDescriptor& descriptor) {
  const Descriptor plain = {descriptor.dataType, descriptor.shape};
  return context.importTensor(
      descriptor, [=](Backend& backend) { return wrapOpenClBuffer(backend, memory, plain); });
}

}  // namespace nnconform::ml
