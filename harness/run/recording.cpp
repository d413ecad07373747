#include "harness/run/recording.h"

#include <algorithm>
#include <ostream>
#include <ranges>

#include "harness/run/digest.h"
#include "harness/run/protocol.h"
#include "opset/file.h"
#include "opset/graph_json.h"
#include "opset/require.h"
#include "reports/report_json.h"

namespace nnconform {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kManifestName = "manifest.json";
constexpr std::string_view kGraphName = "graph.json";

std::string tensorFile(std::string_view role, std::size_t index) {
  return fmt::format("{}{}.bin", role, index);
}

/// The files that go to the device for one case.
class Parcel {
 public:
  struct File {
    std::string name;
    std::vector<Bytes> pieces;
    std::string sha256;
  };

  explicit Parcel(const Case& testCase) {
    const PackedGraph packed = packGraph(testCase.graph);
    graphText_ = jsonLine(packed.json) + '\n';
    add(std::string(kGraphName), {std::as_bytes(std::span(graphText_))});
    add("constants.bin", packed.payload);
    for (std::size_t i = 0; i < testCase.inputs->size(); ++i) {
      add(tensorFile("input", i), {(*testCase.inputs)[i].bytes()});
    }
    Digest whole;
    for (const File& file : files_) whole.add(file.sha256);
    folder_ = whole.shortHex();
  }
  Parcel(const Parcel&) = delete;
  Parcel& operator=(const Parcel&) = delete;

  const std::string& folder() const { return folder_; }
  const std::vector<File>& files() const { return files_; }

 private:
  void add(std::string name, std::vector<Bytes> pieces) {
    Digest digest;
    for (const Bytes piece : pieces) digest.add(piece);
    files_.push_back({std::move(name), std::move(pieces), digest.hex()});
  }

  std::string graphText_;
  std::vector<File> files_;
  std::string folder_;
};

/// On its way to a device and back, a text file may get other line ends or be formatted anew.
bool isAsExported(const fs::path& path, const Parcel::File& exported) {
  if (Digest().addFile(path).hex() == exported.sha256) return true;
  if (exported.name != kGraphName) return false;
  const auto unordered = [](std::string_view text) { return nlohmann::json(parseJson(text)); };
  return readAt(path.string(), [&] { return unordered(readFile(path)); }) ==
         unordered(asText(exported.pieces.front()));
}

Json describePorts(const Graph& graph, const std::vector<Port>& ports, std::string_view role) {
  Json list = Json::array();
  for (const Port& port : ports) {
    const Descriptor& descriptor = graph.descriptor(port.operand);
    list.push_back({{"name", port.name},
                    {"file", tensorFile(role, list.size())},
                    {"descriptor", writeDescriptor(descriptor)},
                    {"bytes", descriptor.byteLength()}});
  }
  return list;
}

std::vector<Tensor> ownOutputs(const Case& testCase) {
  std::vector<Tensor> outputs;
  for (const Port& port : testCase.graph.outputs) {
    if (testCase.expected.empty() || !testCase.expected[outputs.size()].values) {
      fail(ErrorKind::OperationError, "output '{}' is missing: the file has no data for it",
           port.name);
    }
    outputs.push_back(*testCase.expected[outputs.size()].values);
  }
  return outputs;
}

}  // namespace

RecordingWriter::RecordingWriter(fs::path folder) : folder_(std::move(folder)) {
  if (fs::exists(folder_) && !fs::is_empty(folder_)) {
    readAt(fmt::format("{} is neither empty nor an earlier export", folder_.string()),
           [&] { const Recording earlier(folder_); });
  } else {
    finish();  // An export that is cut short can then be repeated.
  }
}

