#pragma once

// Graphs and support limits as JSON, for case files and for workers. Keep the text in a `Json`,
// since the order of members is the order of a graph's inputs and outputs.

#include <functional>
#include <memory>
#include <string>

#include "opset/builder.h"
#include "opset/json.h"
#include "opset/limits.h"

namespace nnconform {

/// Reads `{"shape": [...], "dataType": "..."}`. Throws a `TypeError` if WebNN would.
Descriptor readDescriptor(const Json& json);
Json writeDescriptor(const Descriptor& descriptor);

/// Gives a constant's values from its member of "inputs". Null makes it an input of the graph.
using ConstantReader =
    std::function<std::shared_ptr<const Tensor>(const Json& member, const Descriptor& descriptor)>;

/// Builds a case file's "graph" object. Its outputs are the members of "expectedOutputs", or else
/// the results that nothing consumes. Throws a `TypeError` if WebNN would, and `BadFile` if the
/// JSON is not a graph at all.
Graph readGraph(const Json& json, const ConstantReader& readConstant = {});

/// Gives the operand that an argument stands for, as input number `input` of a call.
using OperandReader = std::function<Operand(const Json& argument, std::size_t input)>;

/// Reads the "arguments" of one of a graph's "operators". The call is not yet validated.
Call readCall(const Operator& op, const Json& json, const OperandReader& readOperand);

/// A call's arguments in the specification's order and under its names, one to an object. They are
/// not validated, so that a backend can be asked to refuse them. One that is missing is null.
Json orderedArguments(const Json& call);

/// Gives the "data" of a constant or an input. Null leaves it out.
using DataWriter = std::function<Json(OperandId)>;

/// The inverse of `readGraph`. Options that have their default value are left out. An output whose
/// name cannot be its operand's has an "operand" member that says which it is.
Json writeGraph(const Graph& graph, const DataWriter& writeData = {});

/// The value of an option, as a case file has it. Null for an optional list that is not given.
Json writeField(const Field& field);

/// In the shape of `opSupportLimits()`. Reading skips operators and data types that are unknown.
SupportLimits readLimits(const Json& json);
Json writeLimits(const SupportLimits& limits);

}  // namespace nnconform
