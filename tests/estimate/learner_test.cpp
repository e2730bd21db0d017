#include <gtest/gtest.h>

#include <algorithm>
#include <sonde/estimate/gaps.hpp>
#include <sonde/estimate/held_out.hpp>

#include "support/snapshots.hpp"

namespace sonde::testing_snapshots {
namespace {

/// Two variables of 30 snapshots each, which share their patterns in time.
Matrix two_variables(Index cells) {
  const Matrix stacked = decaying_matrix(2 * cells, 30, 14, 7);
  Matrix values(cells, 60);
  for (Index i = 0; i < 2 * cells; ++i) {
    for (Index t = 0; t < 30; ++t) values(i % cells, (i / cells * 30) + t) = 5 + stacked(i, t);
  }
  return values;
}

TEST(Score, GivesTheErrorsOfTheFittedFields) {
  const Matrix values = two_variables(200);
  Snapshots data = snapshots_of(MPI_COMM_WORLD, values, 2);
  data.observed = 1;
  data.variables[1].scale = 3;
  const Times test = times_in(24, 30);
  const auto learner = covariance_learner(data, times_in(0, 24), {}, {}, true);
  const Model model = learner->model(
      {.nugget = 1e-3, .taper = {0.3, 0.5, 2}, .dimension = 4, .guessed_modes = 9}, data);
  const std::vector<Index> sensors{150, 3, 77, 199, 20, 101, 60};
  const Reconstruction reconstruction = reconstruct(model, data, sensors);
  const Matrix readings = simulated_readings(data, sensors, test, Random(0));
  const Score score(data, reconstruction, test, readings);

  for (const Estimator estimator :
       {Estimator::pbdw, Estimator::projection, Estimator::interpolation}) {
    const GuidedFit fit = reconstruction.fit(readings, estimator);
    const std::vector<double> errors = score.errors(score.fit(7, 4, estimator));
    for (Index v = 0; v < 2; ++v) {
      const TileFunction fields = reconstruction.fields(fit, v);
      Matrix miss = whole_block(data.cells, computed_block(6, [&](Index number, double* out) {
                                  fields(reconstruction.cells().tile(number), {0, 6}, out);
                                }));
      add_scaled(miss.values(), -1, values.block(0, (30 * v) + 24, 200, 6).values());
      const double expected =
          dot(miss.values(), miss.values()) / std::pow(data.variables[v].scale, 2);
      EXPECT_NEAR(errors[v], expected, 1e-9 * expected);
    }
  }
}

TEST(CovarianceLearner, ChoosesTheSameOnAnyRankCountThoughCellsRepeat) {
  Matrix values = two_variables(300);
  for (Index i = 100; i < 300; ++i) {
    for (Index j = 0; j < 60; ++j) values(i, j) = values(i % 100, j);
  }
  const auto design_on = [&](Comm comm) {
    const auto learner = covariance_learner(snapshots_of(comm, values, 2), times_in(0, 30), {},
                                            select_least_variance, true);
    const Request request{.points = 4};
    const Tuning tuning = learner->tune(request, Trials::quick);
    return std::pair(tuning.error, cell_indices(learner->select(tuning.recipe, request).points));
  };
  EXPECT_EQ(design_on(MPI_COMM_WORLD), design_on(MPI_COMM_SELF));
}

TEST(Analogues, FollowACurveThatNoLineFitsAndDoWithoutMissingReadings) {
  const auto readings_at = [](std::span<const double> angles) {
    Matrix readings(3, std::ssize(angles));
    for (Index t = 0; t < readings.cols(); ++t) {
      for (Index i = 0; i < 3; ++i) readings(i, t) = std::cos(angles[t] + static_cast<double>(i));
    }
    return readings;
  };
  std::vector<double> angles;
  Matrix loads(1, 40);
  for (Index t = 0; t < 40; ++t)
    loads(0, t) = std::sin(3 * angles.emplace_back(0.16 * static_cast<double>(t)));
  const Analogues analogues{readings_at(angles), loads, {1}, {1, 1e-9}};
  Matrix fresh = readings_at(std::vector{1.0, 2.5, 4.0});
  fresh(1, 1) = fresh(0, 2) = fresh(1, 2) = fresh(2, 2) = std::nan("");
  const Matrix guessed = analogues.guess(fresh);
  EXPECT_NEAR(guessed(0, 0), std::sin(3.0), 1e-4);
  EXPECT_NEAR(guessed(0, 1), std::sin(7.5), 1e-4);
  EXPECT_EQ(guessed(0, 2), 0);
}

TEST(FewestThatMeet, IsExactForFallingErrorsAndTriesFewCounts) {
  const std::vector<std::function<double(double)>> laws{
      [](double n) { return 1 / std::sqrt(n); }, [](double n) { return std::exp(-n / 9); },
      [](double n) { return std::sqrt(std::max(1 - (n / 70), 1e-12)); }};
  for (const auto& law : laws) {
    for (const double target : {0.99, 0.4, 0.1, 0.01}) {
      std::optional<Index> expected;
      for (Index n = 256; n >= 2 && law(static_cast<double>(n)) <= target; --n) expected = n;
      Index trials = 0;
      const auto error = [&](Index n) {
        ++trials;
        return law(static_cast<double>(n));
      };
      EXPECT_EQ(fewest_that_meet({2, 257}, target, error), expected);
      EXPECT_LE(trials, expected ? 20 : 5);
    }
  }
}

TEST(CovarianceLearner, FindsAFewLivelyCellsAmongManyThroughItsScouts) {
  const std::vector<Index> lively{17, 30'011, 64'999};
  Matrix values = normal_matrix(65'000, 6, 11);
  for (const Index cell : lively) {
    for (Index t = 0; t < 6; ++t) values(cell, t) *= 1e3;
  }
  const auto learner = covariance_learner(snapshots_of(MPI_COMM_WORLD, values), times_in(0, 6), {},
                                          select_least_variance, true);
  auto sensors = cell_indices(learner->select({.picking_nugget = 1}, {.points = 3}).points);
  std::ranges::sort(sensors);
  EXPECT_EQ(sensors, lively);
}

TEST(FillGaps, RestoresLowRankDataFromTheTrainingSnapshotsAlone) {
  const Matrix truth = decaying_matrix(200, 40, 4, 9);
  Matrix gappy = truth;
  Matrix roots(200, 1, 1);
  for (const Index cell : {5, 130}) {
    for (Index t = 0; t < 30; t += 3) gappy(cell, t) = std::nan("");
    gappy(cell, 35) = 1e6;
    roots(cell, 0) = 0;
  }
  Snapshots data = snapshots_of(MPI_COMM_WORLD, gappy);
  const auto values = std::make_shared<PackedTiles>(data.cells.rows(), 40, false);
  for (Index number = 0; number < data.cells.tiles(); ++number) {
    values->store_tile(number, data.values->tile(number));
  }
  data.values = values;
  data.root_weights = spread_rows(data.cells.comm(), roots);
  fill_gaps(data, *values, times_in(0, 30));
  EXPECT_LT(largest_difference(whole_block(data.cells, values).block(0, 0, 200, 30),
                               truth.block(0, 0, 200, 30)),
            0.1);
}

}  // namespace
}  // namespace sonde::testing_snapshots
