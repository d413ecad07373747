#include "accelerated/simd/workers.h"

#include <chrono>
#include <system_error>

#include <hwy/cache_control.h>

#include "opset/cores.h"
#include "opset/require.h"

namespace nnconform::simd {
namespace {

/// Spins for about as long as sleeping and waking would take, and says whether `done` came true.
template <class Predicate>
bool spinUntil(Predicate done) {
  constexpr std::chrono::microseconds kPatience(200);
  if (done()) return true;
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!done()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    hwy::Pause();
  }
  return true;
}

}  // namespace

Workers::Workers(int count) : shares_(count > 0 ? count : availableCores()) {
  try {
    for (int thread = 1; thread < this->count(); ++thread) {
      helpers_.emplace_back(&Workers::help, this, thread);
    }
  } catch (const std::system_error& error) {
    stop();
    fail(ErrorKind::NotSupportedError, "cannot start {} threads: {}", this->count(), error.what());
  }
}

void Workers::stop() {
  stopping_ = true;
  ++round_;
  round_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void Workers::share(std::int64_t tasks) {
  for (int thread = 0; thread < count(); ++thread) {
    shares_[thread].next.store(tasks * thread / count(), std::memory_order_relaxed);
    shares_[thread].end = tasks * (thread + 1) / count();
  }
  gate_.store(1, std::memory_order_release);
  ++round_;
  round_.notify_all();
  work(0);
  --gate_;
  while (!spinUntil([&] { return gate_ == 0; })) std::this_thread::yield();
}

/// Does its own share, and then what is left of the others'.
void Workers::work(int thread) {
  for (int i = 0; i < count(); ++i) {
    Share& share = shares_[(thread + i) % count()];
    while (share.next.load(std::memory_order_relaxed) < share.end) {
      const std::int64_t task = share.next++;
      if (task < share.end) call_(body_, task, thread);
    }
  }
}

void Workers::help(int thread) {
  const DefaultFloatMode mode;
  for (std::uint32_t seen = 0; !stopping_;) {
    if (!spinUntil([&] { return round_ != seen; })) round_.wait(seen);
    seen = round_;
    for (std::uint32_t gate = gate_; gate % 2 == 1;) {
      if (!gate_.compare_exchange_weak(gate, gate + 2)) continue;
      work(thread);
      gate_ -= 2;
      break;
    }
  }
}

}  // namespace nnconform::simd
