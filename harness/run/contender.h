#pragma once

#include <memory>
#include <string>

#include "harness/run/server.h"
#include "harness/run/trial.h"

namespace nnconform {

/// A backend as a run sees it. Threads may share one.
class Contender {
 public:
  virtual ~Contender() = default;

  virtual const BackendRecord& record() const = 0;
  virtual Result attempt(Trial& trial, const Terms& terms) = 0;
};

/// Makes one backend now, and more as threads need them, up to `mostWorkers`.
std::unique_ptr<Contender> makeLiveContender(std::string name, BackendFactory makeBackend,
                                             int mostWorkers);

std::unique_ptr<Contender> makeRecordedContender(std::string name, Recording recording);

}  // namespace nnconform
