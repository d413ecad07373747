#pragma once

#include <cstdint>

#include "opset/onnx/checks.h"

namespace nnconform::onnx {

/// The memory that loading a model may take. A short file can ask for any amount: by filled
/// tensors, by tables of positions, or by naming the same data again and again.
class Allowance {
 public:
  /// `stored` bytes are what the model's files hold, and `generated` are allowed beyond those.
  Allowance(std::int64_t stored, std::int64_t generated)
      : generated_(generated), left_(stored + generated) {}

  void spend(std::int64_t bytes) {
    left_ -= bytes;
    expect(left_ >= 0, "the model generates over {} bytes of constants", generated_);
  }

 private:
  std::int64_t generated_;
  std::int64_t left_;
};

}  // namespace nnconform::onnx
