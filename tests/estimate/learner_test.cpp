#include <gtest/gtest.h>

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
  const Model model = learner->model({.nugget = 1e-3, .taper = {0.3, 0.5}, .dimension = 4}, data);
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
    const Tuning tuning = learner->tune(request);
    return std::pair(tuning.error, cell_indices(learner->select(tuning.recipe, request).points));
  };
  EXPECT_EQ(design_on(MPI_COMM_WORLD), design_on(MPI_COMM_SELF));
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
