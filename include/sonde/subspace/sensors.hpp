#pragma once
#include <limits>
#include <sonde/linalg/sparse.hpp>
#include <sonde/subspace/problem.hpp>

namespace sonde {

/// One kind of sensor. It reads the value at a cell, unless it has one of `radius`, `gradient` and
/// `functionals`.
struct SensorKind {
  std::string name = "sensor";
  /// Standard deviations: none, one for all its readings, or one for each.
  std::vector<double> noise;
  double cost = 1;
  /// If positive, it reads the mean over the cells within this distance, by their weights.
  double radius = 0;
  /// If positive, such means are offered at one cell in each box of this side, not at every cell.
  double pitch = 0;
  /// It reads the value, then the derivative along each axis.
  bool gradient = false;
  /// One matrix for each reading, with a row for each site and a column for each cell of the
  /// dictionary, in order. All ranks pass as many matrices, and only rank 0's have rows.
  std::vector<SparseRows> functionals;
};

/// Collective. The problem whose candidates are sensors of these kinds, at the cells of `mesh` or
/// at the rows of their functionals. With K kinds, a candidate's index is site * K + kind. A kind
/// with fewer readings than another gives zeros for the rest.
///
/// Gradients need a smooth radial kernel and a subspace of its expansions, and do not mix with
/// averages or functionals. Throws InputError for that, or past `memory` bytes a rank.
[[nodiscard]] Problem with_sensors(const Problem& mesh, std::vector<SensorKind> kinds,
                                   double memory = std::numeric_limits<double>::infinity());

}  // namespace sonde
