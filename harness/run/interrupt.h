#pragma once

#include <exception>

namespace nnconform {

/// Thrown out of any wait for a worker once the user has asked the program to stop.
class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "interrupted"; }
};

/// Makes the first SIGINT, SIGTERM or SIGHUP a request to stop, so that results can be saved.
/// Another, a second or more later, ends the program as usual.
void catchInterrupts();

/// The signal that asked the program to stop, or 0.
int interruptSignal();

}  // namespace nnconform
