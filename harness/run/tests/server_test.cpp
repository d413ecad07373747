#include "harness/run/server.h"

#include <sstream>

#include <gmock/gmock.h>

#include "opset/error.h"

namespace nnconform {
namespace {

TEST(Server, RefusesAPayloadThatNoMemoryCouldHold) {
  std::istringstream requests(R"({"id": 1, "call": "write", "bytes": 9223372036854775807})");
  EXPECT_THAT(
      [&] { serve({}, requests, stdout); },
      testing::ThrowsMessage<Error>(testing::HasSubstr("bytes: found 9223372036854775807")));
}

}  // namespace
}  // namespace nnconform
