#include <gtest/gtest.h>

#include <numbers>
#include <sonde/estimate/l2/least_squares.hpp>

#include "support/l2_models.hpp"

namespace sonde::l2 {
namespace {

Matrix normal_entries(Index rows, Index cols, Random random) {
  Matrix values(rows, cols);
  for (Index i = 0; i < rows * cols; ++i) values.values()[i] = random.normal(i);
  return values;
}

double coefficient_gap(Matrix found, const Matrix& expected) {
  add_scaled(found.values(), -1, expected.values());
  return std::sqrt(dot(found.values(), found.values()));
}

TEST(L2Fit, RecoversTheSubspaceWithGapsAndWhenIllConditioned) {
  const Model model = polynomial_model(1, 39);
  const Matrix truth = normal_entries(40, 3, Random(1));
  const Design sampled = run_method(model, "christoffel", {.points = 300});
  AxisRule short_rule = gauss_legendre({-0.9, 0.9}, 300);
  for (const Design& design : {sampled, design_of_rule({short_rule})}) {
    Matrix readings = product(basis_matrix(*model.basis, design.points), truth);
    readings(5, 1) = readings(299, 1) = NAN;
    const Fit fit = fit_fields(model, design, readings);
    EXPECT_LT(coefficient_gap(fit.coefficients, truth), 1e-13 * fit.stability[1].condition());
    EXPECT_LT(fit.stability[1].alpha, fit.stability[0].alpha);
  }
  EXPECT_GT(certify(model, design_of_rule({short_rule})).condition(), 1e6);
}

TEST(L2Fit, LeavesARankDeficientFieldUnfitted) {
  const Model model = polynomial_model(1, 3);
  Matrix readings(4, 2, 1);
  readings(2, 1) = NAN;
  const Fit fit = fit_fields(model, run_method(model, "auto", {.points = 4}), readings);
  EXPECT_NEAR(fit.coefficients(0, 0), 1, 1e-14);
  EXPECT_EQ(fit.leave_one_out[0], HUGE_VAL);
  EXPECT_EQ(fit.stability[1].alpha, 0);
  EXPECT_EQ(fit.coefficients(0, 1), 0);
}

TEST(L2Fit, LeaveOneOutEqualsRefittingWithoutEachPoint) {
  for (const Index m : {1, 2}) {
    Model model = polynomial_model(1, 4);
    if (m == 2) measure_derivatives(model, {{"both", {0, 1}}});
    const Design design = run_method(model, "christoffel", {.points = 12});
    const Matrix values = normal_entries(12 * m, 1, Random(2));
    Matrix readings(12 * m, 13);
    for (Index f = 0; f < 13; ++f) {
      for (Index r = 0; r < 12 * m; ++r) readings(r, f) = r / m == f ? NAN : values(r, 0);
    }
    const Fit fit = fit_fields(model, design, readings);
    const Matrix fitted = product(basis_matrix(*model.basis, design.points, m), fit.coefficients);
    double sum = 0;
    for (Index r = 0; r < 12 * m; ++r)
      sum += design.weights[r / m] / 12 * std::pow(fitted(r, r / m) - values(r, 0), 2);
    EXPECT_NEAR(fit.leave_one_out[12] / std::sqrt(sum), 1, 1e-9) << m;
  }
}

TEST(L2Fit, GivesTheSobolIndicesOfTheIshigamiFunction) {
  constexpr double pi = std::numbers::pi;
  const Model model = product_model(
      all_ranks(), std::vector(3, Axis{AxisMeasure::uniform({-pi, pi})}), up_to_degree(3, 10));
  const Design design = run_method(model, "christoffel", {.points = 1200});
  const Matrix x = design.points.matrix(Block::coordinates);
  Matrix values(x.rows(), 1);
  for (Index i = 0; i < x.rows(); ++i) {
    values(i, 0) = (std::sin(x(i, 0)) * (1 + (0.1 * std::pow(x(i, 2), 4)))) +
                   (7 * std::pow(std::sin(x(i, 1)), 2));
  }
  const Statistics found =
      statistics_of(model, fit_fields(model, design, values, {false}).coefficients);
  const double first = std::pow(1 + (0.1 * std::pow(pi, 4) / 5), 2) / 2;
  const double joint = 0.08 * std::pow(pi, 8) / 225;
  const double variance = first + (49.0 / 8) + joint;
  EXPECT_NEAR(found.mean[0], 3.5, 2e-3);
  EXPECT_NEAR(found.variance[0], variance, 2e-2);
  EXPECT_NEAR(found.sobol_first(0, 0), first / variance, 1e-3);
  EXPECT_NEAR(found.sobol_first(0, 1), 49.0 / 8 / variance, 1e-3);
  EXPECT_NEAR(found.sobol_first(0, 2), 0, 1e-3);
  EXPECT_NEAR(found.sobol_total(0, 0), (first + joint) / variance, 1e-3);
  EXPECT_NEAR(found.sobol_total(0, 2), joint / variance, 1e-3);
}

TEST(L2Fit, RecoversSparseAndUnionModelsFromFewerPointsThanFunctions) {
  Model sparse = polynomial_model(4, 4);
  Model joined = sparse;
  sparse.sparsity = 5;
  joined.parts = {{0, 1, 2, 3}, {0, 7, 33, 69}, {5, 12, 40}};
  Matrix truth(70, 2);
  for (const Index j : joined.parts[1]) truth(j, 0) = 1 + static_cast<double>(j % 3);
  for (const Index j : joined.parts[2]) truth(j, 1) = -2;
  for (const Model* model : {&sparse, &joined}) {
    const Design design = run_method(*model, "auto", {.points = 40});
    const Fit fit =
        fit_fields(*model, design, product(basis_matrix(*model->basis, design.points), truth));
    EXPECT_LT(coefficient_gap(fit.coefficients, truth), 1e-12);
    EXPECT_EQ(fit.part[1], model->parts.empty() ? 0 : 2);
  }
}

}  // namespace
}  // namespace sonde::l2
