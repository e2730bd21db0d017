#pragma once
#include <sonde/estimate/learner.hpp>

#include "cli/command.hpp"
#include "io/snapshot_file.hpp"

namespace sonde {

/// How a job with [snapshots] learns: its [space], its [subspace] and `design.method`.
struct Learning {
  std::function<std::unique_ptr<Learner>(const Snapshots& data, const Times& times)> make;
  /// Whether it can learn on a sample of the cells.
  bool works_on_samples = false;
  GivenChoices given;
  /// The share of the latest basis that its interpolants miss, where the space needs those.
  std::shared_ptr<std::optional<double>> mismatch = std::make_shared<std::optional<double>>();
};

/// Collective. The result must not outlive `call`.
[[nodiscard]] Learning read_learning(Invocation& call, const SnapshotRecord& record, bool selects);

}  // namespace sonde
