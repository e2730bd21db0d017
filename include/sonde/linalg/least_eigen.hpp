#pragma once
#include <sonde/linalg/dense.hpp>

namespace sonde {

struct Eigenpair {
  double value;
  std::vector<double> vector;
};

/// By LAPACK. Throws SolverError if it fails.
[[nodiscard]] Eigenpair least_eigenpair(Matrix symmetric);

}  // namespace sonde
