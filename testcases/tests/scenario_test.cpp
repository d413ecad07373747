// Each scenario of the built-in suite catches the fault that it is there for, which plain use
// misses.

#include "testcases/scenario.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "reference/reference.h"
#include "testcases/advertised_limits.h"
#include "testcases/case_file.h"

namespace nnconform {
namespace {

enum class Flaw : std::uint8_t {
  None,
  LateDispatch,
  LateCopy,
  DirtyMemory,
  DropsWork,
  SpoilsInputs,
  ReordersWork
};

/// Queues each dispatch until a read, as a GPU would.
class QueueingBackend final : public Backend {
 public:
  explicit QueueingBackend(Flaw flaw) : flaw_(flaw) {}

  const BackendInfo& info() const override { return info_; }
  std::unique_ptr<Executable> compile(const Graph& graph) override {
    return std::make_unique<Program>(*this, graph);
  }
  std::unique_ptr<Buffer> allocate(const Descriptor& descriptor) override {
    auto buffer = std::make_unique<Memory>(*this, descriptor);
    if (flaw_ == Flaw::DirtyMemory) std::ranges::fill(buffer->values->bytes(), std::byte{0x40});
    return buffer;
  }
  void finish() override {
    for (const auto& task : std::exchange(queue_, {})) task();
  }

 private:
  struct Memory final : Buffer {
    Memory(QueueingBackend& backend, const Descriptor& descriptor)
        : owner(backend), values(std::make_shared<Tensor>(descriptor)) {}

    void write(std::span<const std::byte> bytes) override {
      if (owner.flaw_ != Flaw::LateDispatch) owner.finish();
      std::ranges::copy(bytes, values->bytes().begin());
      // The marker that outputs are filled with is a temporary, which cannot be read later.
      if (owner.flaw_ != Flaw::LateCopy || bytes[1] == kUnwrittenByte) return;
      lent = bytes;
    }
    void read(std::span<std::byte> bytes) override {
      owner.finish();
      std::ranges::copy(values->bytes(), bytes.begin());
    }

    QueueingBackend& owner;
    std::shared_ptr<Tensor> values;
    std::span<const std::byte> lent;
  };

  struct Program final : Executable {
    Program(QueueingBackend& backend, Graph compiled)
        : owner(backend), graph(std::move(compiled)) {}
    ~Program() override {
      if (owner.flaw_ == Flaw::DropsWork) owner.queue_.clear();
    }

    static std::vector<std::shared_ptr<Tensor>> valuesOf(std::span<Buffer* const> buffers) {
      std::vector<std::shared_ptr<Tensor>> all;
      for (Buffer* buffer : buffers) {
        auto& memory = static_cast<Memory&>(*buffer);
        std::ranges::copy(std::exchange(memory.lent, {}), memory.values->bytes().begin());
        all.push_back(memory.values);
      }
      return all;
    }

    void dispatch(std::span<Buffer* const> inputs, std::span<Buffer* const> outputs) override {
      auto task = [flaw = owner.flaw_, program = graph, from = valuesOf(inputs),
                   to = valuesOf(outputs)] {
        std::vector<Tensor> values;
        for (const auto& input : from) {
          values.push_back(*input);
          if (flaw == Flaw::SpoilsInputs) input->set(0, 99);
        }
        values = reference::evaluate(program, values);
        for (std::size_t i = 0; i < to.size(); ++i) *to[i] = values[i];
      };
      auto& queue = owner.queue_;
      queue.insert(owner.flaw_ == Flaw::ReordersWork ? queue.begin() : queue.end(),
                   std::move(task));
    }
    std::vector<Device> devices() const override { return {}; }

    QueueingBackend& owner;
    Graph graph;
  };

  Flaw flaw_;
  BackendInfo info_;
  std::vector<std::function<void()>> queue_;
};

bool isRightOn(Flaw flaw, Scenario scenario, const Case& sample) {
  QueueingBackend backend(flaw);
  const std::vector<Tensor>& inputs = sample.inputs.value();
  return computeInScenario(scenario, backend, sample.graph, backend.compile(sample.graph),
                           inputs) == reference::evaluate(sample.graph, inputs);
}

TEST(Scenarios, EachCatchesAFlawThatPlainUseMisses) {
  const std::map<Scenario, Flaw> flaws = {
      {Scenario::Order, Flaw::LateDispatch},   {Scenario::Repeat, Flaw::SpoilsInputs},
      {Scenario::WriteCopies, Flaw::LateCopy}, {Scenario::FreshTensors, Flaw::DirtyMemory},
      {Scenario::Destroy, Flaw::DropsWork},    {Scenario::Chain, Flaw::ReordersWork}};
  std::set<Scenario> seen;
  for (const CaseEntry& entry : readCaseFile("testcases/suite/scenarios.json")) {
    const Case sample = entry.load();
    if (sample.scenario == Scenario::Limits) continue;
    seen.insert(sample.scenario);
    EXPECT_TRUE(isRightOn(Flaw::None, sample.scenario, sample)) << entry.name;
    EXPECT_TRUE(isRightOn(flaws.at(sample.scenario), Scenario::Plain, sample)) << entry.name;
    EXPECT_FALSE(isRightOn(flaws.at(sample.scenario), sample.scenario, sample)) << entry.name;
  }
  EXPECT_EQ(seen.size(), flaws.size());
}

TEST(Scenarios, FindALimitThatIsAdvertisedButUntrue) {
  SupportLimits advertised = allowedLimits();
  std::erase_if(advertised.operators, [](const auto& op) { return op.first != "abs"; });
  const auto tryToCompile = [](const Graph& graph) -> std::optional<std::string> {
    if (graph.descriptor(graph.outputs[0].operand).dataType == DataType::Int8) return "no kernel";
    return std::nullopt;
  };
  EXPECT_THAT(untrueLimits(advertised, tryToCompile),
              testing::AllOf(testing::SizeIs(2),
                             testing::Each(testing::StartsWith("abs in int8 at rank"))));
}

}  // namespace
}  // namespace nnconform
