#pragma once
#include <sonde/parallel/settings.hpp>
#include <sonde/space/snapshots.hpp>

#include "io/cells.hpp"
#include "io/stack.hpp"

/// What a job's [snapshots] names, before any value is read. Nothing here is collective.
namespace sonde {

struct SnapshotSources {
  /// The observed ones first.
  std::vector<SnapshotVariable> variables;
  Index observed = 0;
  /// One for each variable, with equally many fields on the same cells.
  std::vector<Stack> stacks;
  Cells cells;
  /// The file of coordinates, if there is one.
  std::shared_ptr<const ArrayFile> coordinates;
};

/// With `whole_coordinates` as for grid_cells.
[[nodiscard]] SnapshotSources open_snapshots(Settings& job, bool whole_coordinates);

}  // namespace sonde
