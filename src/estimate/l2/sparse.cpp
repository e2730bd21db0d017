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

/// Each step takes the column that lowers the residual most once all are refitted.
Pursuit pursue(Matrix remainders, std::span<const double> side, Index steps) {
  Pursuit path;
  std::vector<double> residual(side.begin(), side.end());
  std::vector<double> leverage(side.size());
  std::vector<double> floors(remainders.cols());
  for (Index j = 0; j < remainders.cols(); ++j) {
    floors[j] = 1e-16 * dot(remainders.col(j), remainders.col(j));
  }
  Matrix overlaps(remainders.cols(), steps);
  const double exact = 1e-26 * dot(side, side);
  for (Index step = 0; step < steps && (step == 0 || dot(residual, residual) > exact); ++step) {
    const std::vector<double> pulls = product(remainders, residual, Op::transposed);
    Index best = -1;
    double gain = -1;
    for (Index j = 0; j < remainders.cols(); ++j) {
      const double square = dot(remainders.col(j), remainders.col(j));
      if (square <= floors[j] || pulls[j] * pulls[j] <= gain * square) continue;
      best = j;
      gain = pulls[j] * pulls[j] / square;
    }
    if (best < 0) break;
    std::vector<double> direction(remainders.col(best).begin(), remainders.col(best).end());
    scale(direction, 1 / std::sqrt(dot(direction, direction)));
    std::ranges::copy(product(remainders, direction, Op::transposed), overlaps.col(step).begin());
    add_outer(remainders, -1, direction, overlaps.col(step));
    path.columns.push_back(best);
    path.coefficients.push_back(dot(direction, residual));
    add_scaled(residual, -path.coefficients.back(), direction);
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
