// Statements of Trunschke and Nouy that do not hold as printed; see docs/studies.md.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <sonde/certificate/certificate.hpp>
#include <sonde/dictionary/generate.hpp>
#include <sonde/linalg/dense.hpp>
#include <sonde/select/sampler.hpp>
#include <sonde/subspace/polynomial.hpp>

namespace sonde {
namespace {

Points points_on_line(const std::vector<double>& x) {
  Matrix coordinates(std::ssize(x), 1);
  std::ranges::copy(x, coordinates.data());
  return points_at(coordinates);
}

/// The eigenvalues of B' K^-1 B.
std::vector<double> plain_gramian_spectrum(Matrix kernel, Matrix basis) {
  EXPECT_TRUE(cholesky(kernel));
  solve_lower(kernel, basis);
  return eigenvalues(gram_matrix(basis));
}

TEST(PaperErrata, Theorem3sFactorIsExceededAndMuIsAttained) {
  const SobolevSpace space(Sobolev::h1, {{-1, 1}});
  const auto constants = polynomials(space, 0);
  const Points points = points_on_line({-std::sqrt(0.75), 0, std::sqrt(0.75)});
  const Certificate certificate = certify(space, *constants, points);
  const double printed = std::hypot(1, certificate.mu * certificate.tau);

  // v = 1, and u = P_x v - lambda v is orthogonal to it, so dist = |u|. P_x v = k(., x) a.
  const Matrix kernel = kernel_matrix(space, points);
  Matrix factor = kernel;
  EXPECT_TRUE(cholesky(factor));
  std::vector<double> a(3, 1.0);
  solve_lower(factor, a);
  solve_lower(factor, a, Op::transposed);
  const double lambda = a[0] + a[1] + a[2];
  std::vector<double> data = product(kernel, a);
  const auto distance_to = [&, energy = dot(a, data)](double constant) {
    const double shift = lambda + constant;
    return std::sqrt(energy - (2 * shift * lambda) + (shift * shift));
  };
  for (double& value : data) value -= lambda;
  const double attained = distance_to(dot(a, data) / lambda) / distance_to(0);

  EXPECT_NEAR(printed, 1.0055, 1e-4);
  EXPECT_NEAR(attained, 1.0266, 1e-4);
  EXPECT_NEAR(certificate.mu, attained, 1e-9);
}

TEST(PaperErrata, TheH10KernelIsNotDividedByFour) {
  const SobolevSpace space(Sobolev::h10, {{-1, 1}});
  const Points points = points_on_line(gauss_legendre({-1, 1}, 60).nodes);
  const Matrix basis = basis_matrix(*polynomials(space, 3), points);
  Matrix kernel = kernel_matrix(space, points);
  const double greatest = plain_gramian_spectrum(kernel, basis).back();
  EXPECT_LE(greatest, 1);
  EXPECT_GT(greatest, 0.999);
  scale(kernel.values(), 0.25);
  EXPECT_NEAR(plain_gramian_spectrum(kernel, basis).back(), 4, 0.004);
}

TEST(PaperErrata, TheGaussKernelsConstantHasNoRoot) {
  const SobolevSpace space(Sobolev::h1_gauss, {{-16, 16}});
  const Points points = points_on_line(equispaced({-5, 5}, 150).nodes);
  const Matrix basis = basis_matrix(*polynomials(space, 3), points);
  Matrix kernel = kernel_matrix(space, points);
  const double greatest = plain_gramian_spectrum(kernel, basis).back();
  EXPECT_LE(greatest, 1);
  EXPECT_GT(greatest, 0.999);
  scale(kernel.values(), std::sqrt(2 / std::numbers::pi));
  EXPECT_LT(1 / std::sqrt(plain_gramian_spectrum(kernel, basis).front()), 0.9);
}

TEST(PaperErrata, TheGaussKernelCancelsWhenWrittenWithErf) {
  const SobolevSpace space(Sobolev::h1_gauss, {{-16, 16}});
  const auto diagonal = [&](double x) { return kernel_matrix(space, points_on_line({x}))(0, 0); };
  const auto with_tail = [](double x, double tail) {
    return std::numbers::pi / 2 * std::exp(x * x) * (2 - tail) * tail;
  };
  const auto printed = [&](double x) {
    return with_tail(x, 1 - std::erf(x / std::numbers::sqrt2));
  };
  for (const double x : {0.0, 3.0, 8.0, 8.5, 16.0}) {
    EXPECT_NEAR(diagonal(x) / with_tail(x, std::erfc(x / std::numbers::sqrt2)), 1, 1e-12) << x;
  }
  EXPECT_NEAR(printed(3) / diagonal(3), 1, 1e-12);
  EXPECT_GT(std::abs((printed(8) / diagonal(8)) - 1), 0.01);
  EXPECT_EQ(printed(8.5), 0);
}

TEST(PaperErrata, Theorem16sSampleSizeFailsForAnOscillatingSubspace) {
  // V_1 is spanned by sin(20 pi (x + 1)), whose derivative has the mean square (20 pi)^2 / 2.
  constexpr double frequency = 20 * std::numbers::pi;
  const AxisRule rule = gauss_legendre({-1, 1}, 1000);
  Matrix basis(1000, 1);
  for (Index i = 0; i < 1000; ++i) {
    basis(i, 0) = std::numbers::sqrt2 * std::sin(frequency * (rule.nodes[i] + 1)) / frequency;
  }
  Problem problem{grid_dictionary(MPI_COMM_SELF, {rule}),
                  std::make_shared<SobolevSpace>(Sobolev::h10, Box{{-1, 1}}),
                  tabulated_subspace(1)};
  problem.dictionary.attach(Block::basis, basis);
  Sampler twenty(problem, {.points = 20}, {Sampling::christoffel});
  int failures = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const Points points = twenty.draw(Random(trial)).points;
    if (certify(*problem.space, *problem.subspace, points).mu >= 2) ++failures;
  }
  // The theorem allows a share of 2 exp(-10), which is below 1e-4.
  EXPECT_GE(failures, 290);

