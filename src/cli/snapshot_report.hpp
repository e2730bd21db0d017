#pragma once
#include <sonde/estimate/held_out.hpp>

#include "cli/command.hpp"
#include "io/snapshot_file.hpp"

/// What a design from snapshots adds to the results and the summary.
namespace sonde {

struct Validation {
  HeldOut held;
  Times test;
  /// Whether the errors are those of a design like the final one, which then learnt from `test`
  /// too.
  bool estimate = false;
  Estimator estimator = Estimator::pbdw;
  /// On all cells, from snapshots that are not in `test`.
  std::optional<Reconstruction> reconstruction;

  [[nodiscard]] double error() const { return held.errors.back(); }
};

/// What was read.
[[nodiscard]] std::string describe_snapshots(const SnapshotRecord& record);
/// What was chosen; `own_space` if the space is the snapshots' covariance.
[[nodiscard]] std::string describe_recipe(const Recipe& recipe, const Geometry& geometry,
                                          bool own_space);
[[nodiscard]] std::string describe_validation(const Validation& validation,
                                              const SnapshotRecord& record);

/// Collective. /snapshots, with the expected errors scaled to those of the tuning.
void record_snapshot_model(Results& results, const Snapshots& data, const Model& model,
                           const Reconstruction& reconstruction, const Tuning& tuning);
/// Collective. /validation.
void record_validation(Results& results, const Validation& validation, const SnapshotRecord& record,
                       Random random);

}  // namespace sonde
