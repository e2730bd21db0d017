#pragma once
#include <sonde/space/snapshots.hpp>

namespace sonde {

/// Collective. Replaces each NaN of `values`, which are the values of `data`, by its expectation
/// given the cell's own readings in `times`, under the patterns in time of the complete cells.
/// Snapshots outside `times` have no bearing on the result, and their gaps get the cell's mean.
void fill_gaps(const Snapshots& data, PackedTiles& values, const Times& times);

}  // namespace sonde
