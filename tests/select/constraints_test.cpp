#include <gtest/gtest.h>

#include <set>

#include "support/problems.hpp"

namespace sonde::test {
namespace {

double price_at(double y) { return 2 + y; }

/// New points must have x > -0.5, and cost 2 + y.
Problem priced_problem(Comm comm, Index seed, Index size) {
  Problem problem = generated_problem(comm, kernel_job(every_space[seed % 7], 2, 2),
                                      seed % 2 == 0 ? "uniform" : "grid", size, seed);
  const Matrix x = problem.dictionary.matrix(Block::coordinates);
  Matrix allowed(x.rows(), 1);
  Matrix cost(x.rows(), 1);
  for (Index i = 0; i < x.rows(); ++i) {
    allowed(i, 0) = x(i, 0) > -0.5 ? 1 : 0;
    cost(i, 0) = price_at(std::tanh(x(i, 1)));
  }
  problem.dictionary.attach(Block::allowed, allowed);
  problem.dictionary.attach(Block::cost, cost);
  return problem;
}

Request constrained_request(const Problem& problem, Index seed) {
  const Random random(seed);
  Matrix fixed(2, 2, -0.7);
  fixed(1, 0) = random.uniform(0);
  Request request{.constraints = {.fixed = problem.points_at(fixed),
                                  .spacing = 0.9 * random.uniform(1),
                                  .budget = 8 + (16 * random.uniform(2))},
                  .effort = 0.2,
                  .robust = seed % 5 == 4};
  if (seed % 3 == 0) request.mu = 2.5;
  if (seed % 3 == 1) request.points = 10;
  return request;
}

void expect_within_constraints(const Points& design, const Constraints& constraints) {
  const Matrix x = design.matrix(Block::coordinates);
  EXPECT_GT(x.rows(), 2);
  EXPECT_EQ(x(0, 0), -0.7);
  double spent = 0;
  for (Index i = 2; i < x.rows(); ++i) {
    EXPECT_GT(x(i, 0), -0.5);
    spent += price_at(std::tanh(x(i, 1)));
    for (Index j = 0; j < i; ++j) {
      EXPECT_GE(std::hypot(x(i, 0) - x(j, 0), x(i, 1) - x(j, 1)), constraints.spacing);
    }
  }
  EXPECT_LE(spent, constraints.budget);
}

TEST(Constraints, AreNeverBrokenAndGiveTheSamePointsOnAnyRankCount) {
  const auto greedy = [](RuleMaker rule) -> Method {
    return [rule](const Problem& p, const Request& r) { return select_greedy(p, r, rule); };
  };
  for (Index seed = 0; seed < 15; ++seed) {
    SCOPED_TRACE(seed);
    const Index size = seed < 4 ? 12'500 : 400;
    const Problem problem = priced_problem(MPI_COMM_WORLD, seed, size);
    const Problem alone = priced_problem(MPI_COMM_SELF, seed, size);
    const Request request = constrained_request(problem, seed);
    for (const Method& method : {greedy(eta_rule), greedy(logdet_rule), Method(select_auto)}) {
      const Points design = method(problem, request).points;
      expect_within_constraints(design, request.constraints);
      EXPECT_EQ(indices_of(design), indices_of(method(alone, request).points));
    }
  }
}

TEST(Constraints, LeaveEnoughOfTheBudgetForThePointsAskedFor) {
  const Problem problem = priced_problem(MPI_COMM_WORLD, 7, 400);
  const Request request{.points = 10, .constraints = {.budget = 13}};
  const Selection selection = select_greedy(problem, request, eta_rule);
  EXPECT_EQ(selection.points.rows(), 10);
  EXPECT_LE(request.constraints.spent(selection.points), 13);
}

TEST(Constraints, StretchABudgetToAFiniteMu) {
  const Problem problem = priced_problem(MPI_COMM_WORLD, 7, 400);
  const Request request{.constraints = {.budget = 8.2}};
  EXPECT_EQ(select_greedy(problem, request, eta_rule).points.rows(), problem.dimension());
}

TEST(Constraints, AreMetByATightPackingWhereGreedyJams) {
  const Problem problem = generated_problem(MPI_COMM_WORLD, kernel_job("h1", 2, 4), "grid", 1681);
  const Request request{.points = 16, .constraints = {.spacing = 0.55}, .effort = 0.1};
  EXPECT_LT(select_greedy(problem, request, eta_rule).points.rows(), 16);
  const Selection selection = select_auto(problem, request);
  EXPECT_EQ(selection.points.rows(), 16);
  EXPECT_EQ(selection.shortfall, "");
}

TEST(Constraints, EndASearchForAMuThatTheyPutOutOfReach) {
  const Selection selection =
      select_greedy(priced_problem(MPI_COMM_WORLD, 7, 2500), {.mu = 1.01}, eta_rule);
  EXPECT_LT(selection.points.rows(), 1000);
  EXPECT_NE(selection.shortfall.find("stopped falling"), std::string::npos);
}

TEST(Constraints, ThatBindAreNamed) {
  const Problem problem = priced_problem(MPI_COMM_WORLD, 7, 100);
  const auto reason = [&](Index points, const Constraints& constraints) {
    return select_auto(problem, {.points = points, .constraints = constraints, .effort = 0.01})
        .shortfall;
  };
  EXPECT_NE(reason(10, {.spacing = 1.5, .budget = 100}).find("spacing"), std::string::npos);
  EXPECT_NE(reason(10, {.spacing = 0.1, .budget = 5}).find("budget"), std::string::npos);
  EXPECT_NE(reason(90, {}).find("allowed"), std::string::npos);
}

}  // namespace
}  // namespace sonde::test
