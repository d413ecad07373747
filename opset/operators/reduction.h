#pragma once

#include "opset/options.h"

namespace nnconform {

struct ReduceOptions {
  std::optional<Ints> axes = std::nullopt;
  bool keepDimensions = false;

  /// The axes to reduce, which default to all.
  Ints axesFor(std::int64_t rank) const { return axes.value_or(axisRange(0, rank)); }

  std::vector<Field> fields() { return {{"axes", &axes}, {"keepDimensions", &keepDimensions}}; }
};

struct ArgMinMaxOptions {
  std::int64_t axis = 0;
  bool keepDimensions = false;
  DataType outputDataType = DataType::Int32;

  std::vector<Field> fields() {
    return {{"axis", &axis, Field::kParameter},
            {"keepDimensions", &keepDimensions},
            {"outputDataType", Choice(outputDataType, kDataTypeNames)}};
  }
};

struct CumulativeSumOptions {
  std::int64_t axis = 0;
  bool exclusive = false;
  bool reversed = false;

  std::vector<Field> fields() {
    return {{"axis", &axis, Field::kParameter}, {"exclusive", &exclusive}, {"reversed", &reversed}};
  }
};

}  // namespace nnconform
