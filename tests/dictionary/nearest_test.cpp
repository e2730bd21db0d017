#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <sonde/dictionary/generate.hpp>
#include <sonde/dictionary/nearest.hpp>

namespace sonde {
namespace {

TEST(Nearest, AgreesWithAPlainSearch) {
  const Box box(3, {-1, 1});
  const Matrix all =
      uniform_dictionary(MPI_COMM_SELF, box, 700, Random(1)).matrix(Block::coordinates);
  const Dictionary places = uniform_dictionary(MPI_COMM_SELF, Box(3, {-2, 2}), 40, Random(2));
  const auto nearest = nearest_candidates(distribute(MPI_COMM_WORLD, all), places);
  for (Index j = 0; j < places.rows(); ++j) {
    const auto step = [&](Index i, Index a) {
      return all(i, a) - places.value(Block::coordinates, j, a);
    };
    Neighbour best{-1, HUGE_VAL};
    for (Index i = 0; i < all.rows(); ++i) {
      const double distance = std::hypot(step(i, 0), step(i, 1), step(i, 2));
      if (distance < best.distance) best = {i, distance};
    }
    EXPECT_EQ(nearest[j].index, best.index);
    EXPECT_NEAR(nearest[j].distance, best.distance, 1e-14);
  }
}

TEST(Nearest, ATieGoesToTheLowestIndex) {
  const Dictionary pair = grid_dictionary(MPI_COMM_WORLD, {equispaced({-1, 1}, 2)});
  EXPECT_EQ(nearest_candidates(pair, points_at(Matrix(1, 1))).front().index, 0);
}

TEST(Nearest, ACellNearThePoleIsAsLongAsAnyOther) {
  const Dictionary grid =
      grid_dictionary(MPI_COMM_WORLD, {equispaced({0, 355}, 72), equispaced({-87.5, 87.5}, 36)});
  Geometry geometry = grid.geometry();
  geometry.geographic = true;
  const Dictionary globe(MPI_COMM_WORLD, grid, geometry);
  for (const double size : cell_sizes(globe, std::vector<Index>{0, 18, 34})) {
    EXPECT_NEAR(size, earth_radius_km * 5 * std::numbers::pi / 180, 1e-6);
  }
}

TEST(Nearest, ALoneCellIsNotAsLargeAsTheGapAroundIt) {
  Matrix cells(101, 2);
  for (Index i = 0; i < 100; ++i) {
    const auto [row, col] = std::div(i, Index{10});
    cells(i, 0) = static_cast<double>(row);
    cells(i, 1) = static_cast<double>(col);
  }
  cells(100, 0) = 50;
  const Dictionary masked = distribute(MPI_COMM_WORLD, cells, {.shape = {51, 10}});
  EXPECT_EQ(cell_sizes(masked, std::vector<Index>{55, 100}), (std::vector{1.0, 1.5}));
}

}  // namespace
}  // namespace sonde
