#include <gtest/gtest.h>

#include <cmath>
#include <sonde/parallel/error.hpp>
#include <sonde/study/trials.hpp>

namespace sonde {
namespace {

const TrialPlan small_plan{
    .methods = 2, .dimensions = 3, .trials = {4, 9}, .arrays = 2, .length = 2};

/// Each value spells out where it belongs. The second array's last entry is left alone.
Trial labelled_trials(Comm group, Index dimension) {
  return [group, dimension](Index method, Index trial, Matrix& out) {
    const auto label = static_cast<double>((100 * method) + (10 * dimension) + trial);
    out(0, 0) = label;
    out(1, 0) = group.max(label) + 0.5;
    out(0, 1) = -label;
  };
}

void expect_labelled(const std::vector<std::vector<double>>& arrays) {
  const bool root = Comm(MPI_COMM_WORLD).is_root();
  EXPECT_EQ(arrays.at(0).size(), root ? 60 : 0);
  for (std::size_t row = 0; row < arrays[0].size() / 2; ++row) {
    const std::size_t label = (100 * (row / 15)) + (10 * (row / 5 % 3)) + 4 + (row % 5);
    EXPECT_EQ(arrays[0][2 * row], label);
    EXPECT_EQ(arrays[0][(2 * row) + 1] - 0.5, label);
    EXPECT_EQ(-arrays[1][2 * row], label);
    EXPECT_TRUE(std::isnan(arrays[1][(2 * row) + 1]));
  }
}

TEST(Trials, LandInTheirPlacesForAnyGroupSize) {
  for (TrialPlan plan = small_plan; plan.ranks_per_trial <= 3; ++plan.ranks_per_trial) {
    expect_labelled(run_trials(MPI_COMM_WORLD, plan, labelled_trials));
  }
}

TEST(Trials, AreSharedEvenlyAndRunOnceAcrossStops) {
  struct AlwaysStopping : Monitor {
    SavedState saved;
    SavedState resume(const std::string& /*stage*/) override { return saved; }
    void checkpoint(const std::string& /*stage*/,
                    const std::function<SavedState()>& state) override {
      saved = state();
      throw Stopped("stopped");
    }
  } monitor;
  const Comm world(MPI_COMM_WORLD);
  Index runs = 0;
  const TrialMaker counted = [&](Comm group, Index dimension) {
    return [&runs, inner = labelled_trials(group, dimension)](Index m, Index t, Matrix& out) {
      ++runs;
      inner(m, t, out);
    };
  };
  std::vector<std::vector<double>> arrays;
  Index stops = 0;
  while (arrays.empty() && stops < 20) {
    try {
      arrays = run_trials(world, small_plan, counted, monitor);
    } catch (const Stopped&) {
      ++stops;
    }
  }
  expect_labelled(arrays);
  EXPECT_GT(stops, 2);
  EXPECT_EQ(world.sum(runs), 30);
  EXPECT_LE(world.max(runs) - world.min(runs), small_plan.methods);
}

TEST(Trials, AFailureInOneGroupReachesEveryRank) {
  const TrialMaker failing = [](Comm /*group*/, Index dimension) {
    return [dimension](Index /*method*/, Index trial, Matrix& /*out*/) {
      if (dimension == 1 && trial == 6) throw SolverError("no luck");
    };
  };
  EXPECT_THROW(static_cast<void>(run_trials(MPI_COMM_WORLD, small_plan, failing)), SolverError);
}

}  // namespace
}  // namespace sonde
