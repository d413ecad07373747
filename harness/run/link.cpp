#include "harness/run/link.h"

namespace nnconform {
namespace {

/// The longest header is a backend's limits, at about 40 kB.
constexpr std::size_t kLongestReplyLine = 4 << 20;

class PipeLink : public Link {
 public:
  PipeLink(const Launch& launch, std::int64_t memoryLimit) : process_(launch, memoryLimit) {}

  WorkerProcess& process() override { return process_; }

  void send(const std::string& header, std::span<const Bytes> payload) override {
    process_.write(header);
    process_.write("\n");
    for (const Bytes bytes : payload) process_.write(bytes);
  }

  std::string receive() override { return process_.readUntil('\n', kLongestReplyLine); }
  void receivePayload(std::span<std::byte> bytes) override { process_.read(bytes); }

 private:
  WorkerProcess process_;
};

}  // namespace

std::unique_ptr<Link> linkToProgram(const Launch& launch, std::int64_t memoryLimit) {
  return std::make_unique<PipeLink>(launch, memoryLimit);
}

}  // namespace nnconform
