#pragma once

#include <utility>

namespace nnconform::reference {

/// Makes a value this thread's current T for the lifetime of the binding.
template <class T>
class ThreadBinding {
 public:
  explicit ThreadBinding(const T& value) : outer_(std::exchange(current, &value)) {}
  ~ThreadBinding() { current = outer_; }
  ThreadBinding(const ThreadBinding&) = delete;
  ThreadBinding& operator=(const ThreadBinding&) = delete;

  static const T& getValue() { return *current; }

 private:
  static inline thread_local const T* current = nullptr;

  const T* outer_;
};

}  // namespace nnconform::reference
