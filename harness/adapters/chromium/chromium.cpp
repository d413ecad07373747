#include "harness/adapters/chromium/chromium.h"

#include <algorithm>
#include <deque>

#include <openssl/evp.h>

#include "harness/adapters/chromium/browser.h"
#include "harness/run/isolated_backend.h"
#include "opset/file.h"
#include "opset/require.h"
#include "reports/report_json.h"

namespace nnconform {
namespace {

constexpr std::string_view kPageScript =
#include "embedded/worker.js.inc"
    ;

/// Tensors come back in pieces, since a DevTools message may not pass 100 MB.
constexpr std::size_t kPieceBytes = 3 << 20;

/// A larger payload goes to the page in a file, which it reads many times faster than a script.
constexpr std::size_t kMostInlineBytes = 1 << 18;

std::string toBase64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

/// Fills `bytes`, if that is what the text holds.
bool fromBase64(const std::string& text, std::span<std::byte> bytes) {
  std::vector<std::byte> padded((bytes.size() + 2) / 3 * 3);
  if (text.size() != padded.size() / 3 * 4 ||
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(padded.data()),
                      reinterpret_cast<const unsigned char*>(text.data()),
                      static_cast<int>(text.size())) < 0) {
    return false;
  }
  std::copy_n(padded.begin(), bytes.size(), bytes.begin());
  return true;
}

/// For each operator, the arguments and options that the page cannot pass on as they are.
Json argumentKinds() {
  Json kinds = Json::object();
  for (const Operator& op : allOperators()) {
    Json arguments = Json::object();
    for (const OperandSpec& spec : op.inputs) arguments[spec.name] = "operand";
    Options options = op.defaults;
    for (const Field& field : options.fields()) {
      if (std::holds_alternative<Number*>(field.value)) arguments[field.name] = "MLNumber";
    }
    appendMember(kinds, std::string(op.name), std::move(arguments));
  }
  return kinds;
}

/// A full disk must not count as the browser's failure on a case.
void writePayload(const std::filesystem::path& file, std::span<const Bytes> payload) {
  try {
    writeFile(file, [&](std::ostream& out) {
      for (const Bytes bytes : payload) out << asText(bytes);
    });
  } catch (const Error& error) {
    throw BackendUnavailable(error.what());
  }
}

std::vector<std::string> withFileAccess(std::vector<std::string> flags) {
  flags.emplace_back("--allow-file-access-from-files");
  return flags;
}

class ChromiumLink : public Link {
 public:
  ChromiumLink(const std::string& program, const ChromiumOptions& options, std::int64_t memoryLimit)
      : browser_(program, withFileAccess(options.flags), memoryLimit), device_(options.device) {}

  WorkerProcess& process() override { return browser_.process(); }

  void send(const std::string& header, std::span<const Bytes> payload) override {
    // This waits for the first request, so that it counts against the time for starting.
    if (!std::exchange(hasPage_, true)) openPage();
    std::size_t size = 0;
    for (const Bytes bytes : payload) size += bytes.size();
    std::string source;
    if (size > kMostInlineBytes) {
      const std::string file = fmt::format("payload{}.bin", requests_.size());
      writePayload(browser_.folder() / file, payload);
      source = fmt::format("{{file: '{}'}}", file);
    } else {
      std::string joined;
      for (const Bytes bytes : payload) joined += asText(bytes);
      source = fmt::format("{{base64: '{}'}}", toBase64(joined));
    }
    requests_.push_back(fmt::format("worker.serve({}, {})", jsonLine(header), source));
  }

  std::string receive() override {
    if (replies_.empty()) {
      // A script costs the browser more than a small request does, so requests go together.
      Json replies = browser_.evaluate(fmt::format("Promise.all([{}])", fmt::join(requests_, ",")));
      std::ranges::move(replies, std::back_inserter(replies_));
      requests_.clear();
    }
    Json reply = std::move(replies_.at(0));
    replies_.pop_front();
    // A browser stops making contexts after it has lost a few, so this one is not used again.
    if (reply.contains("lost"))
      process().lose("lost its WebNN context, " + excerpt(reply["lost"]) + ",");
    piece_ = std::move(reply["piece"]);
    return asString(reply["header"]);
  }

  void receivePayload(std::span<std::byte> bytes) override {
    while (!bytes.empty()) {
      const std::size_t size = std::min(bytes.size(), kPieceBytes);
      if (!fromBase64(asString(piece_), bytes.first(size))) process().lose("sent a damaged tensor");
      bytes = bytes.subspan(size);
      if (!bytes.empty()) piece_ = browser_.evaluate("worker.nextPiece()");
    }
  }

 private:
  void openPage() {
    const Json settings = {
        {"product", requireMember(browser_.call("Browser.getVersion"), "product")},
        {"device", device_},
        {"pieceBytes", kPieceBytes},
        {"argumentKinds", argumentKinds()}};
    // WebNN needs a secure context. A file is one, and about:blank is not.
    const std::filesystem::path page = browser_.folder() / "worker.html";
    writeFile(page, "<!doctype html><title>nnconform</title>");
    browser_.open(page);
    browser_.evaluate(
        fmt::format("{}\nconst worker = new ProtocolWorker({});", kPageScript, jsonLine(settings)));
  }

  Browser browser_;
  std::string device_;
  bool hasPage_ = false;
  std::vector<std::string> requests_;
  std::deque<Json> replies_;
  Json piece_;
};

}  // namespace

std::unique_ptr<Link> linkToChromium(const std::string& program, const ChromiumOptions& options,
                                     std::int64_t memoryLimit) {
  return std::make_unique<ChromiumLink>(program, options, memoryLimit);
}

}  // namespace nnconform
