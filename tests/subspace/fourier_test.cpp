#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <sonde/dictionary/generate.hpp>
#include <sonde/linalg/dense.hpp>
#include <sonde/subspace/fourier.hpp>

namespace sonde {
namespace {

Matrix waves_at(const Subspace& waves, const std::vector<double>& nodes, double shift = 0) {
  Matrix coordinates(std::ssize(nodes), 1);
  for (Index i = 0; i < coordinates.rows(); ++i) coordinates(i, 0) = nodes[i] + shift;
  return basis_matrix(waves, points_at(coordinates));
}

TEST(Fourier, IsOrthonormalInTheNormOfItsSpace) {
  const Interval interval{3, 7};
  const AxisRule rule = gauss_legendre(interval, 80);
  const double step = 1e-6;
  for (const auto& [kind, periodic] : {std::pair(Sobolev::h1, false), std::pair(Sobolev::h1, true),
                                       std::pair(Sobolev::h10, false)}) {
    const auto waves = fourier_modes(SobolevSpace(kind, {interval}), total_degree(1, 19), periodic);
    Matrix values = waves_at(*waves, rule.nodes);
    Matrix slopes = waves_at(*waves, rule.nodes, step);
    add_scaled(slopes.values(), -1, waves_at(*waves, rule.nodes, -step).values());
    for (Index i = 0; i < std::ssize(values.values()); ++i) {
      const double root = std::sqrt(rule.weights[i % values.rows()]);
      values.values()[i] *= kind == Sobolev::h1 ? root : 0;
      slopes.values()[i] *= root / step;  // The norm is that of [-1, 1], half as long.
    }
    Matrix gram = gram_matrix(values);
    add_product(gram, 1, slopes, slopes, Op::transposed);
    for (const double value : eigenvalues(gram)) EXPECT_NEAR(value, 1, 1e-8);
  }
}

TEST(Fourier, StaysWithinItsRoundingBoundAtHighFrequencyAndNearTheEnds) {
  const std::vector<double> nodes{-1, -1 + 0x1p-40, -0.73, 0, 0.31, 1 - 0x1p-10, 1 - 0x1p-40, 1};
  const auto waves = fourier_modes(SobolevSpace(Sobolev::h10, {{-1, 1}}), total_degree(1, 999));
  const Matrix values = waves_at(*waves, nodes);
  for (Index i = 0; i < values.rows(); ++i) {
    long double squared_error = 0;
    for (Index j = 0; j < values.cols() && std::abs(nodes[i]) < 1; ++j) {
      const long double frequency = (j + 1) * std::numbers::pi_v<long double> / 2;
      // From the nearer end, or the reference would round more than the basis does.
      const long double sign = nodes[i] > 0 && j % 2 == 1 ? -1 : 1;
      const long double exact = sign * std::numbers::sqrt2_v<long double> *
                                std::sin(frequency * (1.0L - std::abs(nodes[i]))) / frequency;
      squared_error += std::pow(values(i, j) - exact, 2);
    }
    const double variance = (1 + nodes[i]) * (1 - nodes[i]);
    EXPECT_LE(std::sqrt(squared_error), waves->rounding() * std::sqrt(variance)) << nodes[i];
    if (variance == 0) {
      EXPECT_EQ(values(i, 999), 0);
    }
  }
}

TEST(Fourier, IsRefusedWithoutABoxOrWhereItBreaksTheBoundaryCondition) {
  const auto indices = total_degree(1, 2);
  EXPECT_THROW(
      static_cast<void>(fourier_modes(SobolevSpace(Sobolev::h1_gauss, {{-4, 4}}), indices)),
      InputError);
  EXPECT_THROW(
      static_cast<void>(fourier_modes(SobolevSpace(Sobolev::h10, {{0, 1}}), indices, true)),
      InputError);
}

}  // namespace
}  // namespace sonde
