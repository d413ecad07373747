#pragma once

// The part of ONNX Runtime's C interface that we call, bound at run time. Nothing of ONNX Runtime
// is needed to build.

#include <clocale>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "opset/descriptor.h"

namespace nnconform::onnxruntime {

/// One of ONNX Runtime's objects, with the function that releases it.
using Handle = std::unique_ptr<void, void (*)(void*)>;

class Library {
 public:
  /// Loads the file at most once, and for good. Throws `NotSupportedError` if it cannot.
  static const Library& load(const std::string& path);

  const std::string& version() const { return version_; }

  /// With 0 threads, ONNX Runtime uses one for each core.
  Handle createSession(std::string_view model, int threads) const;
  /// The elements are not initialized.
  Handle createTensor(const Descriptor& descriptor) const;
  std::byte* tensorData(const Handle& tensor) const;

  /// Writes into the tensors `outputs`.
  void run(const Handle& session, std::span<const char* const> inputNames,
           std::span<void* const> inputs, std::span<const char* const> outputNames,
           std::span<void*> outputs) const;

  explicit Library(const std::string& path);

 private:
  enum class Slot : std::uint8_t;

  template <class Signature>
  Signature* function(Slot slot) const;
  /// Calls a function that returns a status, and throws if it is an error.
  template <class... Arguments>
  void call(Slot slot, Arguments... arguments) const;
  /// The same, for one whose last argument receives a new object.
  template <class... Arguments>
  Handle create(Slot slot, Slot release, Arguments... arguments) const;

  void* const* functions_ = nullptr;
  /// Its C library's `uselocale`, which sets up the character tables of a thread that is new to it.
  locale_t (*useLocale_)(locale_t) = nullptr;
  std::string version_;
  void* environment_ = nullptr;
  void* allocator_ = nullptr;
};

}  // namespace nnconform::onnxruntime
