#include "reports/report_json.h"

#include <algorithm>
#include <ostream>
#include <type_traits>

#include "opset/file.h"
#include "opset/require.h"

namespace nnconform {
namespace {

// Each record lists its members once, in `members`, and both directions follow from that.

/// Whether a member is always written and must be read, always written, or left out when it has
/// its default value.
enum Need : std::uint8_t { kEssential, kAlways, kIfSet };

void members(Device& device, auto& member) {
  member("kind", device.kind, kEssential);
  member("name", device.name, kAlways);
}

void members(WrongElement& element, auto& member) {
  member("output", element.output, kAlways);
  member("index", element.index, kAlways);
  member("inputs", element.inputs, kIfSet);
  member("computed", element.computed, kAlways);
  member("expected", element.expected, kAlways);
  member("allowed", element.allowed, kAlways);
}

void members(ErrorMap& map, auto& member) {
  member("output", map.output, kIfSet);
  member("shape", map.shape, kIfSet);
  member("columns", map.columns, kIfSet);
  member("percentWrong", map.percentWrong, kIfSet);
}

void members(Result& result, auto& member) {
  Verdict& verdict = result.verdict;
  member("case", result.name, kEssential);
  member("file", result.file, kAlways);
  member("backend", result.backend, kEssential);
  member("status", verdict.status, kEssential);
  member("operators", result.operators, kAlways);
  member("dataType", result.dataType, kIfSet);
  member("rank", result.rank, kAlways);
  member("index", result.index, kAlways);
  member("occurrence", result.occurrence, kIfSet);
  member("check", result.check, kIfSet);
  member("required", result.required, kIfSet);
  if (!member.kWrites || !result.claimed) member("claimed", result.claimed, kAlways);
  member("flaky", result.flaky, kIfSet);
  member("baseline", result.change, kIfSet);
  member("seconds", result.seconds, kIfSet);
  member("devices", result.devices, kIfSet);
  member("reason", verdict.reason, kIfSet);
  if (!member.kWrites || isFailure(verdict.status)) member("rule", verdict.authority, kAlways);
  member("elements", verdict.elements, kIfSet);
  member("wrongElements", verdict.wrongElements, kIfSet);
  member("worstUlps", verdict.worstUlps, kIfSet);
  member("allowanceUsed", verdict.allowanceUsed, kIfSet);
  member("notes", verdict.notes, kIfSet);
  member("worst", verdict.worst, kIfSet);
  member("diagnoses", verdict.diagnoses, kIfSet);
  member("ulpHistogram", verdict.ulpHistogram, kIfSet);
  if (!member.kWrites || verdict.errorMap.columns > 0) {
    member("errorMap", verdict.errorMap, kAlways);
  }
  member("log", result.log, kIfSet);
  member("rerun", result.rerun, kIfSet);
}

void members(BackendRecord& backend, auto& member) {
  member("name", backend.name, kEssential);
  member("version", backend.version, kAlways);
  member("engine", backend.engine, kAlways);
  member("devices", backend.devices, kAlways);
  member("claim", backend.claim, kIfSet);
}

void members(Absence& absence, auto& member) {
  member("backend", absence.backend, kEssential);
  member("reason", absence.reason, kAlways);
}

void members(Versioned& item, auto& member) {
  member("name", item.name, kAlways);
  member("version", item.version, kAlways);
}

void members(Shard& shard, auto& member) {
  member("index", shard.index, kEssential);
  member("count", shard.count, kEssential);
}

void members(Report& report, auto& member) {
  member("nnconform", report.program, kAlways);
  member("suite", report.suite, kAlways);
  member("profile", report.profile, kAlways);
  member("requiredDevice", report.requiredDevice, kIfSet);
  member("cases", report.cases, kAlways);
  member("shard", report.shard, kAlways);
  member("complete", report.complete, kAlways);
  member("seconds", report.seconds, kAlways);
  member("backends", report.backends, kAlways);
  member("absent", report.absent, kIfSet);
  member("missing", report.missing, kIfSet);
}

std::span<const std::string_view> namesOf(Status /*tag*/) { return kStatusNames; }
std::span<const std::string_view> namesOf(Authority /*tag*/) { return kAuthorityNames; }
std::span<const std::string_view> namesOf(DeviceKind /*tag*/) { return kDeviceKindNames; }
std::span<const std::string_view> namesOf(Check /*tag*/) { return kCheckNames; }
std::span<const std::string_view> namesOf(Change /*tag*/) { return kChangeNames; }

template <class T>
constexpr bool kIsList = requires(T list) { list.emplace_back(); };

struct MemberWriter {
  static constexpr bool kWrites = true;
  Json object = Json::object();

