#include <algorithm>
#include <numeric>
#include <sonde/certificate/certificate.hpp>
#include <sonde/select/select.hpp>
#include <sonde/space/gram.hpp>
#include <sonde/space/radial.hpp>
#include <sonde/subspace/expansion.hpp>
#include <sonde/subspace/field.hpp>
#include <sonde/subspace/sensors.hpp>

#include "support/plates.hpp"

namespace sonde {
namespace {

/// A problem beside the kernel matrix and basis values of all its candidates' readings.
struct DenseTwin {
  Problem problem;
  Matrix kernel;
  Matrix basis;
};

SparseRows on_rank_zero(const SparseRows& matrix) {
  return Comm(MPI_COMM_WORLD).is_root() ? matrix : SparseRows();
}

Points all_candidates(const Dictionary& dictionary) {
  std::vector<Index> rows(dictionary.rows());
  std::iota(rows.begin(), rows.end(), 0);
  return dictionary.gather(rows);
}

DenseTwin gram_twin(Index side, Index dimension) {
  const SparseRows matrix = plates::matrix(side, Random(3));
  const Matrix dense = plates::dense(matrix, matrix.rows());
  Matrix vectors(dimension, matrix.rows());
  for (Index k = 0; k < std::ssize(vectors.values()); ++k) vectors.data()[k] = Random(4).normal(k);
  vectors = product(vectors, plates::inverse(dense));
  Matrix lower = plates::sandwich(vectors, dense);
  EXPECT_TRUE(cholesky(lower));
  solve_lower(lower, vectors);

  DenseTwin twin{{distribute(MPI_COMM_WORLD, plates::nodes(side))},
                 plates::inverse(dense),
                 vectors.transposed()};
  Dictionary& cells = twin.problem.dictionary;
  twin.problem.space = gram_space(cells, on_rank_zero(matrix));
  const Range own = cells.comm().share(cells.size());
  cells.attach(Block::basis, twin.basis.block(own.begin, 0, own.size(), dimension));
  twin.problem.subspace = tabulated_subspace(dimension);
  return twin;
}

DenseTwin radial_twin(Radial shape, Index side, Index dimension) {
  Problem problem{distribute(MPI_COMM_WORLD, plates::nodes(side))};
  problem.space = radial_space(shape, 0.25, problem.dictionary.embedding());
  problem.subspace = eigenfunctions(problem.space, problem.dictionary, dimension, 20);
  const Points all = all_candidates(problem.dictionary);
  return {problem, kernel_matrix(*problem.space, all), basis_matrix(*problem.subspace, all)};
}

/// `readings` has the rows that the sensors should read, in the order of their indices.
DenseTwin sensor_twin(const DenseTwin& mesh, std::vector<SensorKind> kinds,
                      const Matrix& readings) {
  return {with_sensors(mesh.problem, std::move(kinds)), plates::sandwich(readings, mesh.kernel),
          product(readings, mesh.basis)};
}

Matrix interleaved_rows(const std::vector<Matrix>& parts) {
  const Index count = std::ssize(parts);
  Matrix rows(parts[0].rows() * count, parts[0].cols());
  for (Index j = 0; j < rows.cols(); ++j) {
    for (Index i = 0; i < rows.rows(); ++i) rows(i, j) = parts[i % count](i / count, j);
  }
  return rows;
}

Matrix dense_averages(Index side, double radius) {
  const Matrix nodes = plates::nodes(side);
  Matrix rows(nodes.rows(), nodes.rows());
  for (Index j = 0; j < nodes.rows(); ++j) {
    for (Index i = 0; i < nodes.rows(); ++i) {
      rows(i, j) = std::hypot(nodes(i, 0) - nodes(j, 0), nodes(i, 1) - nodes(j, 1)) <= radius;
    }
    scale(rows.col(j), 1 / std::reduce(rows.col(j).begin(), rows.col(j).end()));
  }
  return rows.transposed();
}

void expect_same_entries(const Matrix& found, const Matrix& expected, double tolerance = 1e-10) {
  ASSERT_EQ(found.rows(), expected.rows());
  ASSERT_EQ(found.cols(), expected.cols());
  EXPECT_TRUE(std::ranges::equal(found.values(), expected.values(),
                                 [&](double a, double b) { return std::abs(a - b) <= tolerance; }));
}

/// G of the candidates with these indices. Readings of nothing are left out.
Matrix twin_gramian(const DenseTwin& twin, const std::vector<Index>& sites) {
  const Index m = twin.problem.space->readings();
  Matrix choice(std::ssize(sites) * m, twin.kernel.rows());
  for (Index k = 0; k < choice.rows(); ++k) choice(k, (sites[k / m] * m) + (k % m)) = 1;
  Matrix lower = plates::sandwich(choice, twin.kernel);
  for (Index k = 0; k < lower.rows(); ++k) lower(k, k) += lower(k, k) == 0 ? 1 : 1e-13;
  EXPECT_TRUE(cholesky(lower));
  Matrix whitened = product(choice, twin.basis);
  solve_lower(lower, whitened);
  return gram_matrix(whitened);
}

double twin_eta(const DenseTwin& twin, const std::vector<Index>& sites) {
  const std::vector<double> values = eigenvalues(twin_gramian(twin, sites));
  return std::reduce(values.begin(), values.end());
}

void expect_kernel_of_twin(const DenseTwin& twin) {
  const auto& [problem, kernel, basis] = twin;
  const Index m = problem.space->readings();
  const Points all = all_candidates(problem.dictionary);
  expect_same_entries(kernel_matrix(*problem.space, all), kernel);
  expect_same_entries(basis_matrix(*problem.subspace, all, m), basis);
  const TileBuffer diagonal(m * m);
  for (Index i = 0; i < all.rows(); ++i) {
    problem.space->diagonal(all.tile(i / tile_rows), diagonal.data());
    for (Index k = 0; k < m * m; ++k) {
      EXPECT_NEAR(diagonal[k][i % tile_rows], kernel((i * m) + (k / m), (i * m) + (k % m)), 1e-10);
    }
  }
}

/// Each pick has the best joint gain, and the certificate is the dense one, or just above it.
void expect_design_of_twin(const DenseTwin& twin, Index points) {
  const Problem& problem = twin.problem;
  Request request;
  request.points = points;
  const Points design = select_greedy(problem, request, eta_rule).points;
  std::vector<Index> sites;
  for (Index i = 0; i < design.rows(); ++i) {
    sites.push_back(0);
    double best = 0;
    for (Index& site = sites.back(); site < problem.dictionary.size(); ++site) {
      if (std::ranges::count(sites, site) == 1) best = std::max(best, twin_eta(twin, sites));
    }
    sites.back() = design.index(i);
    EXPECT_NEAR(twin_eta(twin, sites), best, 1e-7) << "at pick " << i;
  }
  const double mu = 1 / std::sqrt(eigenvalues(twin_gramian(twin, sites)).front());
  const double certified = certify(*problem.space, *problem.subspace, design).mu;
  EXPECT_GE(certified, mu * (1 - 1e-10));
  EXPECT_LE(certified, mu * (1 + 1e-5));
}

void expect_twin(const DenseTwin& twin) {
  expect_kernel_of_twin(twin);
  expect_design_of_twin(twin, 5);
}

TEST(GramSpace, AgreesWithTheDenseInverse) { expect_twin(gram_twin(11, 4)); }

TEST(GramSpace, ServesARankWithoutCells) { expect_kernel_of_twin(gram_twin(1, 1)); }

TEST(GramSpace, RefusesASingularMatrix) {
  Dictionary cells = distribute(MPI_COMM_WORLD, plates::nodes(6));
  SparseRows stiffness = plates::matrix(6, Random(5));
  for (Index row = 0; row < stiffness.rows(); ++row) {
    for (Index k = stiffness.starts[row]; k < stiffness.starts[row + 1]; ++k) {
      if (stiffness.columns[k] == row) stiffness.values[k] -= 0.05 - 1e-15;
    }
  }
  EXPECT_THROW(static_cast<void>(gram_space(cells, on_rank_zero(stiffness))), InputError);
}

TEST(Sensors, FunctionalsAndTheirGroupsAgreeWithDenseProducts) {
  for (const DenseTwin& mesh : {gram_twin(7, 3), radial_twin(Radial::matern32, 7, 3)}) {
    SensorKind kind;
    std::vector<Matrix> readings;
    for (Index a = 0; a < 2; ++a) {
      const SparseRows rows = plates::functionals(30, 49, 12, Random(a));
      kind.functionals.push_back(on_rank_zero(rows));
      readings.push_back(plates::dense(rows, 49));
      expect_twin(sensor_twin(mesh, {kind}, interleaved_rows(readings)));
    }
  }
}

TEST(Sensors, AveragesAndNoisyKindsAgreeWithDenseProducts) {
  for (const DenseTwin& mesh : {gram_twin(7, 3), radial_twin(Radial::matern12, 7, 3)}) {
    for (const double radius : {0.0, 0.3}) {
      const Matrix readings = interleaved_rows({Matrix::identity(49), dense_averages(7, radius)});
      DenseTwin twin = sensor_twin(mesh, {{"rough", {0.5}}, {"fine", {0.1}, 3, radius}}, readings);
      for (Index i = 0; i < 98; ++i) twin.kernel(i, i) += i % 2 == 0 ? 0.25 : 0.01;
      expect_twin(twin);

      const Points pair = twin.problem.dictionary.find(std::vector<Index>{96, 97});
      EXPECT_EQ(pair.value(Block::cost, 1), 3);
      EXPECT_EQ(twin.problem.labels(pair).at("kind"), (std::vector<std::string>{"rough", "fine"}));
      EXPECT_EQ(twin.problem.labels(pair).at("cell"), (std::vector<std::string>{"48", "48"}));

      const FieldModel model = field_model(twin.problem, pair);
      const Range own = model.places.comm().share(49);
      expect_same_entries(kernel_matrix(*model.columns, 1, model.places, {0, 2}),
                          product(mesh.kernel, readings, Op::plain, Op::transposed)
                              .block(own.begin, 96, own.size(), 2));
    }
  }
}

/// The twin of value-and-gradient sites on a 4 x 4 plate, from central differences.
DenseTwin differenced_twin(const Problem& mesh, std::vector<SensorKind> kinds) {
  constexpr double step = 2e-6;
  const Matrix nodes = plates::nodes(4);
  const Index count = std::ssize(kinds);
  Matrix places(5 * nodes.rows(), 2);
  Matrix readings(3 * count * nodes.rows(), places.rows());
  for (Index i = 0; i < nodes.rows(); ++i) {
    for (Index k = 0; k < count; ++k) readings(3 * ((i * count) + k), 5 * i) = 1;
    for (Index a = 0; a < 2; ++a) {
      for (Index copy = 0; copy < 5; ++copy) places((5 * i) + copy, a) = nodes(i, a);
      for (const Index side : {0, 1}) {
        const Index copy = (5 * i) + 1 + (2 * a) + side;
        places(copy, a) += side == 0 ? step : -step;
        readings((3 * i * count) + 1 + a, copy) = (side == 0 ? 0.5 : -0.5) / step;
      }
    }
  }
  const Points points = points_at(places);
  return sensor_twin(
      {mesh, kernel_matrix(*mesh.space, points), basis_matrix(*mesh.subspace, points)},
      std::move(kinds), readings);
}

TEST(Sensors, GradientsAgreeWithDifferenceQuotients) {
  const SensorKind slope{.name = "slope", .gradient = true};
  for (const Radial shape : {Radial::matern32, Radial::matern52, Radial::gaussian}) {
    for (const auto& kinds : {std::vector{slope}, std::vector{slope, SensorKind{"value"}}}) {
      DenseTwin twin = differenced_twin(radial_twin(shape, 4, 4).problem, kinds);
      const Points all = all_candidates(twin.problem.dictionary);
      const Matrix kernel = kernel_matrix(*twin.problem.space, all);
      const Matrix basis = basis_matrix(*twin.problem.subspace, all, 3);
      expect_same_entries(kernel, twin.kernel, 5e-3);
      expect_same_entries(basis, twin.basis, 1e-6);
      expect_twin({twin.problem, kernel, basis});
    }
  }
}

TEST(Sensors, RoughKernelsHaveNoGradient) {
  const Problem mesh = radial_twin(Radial::matern12, 4, 2).problem;
  EXPECT_THROW(static_cast<void>(with_sensors(mesh, {{.gradient = true}})), InputError);
}

}  // namespace
}  // namespace sonde
