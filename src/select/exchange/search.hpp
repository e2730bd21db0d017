#pragma once
#include <sonde/select/constraints.hpp>

#include "select/exchange/goal.hpp"

/// Searches that replace a design's new points by candidates of a pool. Each is collective on the
/// pool's ranks, keeps to the constraints, and returns nothing worse than its start.
namespace sonde {

struct SearchSpace {
  const Problem& problem;
  const Dictionary& pool;
  const Constraints& constraints;
  const Goal& goal;

  /// The fixed points, then those of the pool.
  [[nodiscard]] Points design(std::span<const Index> indices) const {
    return join(constraints.fixed, pool.find(indices));
  }
};

struct Found {
  std::vector<Index> indices;  ///< Of the new points.
  double merit;
};

/// A sweep offers each new point for exchange once.
struct Schedule {
  Index sweeps;
  /// The first sweep's; 0 takes improvements only.
  double temperature = 0;
  Random random{0};
  /// Whether it first draws each point again, nearly at random.
  bool restarts = false;
};

/// Simulated annealing, which ends in plain exchange. For candidates with one reading.
[[nodiscard]] Found anneal(const SearchSpace& space, const Points& start, const Schedule& schedule);
/// Lowers the mu that is left when a point fails. For candidates with one reading.
[[nodiscard]] Found harden(const SearchSpace& space, const Points& start, const Schedule& schedule);
/// Leaves each point out and lets a greedy rule pick again. It is n times slower than anneal, and
/// takes candidates with any number of readings.
[[nodiscard]] Found repick(const SearchSpace& space, const Points& start, const Schedule& schedule);

}  // namespace sonde
