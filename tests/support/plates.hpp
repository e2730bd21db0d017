#pragma once
#include <gtest/gtest.h>

#include <cmath>
#include <sonde/dictionary/dictionary.hpp>
#include <sonde/linalg/dense.hpp>
#include <sonde/linalg/sparse.hpp>

/// Small sparse matrices, and their dense counterparts.
namespace sonde::plates {

/// A five-point stiffness matrix with random conductances, plus a mass term.
inline SparseRows matrix(Index side, Random random) {
  std::vector<SparseEntry> entries;
  for (Index i = 0; i < side * side; ++i) {
    entries.push_back({i, i, 0.05});
    for (const Index j : {i + 1, i + side}) {
      if (j >= side * side || (j == i + 1 && j % side == 0)) continue;
      const double c = 0.2 + random.uniform(i + (j * side * side));
      entries.insert(entries.end(), {{i, i, c}, {j, j, c}, {i, j, -c}, {j, i, -c}});
    }
  }
  return compress_entries(side * side, entries);
}

inline Matrix nodes(Index side) {
  Matrix places(side * side, 2);
  for (Index i = 0; i < side * side; ++i) {
    const std::lldiv_t place = std::lldiv(i, side);
    places(i, 0) = static_cast<double>(place.quot) / static_cast<double>(side);
    places(i, 1) = static_cast<double>(place.rem) / static_cast<double>(side);
  }
  return places;
}

/// Rows of 0 to 4 entries, each within `spread` columns of a random one.
inline SparseRows functionals(Index rows, Index cols, Index spread, Random random) {
  std::vector<SparseEntry> entries;
  for (Index row = 0; row < rows; ++row) {
    const Random draws = random.stream(row);
    for (Index k = 0; k < (row + 1) % 5; ++k) {
      const Index col = (draws.below(cols, 100) + draws.below(spread, k)) % cols;
      entries.push_back({row, col, draws.normal(10 + k)});
    }
  }
  return compress_entries(rows, entries);
}

inline Matrix dense(const SparseRows& sparse, Index cols) {
  Matrix values(sparse.rows(), cols);
  for (Index row = 0; row < sparse.rows(); ++row) {
    for (Index k = sparse.starts[row]; k < sparse.starts[row + 1]; ++k) {
      values(row, sparse.columns[k]) = sparse.values[k];
    }
  }
  return values;
}

inline Matrix inverse(Matrix definite) {
  EXPECT_TRUE(cholesky(definite));
  return gram_matrix(invert_lower(definite));
}

/// L K L'
inline Matrix sandwich(const Matrix& outer, const Matrix& inner) {
  return product(product(outer, inner), outer, Op::plain, Op::transposed);
}

}  // namespace sonde::plates
