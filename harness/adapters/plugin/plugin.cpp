#include "harness/adapters/plugin/plugin.h"

#include <algorithm>
#include <deque>

#include <dlfcn.h>

#include "harness/adapters/plugin/nnconform_plugin.h"
#include "harness/run/protocol.h"
#include "opset/graph_json.h"
#include "opset/require.h"
#include "reports/report_json.h"

namespace nnconform {
namespace {

/// A copy of a graph, and the C view of it.
class GraphInC {
 public:
  explicit GraphInC(Graph graph) : graph_(std::move(graph)) {
    std::vector<NnconformOperand> operands;
    for (const OperandInfo& operand : graph_.operands) {
      const Descriptor& descriptor = operand.descriptor;
      operands.push_back({keep(name(descriptor.dataType)), descriptor.shape.size(),
                          descriptor.shape.data(), static_cast<size_t>(descriptor.elementCount()),
                          static_cast<size_t>(descriptor.byteLength()),
                          operand.constant ? operand.constant->bytes().data() : nullptr});
    }
    std::vector<NnconformOperator> operators;
    operators.reserve(graph_.nodes.size());
    for (Node& node : graph_.nodes) operators.push_back(convert(node));
    view_ = {operands.size(),       keep(operands),         operators.size(),
             keep(operators),       graph_.inputs.size(),   convert(graph_.inputs),
             graph_.outputs.size(), convert(graph_.outputs)};
  }
  GraphInC(const GraphInC&) = delete;
  GraphInC& operator=(const GraphInC&) = delete;

  const NnconformGraph& view() const { return view_; }

 private:
  template <class T>
  const T* keep(const std::vector<T>& items) {
    const auto copy = std::make_shared<const std::vector<T>>(items);
    arrays_.push_back(copy);
    return copy->data();
  }
  const char* keep(std::string_view text) { return strings_.emplace_back(text).c_str(); }

  const std::int32_t* convert(const std::vector<Port>& ports) {
    std::vector<std::int32_t> ids(ports.size());
    std::ranges::transform(ports, ids.begin(), &Port::operand);
    return keep(ids);
  }

  NnconformOption convert(const Field& field, const Json& value) {
    const bool isChoice = std::holds_alternative<Choice>(field.value);
    std::vector<double> numbers;
    if (!isChoice && !std::holds_alternative<std::vector<Activation>*>(field.value)) {
      // Iterating over a value that is not a list visits it once.
      for (const Json& item : value) {
        numbers.push_back(static_cast<double>(item.is_boolean() ? asBool(item) : readNumber(item)));
      }
    }
    return {keep(field.name), keep(jsonLine(value)), isChoice ? keep(asString(value)) : nullptr,
            numbers.size(), keep(numbers)};
  }

  NnconformOperator convert(Node& node) {
    std::vector<const char*> names(node.inputs.size());
    for (std::size_t i = 0; i < names.size(); ++i) names[i] = keep(node.op->input(i).name);
    std::vector<NnconformOption> options;
    for (const Field& field : node.options.fields()) {
      const Json value = writeField(field);
      if (!value.is_null()) options.push_back(convert(field, value));
    }
    return {keep(node.op->name), node.inputs.size(),  keep(names),    node.inputs.data(),
            node.outputs.size(), node.outputs.data(), options.size(), keep(options)};
  }

  Graph graph_;
  std::deque<std::string> strings_;
  std::vector<std::shared_ptr<const void>> arrays_;
  NnconformGraph view_{};
};

/// Host memory with a margin after it, in which a write past the end shows.
class GuardedBuffer : public Buffer {
 public:
  explicit GuardedBuffer(std::size_t size) : bytes_(size + kMargin) {
    std::ranges::fill(std::span(bytes_).last(kMargin), kUnwrittenByte);
  }

  void write(std::span<const std::byte> bytes) override { std::ranges::copy(bytes, data()); }
  void read(std::span<std::byte> bytes) override {
    std::copy_n(data(), bytes.size(), bytes.data());
  }

