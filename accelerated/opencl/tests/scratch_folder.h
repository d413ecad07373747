#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <gtest/gtest.h>
#include <unistd.h>

namespace nnconform {

/// A folder that does not exist at first, and is removed at the end.
struct ScratchFolder {
  std::filesystem::path path = testing::TempDir() + "opencl-test-" + std::to_string(getpid());

  ~ScratchFolder() { std::filesystem::remove_all(path); }

  std::vector<std::filesystem::path> files() const {
    return {std::filesystem::directory_iterator(path), {}};
  }
};

}  // namespace nnconform
