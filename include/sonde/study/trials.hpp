#pragma once
#include <functional>
#include <sonde/linalg/matrix.hpp>
#include <sonde/parallel/monitor.hpp>

/// Repeated trials, shared among groups of ranks, with checkpoints.
namespace sonde {

struct TrialPlan {
  Index methods = 1;
  Index dimensions = 1;  ///< How many subspaces are studied.
  Range trials;          ///< The numbers of the trials to run.
  Index arrays = 1;      ///< How many quantities a trial records,
  Index length = 1;      ///< and at how many sample sizes.
  int ranks_per_trial = 1;

  /// The numbers that the trials record together; a real, since it may be astronomical.
  [[nodiscard]] double values() const;
};

/// Runs one trial of one method, collectively on its group of ranks, and writes array a into column
/// a of `out`, which is length x arrays and starts as NaN. The group's first rank's values count.
/// They must depend on the method, the subspace and the trial's number alone.
using Trial = std::function<void(Index method, Index trial, Matrix& out)>;
/// Sets up the trials of subspace number `dimension`, collectively on `group`.
using TrialMaker = std::function<Trial(Comm group, Index dimension)>;

/// Collective. On rank 0, each array as method x dimension x trial x length in C order; elsewhere
/// empty arrays. A CollectiveError in one group is thrown on every rank.
[[nodiscard]] std::vector<std::vector<double>> run_trials(Comm comm, const TrialPlan& plan,
                                                          const TrialMaker& make_trial,
                                                          Monitor& monitor = Monitor::silent());

}  // namespace sonde
