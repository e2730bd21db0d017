#pragma once
#include <memory>
#include <sonde/select/constraints.hpp>
#include <sonde/select/picks.hpp>

namespace sonde {

enum class Storage : std::uint8_t {
  stored,      ///< Keeps each candidate's Newton values: 8 bytes a pick.
  recomputed,  ///< Keeps three numbers a candidate, and evaluates the kernel again in each pass.
};

/// s and p of every candidate: the one update that greedy methods and samplers share.
/// `picks` and `constraints` must outlive it.
class Residuals {
 public:
  /// Collective. Follows no pick yet.
  Residuals(Dictionary dictionary, const Picks& picks, const Constraints& constraints,
            Storage storage);
  Residuals(const Residuals&) = delete;
  Residuals& operator=(const Residuals&) = delete;
  ~Residuals();

  [[nodiscard]] const Dictionary& dictionary() const;
  [[nodiscard]] Storage storage() const;

  /// Collective. Applies the picks made since the last call, in one pass.
  void catch_up();
  /// Goes back to no picks, and keeps the memory. Call it after Picks::truncate.
  void rewind();

  /// One tile's columns, for candidates with one reading. A candidate can be picked while
  /// p > floor; the floor is infinite where constraints rule it out, and past the last row.
  struct State {
    const double* s;
    const double* p;
    const double* floor;
  };
  [[nodiscard]] State state(Index tile) const;
  /// s / p, over the cost under a budget; -1 where the candidate cannot be picked.
  /// Returns the largest.
  double gains(Index tile, double* out) const;

  /// Collective. Applies the picks made since the last call as far as they are greedy's own, and
  /// returns how many points then stand. Guess i was the best of the `shortlist` rows, with
  /// `guessed_gains[i]`; the first is taken on trust.
  Index verify(std::span<const double> guessed_gains, std::span<const Index> shortlist);

 private:
  class Pass;
  std::unique_ptr<Pass> pass_;
};

}  // namespace sonde