  std::byte* data() { return bytes_.data(); }
  bool overran() const {
    return std::ranges::count(std::span(bytes_).last(kMargin), kUnwrittenByte) != kMargin;
  }

 private:
  static constexpr std::ptrdiff_t kMargin = 64;  // The widest vector store.

  std::vector<std::byte> bytes_;
};

class PluginGraph : public Executable {
 public:
  PluginGraph(const NnconformPlugin& plugin, const Graph& graph, std::vector<Device> devices)
      : plugin_(plugin), graph_(graph), devices_(std::move(devices)) {
    check(plugin_.compile(&graph_.view(), &compiled_));
  }
  ~PluginGraph() override {
    if (plugin_.release != nullptr) plugin_.release(compiled_);
  }

  void dispatch(std::span<Buffer* const> inputs, std::span<Buffer* const> outputs) override {
    const auto addresses = [](std::span<Buffer* const> buffers) {
      std::vector<void*> list;
      for (Buffer* buffer : buffers) list.push_back(static_cast<GuardedBuffer*>(buffer)->data());
      return list;
    };
    check(plugin_.dispatch(compiled_, addresses(inputs).data(), addresses(outputs).data()));
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!static_cast<GuardedBuffer*>(outputs[i])->overran()) continue;
      fail(ErrorKind::OperationError, "the plugin wrote past the end of output {}", i);
    }
  }

  std::vector<Device> devices() const override {
    const char* const list = plugin_.devices != nullptr ? plugin_.devices(compiled_) : nullptr;
    if (list != nullptr) return readDevices(parseJson(list));
    return devices_.size() == 1 ? devices_ : std::vector<Device>();
  }

 private:
  static void check(const char* error) {
    if (error != nullptr) throw Error(ErrorKind::OperationError, error);
  }

  const NnconformPlugin& plugin_;
  GraphInC graph_;
  std::vector<Device> devices_;
  void* compiled_ = nullptr;
};

class PluginBackend : public Backend {
 public:
  explicit PluginBackend(const NnconformPlugin& plugin)
      : plugin_(plugin), info_(readAt("its description", [&] {
          return readBackendInfo(parseJson(plugin.description));
        })) {
    info_.validates = false;
  }

  const BackendInfo& info() const override { return info_; }

  std::unique_ptr<Executable> compile(const Graph& graph) override {
    return std::make_unique<PluginGraph>(plugin_, graph, info_.devices);
  }

  std::unique_ptr<Buffer> allocate(const Descriptor& descriptor) override {
    return std::make_unique<GuardedBuffer>(descriptor.byteLength());
  }

 private:
  const NnconformPlugin& plugin_;
  BackendInfo info_;
};

}  // namespace

std::unique_ptr<Backend> makePluginBackend(const std::filesystem::path& library) {
  // The loader would not look in the working directory for a bare name.
  const std::filesystem::path path = exists(library) ? absolute(library) : library;
  void* const handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const entry = handle != nullptr ? dlsym(handle, "nnconformPlugin") : nullptr;
  if (entry == nullptr) throw Error(ErrorKind::NotSupportedError, dlerror());
  const NnconformPlugin* const plugin = reinterpret_cast<decltype(&nnconformPlugin)>(entry)();
  if (plugin == nullptr) fail(ErrorKind::NotSupportedError, "the plugin has no device");
  if (plugin->version != NNCONFORM_PLUGIN_VERSION) {
    fail(ErrorKind::NotSupportedError,
         "the plugin has interface version {}, and this nnconform has {}", plugin->version,
         NNCONFORM_PLUGIN_VERSION);
  }
  if (plugin->description == nullptr || plugin->compile == nullptr || plugin->dispatch == nullptr) {
    fail(ErrorKind::NotSupportedError, "the plugin lacks its description, compile or dispatch");
  }
  return std::make_unique<PluginBackend>(*plugin);
}

}  // namespace nnconform
