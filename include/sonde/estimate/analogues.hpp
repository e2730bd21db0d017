#pragma once
#include <sonde/linalg/matrix.hpp>
#include <vector>

/// A first guess at a field from the snapshots whose readings were like its own. Fields that depend
/// on few parameters lie on a curved surface, which no linear estimator can follow.
namespace sonde {

/// Of the kernel z . z' + exp(-|z - z'|^2 / (2 length^2)) between readings whose mean square is 1.
struct Likeness {
  double length = 1;
  double ridge = 1;
};

struct Analogues {
  /// (n m) x snapshots, less the mean field's.
  Matrix readings;
  /// modes x snapshots.
  Matrix loads;
  /// The size of a typical reading, for each variable that a sensor reads.
  std::vector<double> spreads;
  Likeness likeness;

  /// The loads of the modes, modes x fields, by kernel ridge regression. `centred` has a column for
  /// each field, with NaN for a gap, and may hold the leading readings only.
  [[nodiscard]] Matrix guess(const Matrix& centred) const;
};

}  // namespace sonde
