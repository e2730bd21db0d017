#include <algorithm>
#include <cfloat>
#include <cmath>
#include <map>
#include <numeric>
#include <sonde/estimate/analogues.hpp>
#include <sonde/linalg/dense.hpp>
#include <sonde/parallel/error.hpp>

namespace sonde {
namespace {

Matrix readings_in_spreads(const Matrix& readings, std::span<const Index> rows,
                           std::span<const Index> cols, std::span<const double> spreads) {
  Matrix chosen(std::ssize(rows), std::ssize(cols));
  for (Index j = 0; j < chosen.cols(); ++j) {
    for (Index i = 0; i < chosen.rows(); ++i) {
      chosen(i, j) = readings(rows[i], cols[j]) / spreads[rows[i] % std::ssize(spreads)];
    }
  }
  return chosen;
}

Matrix likeness_kernel(const Matrix& a, const Matrix& b, double length) {
  Matrix kernel = product(a, b, Op::transposed);
  std::vector<double> squares(a.cols());
  for (Index i = 0; i < a.cols(); ++i) squares[i] = dot(a.col(i), a.col(i));
  for (Index j = 0; j < b.cols(); ++j) {
    const double square = dot(b.col(j), b.col(j));
    for (Index i = 0; i < a.cols(); ++i) {
      kernel(i, j) += std::exp((kernel(i, j) - ((squares[i] + square) / 2)) / (length * length));
    }
  }
  return kernel;
}

/// How much of each snapshot goes into each field, snapshots x fields.
Matrix analogue_weights(Matrix past, Matrix present, Likeness likeness) {
  const auto count = static_cast<double>(past.cols());
  const double size = std::sqrt(dot(past.values(), past.values()) / count);
  if (size == 0) return {past.cols(), present.cols()};
  scale(past.values(), 1 / size);
  scale(present.values(), 1 / size);
  Matrix kernel = likeness_kernel(past, past, likeness.length);
  const double ridge = std::max(likeness.ridge, 64 * DBL_EPSILON * count * count);
  for (Index t = 0; t < kernel.rows(); ++t) kernel(t, t) += ridge;
  if (!cholesky(kernel)) throw SolverError("the snapshots' readings could not be regressed on");
  Matrix weights = likeness_kernel(past, present, likeness.length);
  solve_lower(kernel, weights);
  solve_lower(kernel, weights, Op::transposed);
  return weights;
}

}  // namespace

Matrix Analogues::guess(const Matrix& centred) const {
  std::map<std::vector<Index>, std::vector<Index>> fields_by_rows;
  for (Index field = 0; field < centred.cols(); ++field) {
    std::vector<Index> rows;
    for (Index row = 0; row < centred.rows(); ++row) {
      if (!std::isnan(centred(row, field))) rows.push_back(row);
    }
    if (!rows.empty()) fields_by_rows[rows].push_back(field);
  }
  std::vector<Index> snapshots(readings.cols());
  std::iota(snapshots.begin(), snapshots.end(), 0);
  Matrix guessed(loads.rows(), centred.cols());
  for (const auto& [rows, fields] : fields_by_rows) {
    const Matrix some = product(
        loads, analogue_weights(readings_in_spreads(readings, rows, snapshots, spreads),
                                readings_in_spreads(centred, rows, fields, spreads), likeness));
    for (Index j = 0; j < some.cols(); ++j) {
      std::ranges::copy(some.col(j), guessed.col(fields[j]).begin());
    }
  }
  return guessed;
}

}  // namespace sonde
