#pragma once
#include <sonde/linalg/dense.hpp>

/// SLEPc on a matrix that one rank holds. Each throws SolverError unless the solve converged.
namespace sonde {

struct ExtremeEigenvalues {
  double least;
  double greatest;
};
[[nodiscard]] ExtremeEigenvalues extreme_eigenvalues(const Matrix& symmetric);

/// The `count` largest eigenpairs, in descending order.
[[nodiscard]] Spectrum leading_eigenpairs(const Matrix& symmetric, Index count);

}  // namespace sonde
