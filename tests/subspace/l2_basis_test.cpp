#include <gtest/gtest.h>

#include <algorithm>
#include <numbers>
#include <set>
#include <sonde/subspace/l2/domain_basis.hpp>

#include "support/l2_models.hpp"

namespace sonde::l2 {
namespace {

double moment_by_rule(const AxisMeasure& law, int power) {
  const AxisRule rule = Axis{law}.rule(20);
  double sum = 0;
  for (std::size_t i = 0; i < rule.nodes.size(); ++i)
    sum += rule.weights[i] * std::pow(rule.nodes[i], power);
  return sum;
}

TEST(L2Measure, GaussRulesHaveTheLawsMoments) {
  const std::vector<AxisMeasure> laws = assorted_laws();
  EXPECT_NEAR(moment_by_rule(laws[0], 2), 13, 1e-12);
  EXPECT_NEAR(moment_by_rule(laws[1], 4), 3.0 / 8, 1e-13);
  EXPECT_NEAR(moment_by_rule(laws[2], 1), 0.2 / 3.7, 1e-13);
  EXPECT_NEAR(moment_by_rule(laws[3], 2), 90025, 1e-8);
  EXPECT_NEAR(moment_by_rule(laws[4], 3), 8 * 0.3 * 1.3 * 2.3, 1e-11);
  const double mass =
      (std::erf(1.5 / std::numbers::sqrt2) + std::erf(0.5 / std::numbers::sqrt2)) / 2;
  const double shift =
      (std::exp(-0.125) - std::exp(-1.125)) / std::sqrt(2 * std::numbers::pi) / mass;
  EXPECT_NEAR(moment_by_rule(laws[6], 1), 1 + (2 * shift), 1e-13);
  EXPECT_NEAR(moment_by_rule(laws[7], 3), std::sqrt(8 / std::numbers::pi), 1e-12);
}

TEST(L2Basis, IsOrthonormalToDegree100) {
  for (const AxisMeasure& law : assorted_laws()) {
    const Model model = polynomial_model(1, 100, law);
    const Design rule = design_of_rule({Axis{law}.rule(140)});
    EXPECT_LT(largest_gap_to_identity(gramian_of(system_of(model, rule))), 1e-9) << law.stretch;
  }
  const Model legendre = polynomial_model(1, 100);
  const Design independent = design_of_rule({gauss_legendre({-1, 1}, 101)});
  EXPECT_LT(largest_gap_to_identity(gramian_of(system_of(legendre, independent))), 1e-12);
}

TEST(L2Basis, TrigonometricProductsAreOrthonormal) {
  const Axis axis{AxisMeasure::uniform({0, 3}), true};
  const Model model = product_model(all_ranks(), {axis, axis}, up_to_degree(2, 3, true));
  EXPECT_EQ(model.dimension(), 25);
  const AxisRule fine = gauss_legendre({0, 3}, 30);
  EXPECT_LT(largest_gap_to_identity(gramian_of(system_of(model, design_of_rule({fine, fine})))),
            1e-13);
}

TEST(L2Christoffel, IntegratesToTheDimensionAndPeaksAtItsSquare) {
  const Model model = polynomial_model(2, 7, AxisMeasure::gaussian(0, 1));
  const AxisRule rule = model.axes[0].rule(9);
  const Design grid = design_of_rule({rule, rule});
  EXPECT_NEAR(dot(christoffel_values(model, grid), grid.weights) / 81, 36, 1e-11);
  EXPECT_NEAR(christoffel_sampler(polynomial_model(1, 49), 1)->kappa(), 2500, 1e-8);
}

TEST(L2IndexSet, AgreesWithItsDefinition) {
  using Shape = IndexFamily::Shape;
  for (const Shape shape : {Shape::total_degree, Shape::tensor, Shape::hyperbolic_cross}) {
    const IndexFamily family{shape, {1, 0.7, 2}};
    std::set<MultiIndex> expected;
    for (int code = 0; code < 8000; ++code) {
      const int a = code % 20;
      const int b = code / 20 % 20;
      const int c = code / 400;
      const double order = shape == Shape::total_degree ? a + (0.7 * b) + (2 * c)
                           : shape == Shape::tensor
                               ? std::max({1.0 * a, 0.7 * b, 2.0 * c})
                               : ((a + 1) * std::pow(b + 1, 0.7) * (c + 1) * (c + 1)) - 1;
      if (order <= 7 + 1e-9) expected.insert({a, b, c});
    }
    EXPECT_EQ(set_size(family, 7).count, static_cast<double>(expected.size()));
    const auto indices = first_indices(family, std::ssize(expected));
    EXPECT_EQ(std::set(indices.begin(), indices.end()), expected);
  }
  EXPECT_EQ(set_size({.anisotropy = std::vector(100, 1.0)}, 6).count, total_degree_size(100, 6));
}

TEST(L2IndexSet, GrowsWhereCoefficientsAreLargeAndStaysLower) {
  const std::vector<MultiIndex> old = up_to_degree(2, 3);
  std::vector<double> amplitudes;
  amplitudes.reserve(old.size());
  for (const MultiIndex& index : old)
    amplitudes.push_back(std::pow(0.5, index[0]) * std::pow(1e-3, index[1]));
  const std::vector<MultiIndex> grown = grow(old, amplitudes, 12);
  EXPECT_EQ(grown[old.size()], (MultiIndex{4, 0}));
  const std::set<MultiIndex> all(grown.begin(), grown.end());
  EXPECT_EQ(all.size(), old.size() + 12);
  for (const MultiIndex& index : grown) {
    EXPECT_TRUE(all.contains({std::max(index[0] - 1, 0), index[1]}));
    EXPECT_TRUE(all.contains({index[0], std::max(index[1] - 1, 0)}));
  }
}

TEST(L2Domain, RecurrenceGivesTheProductBasisOnAProductRule) {
  const AxisRule rule = gauss_legendre({-1, 1}, 9);
  const Model exact = polynomial_model(2, 8);
  const Model found = domain_model(grid_dictionary(all_ranks(), {rule, rule}), exact.indices);
  const Design probe = christoffel_sampler(exact, 0)->draw(Random(1), {0, 20});
  Matrix gap = basis_matrix(*exact.basis, probe.points);
  add_scaled(gap.values(), -1, basis_matrix(*found.basis, probe.points).values());
  EXPECT_LT(std::sqrt(dot(gap.values(), gap.values())), 1e-10);
}

TEST(L2Domain, StaysAPolynomialBasisWhereTheBoxBasisIsSingular) {
  // Two short intervals at the ends of their box.
  Matrix places(600, 1);
  for (Index i = 0; i < 600; ++i) {
    places(i, 0) = (i % 2 == 0 ? 0.9 : -0.9) +
                   (0.1 * std::cos(std::numbers::pi * static_cast<double>(i) / 599));
  }
  const Dictionary domain = distribute(all_ranks(), places);
  const Model model = domain_model(domain, up_to_degree(1, 100));
  EXPECT_LT(largest_gap_to_identity(domain_gramian(domain, *model.basis)), 1e-11);
  Matrix values = basis_matrix(*model.basis, points_at(places));
  std::vector<double> chebyshev;
  chebyshev.reserve(600);
  for (const double x : places.values()) chebyshev.push_back(std::cos(100 * std::acos(x)));
  add_scaled(chebyshev, -1.0 / 600, product(values, product(values, chebyshev, Op::transposed)));
  EXPECT_LT(std::sqrt(dot(chebyshev, chebyshev) / 600), 1e-10);
}

TEST(L2Domain, RefusesPolynomialsThatACurveMakesDependent) {
  Matrix circle(200, 2);
  for (Index i = 0; i < 200; ++i) {
    circle(i, 0) = std::cos(i);
    circle(i, 1) = std::sin(i);
  }
  for (const double degree : {2.0, 6.0}) {
    EXPECT_THROW(
        static_cast<void>(domain_model(distribute(all_ranks(), circle), up_to_degree(2, degree))),
        InputError);
  }
}

TEST(L2Measurements, DerivativesGiveABasisThatIsOrthonormalInH1) {
  const AxisRule rule = gauss_legendre({-1, 1}, 8);
  const Design grid = design_of_rule({rule, rule});
  Model on_box = polynomial_model(2, 6);
  Model on_grid = domain_model(grid_dictionary(all_ranks(), {rule, rule}), on_box.indices);
  for (Model* model : {&on_box, &on_grid}) {
    measure_derivatives(*model, {{"value", {0}}, {"both", {0, 1, 2}}});
    Design twice = join(grid, grid);
    std::fill_n(twice.kinds.begin(), grid.size(), 1);
    scale(twice.weights, 2);
    EXPECT_LT(largest_gap_to_identity(gramian_of(system_of(*model, twice))), 1e-11);
  }
  // The function sqrt(3) x has the squared norm 1 + 3.
  EXPECT_NEAR(on_box.to_basis(1, 1), 0.5, 1e-14);
}

TEST(L2Measurements, TheWholeSpectrumKeepsTheNorm) {
  const Dictionary pixels =
      grid_dictionary(all_ranks(), {equispaced({0, 1}, 2), equispaced({0, 1}, 7)});
  for (const bool lines : {false, true}) {
    Model model = domain_model(pixels, first_indices({.anisotropy = {3, 1}}, 6));
    measure_spectrum(model, lines);
    const Points all = model.candidates.value().sample(100, Random(0));
    EXPECT_EQ(all.rows(), lines ? 2 : 14);
    const Design design{all, std::vector<Index>(all.rows()), std::vector(all.rows(), 1.0)};
    EXPECT_LT(largest_gap_to_identity(gramian_of(system_of(model, design))), 1e-12);
  }
}

TEST(L2Christoffel, TakesTheLargestOverAUnionOrTheLargestTerms) {
  Model model = polynomial_model(1, 3);
  const Design end{points_at(Matrix(1, 1, 1)), {0}, {1}};
  model.parts = {{0, 3}, {1, 2}, {0, 1, 2}};
  EXPECT_NEAR(christoffel_values(model, end).front(), 1 + 3 + 5, 1e-13);
  model.parts.clear();
  model.sparsity = 2;
  EXPECT_NEAR(christoffel_values(model, end).front(), 5 + 7, 1e-13);
}

}  // namespace
}  // namespace sonde::l2
