#include <gtest/gtest.h>

#include <numbers>
#include <sonde/space/covariance.hpp>

#include "support/snapshots.hpp"

namespace sonde::testing_snapshots {
namespace {

/// The kernel by its formula, with reading a of cell i at i * m + a.
Matrix dense_covariance(const Matrix& features, const std::vector<double>& nuggets, Taper taper) {
  const Index m = std::ssize(nuggets);
  const Index width = features.cols() / m;
  Matrix kernel(features.rows() * m, features.rows() * m);
  for (Index i = 0; i < kernel.rows(); ++i) {
    for (Index j = 0; j < kernel.rows(); ++j) {
      const Index apart = std::abs((i / m) - (j / m));
      const double r = std::numbers::sqrt3 * apart / features.rows() / taper.length;
      const double factor = 1 - taper.share + (taper.share * (1 + r) * std::exp(-r));
      for (Index k = 0; k < width; ++k) {
        kernel(i, j) += (k < taper.spared ? 1 : factor) * features(i / m, (i % m * width) + k) *
                        features(j / m, (j % m * width) + k);
      }
    }
    kernel(i, i) += nuggets[i % m];
  }
  return kernel;
}

Matrix dense_products(Matrix kernel, Matrix vectors) {
  EXPECT_TRUE(cholesky(kernel));
  solve_lower(kernel, vectors);
  return gram_matrix(vectors);
}

Dictionary cells_with_features(const Matrix& features) {
  const Snapshots data = snapshots_of(MPI_COMM_WORLD, features);
  Dictionary cells = data.cells;
  cells.attach(Block::kernel, data.values);
  return cells;
}

TEST(MeshSums, HaveTheSameBitsOnAnyRankCount) {
  for (const Index count : {5, 1000, 20'000}) {
    Matrix values = normal_matrix(count, 4, 1);
    for (Index i = 0; i < count; ++i)
      scale(values.values().subspan(i, 1), std::pow(10, i * 30 / count));
    const Snapshots spread = snapshots_of(MPI_COMM_WORLD, values);
    const Snapshots alone = snapshots_of(MPI_COMM_SELF, values);
    const Matrix products = cross_products(spread.cells, *spread.values, *spread.values);
    EXPECT_EQ(
        largest_difference(products, cross_products(alone.cells, *alone.values, *alone.values)), 0);
    EXPECT_EQ(column_sums(spread.cells, *spread.values), column_sums(alone.cells, *alone.values));
    const Matrix plain = gram_matrix(values);
    for (Index i = 0; i < 4; ++i) {
      for (Index j = 0; j < 4; ++j) {
        EXPECT_NEAR(products(i, j), plain(i, j), 1e-13 * std::sqrt(plain(i, i) * plain(j, j)));
      }
    }
  }
}

TEST(MeshSums, AreNaNIfATermIsNotFinite) {
  Matrix values(300, 2, 1);
  values(250, 0) = HUGE_VAL;
  const Snapshots data = snapshots_of(MPI_COMM_WORLD, values);
  const std::vector<double> sums = column_sums(data.cells, *data.values);
  EXPECT_TRUE(std::isnan(sums[0]));
  EXPECT_EQ(sums[1], 300);
}

TEST(CovarianceSpace, MatchesItsFormulaWithTwoReadingsAndATaper) {
  const Matrix features = normal_matrix(110, 10, 2);
  const Dictionary cells = cells_with_features(features);
  const Taper taper{0.6, 0.2, 2};
  const auto space = covariance_space(cells, 2, {0.1, 0.3}, taper);
  EXPECT_LT(largest_difference(kernel_matrix(*space, cells.find(times_in(0, 110))),
                               dense_covariance(features, {0.1, 0.3}, taper)),
            1e-12);
}

TEST(CovarianceSpace, InnerProductsAreExactWithoutATaperAndTooLargeWithOne) {
  const Matrix features = normal_matrix(200, 6, 3);
  const Matrix vectors = product(features, normal_matrix(6, 3, 4));
  const Dictionary cells = cells_with_features(features);
  for (const Taper taper : {Taper{}, Taper{0.6, 0.3}}) {
    const auto space = covariance_space(cells, 1, {0.05}, taper);
    Matrix excess = dynamic_cast<const MeshProduct&>(*space).inner_products(
        cells, *spread_rows(cells.comm(), vectors));
    add_scaled(excess.values(), -1,
               dense_products(dense_covariance(features, {0.05}, taper), vectors).values());
    const std::vector<double> spectrum = eigenvalues(excess);
    EXPECT_GT(spectrum.front(), -1e-9);
    EXPECT_EQ(spectrum.back() < 1e-9, taper.share == 0);
  }
}

TEST(IdentitySpace, HasTheInverseWeightsAsItsKernelAndRefusesAZero) {
  Matrix weights(200, 1, 4);
  Dictionary cells = snapshots_of(MPI_COMM_WORLD, weights).cells;
  cells.attach(Block::weight, spread_rows(cells.comm(), weights));
  const auto space = identity_space(cells);
  const Matrix kernel = kernel_matrix(*space, cells.find(std::vector<Index>{150, 3}));
  EXPECT_EQ(kernel(0, 0), 0.25);
  EXPECT_EQ(kernel(0, 1), 0);
  const Columns twos = spread_rows(cells.comm(), Matrix(200, 1, 2));
  EXPECT_EQ(dynamic_cast<const MeshProduct&>(*space).inner_products(cells, *twos)(0, 0), 3200);

  weights(199, 0) = 0;
  cells.attach(Block::weight, spread_rows(cells.comm(), weights));
  EXPECT_THROW(static_cast<void>(identity_space(cells)), InputError);
}

TEST(SampleOfCells, KeepsTheVarianceOfAFewLivelyCells) {
  Matrix values = normal_matrix(6000, 8, 5);
  for (Index t = 0; t < 8; ++t) values(4321, t) *= 100;
  const Snapshots data = snapshots_of(MPI_COMM_WORLD, values);
  const Times times = times_in(0, 8);
  const Snapshots sample =
      sample_cells(data, cell_variances(data, times), 600, std::vector<Index>{17}, Random(1));
  EXPECT_LT(sample.cells.size(), 700);
  EXPECT_GE(sample.cells.row_of(17), 0);
  EXPECT_NEAR(mean_variances(sample, times)[0] / mean_variances(data, times)[0], 1, 0.12);
}

}  // namespace
}  // namespace sonde::testing_snapshots
