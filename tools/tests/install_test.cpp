#include "tools/tests/program_test.h"

namespace nnconform {
namespace {

class InstallTest : public ProgramTest {
 protected:
  /// Runs a sample of the suite with a copy of the program, and with one of the files beside it.
  void expectWorkingCopy(const std::string& prefix) const {
    EXPECT_THAT(
        expectExit(0, fmt::format("PATH=$PWD/{0}/bin:$PATH; command -v nnconform && "
                                  "nnconform run --smoke --operator relu,gemm && "
                                  "nnconform run {0}/share/nnconform/suite/neg.json --backend simd "
                                  "--profile {0}/share/nnconform/profiles/strict.json",
                                  prefix)),
        HasSubstr(prefix + "/bin/nnconform"));
  }

  static inline const std::string kConfigure =
      R"(cmake -G Ninja -S "$SOURCE/tools/tests/outside" -B outside )";
};

TEST_F(InstallTest, GivesAProgramAndAPackageThatCanBeMoved) {
  expectExit(0, R"(cmake --install "$BUILD" --prefix here && mv here moved)");
  expectWorkingCopy("moved");
  EXPECT_EQ(expectExit(1, R"(grep -rlF -e "$SOURCE" -e "$BUILD" moved/lib*/cmake moved/include)"),
            "");
  expectExit(0,
             "cc -shared -fPIC -I moved/include moved/share/nnconform/examples/plugin.c -o p.so");
  expectExit(0, kConfigure + R"(-DCMAKE_PREFIX_PATH="$PWD/moved" && cmake --build outside)");
  EXPECT_EQ(expectExit(0, "outside/shapes && outside/verdict"), "float16[5, 2, 4]\npass\n");
}

TEST_F(InstallTest, MakesADebianPackage) {
  if (shell("command -v dpkg-shlibdeps").status != 0) GTEST_SKIP() << "dpkg-dev is absent";
  expectExit(
      0, R"(cpack --config "$BUILD/CPackConfig.cmake" -B . && dpkg-deb -x nnconform_*.deb root)");
  EXPECT_THAT(expectExit(0, "dpkg-deb -f nnconform_*.deb Depends"), HasSubstr("libtbb"));
  // The C++ runtime must come from the package or the system, and not from the compiler's prefix.
  EXPECT_THAT(expectExit(0, R"(ldd root/usr/bin/nnconform | sed "s|$(pwd -P)/root||")"),
              testing::AllOf(testing::ContainsRegex(R"(libstdc\+\+\.so\.6 => /(usr|lib))"),
                             testing::ContainsRegex(R"(libgcc_s\.so\.1 => /(usr|lib))")));
  expectWorkingCopy("root/usr");
}

TEST_F(InstallTest, RejectsAnOutdatedOrMissingToolchain) {
  const auto checkToolchain = [&](int expectedStatus, const std::string& cmakeVersion,
                                  const std::string& programs) {
    write("bin/cmake", "#!/bin/sh\necho cmake version " + cmakeVersion);
    return expectExit(expectedStatus,
                      "chmod +x bin/cmake && ln -sf $(command -v bash) $(command -v sort) bin && "
                      R"(PATH=bin "$SOURCE/tools/check-toolchain" )" +
                          programs);
  };
  EXPECT_EQ(checkToolchain(0, "4.4.0", "cmake"), "");
  EXPECT_EQ(checkToolchain(0, "4.10.1", "cmake"), "");
  EXPECT_THAT(checkToolchain(1, "4.3.9", "cmake g++"),
              testing::AllOf(HasSubstr("cmake 4.4 or later, but bin/cmake is version 4.3.9"),
                             HasSubstr("g++ 16 or later, but there is none on PATH"),
                             HasSubstr("cmake=4.4 gxx=16 from conda-forge")));
}

TEST_F(InstallTest, CanBeFetchedByAnotherProject) {
  if (!std::filesystem::exists(".git")) GTEST_SKIP() << "the source is not a git repository";
  expectExit(0, kConfigure +
                    R"(-DNNCONFORM_URL="file://$SOURCE" -DCMAKE_UNITY_BUILD=ON )"
                    "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0 && cmake --build outside --target shapes");
  EXPECT_EQ(expectExit(0, "outside/shapes"), "float16[5, 2, 4]\n");
}

}  // namespace
}  // namespace nnconform
