#include "linalg/sparse_cholesky.hpp"
#include "support/plates.hpp"

namespace sonde {
namespace {

/// A plate, a smaller one that does not touch it, and a lone unknown.
SparseRows separate_plates() {
  SparseRows matrix = plates::matrix(17, Random(1));
  SparseRows second = plates::matrix(5, Random(2));
  for (Index& col : second.columns) col += matrix.rows();
  for (Index row = 0; row < second.rows(); ++row) matrix.append_row(second, row);
  matrix.add(matrix.rows(), 3);
  matrix.end_row();
  return matrix;
}

class SelectedInverse : public testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(factor.factor(matrix)); }

  SparseRows matrix = separate_plates();
  SparseCholesky factor{matrix};
  Matrix inverse = plates::inverse(plates::dense(matrix, matrix.rows()));
};

TEST_F(SelectedInverse, GivesTheDenseInversesDiagonal) {
  const std::vector<double> diagonal = inverse_diagonal(factor);
  for (Index i = 0; i < matrix.rows(); ++i) EXPECT_NEAR(diagonal[i], inverse(i, i), 1e-12);
}

TEST_F(SelectedInverse, SolvesGiveItsColumns) {
  for (Index j = 0; j < matrix.rows(); j += 39) {
    std::vector<double> x(matrix.rows());
    x[j] = 1;
    factor.solve(x);
    for (Index i = 0; i < matrix.rows(); ++i) EXPECT_NEAR(x[i], inverse(i, j), 1e-12);
  }
}

TEST_F(SelectedInverse, GivesTheFormsOfNearAndScatteredFunctionals) {
  for (const auto& [spread, group] : {std::pair{1, 1}, {3, 1}, {40, 1}, {300, 1}, {20, 3}}) {
    const SparseRows rows = plates::functionals(300, matrix.rows(), spread, Random(spread));
    const Matrix expected = plates::sandwich(plates::dense(rows, matrix.rows()), inverse);
    const std::vector<double> forms = inverse_forms(factor, rows, group);
    for (Index i = 0; i < rows.rows(); ++i) {
      for (Index b = 0; b < group; ++b) {
        EXPECT_NEAR(forms[(i * group) + b], expected(i, i - (i % group) + b), 1e-11);
      }
    }
  }
}

TEST(SparseCholesky, FindsAnIndefiniteMatrix) {
  const std::vector<SparseEntry> entries{{0, 0, 1}, {0, 1, 2}, {1, 0, 2}, {1, 1, 1}};
  const SparseRows matrix = compress_entries(2, entries);
  EXPECT_FALSE(SparseCholesky(matrix).factor(matrix));
}

}  // namespace
}  // namespace sonde
