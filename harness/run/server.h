#pragma once

#include <cstdio>
#include <functional>
#include <iosfwd>
#include <memory>

#include "opset/backend.h"

namespace nnconform {

using BackendFactory = std::function<std::unique_ptr<Backend>()>;

/// The worker's end of the protocol. It answers requests until they end. The backend is made at
/// "hello", so that the reason why it is not there can be the reply.
void serve(const BackendFactory& makeBackend, std::istream& requests, std::FILE* replies);

/// The same on standard input and output. What the backend prints goes to standard error.
void serveStandardStreams(const BackendFactory& makeBackend);

}  // namespace nnconform
