#include <algorithm>

#include "opset/graph_json.h"

namespace nnconform {
namespace {

TensorLimits readTensorLimits(const Json& json) {
  TensorLimits limits;
  for (const Json& type : readMember(json, "dataTypes", asList)) {
    if (std::ranges::count(kDataTypeNames, asString(type)) == 0) continue;
    limits.dataTypes = limits.dataTypes | DataTypeSet{parseDataType(asString(type))};
  }
  const auto readRank = [](const Json& rank) { return readInteger(rank, 0, UINT32_MAX); };
  readOptional(json, "rankRange", limits.ranks, [&](const Json& range) {
    return RankRange{readMember(range, "min", readRank),
                     std::min<std::int64_t>(readMember(range, "max", readRank), kMaxRank)};
  });
  return limits;
}

Json writeTensorLimits(const TensorLimits& limits) {
  return {{"dataTypes", limits.dataTypes.names()},
          {"rankRange", {{"min", limits.ranks.min}, {"max", limits.ranks.max}}}};
}

SupportLimits::OperandLimits readOperandLimits(const Json& json) {
  SupportLimits::OperandLimits operands;
  for (const auto& member : asObject(json)) {
    operands[member.first] = readMember(json, member.first, readTensorLimits);
  }
  return operands;
}

}  // namespace

SupportLimits readLimits(const Json& json) {
  SupportLimits limits;
  readOptional(json, "preferredInputLayout", limits.preferredInputLayout, [](const Json& layout) {
    return asString(layout) == name(InputLayout::Nhwc) ? InputLayout::Nhwc : InputLayout::Nchw;
  });
  readOptional(json, "maxTensorByteLength", limits.maxTensorByteLength, [](const Json& length) {
    return static_cast<std::int64_t>(castNumber(readNumber(length), DataType::Int64));
  });
  if (findMember(json, "notes") != nullptr) {
    for (const Json& note : readMember(json, "notes", asList)) {
      limits.notes.push_back(asString(note));
    }
  }
  readOptional(json, "input", limits.input, readTensorLimits);
  readOptional(json, "constant", limits.constant, readTensorLimits);
  readOptional(json, "output", limits.output, readTensorLimits);
  for (const Operator& op : allOperators()) {
    if (findMember(json, op.name) == nullptr) continue;
    limits.operators.emplace(op.name, readMember(json, op.name, readOperandLimits));
  }
  return limits;
}

Json writeLimits(const SupportLimits& limits) {
  Json json = {{"preferredInputLayout", name(limits.preferredInputLayout)},
               {"maxTensorByteLength", limits.maxTensorByteLength},
               {"input", writeTensorLimits(limits.input)},
               {"constant", writeTensorLimits(limits.constant)},
               {"output", writeTensorLimits(limits.output)}};
  if (!limits.notes.empty()) appendMember(json, "notes", limits.notes);
  for (const auto& [op, operands] : limits.operators) {
    Json members = Json::object();
    for (const auto& [operand, tensor] : operands) {
      appendMember(members, operand, writeTensorLimits(tensor));
    }
    appendMember(json, op, std::move(members));
  }
  return json;
}

}  // namespace nnconform
