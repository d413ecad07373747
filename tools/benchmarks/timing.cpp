#include "tools/benchmarks/timing.h"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <memory>
#include <thread>

#include "accelerated/simd/speed_limit.h"
#include "harness/run/isolated_backend.h"
#include "harness/run/trial.h"

namespace nnconform {
namespace {

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// A case compiled on a backend, and the times that it has taken.
class Runner {
 public:
  Runner(Backend& backend, const Case& testCase, Timing& timing)
      : backend_(backend), timing_(timing) {
    const Stopwatch compiling;
    graph_.emplace(backend, testCase.graph);
    timing.compileSeconds = compiling.seconds();
    graph_->writeInputs(testCase.inputs.value());
    timing.ranOnCpu = std::ranges::all_of(
        graph_->devices(), [](const Device& device) { return device.kind == DeviceKind::Cpu; });
    sample();  // A backend may finish compiling in its first dispatch.
  }

  /// The first third of a turn only warms the caches and wakes the threads.
  void takeTurn(double seconds) {
    const Stopwatch turn;
    double last = 0;
    do {
      last = sample();
    } while (turn.seconds() < seconds / 3);
    // A dispatch that outlasts a whole turn gains little from being repeated.
    if (last > seconds) samples_.push_back(last);
    while (last <= seconds) {
      samples_.push_back(sample());
      if (turn.seconds() >= seconds) break;
    }
  }

  void conclude() {
    std::ranges::sort(samples_);
    timing_.seconds = (samples_[(samples_.size() - 1) / 2] + samples_[samples_.size() / 2]) / 2;
    timing_.bestSeconds = samples_.front();
    timing_.dispatches = std::ssize(samples_);
  }

  Timing& timing() { return timing_; }

 private:
  double sample() {
    const Stopwatch watch;
    graph_->dispatch();
    backend_.finish();
    return watch.seconds();
  }

  Backend& backend_;
  Timing& timing_;
  std::optional<BoundGraph> graph_;
  std::vector<double> samples_;
};

/// Whether `action` went through. If not, `timing` says why.
template <class Action>
bool attempt(Timing& timing, const Action& action) {
  try {
    action();
    return true;
  } catch (const BackendUnavailable&) {
    throw;
  } catch (const BackendLost& lost) {
    timing = {lost.status(), lost.what()};
  } catch (const Error& error) {
    timing = {Status::Refused, error.what()};
  }
  return false;
}

void check(const Case& testCase, std::span<Backend* const> backends, const Profile* profile,
           std::vector<Timing>& timings) {
  std::optional<Trial> trial;
  if (profile != nullptr) trial.emplace(*profile, testCase);
  for (Backend* backend : backends) {
    if (trial) {
      const Verdict verdict = trial->run(*backend).verdict;
      timings.push_back({verdict.status, verdict.reason});
    } else if (const auto lack = whyUnsupported(backend->info().limits, testCase.graph)) {
      timings.push_back({Status::Unsupported, *lack});
    } else {
      timings.emplace_back();
    }
  }
}

}  // namespace

void waitForIdleThreads() {
  constexpr int kNap = 5;  // In milliseconds: longer than the tick at which their time is counted.
  constexpr int kMostNaps = 40;
  for (int i = 0; i < kMostNaps; ++i) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(kNap));
    if (std::clock() - before < CLOCKS_PER_SEC / 2000) return;
  }
}

CaseTimings timeCase(const Case& testCase, std::span<Backend* const> backends,
                     const TimingSettings& settings) {
  constexpr int kTurns = 5;
  const Graph& graph = testCase.graph;
  CaseTimings result = {
      testCase.name, {}, graph.descriptor(graph.outputs.front().operand).dataType};
  check(testCase, backends, settings.profile, result.timings);

  const bool settles = settings.threads != 1 && backends.size() > 1;
  std::vector<std::unique_ptr<Runner>> runners;
  for (std::size_t i = 0; i < backends.size(); ++i) {
    Timing& timing = result.timings[i];
    const Status status = timing.status.value_or(Status::Pass);
    if (status != Status::Pass && status != Status::Inconclusive && status != Status::Fail) {
      continue;
    }
    attempt(timing,
            [&] { runners.push_back(std::make_unique<Runner>(*backends[i], testCase, timing)); });
  }
  for (int turn = 0; turn < kTurns; ++turn) {
    std::erase_if(runners, [&](const auto& runner) {
      if (settles) waitForIdleThreads();
      return !attempt(runner->timing(), [&] { runner->takeTurn(settings.seconds / kTurns); });
    });
  }
  for (const auto& runner : runners) runner->conclude();
  runners.clear();
  if (settles) waitForIdleThreads();
  result.leastSeconds = leastSeconds(graph, settings.threads);
  return result;
}

}  // namespace nnconform
