#include <algorithm>
#include <exception>
#include <fstream>
#include <sstream>

#include "opset/file.h"
#include "opset/graph_json.h"
#include "opset/require.h"
#include "testcases/case_file.h"
#include "testcases/case_table.h"
#include "testcases/model_case.h"
#include "testcases/random.h"
#include "testcases/tensor_data.h"

namespace nnconform {
namespace {

/// A case without its tensors. Until they are made, its constants are inputs of the graph.
struct CasePlan {
  struct Input {
    TensorSource source;
    bool isConstant = false;
  };

  Case skeleton;
  std::vector<Input> inputs;           ///< In the order of the skeleton's.
  std::vector<TensorSource> expected;  ///< In the order of the outputs, or empty.
  std::vector<std::filesystem::path> dataFiles;

  bool runs() const {
    return std::ranges::all_of(inputs, [](const Input& input) { return input.source != nullptr; });
  }
};

Case materialize(const CasePlan& plan) {
  Case result = plan.skeleton;
  std::vector<Tensor> inputs;
  const std::vector<Port> ports = std::exchange(result.graph.inputs, {});
  const bool runs = plan.runs();
  for (std::size_t i = 0; i < ports.size(); ++i) {
    const auto& [source, isConstant] = plan.inputs[i];
    if (isConstant && source) {
      result.graph.operands[ports[i].operand].constant = std::make_shared<const Tensor>(source());
    } else {
      result.graph.inputs.push_back(ports[i]);
      if (runs) inputs.push_back(source());
    }
  }
  if (runs) result.inputs = std::move(inputs);
  for (std::size_t i = 0; i < plan.expected.size(); ++i) {
    if (plan.expected[i]) result.expected[i].values = plan.expected[i]();
  }
  return result;
}

/// A null value means equality, as in WPT.
Tolerance readTolerance(const Json& json) {
  rejectMisspeltKeys(json, {"metricType", "value"});
  Tolerance tolerance;
  readOptional(json, "metricType", tolerance.metric, [](const Json& metric) {
    if (asString(metric) == "ULP") return Tolerance::kUlp;
    if (asString(metric) == "ATOL") return Tolerance::kAbsolute;
    fail(ErrorKind::BadFile, R"(found {}, and expected "ULP" or "ATOL")", excerpt(metric));
  });
  readOptional(json, "value", tolerance.value, [](const Json& value) {
    if (readNumber(value) >= 0) return static_cast<double>(readNumber(value));
    fail(ErrorKind::BadFile, "found {}, and expected 0 or more", excerpt(value));
  });
  return tolerance;
}

Scenario readScenario(const Json& json) {
  return static_cast<Scenario>(findName("scenario", asString(json), kScenarioNames));
}

bool readExpectedError(const Json& json) {
  if (asString(json) == name(ErrorKind::TypeError)) return true;
  fail(ErrorKind::BadFile, "found {}, and only \"TypeError\" is known", excerpt(json));
}

/// A case that could run but for one operand's data is a mistake, and must not pass as built.
void requireAllOrNoData(const CasePlan& plan) {
  const auto& inputs = plan.inputs;
  const auto lacking = std::ranges::find_if(inputs, [](auto& input) { return !input.source; });
  const auto fed =
      std::ranges::find_if(inputs, [](auto& input) { return input.source && !input.isConstant; });
  if (lacking == inputs.end() || fed == inputs.end()) return;
  const std::vector<Port>& ports = plan.skeleton.graph.inputs;
  fail(ErrorKind::BadFile, "inputs.{}: \"data\" is missing, although {} has it",
       ports[lacking - inputs.begin()].name, ports[fed - inputs.begin()].name);
}

void planData(CasePlan& plan, const Json& graph, const std::filesystem::path& folder) {
  const auto readData = [&](const std::string& name, const Json& json, const Descriptor& of) {
    TensorSource source;
    readOptional(json, "data", source, [&](const Json& data) {
      return readTensorData(data, of, folder, seedFrom(name, seedFrom(plan.skeleton.name)),
                            plan.dataFiles);
    });
    return source;
  };
  // The graph's inputs are those of the file that are used, in the same order.
  const std::vector<Port>& used = plan.skeleton.graph.inputs;
  for (const auto& member : readMember(graph, "inputs", asObject)) {
    readAt("inputs." + member.first, [&] {
      const Json& json = member.second;
      CasePlan::Input input{
          readData(member.first, json, readMember(json, "descriptor", readDescriptor))};
      readOptional(json, "constant", input.isConstant, asBool);
      if (plan.inputs.size() < used.size() && used[plan.inputs.size()].name == member.first) {
        plan.inputs.push_back(std::move(input));
      }
    });
  }
  requireAllOrNoData(plan);
  if (findMember(graph, "expectedOutputs") == nullptr) return;
  for (const auto& member : readMember(graph, "expectedOutputs", asObject)) {
    readAt("expectedOutputs." + member.first, [&] {
      const Json& json = member.second;
      rejectMisspeltKeys(json, {"data", "descriptor", "operand"});
      const Graph& built = plan.skeleton.graph;
      const Descriptor& right = built.descriptor(built.outputs[plan.expected.size()].operand);
      Descriptor descriptor = right;
      readOptional(json, "descriptor", descriptor, readDescriptor);
      TensorSource source = readData(member.first, json, descriptor);
      // Values of another shape are never compared, and could be of any size.
      plan.expected.push_back(descriptor == right ? std::move(source) : nullptr);
      plan.skeleton.expected.push_back({std::move(descriptor)});
    });
  }
}

/// A case that is only built may describe operands of any size, since it holds only what has data.
std::int64_t bytesWithData(const CasePlan& plan) {
  const Graph& graph = plan.skeleton.graph;
  std::int64_t bytes = 0;
  for (std::size_t i = 0; i < plan.inputs.size(); ++i) {
    if (plan.inputs[i].source) bytes += graph.descriptor(graph.inputs[i].operand).byteLength();
  }
  for (std::size_t i = 0; i < plan.expected.size(); ++i) {
    if (plan.expected[i]) bytes += plan.skeleton.expected[i].descriptor.byteLength();
  }
  return bytes;
}

void requireFewEnoughOperators(const Json& graph) {
  const std::size_t count = readMember(graph, "operators", asList).size();
  if (count <= kMaxOperators) return;
  fail(ErrorKind::BadFile, "the graph has {} operators, and the limit is {}", count, kMaxOperators);
}

void addOperator(CaseEntry& entry, std::string_view op) {
  if (std::ranges::count(entry.operators, op) == 0) entry.operators.emplace_back(op);
}

/// What can be told of a graph that does not build.
void describeInvalidGraph(CaseEntry& entry, const Json& graph) {
  for (const Json& call : readMember(graph, "operators", asList)) {
    addOperator(entry, findOperator(readMember(call, "name", asString)).name);
  }
  for (const auto& input : readMember(graph, "inputs", asObject)) {
    const std::string& type =
        readMember(requireMember(input.second, "descriptor"), "dataType", asString);
    if (std::ranges::count(kDataTypeNames, type) == 0) continue;
    entry.dataTypes = entry.dataTypes | DataTypeSet{parseDataType(type)};
  }
}

void readCaseBody(CaseEntry& entry, const Json& test, const std::filesystem::path& folder) {
  rejectMisspeltKeys(test, {"name", "graph", "tolerance", "expectedError", "scenario"});
  const auto plan = std::make_shared<CasePlan>();
  plan->skeleton.name = entry.name;
  readOptional(test, "expectedError", entry.expectedError, readExpectedError);
  readOptional(test, "tolerance", plan->skeleton.tolerance, readTolerance);
  readOptional(test, "scenario", plan->skeleton.scenario, readScenario);
  if (entry.expectedError) entry.source = test.dump();
  const Json& graph = requireMember(test, "graph");
  requireFewEnoughOperators(graph);
  try {
    plan->skeleton.graph = readGraph(graph);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::TypeError) throw;
    describeInvalidGraph(entry, graph);
    entry.source = test.dump();
    entry.load = [error]() -> Case { throw Error(error); };
    return;
  }
  describeGraph(entry, plan->skeleton.graph);
  planData(*plan, graph, folder);
  if (!plan->runs()) {
    entry.bytes = bytesWithData(*plan);
    entry.liveElements = 0;
  }
  entry.dataFiles = std::move(plan->dataFiles);
  entry.load = [plan] { return materialize(*plan); };
}

CaseEntry readCase(const Json& test, const std::filesystem::path& file) {
  CaseEntry entry{readMember(test, "name", asString), file.string()};
  try {
    readCaseBody(entry, test, file.parent_path());
  } catch (const Error& error) {
    throw error.within(excerpt(entry.name));
  }
  return entry;
}

/// Carries what a visitor throws past the handlers that would blame the file for it.
struct VisitorFailure {
  std::exception_ptr cause;
};

void readTests(std::istream& text, const std::filesystem::path& file, std::string_view prefix,
               const CaseVisitor& visit) {
  TableExpander tables;
  std::size_t index = 0;
  // A newer version explains a bad test better than the test does, and may stand last in the file.
  std::optional<Error> firstError;
  const auto add = [&](const Json& test) {
    if (!readMember(test, "name", asString).starts_with(prefix)) return;
    CaseEntry entry = readCase(test, file);
    try {
      visit(std::move(entry));
    } catch (...) {
      throw VisitorFailure{std::current_exception()};
    }
  };
  const Json rest = parseJson(text, "tests", [&](const Json& test) {
    if (firstError) return;
    try {
      findMember(test, "with") != nullptr ? tables.expand(test, prefix, add) : add(test);
    } catch (const Error& error) {
      firstError = error.within(fmt::format("tests[{}]", index));
    }
    ++index;
  });
  if (findMember(rest, "version") != nullptr) {
    requireVersion(rest, "case file", kCaseFileVersion);
  }
  readMember(rest, "tests", asList);
  if (firstError) throw Error(*firstError);
}

void readStream(std::istream& text, const std::filesystem::path& file, std::string_view prefix,
                const CaseVisitor& visit) {
  try {
    readTests(text, file, prefix, visit);
  } catch (const VisitorFailure& failure) {
    std::rethrow_exception(failure.cause);
  } catch (const std::runtime_error& error) {
    fail(ErrorKind::BadFile, "{}: {}", file.string(), error.what());
  }
}

/// Walks backwards, so a result comes alive at its last reader and ends where it is computed.
std::int64_t mostLiveElements(const Graph& graph) {
  std::vector<std::int64_t> unseen(graph.operands.size());
  for (const Node& node : graph.nodes) {
    for (const OperandId id : node.outputs) unseen[id] = graph.descriptor(id).elementCount();
  }
  std::int64_t live = 0;
  std::int64_t most = 0;
  const auto need = [&](OperandId id) { live += id == kAbsent ? 0 : std::exchange(unseen[id], 0); };
  for (const Port& port : graph.outputs) need(port.operand);
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    std::ranges::for_each(node->outputs, need);
    std::ranges::for_each(node->inputs, need);
    most = std::max(most, live);
    for (const OperandId id : node->outputs) live -= graph.descriptor(id).elementCount();
  }
  return most;
}

}  // namespace

