#pragma once

#include <cstdint>
#include <iterator>
#include <string_view>
#include <utility>

namespace nnconform {

/// SplitMix64 (Steele, Lea and Flood, 2014). The standard library's distributions and `shuffle`
/// differ between platforms, so these stand in for them. Case files depend on every detail.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }

  /// From `least` to `most`, both included.
  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(most - least + 1));
  }

  /// At least 0, and less than 1.
  double unit() { return static_cast<double>(static_cast<std::int64_t>(bits() >> 11)) * 0x1p-53; }

  bool chance(double probability) { return unit() < probability; }

  template <class List>
  auto pick(const List& list) {
    return *std::next(std::begin(list), between(0, std::ssize(list) - 1));
  }
  template <class Item>
  Item pick(std::initializer_list<Item> list) {
    return pick<std::initializer_list<Item>>(list);
  }

  template <class List>
  void shuffle(List& list) {
    for (std::int64_t i = std::ssize(list) - 1; i > 0; --i) std::swap(list[i], list[between(0, i)]);
  }

 private:
  std::uint64_t state_;
};

/// 64-bit FNV-1a.
constexpr std::uint64_t seedFrom(std::string_view text, std::uint64_t seed = 0xcbf29ce484222325) {
  for (const char letter : text) seed = (seed ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return seed;
}

}  // namespace nnconform