void RecordingWriter::add(const Case& testCase, const std::string& file) {
  const Parcel parcel(testCase);
  Json digests = Json::object();
  for (const Parcel::File& item : parcel.files()) {
    writeFile(folder_ / parcel.folder() / item.name, [&](std::ostream& out) {
      for (const Bytes piece : item.pieces) out << asText(piece);
    });
    appendMember(digests, item.name, item.sha256);
  }
  const Graph& graph = testCase.graph;
  caseLines_.push_back(jsonLine({{"case", testCase.name},
                                 {"file", file},
                                 {"folder", parcel.folder()},
                                 {"inputs", describePorts(graph, graph.inputs, "input")},
                                 {"outputs", describePorts(graph, graph.outputs, "output")},
                                 {"sha256", std::move(digests)}}));
}

void RecordingWriter::finish() const {
  writeFile(folder_ / kManifestName, [&](std::ostream& out) {
    out << R"({"version": )" << kManifestVersion << R"(, "cases": [)";
    const char* separator = "\n";
    for (const std::string& line : caseLines_) out << std::exchange(separator, ",\n") << line;
    out << "\n]}\n";
  });
}

std::optional<Recording> Recording::named(std::string_view backend) {
  constexpr std::string_view kPrefix = "recorded:";
  if (backend == "recorded") return Recording();
  if (backend == kPrefix) fail(ErrorKind::BadFile, "write '{}' as recorded[:FOLDER]", backend);
  if (backend.starts_with(kPrefix)) return Recording(backend.substr(kPrefix.size()));
  return std::nullopt;
}

Recording::Recording(fs::path folder) : folder_(std::move(folder)) {
  if (!isInFolder()) return;
  const std::string text = readFile(folder_ / kManifestName);
  readAt((folder_ / kManifestName).string(), [&] {
    const Json manifest = parseJson(text);
    requireVersion(manifest, "manifest", kManifestVersion);
    for (const Json& item : readMember(manifest, "cases", asList)) {
      foldersByName_.emplace(readMember(item, "case", asString),
                             readMember(item, "folder", asString));
    }
  });
}

std::vector<fs::path> Recording::listCaseFiles() const {
  std::vector<fs::path> files;
  for (const std::string& directory : std::views::values(foldersByName_)) {
    std::error_code ignored;  // A missing directory fails only its own case.
    files.append_range(fs::directory_iterator(folder_ / directory, ignored));
  }
  return files;
}

std::vector<Tensor> Recording::outputsOf(const Case& testCase) const {
  if (!isInFolder()) return ownOutputs(testCase);
  const Parcel parcel(testCase);
  const auto [first, end] = foldersByName_.equal_range(testCase.name);
  if (first == end) fail(ErrorKind::OperationError, "the manifest does not list this case");
  if (std::none_of(first, end, [&](const auto& item) { return item.second == parcel.folder(); })) {
    fail(ErrorKind::OperationError,
         "the outputs are stale: the case has changed since it was exported to {}", first->second);
  }
  const auto pathOf = [&](const std::string& name) {
    return fileWithin(folder_, parcel.folder() + "/" + name);
  };
  for (const Parcel::File& exported : parcel.files()) {
    // Only the outputs have to come back.
    if (const fs::path file = pathOf(exported.name);
        fs::exists(file) && !isAsExported(file, exported)) {
      fail(ErrorKind::OperationError, "the outputs are stale: {} is not what was exported",
           file.string());
    }
  }
  std::vector<Tensor> outputs;
  for (const Port& port : testCase.graph.outputs) {
    const fs::path file = pathOf(tensorFile("output", outputs.size()));
    if (!fs::is_regular_file(file)) {
      fail(ErrorKind::OperationError, "output '{}' is missing: there is no {}", port.name,
           file.string());
    }
    const std::span bytes = outputs.emplace_back(testCase.graph.descriptor(port.operand)).bytes();
    if (fs::file_size(file) != bytes.size() ||
        !openFile(file).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) {
      fail(ErrorKind::OperationError, "{} has {} bytes, and {} takes {}", file.string(),
           fs::file_size(file), toString(outputs.back().descriptor()), bytes.size());
    }
  }
  return outputs;
}

}  // namespace nnconform
