#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "opset/graph.h"
#include "opset/json.h"

namespace nnconform {

inline constexpr int kClaimVersion = 1;

/// The part of WebNN that a device says it implements. docs/vendors.md describes the file.
class Claim {
 public:
  /// Throws `BadFile`.
  explicit Claim(const Json& json);
  static Claim read(const std::filesystem::path& file);

  /// Why a graph lies outside the claim, or nothing if it lies within.
  std::optional<std::string> whyUnclaimed(const Graph& graph) const;
  bool claims(const std::string& op) const { return operators_.contains(op); }

  const std::string& digest() const { return digest_; }

  /// Bounds on each operand of an operator or group.
  struct Bounds {
    DataTypeSet dataTypes = kAnyType | kFourBitIntegers;
    std::int64_t minRank = 0;
    std::int64_t maxRank = kMaxRank;
    std::int64_t maxDimension = kMaxDimension;
    std::int64_t maxElements = kMaxDimension;
  };

 private:
  std::map<std::string, Bounds> operators_;
  /// By the operators between dequantizeLinear and quantizeLinear, such as "conv2d+relu".
  std::map<std::string, Bounds> groups_;
  std::string digest_;
};

}  // namespace nnconform
