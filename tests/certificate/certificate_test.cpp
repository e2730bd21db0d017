#include <gtest/gtest.h>

#include <numbers>
#include <numeric>
#include <sonde/certificate/certificate.hpp>

#include "support/problems.hpp"

namespace sonde::test {
namespace {

std::vector<double> sequence(int count, const std::function<double(int)>& at) {
  std::vector<double> values(count);
  for (int i = 0; i < count; ++i) values[i] = at(i);
  return values;
}

Certificate certify_on_line(const std::string& space, Index dimension,
                            const std::vector<double>& xs) {
  const Settings job{{"space.kind", space}, {"subspace.dimension", dimension}};
  const Problem problem = problem_on(MPI_COMM_WORLD, job, on_a_line({0}));
  return certify(*problem.space, *problem.subspace, points_at(on_a_line(xs)));
}

TEST(Certificate, MatchesValuesFromHighPrecision) {
  struct Case {
    std::string space;
    Index dimension;
    std::vector<double> points;
    double mu;
    double eta;
  };
  const double root = std::numbers::sqrt3 / 2;
  const auto extrema = [](int i) { return std::cos(std::numbers::pi * i / 59); };
  // The h1-gauss values were computed for a kernel that is smaller by this factor.
  const double c = std::sqrt(std::numbers::pi / 2);
  const std::vector<Case> cases{
      {"h1", 1, {0, -root, root}, 1.02659951922, 0.948850710061},
      {"h1", 4, {-1, -0.5, 0, 0.5, 1}, 1.19985723105, 3.61566951237},
      {"h1", 4, {-1, -0.5, 0, 0.5, 1, 1e-9}, 1.19985723101, 3.61566951255},
      {"h1", 10, sequence(15, [](int i) { return (i - 7) / 7.0; }), 2.24816037386, 8.184523218},
      {"h1", 40, sequence(60, extrema), 1.19734895743, 35.7313603772},
      {"h10", 4, {-0.8, -0.4, 0, 0.4, 0.8}, 1.23096215792, 3.29020636},
      {"h10", 10, sequence(15, [](int i) { return (i - 7) / 8.0; }), 3.91681924979, 7.58302594378},
      {"h1-gauss", 4, {-3, -1, 0, 1, 3}, 1.33653767866 * std::sqrt(c), 3.27444266333 / c},
      {"h1-gauss", 10, sequence(17, [](int i) { return 1.5 * (i - 8); }),
       441.281689846 * std::sqrt(c), 6.18065071293 / c}};
  for (const auto& [space, dimension, points, mu, eta] : cases) {
    const Certificate found = certify_on_line(space, dimension, points);
    EXPECT_NEAR(found.mu / mu, 1, 1e-7) << space << ", d = " << dimension;
    EXPECT_NEAR(found.eta / eta, 1, 1e-7) << space << ", d = " << dimension;
    EXPECT_GE(found.mu / mu, 1 - 1e-11) << space << ", d = " << dimension;
  }
}

TEST(Certificate, DoesNotFlatterPointsThatNearlyCoincide) {
  EXPECT_GE(certify_on_line("h1", 4, {-1, 0, 1e-12, 1}).mu, 1323775);
}

TEST(Certificate, IgnoresRepeatsAndPointsWhereTheKernelVanishes) {
  const double plain = certify_on_line("h10", 2, {-0.5, 0.1, 0.6}).mu;
  EXPECT_NEAR(certify_on_line("h10", 2, {-1, -0.5, 0.1, 0.1, 0.6, 1}).mu, plain, 1e-6);
  EXPECT_EQ(certify_on_line("h10", 2, {-1, 0.1, 0.1, 1}).mu, INFINITY);
}

// This holds only if the kernel reproduces the norm in which the basis is orthonormal.
TEST(Certificate, TendsToOneOnDensePoints) {
  const auto extrema = sequence(600, [](int i) { return std::cos(std::numbers::pi * i / 599); });
  for (const char* space : {"h1", "h10"}) {
    const Certificate found = certify_on_line(space, 100, extrema);
    EXPECT_LT(found.mu, 1.015) << space;
    EXPECT_GT(found.eta, 99) << space;
  }
  const Certificate found =
      certify_on_line("h1-gauss", 4, sequence(400, [](int i) { return (i - 200) / 25.0; }));
  EXPECT_LT(found.mu, 1.001);
  EXPECT_GT(found.lambda_min, 0.998);
  EXPECT_LT(found.eta, 4);
}

TEST(Certificate, HistoryInManyDimensionsMatchesFreshSolves) {
  const Problem problem = generated_problem(MPI_COMM_WORLD, kernel_job("h1", 4, 6), "sobol", 240);
  const Points points = problem.dictionary.sample(240, Random(0));
  const Factorisation factors = factorise(*problem.space, *problem.subspace, points);
  const History history = prefix_history(factors, problem.comm());
  for (const Index n : {213, 224, 231, 240}) {
    const Matrix gramian = gram_matrix(factors.whitened.block(0, 0, n, problem.dimension()));
    const double fresh = factors.safe_mu(eigenvalues(gramian).front());
    EXPECT_NEAR(std::pow(history.mu[n - 1], -2), std::pow(fresh, -2), 1e-13);
    EXPECT_LT(fresh, 1e5);
  }
}

class CertificateOfRandomPoints : public testing::TestWithParam<std::string> {
 protected:
  Problem problem = generated_problem(MPI_COMM_WORLD, kernel_job(GetParam(), 2, 2), "uniform", 200);
  Points points = problem.dictionary.sample(14, Random(3));
  Factorisation factors = factorise(*problem.space, *problem.subspace, points);

