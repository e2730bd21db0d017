#pragma once
#include <memory>
#include <sonde/select/constraints.hpp>
#include <sonde/select/picks.hpp>

namespace sonde {

enum class Storage : std::uint8_t {
  stored,      ///< Keeps each candidate's Newton values: 8 bytes a pick.
  recomputed,  ///< Keeps s and p alone, and evaluates the kernel again in each pass.
};

/// Greedy's choice: the lowest index whose gain is within a relative 1e-10 of the greatest.
struct Choice {
  Index index = -1;  ///< -1 if no candidate can be picked.
  double gain = 0;
  double greatest = 0;
};

/// s and p of every candidate: the one update that greedy methods and samplers share. Their bits
/// depend neither on the rank count nor on how the picks are cut into passes.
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
  /// Passes over the dictionary so far.
  [[nodiscard]] Index passes() const;

  /// Collective. Applies the picks made since the last call.
  void catch_up();
  /// Goes back to no picks, and keeps the memory. Call it after Picks::truncate.
  void rewind();
  /// Frees the Newton values, and goes on as Storage::recomputed.
  void stop_storing();

  /// One tile's columns, for candidates with one reading. A candidate can be picked while p > 0.
  /// p is minus infinity where constraints rule it out, and past the last row.
  struct State {
    const double* s;
    const double* p;
  };
  [[nodiscard]] State state(Index tile) const;
  /// s / p, over the cost under a budget; -1 where the candidate cannot be picked.
  /// Returns the largest.
  double gains(Index tile, double* out) const;
  /// Collective.
  [[nodiscard]] Choice choose();

  /// Collective. A copy of about `rows` of this rank's greatest gains, with room for `points` more
  /// picks. Call it after choose().
  [[nodiscard]] Residuals shortlist(Index rows, Index points) const;
  /// Of a shortlist: the greatest gain that it left out.
  [[nodiscard]] double bar() const;
  /// Collective. Applies the picks made since the last call, in one pass, as far as they are
  /// greedy's own, and returns how many are. `guesses` are their choices on a shortlist; the first
  /// is taken on trust. None may restart the rule.
  Index verify(std::span<const Choice> guesses);

 private:
  class Sweep;
  explicit Residuals(std::unique_ptr<Sweep> sweep);
  std::unique_ptr<Sweep> sweep_;
};

}  // namespace sonde
