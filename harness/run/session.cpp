#include "harness/run/session.h"

#include "opset/require.h"

namespace nnconform {
namespace {

/// So many short replies fit in a pipe, so the worker never blocks while we write.
constexpr std::size_t kMostPending = 64;

}  // namespace

template <class Exchange>
auto Session::guard(const Exchange& exchange) {
  if (isLost()) fail(ErrorKind::InvalidStateError, "the object belongs to a worker that was lost");
  try {
    return exchange();
  } catch (...) {
    link_.reset();
    throw;
  }
}

void Session::post(Phase phase, std::string_view members, std::span<const Bytes> payload) {
  for (const std::int64_t handle : std::exchange(released_, {})) {
    // Its allocation may have failed, and that has been reported.
    send({++lastId_, phase, true}, fmt::format(R"("call":"release","handle":{})", handle), {});
  }
  send({++lastId_, phase, false}, members, payload);
}

void Session::send(Pending request, std::string_view members, std::span<const Bytes> payload) {
  if (pending_.size() == kMostPending) collect({});
  std::size_t size = 0;
  for (const Bytes bytes : payload) size += bytes.size();
  guard([&] {
    link_->process().allow(request.phase.seconds, request.phase.name);
    link_->send(size == 0 ? fmt::format(R"({{"id":{},{}}})", request.id, members)
                          : fmt::format(R"({{"id":{},{},"bytes":{}}})", request.id, members, size),
                payload);
  });
  pending_.push_back(request);
}

Json Session::call(Phase phase, std::string_view members, std::span<const Bytes> payload,
                   std::span<std::byte> result) {
  post(phase, members, payload);
  Json reply = collect(result);
  if (firstError_) throw Error(*std::exchange(firstError_, std::nullopt));
  return reply;
}

Json Session::collect(std::span<std::byte> result) {
  return guard([&] {
    Json reply;
    for (; !pending_.empty(); pending_.pop_front()) {
      reply = receive(pending_.front(), pending_.size() == 1 ? result : std::span<std::byte>());
    }
    return reply;
  });
}

Json Session::receive(const Pending& request, std::span<std::byte> result) {
  link_->process().allow(request.phase.seconds, request.phase.name);
  const std::string line = link_->receive();
  // Most replies are only this, and parsing them would take a tenth of a small case's time.
  if (result.empty() && line == fmt::format(R"({{"id":{}}})", request.id)) return Json::object();

  Json reply;
  try {
    reply = parseJson(line);
    asObject(reply);
  } catch (const Error&) {
    reject(fmt::format("found {}, and expected a JSON object", excerpt(line)));
  }
  const bool succeeded = interpret(reply, [&](const Json& header) {
    const auto readCount = [](const Json& count) { return readInteger(count, 0, INT64_MAX); };
    const std::int64_t id = readMember(header, "id", readCount);
    require(id == request.id, "its id is {}, and the request's is {}", id, request.id);
    std::optional<Error> error;
    readOptional(header, "error", error, readError);
    std::int64_t size = 0;
    readOptional(header, "bytes", size, readCount);
    const std::int64_t expected = error ? 0 : std::ssize(result);
    require(size == expected, "it has {} bytes, and must have {}", size, expected);
    if (!firstError_ && !request.mayFail) firstError_ = error;
    return !error;
  });
  if (succeeded) link_->receivePayload(result);
  return reply;
}

void Session::reject(std::string_view problem) {
  const std::unique_ptr<Link> link = std::move(link_);
  link->process().lose(fmt::format("sent a bad reply ({})", problem));
}

}  // namespace nnconform
