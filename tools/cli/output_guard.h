#pragma once

// Keeps a command from overwriting its inputs. An input is any regular file that the process opens
// through opset/file.h, so a command need not list the files that its arguments refer to.

#include <filesystem>
#include <string>
#include <vector>

namespace nnconform::cli {

/// From here on, writing a file that has been read throws `BadFile`.
void installOutputGuard();

/// Declares the files that the command will write, so that a conflict is found before any work.
/// Throws `BadFile` if one is not writable, is an input or is another output. Reading one of them
/// later throws too. An empty path is ignored.
void declareOutputs(const std::vector<std::string>& paths);

/// The same for a directory that the command will write files into.
void declareOutputDirectory(const std::filesystem::path& path);

/// Declares an input that is not opened through opset/file.h, such as a shared library.
void declareInput(const std::filesystem::path& path);

/// Lets the command read `path` from here on and still replace it. If it has been read already, it
/// remains an input.
void allowUpdate(const std::filesystem::path& path);

/// Whether two paths name one file, through any links, even if it does not exist yet.
bool isSameFile(const std::filesystem::path& first, const std::filesystem::path& second);

}  // namespace nnconform::cli
