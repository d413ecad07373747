#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "harness/run/protocol.h"
#include "harness/run/worker_process.h"

namespace nnconform {

/// Carries the protocol's messages to and from one running worker.
class Link {
 public:
  virtual ~Link() = default;

  /// The caller sets its deadlines.
  virtual WorkerProcess& process() = 0;

  /// `header` is a JSON object on one line.
  virtual void send(const std::string& header, std::span<const Bytes> payload) = 0;
  /// The header of the next reply, as the worker wrote it.
  virtual std::string receive() = 0;
  virtual void receivePayload(std::span<std::byte> bytes) = 0;
};

/// Starts a program that speaks the protocol on its standard input and output.
std::unique_ptr<Link> linkToProgram(const Launch& launch, std::int64_t memoryLimit);

}  // namespace nnconform
