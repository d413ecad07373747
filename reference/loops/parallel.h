#pragma once

#include <cfenv>
#include <cstdint>
#include <functional>

namespace nnconform::reference {

/// While it lives, this thread rounds to nearest and keeps subnormals, whatever the caller set.
class StandardFloats {
 public:
  StandardFloats();
  ~StandardFloats();
  StandardFloats(const StandardFloats&) = delete;
  StandardFloats& operator=(const StandardFloats&) = delete;

 private:
  std::fenv_t callers_;
};

/// Does the units of work from `first` up to `end`.
using Task = std::function<void(std::int64_t first, std::int64_t end)>;

/// Covers `count` units with tasks, on several threads if that repays it. `cost` is about the
/// number of elements that a unit reads. Other threads get `StandardFloats`.
void inParallel(std::int64_t count, std::int64_t cost, const Task& task);

}  // namespace nnconform::reference
