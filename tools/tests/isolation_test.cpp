#include <csignal>
#include <sstream>

#include "tools/tests/program_test.h"

namespace nnconform {
namespace {

struct WorkerFault {
  const char* label;
  const char* status;
  const char* message;
  const char* options = "";
};

std::ostream& operator<<(std::ostream& out, const WorkerFault& fault) { return out << fault.label; }

class FaultyWorkerTest : public ProgramTest, public testing::WithParamInterface<WorkerFault> {};

TEST_P(FaultyWorkerTest, CostsOneCase) {
  const WorkerFault& fault = GetParam();
  writeReluCases({"before", fault.label, "after"});
  EXPECT_THAT(
      expectExit(1, "nnconform run cases.json --json out.json --retries 0 --start-timeout 60" +
                        kFaulty + fault.options),
      HasSubstr(fault.message));
  EXPECT_EQ(statuses(), fmt::format("pass {} pass", fault.status));
}

INSTANTIATE_TEST_SUITE_P(
    Faults, FaultyWorkerTest,
    testing::Values(
        WorkerFault{"segfault", "crash",
                    "(Segmentation fault) during dispatch\n  stderr: last words"},
        WorkerFault{"exit", "crash", "exited with status 0"},
        WorkerFault{"hang", "timeout", "no answer in 1 s during dispatch", "--timeout 1"},
        WorkerFault{"slow-compile", "timeout", "during compilation", "--compile-timeout 1"},
        WorkerFault{"garbage", "crash", "Welcome to the board!"},
        WorkerFault{"flood", "crash", "without ending its reply"},
        WorkerFault{"flood-stderr", "timeout", "stderr: xxx", "--timeout 1"},
        WorkerFault{"hoard", "crash", "memory limit of 100 MiB", "--memory-limit 100"},
        WorkerFault{"wrong-size", "crash", "it has 9 bytes, and must have 8"},
        WorkerFault{"wrong-id", "crash", "its id is 0"},
        WorkerFault{"crash-on-release", "crash", "during clean-up"},
        WorkerFault{"refuse", "refused", "OperationError: <no> & ]]> \\x1b"},
        WorkerFault{"error", "fail", "the dispatch failed"},
        WorkerFault{"error-then-crash", "crash", "during clean-up"},
        WorkerFault{"unwritten", "fail", "written"},
        WorkerFault{"wrong-value", "fail", "y[1]: computed 0"}));

class IsolationTest : public ProgramTest {
 protected:
  /// Sends the run a signal while its worker hangs.
  Outcome interruptRun(int signal) const {
    writeReluCases({"first", "hang-once", "last"});
    return shell(fmt::format("{} & until [ -e pids ]; do sleep 0.02; done; kill -{} $!; wait $!",
                             kRun, signal));
  }

  /// The worker that hung, and the daemon that it started.
  void expectNoSurvivors() const {
    EXPECT_EQ(shell("for pid in $(cat pids); do "
                    "timeout 20 tail -s 0.02 --pid $pid -f /dev/null || exit 1; done")
                  .status,
              0);
  }

  static inline const std::string kRun =
      "nnconform run cases.json --json out.json --jobs 1" + kFaulty;
};

TEST_F(IsolationTest, CtrlCKeepsTheResultsAndResumeFinishesThem) {
  EXPECT_EQ(interruptRun(SIGINT).status, 128 + SIGINT);
  expectNoSurvivors();
  EXPECT_EQ(statuses(), "pass");
  EXPECT_EQ(parseJson(read("out.json"))["complete"], false);

  EXPECT_THAT(expectExit(2, kRun + "--resume --profile exact"), HasSubstr("another run"));
  expectExit(0, "rm compiled; " + kRun + "--resume");
  EXPECT_EQ(statuses(), "pass pass pass");
  EXPECT_THAT(read("compiled"), Not(HasSubstr("first")));
}

TEST_F(IsolationTest, ARunThatIsKilledLeavesNoProcessAndCanResume) {
  interruptRun(SIGKILL);
  expectNoSurvivors();
  expectExit(0,
             "rm compiled; printf '{\"case\": \"cut sh' >> out.json.partial; " + kRun + "--resume");
  EXPECT_EQ(statuses(), "pass pass pass");
  EXPECT_THAT(read("compiled"), Not(HasSubstr("first")));
  EXPECT_FALSE(exists(path("out.json.partial")));
}

TEST_F(IsolationTest, ATimeoutEndsTheWorkersDaemonsToo) {
  writeReluCases({"hang"});
  expectExit(1, kRun + "--timeout 1 --retries 0");
  expectNoSurvivors();
}

TEST_F(IsolationTest, AWorkerThatDiesOnEveryCaseFailsEach) {
  writeReluCases({"exit", "segfault", "exit"});
  expectExit(1, kRun + "--retries 0");
  EXPECT_EQ(statuses(), "crash crash crash");
}

TEST_F(IsolationTest, ABackendThatCannotStartIsReportedOnce) {
  writeReluCases({"a", "die-for-good", "b", "c"});
  const std::string text = expectExit(2, kRun);
  EXPECT_EQ(statuses(), "pass crash");
  EXPECT_THAT(text, HasSubstr("the board is gone"));
  EXPECT_EQ(text.find("the board is gone"), text.rfind("the board is gone"));
  EXPECT_THAT(expectExit(2, kRun), HasSubstr("is not available"));
  EXPECT_THAT(
      expectExit(2, "nnconform run cases.json --backend 'exec:sleep 600' --start-timeout .1"),
      HasSubstr("during start-up"));
}

TEST_F(IsolationTest, ExecGetsOneWorkerUnlessToldOtherwise) {
  writeReluCases(std::vector<std::string>(40, "a"));
  EXPECT_EQ(expectExit(0, "nnconform run cases.json" + kFaulty + "> log; sort -u compiled | wc -l"),
            "1\n");
}

}  // namespace
}  // namespace nnconform