  template <class T>
  static Json encode(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      return namesOf(value)[static_cast<std::size_t>(value)];
    } else if constexpr (std::is_floating_point_v<T>) {
      return writeNumber(value);
    } else if constexpr (std::is_integral_v<T> || std::is_same_v<T, std::string>) {
      return value;
    } else if constexpr (kIsList<T>) {
      Json list = Json::array();
      for (const auto& item : value) list.push_back(encode(item));
      return list;
    } else {
      MemberWriter writer;
      members(const_cast<T&>(value), writer);  // The writer only reads.
      return std::move(writer.object);
    }
  }

  template <class T>
  void operator()(const char* key, const T& value, Need need) {
    if constexpr (std::is_scalar_v<T>) {
      if (need == kIfSet && value == T{}) return;
    } else if constexpr (requires { value.empty(); }) {
      if (need == kIfSet && value.empty()) return;
    }
    appendMember(object, key, encode(value));
  }
};

struct MemberReader {
  static constexpr bool kWrites = false;
  const Json& object;

  template <class T>
  static T decode(const Json& json) {
    T value{};
    if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(findName("value", asString(json), namesOf(value)));
    } else if constexpr (std::is_same_v<T, bool>) {
      value = asBool(json);
    } else if constexpr (std::is_floating_point_v<T>) {
      value = static_cast<T>(readNumber(json));
    } else if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(readInteger(json, 0, std::numeric_limits<T>::max()));
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = asString(json);
    } else if constexpr (kIsList<T>) {
      for (const Json& item : asList(json)) value.push_back(decode<typename T::value_type>(item));
    } else {
      const MemberReader reader{json};
      members(value, reader);
    }
    return value;
  }

  template <class T>
  void operator()(const char* key, T& value, Need need) const {
    if (need == kEssential || findMember(object, key) != nullptr) {
      value = readMember(object, key, decode<T>);
    }
  }
};

void writeResultLines(std::ostream& out, const Json& heading, const Report& report,
                      Json (*write)(const Result&)) {
  out << "{\n";
  for (const auto& [key, value] : asObject(heading)) {
    out << '"' << key << "\": " << jsonLine(value) << ",\n";
  }
  out << "\"results\": [";
  const char* separator = "\n";
  for (const Result& result : report.results) {
    out << std::exchange(separator, ",\n") << jsonLine(write(result));
  }
  out << "\n]}\n";
}

Json writeBaselineEntry(const Result& result) {
  MemberWriter member;
  member("case", result.name, kAlways);
  member("file", result.file, kAlways);
  member("backend", result.backend, kAlways);
  member("status", result.status(), kAlways);
  member("occurrence", result.occurrence, kIfSet);
  member("flaky", result.flaky, kIfSet);
  return std::move(member.object);
}

}  // namespace

Json writeHeading(const Report& report) {
  MemberWriter writer{{{"version", kReportVersion}}};
  members(const_cast<Report&>(report), writer);
  return std::move(writer.object);
}

Report readHeading(const Json& json) {
  requireVersion(json, "results", kReportVersion);
  auto report = MemberReader::decode<Report>(json);
  if (report.shard.index < 1 || report.shard.index > report.shard.count) {
    fail(ErrorKind::BadFile, "there is no shard {}/{}", report.shard.index, report.shard.count);
  }
  return report;
}

Json writeResult(const Result& result) { return MemberWriter::encode(result); }
Result readResult(const Json& json) { return MemberReader::decode<Result>(json); }
Json writeDevices(const std::vector<Device>& devices) { return MemberWriter::encode(devices); }

std::vector<Device> readDevices(const Json& json) {
  return MemberReader::decode<std::vector<Device>>(json);
}

void writeJson(std::ostream& out, const Report& report) {
  writeResultLines(out, writeHeading(report), report, writeResult);
}

void writeBaseline(std::ostream& out, const Report& report) {
  const Json heading = {{"version", kReportVersion},
                        {"profile", MemberWriter::encode(report.profile)}};
  writeResultLines(out, heading, report, writeBaselineEntry);
}

Report readReport(const std::filesystem::path& file) {
  std::ifstream text = openFile(file);
  return readAt(file.string(), [&] {
    // A result that cannot be read may be from a newer version, which is the better message.
    std::vector<Result> results;
    std::optional<Error> firstError;
    const Json json = parseJson(text, "results", [&](const Json& item) {
      try {
        if (!firstError) results.push_back(readResult(item));
      } catch (const Error& error) {
        firstError = error.within(fmt::format("results[{}]", results.size()));
      }
    });
    if (findMember(json, "version") == nullptr) requireMember(json, "results");
    Report report = readHeading(json);
    readMember(json, "results", asList);
    if (firstError) throw Error(*firstError);
    report.results = std::move(results);
    for (const Result& result : report.results) {
      if (std::ranges::count(report.backends, result.backend, &BackendRecord::name) == 0) {
        report.backends.push_back({result.backend});
      }
    }
    return report;
  });
}

std::string jsonLine(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace nnconform
