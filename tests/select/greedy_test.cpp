#include <gtest/gtest.h>

#include <set>
#include <sonde/certificate/certificate.hpp>

#include "support/problems.hpp"

namespace sonde::test {
namespace {

double weighted_trace(const Matrix& gramian, const std::vector<double>& weights) {
  double trace = 0;
  for (Index j = 0; j < gramian.rows(); ++j) {
    trace += gramian(j, j) * (weights.empty() ? 1 : weights[j]);
  }
  return trace;
}

/// What each rule maximises, given the Gramians before and after a pick.
double dense_objective(RuleMaker rule, const Problem& problem, const Matrix& before,
                       const Matrix& after, Index picks) {
  if (rule == eta_rule) return weighted_trace(after, {});
  if (rule == variance_rule) return weighted_trace(after, problem.subspace->variances());
  if (rule == worst_case_rule) {
    const Spectrum spectrum = eigen_decomposition(before);
    return dot(spectrum.vectors.col(0), product(after, spectrum.vectors.col(0)));
  }
  const std::vector<double> values = eigenvalues(after);
  double determinant = 1;
  for (const double value : std::span(values).last(std::min(picks, after.rows()))) {
    determinant *= value;
  }
  return determinant;
}

void expect_dense_greedy(const Problem& problem, RuleMaker rule, Index first_checked) {
  const Points all = problem.dictionary.sample(problem.dictionary.size(), Random(0));
  const Matrix kernel = kernel_matrix(*problem.space, all);
  const Matrix basis = basis_matrix(*problem.subspace, all);
  const std::vector<Index> picks = indices_of(select_greedy(problem, {.points = 10}, rule).points);
  EXPECT_EQ(picks.size(), 10);
  for (Index k = first_checked; k < std::ssize(picks); ++k) {
    std::vector<Index> rows(picks.begin(), picks.begin() + k);
    const Matrix before = dense_gramian(kernel, basis, rows);
    std::vector<double> objectives;
    rows.push_back(0);
    for (rows.back() = 0; rows.back() < all.rows(); ++rows.back()) {
      objectives.push_back(
          dense_objective(rule, problem, before, dense_gramian(kernel, basis, rows), k + 1));
    }
    EXPECT_EQ(std::ranges::max_element(objectives) - objectives.begin(), picks[k]) << "pick " << k;
  }
}

TEST(Greedy, PicksWhatADenseGramianWouldInEverySpace) {
  Index seed = 0;
  for (const std::string& space : every_space) {
    SCOPED_TRACE(space);
    const Problem problem =
        generated_problem(MPI_COMM_WORLD, kernel_job(space, 2, 2), "uniform", 50, ++seed);
    expect_dense_greedy(problem, eta_rule, 0);
    expect_dense_greedy(problem, logdet_rule, 0);
    // Before that, the weakest direction is not unique.
    expect_dense_greedy(problem, worst_case_rule, problem.dimension() - 1);
    if (!space.starts_with("h1")) expect_dense_greedy(problem, variance_rule, 0);
  }
}

/// One pass for each pick, on one rank.
std::vector<Index> plain_greedy(const Problem& problem, RuleMaker rule, Index points,
                                const Constraints& constraints = {}) {
  Picks picks(problem, rule(*problem.subspace));
  Residuals residuals(problem.dictionary, picks, constraints, Storage::stored);
  while (picks.size() < points) {
    residuals.catch_up();
    const Index index = residuals.choose().index;
    picks.add(problem.dictionary.find(std::span(&index, 1)));
  }
  return indices_of(picks.points());
}

TEST(Greedy, GuessingChangesNoPickOnAnyRankCountOrPath) {
  struct Case {
    const char* space;
    const char* generate;
    Index axes;
    Index degree;
    RuleMaker rule;
  };
  for (const auto& [space, generate, axes, degree, rule] :
       std::vector<Case>{{"h1", "uniform", 3, 2, eta_rule},
                         {"h1", "grid", 2, 3, eta_rule},
                         {"h10", "grid", 3, 2, logdet_rule},
                         {"h1-gauss", "sobol", 1, 7, logdet_rule},
                         {"h1", "uniform", 2, 3, worst_case_rule},
                         {"matern32", "uniform", 2, 3, variance_rule}}) {
    SCOPED_TRACE(fmt::format("{} on {}", space, generate));
    constexpr Index size = 12'500;
    const Settings job = kernel_job(space, axes, degree);
    const auto expected =
        plain_greedy(generated_problem(MPI_COMM_SELF, job, generate, size), rule, 24);
    const Problem problem = generated_problem(MPI_COMM_WORLD, job, generate, size);

    const Selection stored = select_greedy(problem, {.points = 24}, rule);
    EXPECT_EQ(indices_of(stored.points), expected);
    EXPECT_EQ(stored.storage, Storage::stored);
    EXPECT_TRUE(rule == worst_case_rule || axes == 1 || stored.passes < 20) << stored.passes;

    const double little = residual_bytes(problem, Storage::recomputed, 24);
    const Selection recomputed = select_greedy(problem, {.points = 24, .memory = little}, rule);
    EXPECT_EQ(indices_of(recomputed.points), expected);
    EXPECT_EQ(recomputed.storage, Storage::recomputed);
  }
}

TEST(Greedy, BreaksTiesByTheLowestIndex) {
  const Problem problem = generated_problem(MPI_COMM_WORLD, kernel_job("h1", 2, 1), "grid", 81);
  const Points first = select_greedy(problem, {.points = 1}, eta_rule).points;
  // Of its eight images under the square's symmetries, this one comes first.
  EXPECT_LT(first.value(Block::coordinates, 0, 0), 0);
  EXPECT_LE(first.value(Block::coordinates, 0, 0), first.value(Block::coordinates, 0, 1));
  EXPECT_LE(first.value(Block::coordinates, 0, 1), 0);
}

TEST(Greedy, StopsAtTheFirstPointThatMeetsMu) {
  const Problem problem =
      generated_problem(MPI_COMM_WORLD, kernel_job("h1", 2, 3), "sobol", 13'000);
  const Selection selection = select_greedy(problem, {.mu = 1.2}, eta_rule);
  const auto mu = prefix_history(factorise(*problem.space, *problem.subspace, selection.points)).mu;
  EXPECT_LE(mu.back(), 1.2);
  EXPECT_GT(mu[mu.size() - 2], 1.2);
  EXPECT_EQ(selection.shortfall, "");
}

TEST(Greedy, StopsStoringWhenASearchForMuOutgrowsItsMemory) {
  const Problem problem =
      generated_problem(MPI_COMM_WORLD, kernel_job("h1", 2, 2), "sobol", 13'000);
  const Selection free = select_greedy(problem, {.mu = 1.03}, eta_rule);
  const double memory = residual_bytes(problem, Storage::stored, 32);
  const Selection bound = select_greedy(problem, {.mu = 1.03, .memory = memory}, eta_rule);
  EXPECT_EQ(bound.storage, Storage::recomputed);
  EXPECT_EQ(indices_of(bound.points), indices_of(free.points));
}

TEST(Greedy, TakesEachDistinctPointOnceWithMoreRanksThanCandidates) {
  const Settings job = kernel_job("h10", 1, 1);
  for (const auto& xs : {std::vector{0.3}, {1, 0.3}, {0.3, 0.3, -1, 0.3}}) {
    const Selection selection =
        select_greedy(problem_on(MPI_COMM_WORLD, job, on_a_line(xs)), {.points = 3}, eta_rule);
    EXPECT_EQ(indices_of(selection.points), std::vector<Index>{xs[0] == 1 ? 1 : 0});
    EXPECT_NE(selection.shortfall, "");
  }
}

TEST(Greedy, EndsWhereAGaussianKernelRunsOutOfRank) {
  const Problem problem =
      generated_problem(MPI_COMM_WORLD, kernel_job("gaussian", 1, 4), "grid", 500);
  for (const Storage storage : {Storage::stored, Storage::recomputed}) {
    for (const RuleMaker rule : {eta_rule, logdet_rule, worst_case_rule}) {
      const Request request{.points = 200, .memory = residual_bytes(problem, storage, 200)};
      const Selection selection = select_greedy(problem, request, rule);
      const std::vector<Index> picks = indices_of(selection.points);
      EXPECT_LT(picks.size(), 40);
      EXPECT_EQ(std::set(picks.begin(), picks.end()).size(), picks.size());
      EXPECT_NE(selection.shortfall.find("rank"), std::string::npos);
      EXPECT_LT(certify(*problem.space, *problem.subspace, selection.points).mu, 1.001);
    }
  }
}

TEST(Greedy, RefusesAJobThatCannotFit) {
  const Problem problem =
      generated_problem(MPI_COMM_WORLD, kernel_job("h1", 2, 2), "uniform", 1'000'000'000'000);
  EXPECT_THROW(static_cast<void>(select_greedy(problem, {.points = 9, .memory = 1e9}, eta_rule)),
               InputError);
}

}  // namespace
}  // namespace sonde::test
