#pragma once
#include <cmath>
#include <numeric>
#include <sonde/linalg/dense.hpp>
#include <sonde/space/mesh_product.hpp>
#include <sonde/space/snapshots.hpp>

namespace sonde::testing_snapshots {

inline Matrix normal_matrix(Index rows, Index cols, std::uint64_t seed) {
  Matrix matrix(rows, cols);
  for (Index i = 0; i < rows * cols; ++i) matrix.values()[i] = Random(seed).normal(i);
  return matrix;
}

/// cells x count, of that rank, with singular values that fall by 0.7 each.
inline Matrix decaying_matrix(Index cells, Index count, Index rank, std::uint64_t seed) {
  Matrix left = normal_matrix(cells, rank, seed);
  for (Index j = 0; j < rank; ++j) scale(left.col(j), std::pow(0.7, j));
  return product(left, normal_matrix(rank, count, seed + 1));
}

/// This rank's rows of a matrix that has one for each cell.
inline Columns spread_rows(Comm comm, const Matrix& whole) {
  const Range mine = cell_share(comm, whole.rows());
  Candidates local(mine);
  local.attach(Block::extra, whole.block(mine.begin, 0, mine.size(), whole.cols()));
  return local.source(Block::extra);
}

/// Cell i lies at i / cells on a line. `values` holds the variables side by side.
inline Snapshots snapshots_of(Comm comm, const Matrix& values, Index variables = 1) {
  Matrix places(values.rows(), 1);
  for (Index i = 0; i < places.rows(); ++i) places(i, 0) = 1.0 * i / places.rows();
  Candidates local(cell_share(comm, values.rows()));
  local.attach(Block::coordinates, spread_rows(comm, places));
  return {{comm, local},
          spread_rows(comm, values),
          spread_rows(comm, Matrix(values.rows(), 1, 1)),
          values.cols() / variables,
          std::vector<SnapshotVariable>(variables),
          variables};
}

/// A block of all cells, on every rank.
inline Matrix whole_block(Dictionary cells, const Columns& block) {
  cells.attach(Block::extra, block);
  std::vector<Index> rows(cells.rows());
  std::iota(rows.begin(), rows.end(), 0);
  return cells.gather(rows).matrix(Block::extra);
}

inline Times times_in(Index begin, Index end) {
  Times times(end - begin);
  std::iota(times.begin(), times.end(), begin);
  return times;
}

inline double largest_difference(const Matrix& a, const Matrix& b) {
  double largest = a.rows() == b.rows() && a.cols() == b.cols() ? 0 : HUGE_VAL;
  for (std::size_t i = 0; i < std::min(a.values().size(), b.values().size()); ++i) {
    const double difference = std::abs(a.values()[i] - b.values()[i]);
    if (!(difference <= largest)) largest = std::isnan(difference) ? HUGE_VAL : difference;
  }
  return largest;
}

}  // namespace sonde::testing_snapshots
