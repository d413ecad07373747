#pragma once

// A chosen device and the CPU behind it, as one backend.

#include <memory>
#include <vector>

#include "accelerated/runtime/placement.h"
#include "accelerated/runtime/selection.h"

namespace nnconform::ml {

class PlacedExecutable : public Executable {
 public:
  virtual const std::vector<Substitution>& substitutions() const = 0;
};

/// Tensors live on the device, unless it cannot hold them. They cross to the CPU and back only
/// around the operators that run there.
class SelectedBackend final : public Backend {
 public:
  /// Throws `NotSupportedError`, with the explanation, if no device was chosen.
  explicit SelectedBackend(const Selection& selection);

  const BackendInfo& info() const override { return info_; }
  std::unique_ptr<Executable> compile(const nnconform::Graph& graph) override {
    return compilePlaced(graph);
  }
  /// Throws `NotSupportedError` if an operator can run nowhere.
  std::unique_ptr<PlacedExecutable> compilePlaced(const nnconform::Graph& graph);
  std::unique_ptr<Buffer> allocate(const Descriptor& descriptor) override {
    return homeOf(descriptor).allocate(descriptor);
  }
  void finish() override;

  Backend& device() const { return *device_; }
  /// The backend on which such a tensor is allocated.
  Backend& homeOf(const Descriptor& descriptor) const;

 private:
  std::unique_ptr<Backend> device_;
  std::unique_ptr<Backend> cpu_;
  BackendInfo info_;
};

}  // namespace nnconform::ml
