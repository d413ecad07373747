#pragma once

// What each family of operators provides, and the vocabulary that it describes them in.

#include <string_view>
#include <vector>

#include "opset/expression.h"
#include "opset/require.h"

namespace nnconform {

std::vector<Operator> activationOperators();
std::vector<Operator> convolutionOperators();
std::vector<Operator> elementwiseOperators();
std::vector<Operator> indexingOperators();
std::vector<Operator> matrixOperators();
std::vector<Operator> movementOperators();
std::vector<Operator> normalizationOperators();
std::vector<Operator> poolingOperators();
std::vector<Operator> quantizationOperators();
std::vector<Operator> recurrentOperators();
std::vector<Operator> reductionOperators();
std::vector<Operator> resampleOperators();

using Descriptors = std::vector<Descriptor>;

/// The data types that an operand allows, and those that an implementation must support.
struct Types {
  DataTypeSet allowed;
  DataTypeSet required;
};

inline constexpr Types kFloatTypes = {kFloats, kFloats};
inline constexpr Types kBooleanTypes = {{DataType::Uint8}, {DataType::Uint8}};
inline constexpr Types kAnyRequiringFloats = {kAnyType, kFloats};
inline constexpr Types kAnyRequiringInt32 = {kAnyType, kFloatsAndInt32};
inline constexpr Types kAnyRequiringBytes = {kAnyType, kFloatsAndInt32 | kEightBitIntegers};
inline constexpr DataTypeSet kSignedTypes =
    kFloatsAndInt32 | DataTypeSet{DataType::Int64, DataType::Int8};

constexpr RankRange rank(std::int64_t only) { return {only, only}; }
constexpr RankRange rankFrom(std::int64_t least) { return {least, kMaxRank}; }

/// A table row. The required ranks are the allowed ones up to 5.
OperandSpec operand(std::string_view name, Types types, RankRange ranks = {});
/// Marks a row whose data type must be that of input number `other`.
OperandSpec sameType(OperandSpec spec, std::size_t other = 0);
/// An operand in the `options` dictionary, of the first input's float type.
OperandSpec optionalFloat(std::string_view name, RankRange ranks);

/// An operator of one input, whose output has the same limits.
Operator unary(std::string_view name, Types types, RankRange ranks, Options defaults,
               decltype(Operator::infer) infer, decltype(Operator::decompose) decompose = nullptr);

Descriptors likeInput(const Call& call);

/// The shape that both broadcast to.
Shape broadcast(const Shape& a, const Shape& b);
void requireBroadcastsTo(std::string_view name, const Shape& from, const Shape& to);
/// Checks the shape of input number `index`, if it was given.
void requireShape(const Call& call, std::size_t index, const Shape& shape);
void requireAxis(std::int64_t axis, std::int64_t rank);
/// In range, and with no repeats.
void requireAxes(std::string_view name, const Ints& axes, std::int64_t rank);
void requireLength(std::string_view name, const Ints& list, std::int64_t length);
/// Of that length, and with no zeros.
void requirePositive(std::string_view name, const Ints& list, std::int64_t length);

}  // namespace nnconform