  [[nodiscard]] double dense_mu(const std::vector<Index>& rows, Index dimension = 6) const {
    const Matrix gramian = dense_gramian(kernel_matrix(*problem.space, points),
                                         basis_matrix(*problem.subspace, points), rows);
    return 1 / std::sqrt(eigenvalues(gramian.block(0, 0, dimension, dimension)).front());
  }
  static std::vector<Index> first(Index count) {
    std::vector<Index> rows(count);
    std::iota(rows.begin(), rows.end(), 0);
    return rows;
  }
};

TEST_P(CertificateOfRandomPoints, HasTheDenseMuForEachPrefix) {
  const History history = prefix_history(factors, problem.comm());
  for (Index n = 1; n <= points.rows(); ++n) {
    const double mu = history.mu[n - 1];
    if (n < problem.dimension()) {
      EXPECT_EQ(mu, INFINITY);
      continue;
    }
    const double dense = dense_mu(first(n));
    EXPECT_GE(mu, std::max(1.0, dense * (1 - 1e-9)));
    EXPECT_NEAR(1 / (mu * mu), 1 / (dense * dense), 1e-8);
    EXPECT_LE(mu, history.mu[n - 2]);
  }
  EXPECT_NEAR(certify(factors).mu / history.mu.back(), 1, 1e-9);
}

TEST_P(CertificateOfRandomPoints, HasTheDenseMuWithoutEachPoint) {
  const std::vector<double> without = mu_without_each(factors, problem.comm());
  for (Index i = 0; i < points.rows(); ++i) {
    std::vector<Index> rest = first(points.rows());
    rest.erase(rest.begin() + i);
    EXPECT_NEAR(std::pow(without[i], -2), std::pow(dense_mu(rest), -2), 1e-7);
    EXPECT_GE(without[i], dense_mu(rest) * (1 - 1e-9));
  }
}

TEST_P(CertificateOfRandomPoints, SupportsTheLeadingFunctionsThatMeetATarget) {
  const double target = dense_mu(first(14), 3) * (1 + 1e-6);
  const Index supported = supported_dimension(factors, target);
  EXPECT_GE(supported, 3);
  EXPECT_LE(dense_mu(first(14), supported), target);
  EXPECT_TRUE(supported == 6 || dense_mu(first(14), supported + 1) > target);
}

INSTANTIATE_TEST_SUITE_P(EverySpace, CertificateOfRandomPoints, testing::ValuesIn(every_space));

}  // namespace
}  // namespace sonde::test