  const Points enough = Sampler(problem, {.mu = 2}, {Sampling::christoffel}).draw(Random(0)).points;
  EXPECT_LE(certify(*problem.space, *problem.subspace, enough).mu, 2);
}

TEST(PaperErrata, VolumeSamplingInH1GaussDependsOnTheCutOff) {
  // k(x,x) times the normal density falls like 1 / |x|: each doubling adds as much.
  std::vector<double> traces;
  for (const double cutoff : {8.0, 16.0, 32.0}) {
    AxisRule rule = gauss_legendre({-cutoff, cutoff}, 400);
    for (Index i = 0; i < 400; ++i) {
      rule.weights[i] *= 2 * cutoff * std::exp(-rule.nodes[i] * rule.nodes[i] / 2) /
                         std::sqrt(2 * std::numbers::pi);
    }
    const auto space = std::make_shared<SobolevSpace>(Sobolev::h1_gauss, Box{{-cutoff, cutoff}});
    const Problem problem{grid_dictionary(MPI_COMM_SELF, {rule}), space, polynomials(*space, 1)};
    const Matrix kernel = kernel_matrix(*space, problem.dictionary);
    traces.push_back(0);
    for (Index i = 0; i < 400; ++i) traces.back() += kernel(i, i) * rule.weights[i];
    const Points drawn =
        Sampler(problem, {.points = 30}, {Sampling::volume}).draw(Random(0)).points;
    const Matrix x = drawn.matrix(Block::coordinates);
    EXPECT_GT(std::max(-std::ranges::min(x.values()), std::ranges::max(x.values())), cutoff / 2);
  }
  const double added = 2 * std::numbers::ln2;
  EXPECT_NEAR(traces[1] - traces[0], added, 0.02);
  EXPECT_NEAR(traces[2] - traces[1], added, 0.02);
}

}  // namespace
}  // namespace sonde
