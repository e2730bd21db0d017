#include <algorithm>
#include <cmath>
#include <numeric>
#include <sonde/estimate/l2/least_squares.hpp>
#include <sonde/linalg/dense.hpp>

namespace sonde::l2 {
namespace {

/// The columns that a pursuit took, in order, and what it knew after each.
struct Pursuit {
  std::vector<Index> columns;
  std::vector<double> leave_one_out;
  std::vector<double> coefficients;  ///< Of the columns, after the last.
};

/// Adds the part of `vector` that the orthonormal `columns` leave, with length 1, and returns it.
std::span<const double> append_orthonormal(Matrix& columns, std::span<const double> vector) {
  const Index last = columns.cols();
  columns.resize(columns.rows(), last + 1);
  std::vector<double> rest(vector.begin(), vector.end());
  for (int pass = 0; pass < 2; ++pass) {
    add_scaled(rest, -1, product(columns, product(columns, rest, Op::transposed)));
  }
  add_scaled(columns.col(last), 1 / std::sqrt(dot(rest, rest)), rest);
  return columns.col(last);
}

/// Each step takes the column that lowers the residual most once all are refitted.
Pursuit pursue(const Matrix& matrix, std::span<const double> side, Index steps) {
  Pursuit path;
  std::vector<double> residual(side.begin(), side.end());
  std::vector<double> leverage(side.size());
  // Each column's product with the residual, and its squared distance from those taken.
  std::vector<double> pulls = product(matrix, side, Op::transposed);
  std::vector<double> squares(matrix.cols());
  for (Index j = 0; j < matrix.cols(); ++j) squares[j] = dot(matrix.col(j), matrix.col(j));
  std::vector<double> floors = squares;
  scale(floors, 1e-12);
  Matrix directions(matrix.rows(), 0);
  Matrix overlaps(matrix.cols(), steps);
  const double exact = 1e-26 * dot(side, side);
  for (Index step = 0; step < steps && (step == 0 || dot(residual, residual) > exact); ++step) {
    Index best = -1;
    double gain = -1;
    for (Index j = 0; j < matrix.cols(); ++j) {
      if (squares[j] <= floors[j] || pulls[j] * pulls[j] <= gain * squares[j]) continue;
      best = j;
      gain = pulls[j] * pulls[j] / squares[j];
    }
    if (best < 0) break;
    const std::span<const double> direction = append_orthonormal(directions, matrix.col(best));
    std::ranges::copy(product(matrix, direction, Op::transposed), overlaps.col(step).begin());
    path.columns.push_back(best);
    path.coefficients.push_back(dot(direction, residual));
    add_scaled(residual, -path.coefficients.back(), direction);
    add_scaled(pulls, -path.coefficients.back(), overlaps.col(step));
    for (Index j = 0; j < matrix.cols(); ++j) squares[j] -= overlaps(j, step) * overlaps(j, step);
    double error = 0;
    for (std::size_t i = 0; i < residual.size(); ++i) {
      leverage[i] += direction[i] * direction[i];
      error += std::pow(residual[i] / std::max(1 - leverage[i], 1e-10), 2);
    }
    path.leave_one_out.push_back(error);
  }
  const Index taken = std::ssize(path.columns);
  Matrix lower(taken, taken);
  for (Index j = 0; j < taken; ++j) {
    for (Index i = j; i < taken; ++i) lower(i, j) = overlaps(path.columns[i], j);
  }
  if (taken > 0) solve_lower(lower, path.coefficients, Op::transposed);
  return path;
}

}  // namespace

std::vector<Index> sparse_support(const Matrix& matrix, std::span<const double> side, Index terms) {
  // Going on past `terms`, and then keeping the largest coefficients, undoes early mistakes.
  const Index steps = std::min(
      {std::max(terms, std::min(2 * terms, matrix.rows() / 2)), matrix.rows(), matrix.cols()});
  const Pursuit wide = pursue(matrix, side, steps);
  if (wide.columns.empty()) return {0};
  std::vector<Index> order(wide.columns.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index i) { return -std::abs(wide.coefficients[i]); });
  Matrix kept(matrix.rows(), std::min(terms, std::ssize(order)));
  for (Index j = 0; j < kept.cols(); ++j) {
    std::ranges::copy(matrix.col(wide.columns[order[j]]), kept.col(j).begin());
  }
  Pursuit path = pursue(kept, side, kept.cols());
  path.columns.resize(std::ranges::min_element(path.leave_one_out) - path.leave_one_out.begin() +
                      1);
  for (Index& column : path.columns) column = wide.columns[order[column]];
  std::ranges::sort(path.columns);
  return path.columns;
}

}  // namespace sonde::l2
