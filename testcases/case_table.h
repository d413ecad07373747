#pragma once

// A test with a "with" member is a table: it stands for one test for each way to bind its
// variables.

#include <cstdint>
#include <functional>

#include "opset/json.h"

namespace nnconform {

/// Expands the tables of one file, within limits that hold for them all together.
class TableExpander {
 public:
  static constexpr std::int64_t kMaxTests = 200'000;
  /// In values and characters.
  static constexpr std::int64_t kMaxSize = 100'000'000;
  static constexpr std::int64_t kMaxTestSize = 1'000'000;

  /// Calls `onTest` with each test that `table` stands for, and whose name starts with `prefix`.
  void expand(const Json& table, std::string_view prefix,
              const std::function<void(const Json&)>& onTest);

 private:
  std::int64_t tests_ = 0;
  std::int64_t size_ = 0;
};

}  // namespace nnconform