void describeGraph(CaseEntry& entry, const Graph& graph) {
  for (const Node& node : graph.nodes) addOperator(entry, node.op->name);
  for (const OperandInfo& operand : graph.operands) {
    entry.dataTypes = entry.dataTypes | DataTypeSet{operand.descriptor.dataType};
    entry.elements = std::max(entry.elements, operand.descriptor.elementCount());
    entry.bytes += operand.descriptor.byteLength();
  }
  entry.liveElements = mostLiveElements(graph);
}

void readCaseFile(const std::filesystem::path& file, const CaseVisitor& visit) {
  std::ifstream text = openFile(file, kMaxFileBytes);
  readStream(text, file, {}, visit);
}

std::vector<CaseEntry> readCaseFile(const std::filesystem::path& file) {
  if (isModel(file)) return readModelCases(file);
  std::vector<CaseEntry> entries;
  readCaseFile(file, [&](CaseEntry entry) { entries.push_back(std::move(entry)); });
  return entries;
}

std::vector<CaseEntry> readCases(std::string_view text, const std::filesystem::path& file,
                                 std::string_view prefix) {
  std::istringstream stream{std::string(text)};
  std::vector<CaseEntry> entries;
  readStream(stream, file, prefix, [&](CaseEntry entry) { entries.push_back(std::move(entry)); });
  return entries;
}

}  // namespace nnconform
