#include <gtest/gtest.h>

#include <numbers>
#include <sonde/space/radial.hpp>

#include "support/problems.hpp"

namespace sonde::test {
namespace {

using Real = long double;

Real on_one_axis(const std::string& space, Real x, Real y) {
  const auto [lo, hi] = std::minmax(x, y);
  if (space == "h1") return 2 * std::cosh(1 + lo) * std::cosh(1 - hi) / std::sinh(2.0L);
  if (space == "h10") return (1 + lo) * (1 - hi);
  const Real root = std::numbers::sqrt2_v<Real>;
  return std::numbers::pi_v<Real> / 2 * std::exp(((x * x) + (y * y)) / 2) * std::erfc(-lo / root) *
         std::erfc(hi / root);
}

Real closed_form(const std::string& space, const Matrix& x, Index i, Index j) {
  if (space.starts_with("h1")) {
    return on_one_axis(space, x(i, 0), x(j, 0)) * on_one_axis(space, x(i, 1), x(j, 1));
  }
  const Real r = std::hypot(Real{x(i, 0)} - x(j, 0), Real{x(i, 1)} - x(j, 1)) / 0.4;
  if (space == "gaussian") return std::exp(-r * r / 2);
  if (space == "matern12") return std::exp(-r);
  const Real s = r * std::sqrt(space == "matern32" ? 3.0L : 5.0L);
  return (1 + s + (space == "matern52" ? s * s / 3 : 0)) * std::exp(-s);
}

TEST(Kernels, MatchTheirClosedFormsWithinTheStatedRounding) {
  for (const std::string& space : every_space) {
    Settings job = kernel_job(space, 2, 1);
    if (space == "h1-gauss") job.erase("space.domain");
    const Problem problem = generated_problem(MPI_COMM_WORLD, job, "uniform", 110);
    const Points points = problem.dictionary.sample(110, Random(0));
    const Matrix x = points.matrix(Block::coordinates);
    const Matrix kernel = kernel_matrix(*problem.space, points);
    Real worst = 0;
    for (Index i = 0; i < x.rows(); ++i) {
      for (Index j = 0; j < x.rows(); ++j) {
        const Real error = std::abs(kernel(i, j) - closed_form(space, x, i, j));
        worst = std::max(worst, error / std::sqrt(Real{kernel(i, i)} * kernel(j, j)));
      }
    }
    EXPECT_LE(worst, problem.space->rounding()) << space;
  }
}

TEST(Kernels, UseChordsInKilometresOnTheSphere) {
  Matrix places(3, 2);
  places(0, 0) = 350;
  places(1, 0) = -10;
  places(2, 1) = 90;
  const auto space = radial_space(Radial::matern12, 5000, Embedding(2, true));
  const Matrix kernel = kernel_matrix(*space, points_at(places));
  EXPECT_EQ(kernel(0, 1), 1);
  EXPECT_NEAR(kernel(0, 2), std::exp(-std::numbers::sqrt2 * earth_radius_km / 5000), 1e-14);
}

TEST(Kernels, MapAnyBoxToTheStandardOne) {
  const Settings job{
      {"space.kind", "h1"}, {"space.domain", Value::List{10, 30}}, {"subspace.degree", 1}};
  const Matrix x = on_a_line({12, 25});
  const Matrix kernel = kernel_matrix(*problem_on(MPI_COMM_WORLD, job, x).space, points_at(x));
  EXPECT_NEAR(kernel(0, 1), on_one_axis("h1", -0.8, 0.5), 1e-14);
}

}  // namespace
}  // namespace sonde::test
