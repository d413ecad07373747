#include "harness/run/interrupt.h"

#include <atomic>
#include <chrono>
#include <csignal>

namespace nnconform {
namespace {

std::atomic<int> caughtSignal = 0;
std::atomic<std::chrono::steady_clock::time_point> caughtAt;

/// One request may come as two signals: `timeout` sends one to its child, and one to its group.
void onInterrupt(int signal) {
  const auto now = std::chrono::steady_clock::now();
  if (caughtSignal == 0) {
    caughtAt = now;
    caughtSignal = signal;
  } else if (now - caughtAt.load() >= std::chrono::seconds(1)) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

}  // namespace

void catchInterrupts() {
  struct sigaction action = {};
  action.sa_handler = onInterrupt;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // Under nohup, a hang-up must stay ignored.
  struct sigaction hangUp = {};
  sigaction(SIGHUP, nullptr, &hangUp);
  if (hangUp.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
}

int interruptSignal() { return caughtSignal; }

}  // namespace nnconform
