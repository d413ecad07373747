#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <vector>

namespace nnconform {

/// The least time in seconds that each job takes. They run in turns, so a busy machine slows all
/// alike.
inline std::vector<double> bestTimes(int rounds, const std::vector<std::function<void()>>& jobs) {
  std::vector<double> best(jobs.size(), INFINITY);
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      const auto start = std::chrono::steady_clock::now();
      jobs[i]();
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      best[i] = std::min(best[i], taken.count());
    }
  }
  return best;
}

}  // namespace nnconform
