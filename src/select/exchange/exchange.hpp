#pragma once
#include <sonde/select/select.hpp>

#include "select/exchange/journal.hpp"
#include "select/exchange/search.hpp"

namespace sonde {

/// Improves designs on a pool of candidates, which passes over the dictionary keep relevant.
/// Its work is counted, not timed, so the result is the same on any rank count. All is collective.
class Exchange {
 public:
  /// The pool starts as a sample and the points of `greedy`. The arguments must outlive it.
  Exchange(const Problem& problem, const Request& request, const Goal& goal, const Points& greedy,
           Journal& journal);

  [[nodiscard]] bool pool_is_whole() const { return whole_; }
  [[nodiscard]] Found assess(std::vector<Index> indices) const;
  [[nodiscard]] Points design(const Found& found) const { return space().design(found.indices); }

  /// Greedy under `rule` on the pool; it may stop short.
  [[nodiscard]] std::vector<Index> greedy(RuleMaker rule, Index points) const;
  /// Spends `share` of the request's work. A `warm` search stays near its start.
  [[nodiscard]] Found improve(const Found& start, double share, bool warm = false);
  /// Adds to the pool the best replacements for the design's points among all candidates.
  void enrich(const Found& found);
  /// Without the new point that is missed least.
  [[nodiscard]] Found prune(const Found& found) const;

 private:
  [[nodiscard]] SearchSpace space() const { return {problem_, pool_, request_.constraints, goal_}; }
  [[nodiscard]] bool swaps_fast() const { return problem_.space->readings() == 1; }
  void set_pool(std::span<const Index> indices);
  [[nodiscard]] Index sweeps_for(Index points, double share) const;
  [[nodiscard]] bool worthwhile(const Found& found) const;
  [[nodiscard]] Found search(const Points& start, const Schedule& schedule) const;
  [[nodiscard]] Found best_of_chains(const Found& start, double share, bool warm,
                                     Random random) const;

  const Problem& problem_;
  const Request& request_;
  const Goal& goal_;
  Journal& journal_;
  Index pool_rows_;
  bool whole_;
  /// The pool without the challengers.
  std::vector<Index> base_;
  Dictionary pool_;
  Index searches_ = 0;
};

}  // namespace sonde
