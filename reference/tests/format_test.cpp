#include "reference/numbers/format.h"

#include <gtest/gtest.h>

namespace nnconform::reference {
namespace {

TEST(Ulp, IsTheDifferenceOfBitPatterns) {
  for (std::uint16_t bits = 0; bits < 0x7c00; ++bits) {
    const auto value = static_cast<double>(std::bit_cast<Float16>(bits));
    ASSERT_EQ(kFloat16Format.rank(value), bits);
    ASSERT_EQ(kFloat16Format.outward(0x1p-24, bits - 1), value);
  }
  EXPECT_EQ(kFloat32Format.rank(1), 0x3f800000);
}

TEST(Ulp, HasNoFaultOfOtherJudges) {
  EXPECT_EQ(kFloat32Format.distance(-0.0, 0), 0);
  EXPECT_EQ(kFloat32Format.distance(-0x1p-149, 0x1p-149), 2);
  EXPECT_EQ(kFloat16Format.distance(65504, kInfinity), 1);
  EXPECT_EQ(kFloat16Format.distance(kInfinity, kNaN), kInfinity);
  EXPECT_EQ(kFloat16Format.distance(-kNaN, kNaN), 0);
}

TEST(Format, RoundsEachWay) {
  EXPECT_EQ(kFloat16Format.nearest(2049), 2048);
  EXPECT_EQ(kFloat16Format.nearest(2051), 2052);
  EXPECT_EQ(kFloat16Format.down(-2049), -2050);
  EXPECT_EQ(kFloat16Format.up(0x1p-30), 0x1p-24);
  EXPECT_EQ(kFloat16Format.nearest(65520), 65536);
  EXPECT_EQ(kFloat16Format.round(65520), kInfinity);
}

}  // namespace
}  // namespace nnconform::reference
