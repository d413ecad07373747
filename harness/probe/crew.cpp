#include "harness/probe/crew.h"

#include <atomic>
#include <future>
#include <vector>

#include "harness/run/interrupt.h"

namespace nnconform {

void workThrough(const BackendFactory& makeBackend, int jobs,
                 const std::function<bool(Backend&, std::int64_t)>& work) {
  std::atomic<std::int64_t> next = 0;
  std::atomic<bool> abandoned = false;
  const auto member = [&] {
    try {
      const std::unique_ptr<Backend> backend = makeBackend();
      while (!abandoned && interruptSignal() == 0 && work(*backend, next++)) {
      }
    } catch (const Interrupted&) {
      abandoned = true;
    } catch (...) {
      abandoned = true;
      throw;
    }
  };
  std::vector<std::future<void>> members(jobs);
  for (std::future<void>& future : members) future = std::async(std::launch::async, member);
  for (std::future<void>& future : members) future.get();
}

}  // namespace nnconform
