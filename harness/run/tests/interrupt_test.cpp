#include "harness/run/interrupt.h"

#include <csignal>
#include <cstdlib>

#include <gtest/gtest.h>

namespace nnconform {
namespace {

[[noreturn]] void exitWithTheSignalAfterTwo() {
  catchInterrupts();
  std::raise(SIGTERM);
  std::raise(SIGTERM);
  std::_Exit(interruptSignal());
}

TEST(InterruptDeathTest, TwoSignalsAtOnceAreOneRequest) {
  EXPECT_EXIT(exitWithTheSignalAfterTwo(), testing::ExitedWithCode(SIGTERM), "");
}

}  // namespace
}  // namespace nnconform
