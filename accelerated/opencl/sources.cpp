#include "accelerated/opencl/sources.h"

#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "accelerated/compiler/compile.h"

namespace nnconform::opencl {
namespace {

// clang-format off
constexpr std::string_view kVectorsText =
#include "embedded/vectors.cl.inc"
;
constexpr std::string_view kArithmeticText =
#include "embedded/arithmetic.cl.inc"
;
constexpr std::string_view kMemoryText =
#include "embedded/memory.cl.inc"
;
constexpr std::string_view kTailText =
#include "embedded/tail.cl.inc"
;
constexpr std::string_view kMapText =
#include "embedded/map.cl.inc"
;
constexpr std::string_view kTransposeText =
#include "embedded/transpose.cl.inc"
;
constexpr std::string_view kInterpreterText =
#include "embedded/interpreter.cl.inc"
;
constexpr std::string_view kLinesText =
#include "embedded/lines.cl.inc"
;
constexpr std::string_view kReduceText =
#include "embedded/reduce.cl.inc"
;
constexpr std::string_view kMultiplyLinesText =
#include "embedded/multiply_lines.cl.inc"
;
constexpr std::string_view kNormalizeText =
#include "embedded/normalize.cl.inc"
;
constexpr std::string_view kScanText =
#include "embedded/scan.cl.inc"
;
constexpr std::string_view kSweepText =
#include "embedded/sweep.cl.inc"
;
constexpr std::string_view kWindowText =
#include "embedded/window.cl.inc"
;
constexpr std::string_view kStencilText =
#include "embedded/stencil.cl.inc"
;
constexpr std::string_view kResampleText =
#include "embedded/resample.cl.inc"
;
constexpr std::string_view kIndexingText =
#include "embedded/indexing.cl.inc"
;
constexpr std::string_view kGatherText =
#include "embedded/gather.cl.inc"
;
constexpr std::string_view kScatterText =
#include "embedded/scatter.cl.inc"
;
constexpr std::string_view kProductText =
#include "embedded/product.cl.inc"
;
constexpr std::string_view kProductCpuText =
#include "embedded/product_cpu.cl.inc"
;
constexpr std::string_view kProductGpuText =
#include "embedded/product_gpu.cl.inc"
;
constexpr std::string_view kProductStoreText =
#include "embedded/product_store.cl.inc"
;
constexpr std::string_view kMatrixTileText =
#include "embedded/matrix_tile.cl.inc"
;
constexpr std::string_view kProductMatrixText =
#include "embedded/product_matrix.cl.inc"
;
// clang-format on

std::vector<std::string_view> filesOf(Kernel kernel) {
  switch (kernel) {
    case Kernel::Interpreter:
      return {kInterpreterText};
    case Kernel::Map:
      return {kTailText, kMapText};
    case Kernel::Transpose:
      return {kTailText, kTransposeText};
    case Kernel::Reduce:
      return {kTailText, kLinesText, kReduceText};
    case Kernel::MultiplyLines:
      return {kTailText, kLinesText, kMultiplyLinesText};
    case Kernel::Normalize:
      return {kTailText, kLinesText, kNormalizeText};
    case Kernel::Scan:
      return {kTailText, kLinesText, kScanText};
    case Kernel::Stencil:
      return {kTailText, kWindowText, kStencilText, kSweepText};
    case Kernel::Resample:
      return {kTailText, kResampleText, kSweepText};
    case Kernel::Gather:
      return {kTailText, kIndexingText, kGatherText, kSweepText};
    case Kernel::Scatter:
      return {kIndexingText, kScatterText};
    case Kernel::ProductCpu:
      return {kTailText, kWindowText, kProductText, kProductCpuText};
    case Kernel::ProductGpu:
      return {kTailText, kWindowText, kProductText, kProductStoreText, kProductGpuText};
    case Kernel::ProductMatrix:
      return {kTailText,         kWindowText,     kProductText,
              kProductStoreText, kMatrixTileText, kProductMatrixText};
  }
  return {};
}

}  // namespace

std::string sourceOf(const Launch& launch) {
  return fmt::format("{}\n#define MAX_RANK {}\n#define MAX_VIEW_RANK {}\n{}{}{}{}{}",
                     launch.definitions, kMaxRank, compiler::kMaxViewRank, kVectorsText,
                     kArithmeticText, compiler::functionSource(), kMemoryText,
                     fmt::join(filesOf(launch.kernel), ""));
}

}  // namespace nnconform::opencl
