#include <gtest/gtest.h>

#include <numbers>
#include <sonde/certificate/certificate.hpp>

#include "select/exchange/challengers.hpp"
#include "support/problems.hpp"

namespace sonde::test {
namespace {

double certified_mu(const Problem& problem, const Points& points) {
  return certify(*problem.space, *problem.subspace, points).mu;
}

double mu_after_failure(const Problem& problem, const Points& points) {
  return std::ranges::max(mu_without_each(factorise(*problem.space, *problem.subspace, points)));
}

/// Against plain exchange in NumPy.
TEST(Exchange, MatchesPlainExchangeOnItsFourDictionaries) {
  Matrix extrema(2000, 1);
  for (Index i = 0; i < 2000; ++i)
    extrema(i, 0) = std::cos(std::numbers::pi * static_cast<double>(i) / 1999);
  const Comm world = MPI_COMM_WORLD;
  const std::vector<std::tuple<Problem, double, Index>> rows{
      {problem_on(world, kernel_job("h1", 1, 19), extrema), 1.39, 20},
      {problem_on(world, kernel_job("h1", 1, 49), extrema), 1.48, 50},
      {generated_problem(world, kernel_job("h1", 2, 6), "grid", 4225), 2.22, 30},
      {generated_problem(world, kernel_job("h1", 3, 4), "grid", 4913), 2.46, 37}};
  for (const auto& [problem, mu, points] : rows) {
    const Request square{.points = problem.dimension(), .effort = 0.08};
    EXPECT_LE(certified_mu(problem, select_auto(problem, square).points), 1.02 * mu);
    const Points fewest = select_auto(problem, {.mu = 2}).points;
    EXPECT_LE(fewest.rows(), points);
    EXPECT_LE(certified_mu(problem, fewest), 2);
  }
}

double least_mu_by_enumeration(const Problem& problem, Index points) {
  const Points all = problem.dictionary.sample(problem.dictionary.size(), Random(0));
  const Matrix kernel = kernel_matrix(*problem.space, all);
  const Matrix basis = basis_matrix(*problem.subspace, all);
  double best = 0;
  for (unsigned subset = 0; subset < 1U << all.rows(); ++subset) {
    if (std::popcount(subset) != points) continue;
    std::vector<Index> rows;
    for (Index i = 0; i < all.rows(); ++i) {
      if ((subset >> i & 1) != 0) rows.push_back(i);
    }
    best = std::max(best, eigenvalues(dense_gramian(kernel, basis, rows)).front());
  }
  return 1 / std::sqrt(best);
}

TEST(Exchange, ComesWithinFivePercentOfTheOptimumOn200Problems) {
  const Range mine = Comm(MPI_COMM_WORLD).share(200);
  for (Index seed = mine.begin; seed < mine.end; ++seed) {
    const Random random(seed);
    const Index axes = 1 + (seed % 3);
    const Index degree = 1 + random.below(axes == 1 ? 4 : 4 - axes, 0);
    const Problem problem = generated_problem(
        MPI_COMM_SELF, kernel_job(every_space[seed % 7], axes, degree), "uniform", 11, seed);
    const Index points = problem.dimension() + random.below(2, 1);
    EXPECT_LE(certified_mu(problem, select_auto(problem, {.points = points}).points),
              1.05 * least_mu_by_enumeration(problem, points))
        << "seed " << seed;
  }
}

TEST(Exchange, BeatsEtaAlikeOnAnyRankCountInEverySpace) {
  for (const std::string& space : every_space) {
    SCOPED_TRACE(space);
    const Settings job = kernel_job(space, 2, 2);
    const Problem problem = generated_problem(MPI_COMM_WORLD, job, "uniform", 7000);
    const Problem alone = generated_problem(MPI_COMM_SELF, job, "uniform", 7000);
    for (const Request& request :
         {Request{.points = 7, .effort = 0.3}, Request{.mu = 1.3, .effort = 0.1}}) {
      const Points points = select_auto(problem, request).points;
      const Points greedy = select_greedy(problem, request, eta_rule).points;
      EXPECT_EQ(indices_of(points), indices_of(select_auto(alone, request).points));
      EXPECT_LE(points.rows(), greedy.rows());
      EXPECT_LT(certified_mu(problem, points), request.mu.value_or(certified_mu(problem, greedy)));
    }
  }
}

TEST(Exchange, FindsTheBestReplacementOfEachPointAmongAllCandidates) {
  const Problem problem =
      generated_problem(MPI_COMM_WORLD, kernel_job("matern32", 2, 2), "uniform", 120);
  const Points all = problem.dictionary.sample(120, Random(0));
  const Matrix kernel = kernel_matrix(*problem.space, all);
  const Matrix basis = basis_matrix(*problem.subspace, all);
  const Points design = problem.dictionary.sample(9, Random(1));
  const double shift = 0.8 * eigenvalues(dense_gramian(kernel, basis, indices_of(design))).front();
  for (const Goal& goal : {Goal{}, Goal{.weights = problem.subspace->variances()}}) {
    const std::vector<Index> best = find_challengers(problem, {}, goal, design, 1);
    for (Index place = 0; place < design.rows(); ++place) {
      std::vector<Index> rows = indices_of(design);
      std::vector<double> objectives;
      for (rows[place] = 0; rows[place] < all.rows(); ++rows[place]) {
        const Matrix gramian = dense_gramian(kernel, basis, rows);
        double objective = goal.weights.empty() ? 1 : 0;
        for (const double value : eigenvalues(gramian)) objective *= value - shift;
        for (Index j = 0; j < std::ssize(goal.weights); ++j)
          objective += goal.weights[j] * gramian(j, j);
        objectives.push_back(objective);
      }
      EXPECT_EQ(best[place], std::ranges::max_element(objectives) - objectives.begin());
    }
  }
}

TEST(Exchange, GoesOnToFewerPointsWhereGreedyMissedMuAtItsCap) {
  const Problem problem =
      generated_problem(MPI_COMM_WORLD, kernel_job("h1", 2, 3), "uniform", 20'000);
  const Request request{.points = 14, .mu = 1.35, .effort = 0.1};
  EXPECT_GT(certified_mu(problem, select_greedy(problem, request, eta_rule).points), 1.35);
  EXPECT_LE(certified_mu(problem, select_auto(problem, request).points), 1.35);
}

TEST(Exchange, LowersTheExpectedError) {
  const Problem problem =
      generated_problem(MPI_COMM_WORLD, kernel_job("matern12", 2, 5), "sobol", 6000);
  const Goal goal{.weights = problem.subspace->variances()};
  EXPECT_GT(goal.merit(problem, select_least_variance(problem, {.points = 8}).points),
            goal.merit(problem, select_greedy(problem, {.points = 8}, variance_rule).points));
}

TEST(Exchange, HardensADesignAgainstAFailure) {
  const Problem problem = generated_problem(MPI_COMM_WORLD, kernel_job("h1", 2, 2), "grid", 441);
  const double plain = mu_after_failure(problem, select_auto(problem, {.points = 9}).points);
  const Request robust{.points = 9, .effort = 0.3, .robust = true};
  EXPECT_LT(mu_after_failure(problem, select_auto(problem, robust).points), 0.9 * plain);
  const Request target{.mu = 1.6, .effort = 0.2, .robust = true};
  EXPECT_LE(mu_after_failure(problem, select_auto(problem, target).points), 1.6);
}

}  // namespace
}  // namespace sonde::test
