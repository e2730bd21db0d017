#pragma once
#include <sonde/linalg/dense.hpp>

namespace sonde {

struct Eigenpair {
  double value;
  std::vector<double> vector;
};

/// By LAPACK. Throws SolverError if it fails.
[[nodiscard]] Eigenpair least_eigenpair(Matrix symmetric);

/// The least eigenvalue of a matrix of norm at most about 1, to which outer products are added.
/// On large matrices each value starts from the last, and a Cholesky factorisation proves that it
/// is not too high. That is several times faster than a fresh solve.
class RisingLeastEigenvalue {
 public:
  /// `matrix` is that of the last call plus `added` added'.
  [[nodiscard]] double next(const Matrix& matrix, const Matrix& added);

 private:
  [[nodiscard]] double estimate() const;
  /// Sets the shift just below `value`. False if the matrix has an eigenvalue below that.
  [[nodiscard]] bool prove(const Matrix& matrix, double value);

  double shift_ = 0;
  /// Of the matrix minus the shift; empty if there is none.
  Matrix factor_;
};

}  // namespace sonde
