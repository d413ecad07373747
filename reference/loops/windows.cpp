#include "reference/loops/windows.h"

namespace nnconform::reference {

Run clipWindow(std::int64_t start, std::int64_t size, std::int64_t dilation,
               std::int64_t inputSize) {
  const auto tapsBefore = [&](std::int64_t position) {
    return std::clamp<std::int64_t>((position - start + dilation - 1) / dilation, 0, size);
  };
  return {start + tapsBefore(0) * dilation, tapsBefore(inputSize) - tapsBefore(0), dilation};
}

}  // namespace nnconform::reference
