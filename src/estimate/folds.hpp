#pragma once
#include <sonde/estimate/learner.hpp>

/// What the learners share.
namespace sonde {

struct Split {
  Times training;
  Times test;
};

/// At most 256 of them, evenly spread. More add time, and little certainty.
[[nodiscard]] Times thinned(const Times& times);

/// The record is cut into 10 blocks of time, or into single snapshots if `interleaved`, and each of
/// five splits tests on every fifth block.
[[nodiscard]] std::vector<Split> blocked_splits(const Times& times, bool interleaved);
/// Three splits that test on the fifth of the record that follows their training snapshots.
[[nodiscard]] std::vector<Split> forward_splits(const Times& times);

/// Runs `method` with the request's fixed points as the problem knows them.
[[nodiscard]] Selection select_on_cells(const Problem& problem, Request request,
                                        const Method& method);
/// The same, and no two new sensors share a place, as cells at a pole do.
[[nodiscard]] Selection pick_sensors(const Problem& problem, Request request, const Method& method);
/// The request for a trial design: of fixed size, with no progress and no checkpoints.
[[nodiscard]] Request quiet_request(Request request);

/// Adds the variables' noise to the problem's space.
void add_sensor_noise(Problem& problem, const Snapshots& data);

/// 1, 2, 3, 4, 6, 8, 11, ..., most.
[[nodiscard]] std::vector<Index> dimension_ladder(Index most);

/// Choices are compared by the sum of this over the test snapshots. A plain sum of their squared
/// errors would follow the one or two that are unlike all others, such as a simulation's first.
[[nodiscard]] double snapshot_loss(double squared_error);
/// The factor on a loss if all squared errors are multiplied by `factor`.
[[nodiscard]] inline double loss_factor(double factor) { return snapshot_loss(factor); }
/// Each variable's error, and last the loss, from errors as variables x snapshots.
[[nodiscard]] std::vector<double> errors_and_loss(const Matrix& errors);

/// What one choice of dimension and estimator gave on test snapshots.
struct Verdict {
  Index dimension = 0;
  Estimator estimator = Estimator::pbdw;
  /// As errors_and_loss gives them.
  std::vector<double> errors;
  /// Under the estimator that screens readings.
  std::vector<double> misfits;

  [[nodiscard]] double loss() const { return errors.back(); }
};
/// Of verdicts in ascending dimension, the one with the least error, or else PBDW in the highest
/// dimension up to `most` that does about as well, since mu certifies that.
[[nodiscard]] const Verdict& best_verdict(std::span<const Verdict> verdicts, Index most);
/// Completes a tuning from its verdict on `tested` snapshots, whose mean has `mean_error`.
void adopt_verdict(Tuning& tuning, const Verdict& verdict, const Snapshots& data, Index tested,
                   double mean_error);

}  // namespace sonde
