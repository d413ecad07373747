#include "harness/run/journal.h"

#include <cerrno>
#include <cstring>

#include "opset/file.h"
#include "opset/require.h"
#include "reports/merge.h"
#include "reports/report_json.h"

namespace nnconform {
namespace {

Report readJournal(const std::filesystem::path& path) {
  std::ifstream stream = openFile(path);
  return readAt(path.string(), [&] {
    std::string line;
    std::getline(stream, line);
    Report report = readHeading(parseJson(line));
    // A last line with no end was being written when the run died.
    while (std::getline(stream, line) && !stream.eof()) {
      report.results.push_back(readResult(parseJson(line)));
    }
    return report;
  });
}

}  // namespace

Journal::Journal(const std::filesystem::path& resultsFile, const Report& report)
    : path_(getPath(resultsFile)) {
  writeFile(path_, [&](std::ostream& out) {
    out << jsonLine(writeHeading(report)) << '\n';
    for (const Result& result : report.results) out << jsonLine(writeResult(result)) << '\n';
  });
  stream_.open(path_, std::ios::app | std::ios::binary);
}

void Journal::add(const Result& result) {
  if (!(stream_ << jsonLine(writeResult(result)) << '\n' << std::flush)) {
    fail(ErrorKind::BadFile, "cannot write {}: {}", path_.string(), std::strerror(errno));
  }
}

void Journal::discard() { std::filesystem::remove(path_); }

std::filesystem::path Journal::getPath(std::filesystem::path resultsFile) {
  return resultsFile += ".partial";
}

std::vector<Result> Journal::recover(const std::filesystem::path& resultsFile,
                                     const Report& report) {
  const bool hasJournal = std::filesystem::exists(getPath(resultsFile));
  if (!hasJournal && !std::filesystem::exists(resultsFile)) return {};
  Report earlier = hasJournal ? readJournal(getPath(resultsFile)) : readReport(resultsFile);
  readAt("cannot resume from " + resultsFile.string(), [&] {
    if (!hasJournal && earlier.complete) {
      fail(ErrorKind::BadFile, "that run is finished; omit --resume to run every case again");
    }
    requireSameRun(report, earlier);
    if (earlier.shard != report.shard) {
      fail(ErrorKind::BadFile, "it is of shard {}/{}", earlier.shard.index, earlier.shard.count);
    }
  });
  // What that attempt's baseline excused is for this attempt's to say.
  for (Result& result : earlier.results) result.change = Change::None;
  return std::move(earlier.results);
}

}  // namespace nnconform
