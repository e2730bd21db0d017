#pragma once
#include <cstdint>

namespace sonde {

/// Counter-based random numbers (SplitMix64). A value depends on its key and counter alone, never
/// on the rank that asks: `Random(seed).stream(trial).stream(step).uniform(global_index)`.
class Random {
 public:
  explicit constexpr Random(std::uint64_t seed) : key_(mix(seed + increment)) {}

  [[nodiscard]] constexpr Random stream(std::uint64_t label) const { return Random(~bits(label)); }
  [[nodiscard]] constexpr std::uint64_t bits(std::uint64_t counter) const {
    return mix(key_ + (counter * increment));
  }
  /// Strictly between 0 and 1.
  [[nodiscard]] constexpr double uniform(std::uint64_t counter) const {
    return (static_cast<double>(static_cast<std::int64_t>(bits(counter) >> 12)) + 0.5) * 0x1p-52;
  }
  /// In [0, count).
  [[nodiscard]] constexpr std::int64_t below(std::int64_t count, std::uint64_t counter) const {
    return static_cast<std::int64_t>(bits(counter) % static_cast<std::uint64_t>(count));
  }
  [[nodiscard]] double normal(std::uint64_t counter) const;

 private:
  static constexpr std::uint64_t increment = 0x9e3779b97f4a7c15;
  static constexpr std::uint64_t mix(std::uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }
  std::uint64_t key_;
};

}  // namespace sonde
