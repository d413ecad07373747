#include "harness/adapters/chromium/browser.h"

#include <cctype>

#include <unistd.h>

#include "opset/require.h"
#include "reports/report_json.h"

namespace nnconform {
namespace {

constexpr std::size_t kLongestDevToolsMessage = 64 << 20;

Launch browserLaunch(const std::string& program, const std::vector<std::string>& flags,
                     const std::filesystem::path& folder) {
  Launch launch{
      .command = {program, "--headless", "--remote-debugging-pipe", "--disable-gpu-sandbox",
                  "--no-first-run", "--disable-quic", "--disable-background-networking",
                  "--disable-component-update", "--disable-sync", "--no-proxy-server",
                  "--host-resolver-rules=MAP * ~NOTFOUND",
                  "--user-data-dir=" + (folder / "profile").string()},
      .environment = {"TMPDIR=" + folder.string()},
      .requests = 3,
      .replies = 4};
  // The browser refuses to start its sandbox as root.
  if (geteuid() == 0) launch.command.emplace_back("--no-sandbox");
  // Of two such flags it would heed only the last.
  constexpr std::string_view kEnable = "--enable-features=";
  std::string features = std::string(kEnable) + "WebMachineLearningNeuralNetwork";
  for (const std::string& flag : flags) {
    if (flag.starts_with(kEnable)) {
      features += "," + flag.substr(kEnable.size());
    } else {
      launch.command.push_back(flag);
    }
  }
  launch.command.push_back(features);
  return launch;
}

std::string fileUrl(const std::filesystem::path& file) {
  std::string url = "file://";
  for (const unsigned char byte : std::filesystem::absolute(file).string()) {
    url += std::isalnum(byte) != 0 || byte == '/' ? std::string(1, static_cast<char>(byte))
                                                  : fmt::format("%{:02x}", byte);
  }
  return url;
}

}  // namespace

Browser::Browser(const std::string& program, const std::vector<std::string>& flags,
                 std::int64_t memoryLimit)
    : process_(browserLaunch(program, flags, folder_.path()), memoryLimit) {}

void Browser::open(const std::filesystem::path& file, std::string_view query) {
  if (page_.empty()) {
    const Json target = call("Target.createTarget", {{"url", "about:blank"}});
    const Json session = call("Target.attachToTarget",
                              {{"targetId", requireMember(target, "targetId")}, {"flatten", true}});
    page_ = readMember(session, "sessionId", asString);
    call("Inspector.enable");
  }
  const Json navigation = call("Page.navigate", {{"url", fileUrl(file) + std::string(query)}});
  if (const Json* const error = findMember(navigation, "errorText")) {
    fail(ErrorKind::UnknownError, "the browser cannot open {}: {}", file.string(),
         asString(*error));
  }
  evaluate(
      R"(document.readyState == "complete" || new Promise(f => addEventListener("load", () => f())))");
}

Json Browser::call(std::string_view method, Json parameters) {
  return awaitResult(post(method, std::move(parameters)));
}

Json Browser::evaluate(const std::string& script) {
  Json result = call("Runtime.evaluate",
                     {{"expression", script}, {"awaitPromise", true}, {"returnByValue", true}});
  if (result.contains("exceptionDetails")) {
    process_.lose("threw " + excerpt(result["result"]["description"]));
  }
  return std::move(result["result"]["value"]);
}

std::int64_t Browser::post(std::string_view method, Json parameters) {
  Json message;
  appendMember(message, "id", ++lastId_);
  appendMember(message, "method", method);
  appendMember(message, "params", std::move(parameters));
  if (!page_.empty()) appendMember(message, "sessionId", page_);
  process_.write(jsonLine(message) + '\0');
  return lastId_;
}

Json Browser::nextMessage() {
  Json message = Json::parse(process_.readUntil('\0', kLongestDevToolsMessage), nullptr, false);
  if (!message.is_object()) process_.lose("does not speak the DevTools protocol");
  return message;
}

Json Browser::awaitResult(std::int64_t id) {
  for (;;) {
    Json message = nextMessage();
    if (message["method"] == "Inspector.targetCrashed") process_.lose("crashed in its renderer");
    if (message["method"] == "Inspector.detached") process_.lose("closed its page");
    if (message["id"] != id) continue;
    if (message.contains("error")) process_.lose("answered " + jsonLine(message["error"]));
    return std::move(message["result"]);
  }
}

}  // namespace nnconform
