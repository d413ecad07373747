#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "harness/run/link.h"

namespace nnconform {

struct ChromiumOptions {
  std::string device = "cpu";  ///< What the page asks of `createContext`: cpu, gpu or npu.
  std::vector<std::string> flags;
};

/// Starts a browser as a worker. A script on its page answers the protocol's calls with WebNN.
std::unique_ptr<Link> linkToChromium(const std::string& program, const ChromiumOptions& options,
                                     std::int64_t memoryLimit);

}  // namespace nnconform
