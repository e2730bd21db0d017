#include "subspace/landmarks.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <sonde/dictionary/generate.hpp>
#include <sonde/linalg/dense.hpp>
#include <sonde/space/radial.hpp>

namespace sonde {
namespace {

Dictionary gauss_square(Comm comm, Index side) {
  return grid_dictionary(comm, std::vector(2, gauss_legendre({-1, 1}, side)));
}

/// Of the kernel's integral operator under the dictionary's weights, which sum to 1. Descending.
std::vector<double> dense_operator_spectrum(const Space& space, const Dictionary& whole) {
  Matrix kernel = kernel_matrix(space, whole);
  const Matrix weights = whole.matrix(Block::weight);
  for (Index j = 0; j < kernel.cols(); ++j) {
    for (Index i = 0; i < kernel.rows(); ++i) {
      kernel(i, j) *= std::sqrt(weights(i, 0) * weights(j, 0));
    }
  }
  std::vector<double> values = eigenvalues(kernel);
  std::ranges::reverse(values);
  return values;
}

TEST(Landmarks, EigenvaluesApproachTheDenseOnesFromBelow) {
  // The square's symmetry repeats eigenvalues.
  const Dictionary dictionary = gauss_square(MPI_COMM_WORLD, 21);
  const auto space = radial_space(Radial::matern32, 0.5, dictionary.embedding());
  const auto exact = dense_operator_spectrum(*space, gauss_square(MPI_COMM_SELF, 21));
  for (const auto& [landmarks, tolerance] : {std::pair{441, 1e-9}, {160, 0.01}}) {
    const std::vector<double> found = eigenfunctions(space, dictionary, 8, landmarks)->variances();
    EXPECT_EQ(found.size(), 8);
    for (std::size_t j = 0; j < found.size(); ++j) {
      EXPECT_LE(found[j], exact[j] * (1 + 1e-9)) << landmarks << " landmarks, mode " << j;
      EXPECT_GE(found[j], exact[j] * (1 - tolerance)) << landmarks << " landmarks, mode " << j;
    }
  }
}

TEST(Landmarks, EigenfunctionsDoNotDependOnTheRankCount) {
  const auto coefficients = [](Comm comm) {
    const Dictionary dictionary = gauss_square(comm, 80);
    const auto space = radial_space(Radial::matern52, 0.7, dictionary.embedding());
    return expansion_of(*eigenfunctions(space, dictionary, 4, 60))->coefficients;
  };
  EXPECT_TRUE(std::ranges::equal(coefficients(MPI_COMM_WORLD).values(),
                                 coefficients(MPI_COMM_SELF).values()));
}

TEST(Landmarks, ASampleFollowsTheWeightsOnAnyRankCount) {
  const Landmarks sample = measure_sample(gauss_square(MPI_COMM_WORLD, 100), 4000);
  const Landmarks alone = measure_sample(gauss_square(MPI_COMM_SELF, 100), 4000);
  EXPECT_EQ(pack(sample.points), pack(alone.points));
  EXPECT_EQ(sample.weights, alone.weights);
  // Unweighted, Gauss nodes would give 1/2.
  for (Index axis = 0; axis < 2; ++axis) {
    double mean_square = 0;
    for (Index i = 0; i < sample.points.rows(); ++i) {
      mean_square +=
          sample.weights[i] * std::pow(sample.points.value(Block::coordinates, i, axis), 2);
    }
    EXPECT_NEAR(mean_square, 1.0 / 3, 0.005);
  }
}

}  // namespace
}  // namespace sonde
