#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "harness/run/temporary_folder.h"
#include "harness/run/worker_process.h"
#include "opset/json.h"

namespace nnconform {

/// A headless Chrome, Chromium or Edge with one page, a fresh profile and no network. It is driven
/// over the DevTools pipe. The caller sets the deadlines of `process()`.
class Browser {
 public:
  Browser(const std::string& program, const std::vector<std::string>& flags,
          std::int64_t memoryLimit);

  WorkerProcess& process() { return process_; }
  const std::filesystem::path& folder() const { return folder_.path(); }

  /// Shows a local file, and waits until it has loaded.
  void open(const std::filesystem::path& file, std::string_view query = {});

  /// Calls a DevTools method on the page, once there is one, and gives its result.
  Json call(std::string_view method, Json parameters = Json::object());

  /// Runs a script on the page, and gives its value or that of its promise.
  Json evaluate(const std::string& script);

 private:
  std::int64_t post(std::string_view method, Json parameters);
  Json awaitResult(std::int64_t id);
  Json nextMessage();

  TemporaryFolder folder_;
  WorkerProcess process_;
  std::string page_;  ///< The DevTools session.
  std::int64_t lastId_ = 0;
};

}  // namespace nnconform
