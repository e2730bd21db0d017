#include <gtest/gtest.h>

#include <sonde/certificate/certificate.hpp>
#include <sonde/space/covariance.hpp>
#include <sonde/space/radial.hpp>
#include <sonde/subspace/pod.hpp>

#include "support/snapshots.hpp"

namespace sonde::testing_snapshots {
namespace {

TEST(Pod, HasTheRankAndTheSpectrumOfTheVectors) {
  // 600 vectors take the path of subspace iteration.
  for (const Index count : {30, 600}) {
    const Matrix vectors = decaying_matrix(120, count, 12, 1);
    const Snapshots data = snapshots_of(MPI_COMM_WORLD, vectors);
    const Pod pod = pod_of_vectors(data.cells, {data.values}, 5);
    const std::vector<double> expected = eigenvalues(gram_matrix(vectors, Op::transposed));
    EXPECT_EQ(pod.rank(), 12) << count;
    Matrix diagonal(pod.rank(), pod.rank());
    for (Index j = 0; j < pod.rank(); ++j) {
      EXPECT_NEAR(pod.energies[j], expected[119 - j], 1e-12 * expected.back());
      diagonal(j, j) = pod.energies[j];
    }
    EXPECT_LT(largest_difference(gram_matrix(product(vectors, pod.mix)), diagonal),
              1e-12 * expected.back());
  }
}

TEST(Pod, OfZerosHasNoModes) { EXPECT_EQ(pod_of_products(Matrix(4, 4)).rank(), 0); }

TEST(MeshSubspace, IsOrthonormalInTheIdentitySpaceAndRefusesDependentVectors) {
  const Snapshots data = snapshots_of(MPI_COMM_WORLD, decaying_matrix(250, 9, 8, 2));
  Dictionary cells = data.cells;
  const auto space = identity_space(cells);
  const Columns independent = column_range(data.values, {0, 8});
  const auto subspace = mesh_subspace(space, cells, independent, 0, "vectors");
  const Matrix basis = whole_block(cells, cells.source(Block::basis));
  EXPECT_LE(largest_difference(gram_matrix(basis), Matrix::identity(8)), subspace->defect());
  EXPECT_LT(subspace->defect(), 1e-10);
  EXPECT_LT(basis_mismatch(cells, data.values), 1e-6);
  EXPECT_THROW(static_cast<void>(mesh_subspace(space, cells, data.values, 0, "vectors")),
               InputError);
}

TEST(MeshSubspace, InterpolatesSmoothVectorsInAMaternSpace) {
  Matrix waves(300, 3);
  for (Index i = 0; i < 300; ++i) {
    for (Index j = 0; j < 3; ++j) waves(i, j) = std::cos(0.02 * i * (j + 1));
  }
  const Snapshots data = snapshots_of(MPI_COMM_WORLD, waves);
  Dictionary cells = data.cells;
  const auto space = radial_space(Radial::matern32, 0.3, cells.embedding());
  const auto subspace = mesh_subspace(space, cells, data.values, 60, "waves");
  EXPECT_LT(basis_mismatch(cells, data.values), 1e-3);
  // With a sensor on every cell nothing of the basis goes unseen.
  EXPECT_NEAR(certify(*space, *subspace, cells.find(times_in(0, 300))).mu, 1, 1e-4);
}

}  // namespace
}  // namespace sonde::testing_snapshots
