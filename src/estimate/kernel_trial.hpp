#pragma once
#include "estimate/covariance_model.hpp"
#include "estimate/folds.hpp"

namespace sonde {

/// The errors of kernel interpolation from given sensors on one split of a sample of cells, for
/// any taper and many nuggets at once. All is dense, and on one rank.
class KernelTrial {
 public:
  /// `lesson` is that of the split's training snapshots. No taper may spare more than
  /// `most_spared`.
  KernelTrial(const Snapshots& sample, Split split, const Lesson& lesson,
              std::vector<Index> sensors, Index most_spared, Random noise);

  /// Centres the test snapshots on the training mean with that half-life.
  void centre(double half_life);
  /// The summed snapshot_loss for each nugget.
  [[nodiscard]] std::vector<double> losses(const Taper& taper,
                                           std::span<const double> nuggets) const;

 private:
  [[nodiscard]] Index row_of_reading(Index reading) const;
  [[nodiscard]] Matrix tapered_columns(const Taper& taper) const;

  const Snapshots* sample_;
  Split split_;
  Points sensors_;
  Matrix raw_readings_;
  /// 1 over each reading's spread, in which units the nugget is the same for all variables.
  std::vector<double> units_;
  std::vector<double> noises_;
  /// Rows are cell by cell, and then variable by variable. A reading's own row has no weight.
  std::vector<double> weights_;
  Matrix covariances_;
  Matrix modes_;
  Matrix truth_;
  Matrix readings_;
};

}  // namespace sonde
