#include <iostream>

#include "accelerated/simd/backend.h"
#include "harness/run/trial.h"
#include "testcases/generator.h"

int main() {
  using namespace nnconform;
  const Profile profile = loadProfile("strict");
  Trial trial(profile, generateCase(findOperator("conv2d"), 1));
  std::cout << name(trial.run(*makeSimdBackend()).status()) << '\n';
}
