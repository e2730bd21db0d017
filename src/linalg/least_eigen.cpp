#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <sonde/linalg/least_eigen.hpp>
#include <sonde/parallel/error.hpp>
#include <sonde/parallel/random.hpp>

namespace sonde {

Eigenpair least_eigenpair(Matrix symmetric) {
  const auto size = static_cast<int>(symmetric.rows());
  std::vector<double> values(size);
  std::vector<double> vector(size);
  std::array<int, 2> support{};
  int found = 0;
  const int status =
      LAPACKE_dsyevr(LAPACK_COL_MAJOR, 'V', 'I', 'L', size, symmetric.data(), size, 0, 0, 1, 1, 0,
                     &found, values.data(), vector.data(), size, support.data());
  if (status != 0) throw SolverError("an eigenvalue solve failed (dsyevr gave {})", status);
  return {values.front(), std::move(vector)};
}

double RisingLeastEigenvalue::next(const Matrix& matrix, const Matrix& added) {
  constexpr Index smallest_worthwhile = 128;
  const Index size = matrix.rows();
  if (!factor_.empty()) {
    Matrix rest = added;
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j < rest.cols(); ++j) {
        const double length = std::hypot(factor_(i, i), rest(i, j));
        cblas_drot(static_cast<int>(size - i), &factor_(i, i), 1, &rest(i, j), 1,
                   factor_(i, i) / length, rest(i, j) / length);
      }
    }
    if (prove(matrix, estimate())) return shift_;
  }
  const double value = eigenvalues(matrix).front();
  if (size < smallest_worthwhile || !prove(matrix, value)) factor_ = {};
  return value;
}

/// Lanczos on the inverse of the shifted matrix. It approaches the eigenvalue from above.
double RisingLeastEigenvalue::estimate() const {
  constexpr Index most_steps = 40;
  Matrix basis(factor_.rows(), 0);
  Matrix projected;
  std::vector<double> vector(factor_.rows());
  for (std::size_t i = 0; i < vector.size(); ++i) vector[i] = Random(0).uniform(i) - 0.5;
  double gap = INFINITY;
  for (Index step = 0; step < most_steps; ++step) {
    scale(vector, 1 / std::sqrt(dot(vector, vector)));
    basis.resize(basis.rows(), step + 1);
    std::ranges::copy(vector, basis.col(step).begin());
    solve_lower(factor_, vector);
    solve_lower(factor_, vector, Op::transposed);
    projected.resize(step + 1, step + 1);
    for (int round = 0; round < 2; ++round) {
      const std::vector<double> along = product(basis, vector, Op::transposed);
      add_scaled(vector, -1, product(basis, along));
      for (Index j = 0; j <= step; ++j) projected(step, j) += along[j];
    }
    const double last = std::exchange(gap, 1 / eigenvalues(projected).back());
    if (last - gap < DBL_EPSILON || dot(vector, vector) == 0) break;
  }
  return shift_ + gap;
}

bool RisingLeastEigenvalue::prove(const Matrix& matrix, double value) {
  shift_ = value - (static_cast<double>(matrix.rows()) * DBL_EPSILON);
  factor_ = matrix;
  for (Index i = 0; i < factor_.rows(); ++i) factor_(i, i) -= shift_;
  return cholesky(factor_);
}

}  // namespace sonde
