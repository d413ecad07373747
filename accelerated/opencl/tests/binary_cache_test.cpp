#include "accelerated/opencl/binary_cache.h"

#include <chrono>
#include <thread>

#include "accelerated/opencl/tests/scratch_folder.h"
#include "opset/file.h"

namespace nnconform::opencl {
namespace {

TEST(BinaryCache, FindsOnlyWhatWasStoredUnderTheKey) {
  const ScratchFolder folder;
  const BinaryCache cache(folder.path);
  const std::string binary("\0\r\n\xff", 4);
  EXPECT_EQ(cache.find("key"), std::nullopt);
  cache.store("key", binary);
  EXPECT_EQ(BinaryCache(folder.path).find("key"), binary);
  EXPECT_EQ(cache.find("other key"), std::nullopt);
}

TEST(BinaryCache, MissesAFileThatIsCutOrChangedAnywhere) {
  const ScratchFolder folder;
  const BinaryCache cache(folder.path);
  cache.store("key", "binary");
  const std::filesystem::path file = folder.files().at(0);
  const std::string whole = readFile(file);
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] ^= 1;
    for (const std::string& damaged : {changed, whole.substr(0, i)}) {
      writeFile(file, damaged);
      EXPECT_EQ(cache.find("key"), std::nullopt) << damaged;
    }
  }
}

TEST(BinaryCache, ShowsReadersOnlyWholeFiles) {
  const ScratchFolder folder;
  const BinaryCache cache(folder.path);
  const std::string binary(100'000, 'b');
  const auto storeAndFind = [&] {
    for (int i = 0; i < 20; ++i) {
      cache.store("key", binary);
      EXPECT_TRUE(cache.find("key") == binary);
    }
  };
  const std::jthread other(storeAndFind);
  storeAndFind();
}

TEST(BinaryCache, DropsTheLeastRecentlyUsedAndNothingForeign) {
  const ScratchFolder folder;
  const BinaryCache cache(folder.path, 2500);
  const std::string binary(1000, 'b');
  writeFile(folder.path / "notes.txt", binary);
  cache.store("used", binary);
  cache.store("idle", binary);
  for (const auto& file : folder.files()) {
    last_write_time(file, last_write_time(file) - std::chrono::hours(1));
  }
  cache.find("used");
  cache.store("new", binary);
  EXPECT_TRUE(cache.find("used") && cache.find("new"));
  EXPECT_FALSE(cache.find("idle"));
  EXPECT_TRUE(exists(folder.path / "notes.txt"));
}

TEST(BinaryCache, MissesWhenItCannotWrite) {
  const ScratchFolder folder;
  writeFile(folder.path, "a file, not a folder");
  const BinaryCache cache(folder.path);
  cache.store("key", "binary");
  EXPECT_EQ(cache.find("key"), std::nullopt);
}

}  // namespace
}  // namespace nnconform::opencl
