#pragma once

#include "opset/options.h"

namespace nnconform {

struct CastOptions {
  DataType dataType = DataType::Float32;

  std::vector<Field> fields() {
    return {{"dataType", Choice(dataType, kDataTypeNames), Field::kParameter}};
  }
};

}  // namespace nnconform
