#pragma once
#include <sonde/parallel/monitor.hpp>
#include <sonde/parallel/settings.hpp>
#include <sonde/space/snapshots.hpp>

namespace sonde {

struct SnapshotRecord {
  Snapshots data;
  /// Those of `snapshots.holdout`, and the others. Neither has a snapshot without values.
  Times holdout;
  Times learning;
  /// For each snapshot of `data`, its number in the files.
  std::vector<Index> numbers;
  /// 0 for a cell that is sometimes missing, and 1 for the others. Null if none is.
  Columns complete;
  Index gappy_cells = 0;
  /// What the values take on a rank.
  double bytes = 0;
  /// False if nothing gave coordinates, so that they are positions in the array.
  bool located = true;
};

/// Collective. Reads [snapshots], with `space.noise` and what of [dictionary] applies.
[[nodiscard]] SnapshotRecord read_snapshots(Comm comm, Settings& job, Monitor& monitor);

}  // namespace sonde
