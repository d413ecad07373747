#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>
#include <string_view>

#include "accelerated/opencl/backend.h"
#include "opset/require.h"

namespace nnconform {
namespace {

constexpr std::array<std::string_view, 3> kShapeNames = {"cpu", "gpu", "gpu-vector"};
constexpr std::array<std::string_view, 3> kMatrixUnitNames = {"off", "emulated", "ptx"};
constexpr std::array<std::string_view, 4> kSpecializationNames = {"never", "once", "reused",
                                                                  "always"};

std::string_view environmentValue(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

template <class Enum>
std::optional<Enum> environmentChoice(const char* variable,
                                      std::span<const std::string_view> names) {
  const std::string_view value = environmentValue(variable);
  if (value.empty()) return std::nullopt;
  const auto found = std::ranges::find(names, value);
  if (found == names.end()) {
    fail(ErrorKind::NotSupportedError, "{} is '{}', and must be one of {}", variable, value,
         fmt::join(names, ", "));
  }
  return static_cast<Enum>(found - names.begin());
}

std::filesystem::path usualCacheFolder() {
  if (const char* chosen = std::getenv("NNCONFORM_OPENCL_CACHE")) return chosen;
  const std::filesystem::path caches = environmentValue("XDG_CACHE_HOME");
  if (caches.is_absolute()) return caches / "nnconform/opencl";
  const std::filesystem::path home = environmentValue("HOME");
  return home.empty() ? home : home / ".cache/nnconform/opencl";
}

}  // namespace

OpenClOptions OpenClOptions::fromEnvironment(Specialization usual) {
  return {.shape = environmentChoice<KernelShape>("NNCONFORM_OPENCL_SHAPE", kShapeNames),
          .matrixUnits = environmentChoice<MatrixUnits>("NNCONFORM_OPENCL_MATRIX", kMatrixUnitNames)
                             .value_or(MatrixUnits::Off),
          .specialization =
              environmentChoice<Specialization>("NNCONFORM_OPENCL_SPECIALIZE", kSpecializationNames)
                  .value_or(usual),
          .cacheFolder = usualCacheFolder()};
}

}  // namespace nnconform
